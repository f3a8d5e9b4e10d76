package config

// IRC is the channels.irc section.
type IRC struct {
	IRCAccount
	MultiAccount[IRCAccount]
}

// IRCAccount is one connection to an IRC server.
type IRCAccount struct {
	ChannelSettings
	Host         string   `json:"host" doc:"The server. Default: IRC_HOST."`
	Port         int      `json:"port" doc:"Default: IRC_PORT, else 6697, or 6667 without TLS."`
	TLS          *bool    `json:"tls" doc:"Default: IRC_TLS, else true."`
	Nick         string   `json:"nick" doc:"Default: IRC_NICK."`
	Username     string   `json:"username" doc:"Default: chela."`
	Realname     string   `json:"realname" doc:"Default: chela."`
	Password     Secret   `json:"password" doc:"The server's password. Default: IRC_PASSWORD."`
	PasswordFile string   `json:"passwordFile" doc:"A file that holds it."`
	Channels     []string `json:"channels" doc:"The rooms to join, each as \"#room\" or \"#room key\". Default: IRC_CHANNELS."`
	NickServ     NickServ `json:"nickserv"`
}

// NickServ says how to identify to an IRC network's services.
type NickServ struct {
	Enabled  *bool  `json:"enabled" doc:"Default: true if there is a password."`
	Service  string `json:"service" doc:"Default NickServ."`
	Password Secret `json:"password" doc:"Default: IRC_NICKSERV_PASSWORD."`
}
