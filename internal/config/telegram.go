package config

// Telegram is the channels.telegram section.
type Telegram struct {
	TelegramAccount
	MultiAccount[TelegramAccount]
}

// TelegramAccount is one Telegram bot.
type TelegramAccount struct {
	ChannelSettings
	BotToken    Secret `json:"botToken" doc:"The token from @BotFather. Default: TELEGRAM_BOT_TOKEN."`
	TokenFile   string `json:"tokenFile" doc:"A file that holds the token."`
	APIRoot     string `json:"apiRoot" doc:"Default https://api.telegram.org."`
	LinkPreview *bool  `json:"linkPreview" doc:"Let Telegram fetch the links in a message to show a preview. Default false."`
	Proxy       Secret `json:"proxy" doc:"An http, https or socks5 proxy, in place of HTTPS_PROXY."`
}
