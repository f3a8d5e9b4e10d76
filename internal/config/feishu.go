package config

// Feishu is the channels.feishu section.
type Feishu struct {
	FeishuAccount
	MultiAccount[FeishuAccount]
}

// FeishuAccount is one Feishu or Lark app.
type FeishuAccount struct {
	ChannelSettings
	AppID     string `json:"appId" doc:"The app's id, cli_…. Default: FEISHU_APP_ID."`
	AppSecret Secret `json:"appSecret" doc:"The app's secret. Default: FEISHU_APP_SECRET."`
	Domain    string `json:"domain" doc:"feishu (the default), lark, or the URL of a private deployment."`
}
