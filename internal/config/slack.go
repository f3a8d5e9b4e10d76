package config

// Slack is the channels.slack section.
type Slack struct {
	SlackAccount
	MultiAccount[SlackAccount]
}

// SlackAccount is one Slack app in one workspace.
type SlackAccount struct {
	ChannelSettings
	BotToken    Secret          `json:"botToken" doc:"The xoxb- token. Default: SLACK_BOT_TOKEN."`
	AppToken    Secret          `json:"appToken" doc:"The xapp- token for Socket Mode, without which the bot only sends. Default: SLACK_APP_TOKEN."`
	UserToken   Secret          `json:"userToken" doc:"An xoxp- token, used for search alone. Default: SLACK_USER_TOKEN."`
	APIRoot     string          `json:"apiRoot" doc:"Default https://slack.com/api."`
	LinkPreview *bool           `json:"linkPreview" doc:"Let Slack fetch the links in a message to show a preview. Default false."`
	DM          DM              `json:"dm" policy:"true"`
	Channels    map[string]Room `json:"channels" policy:"true" doc:"Channels by id, as in groups."`
}
