package config

// Discord is the channels.discord section.
type Discord struct {
	DiscordAccount
	MultiAccount[DiscordAccount]
}

// DiscordAccount is one Discord bot.
type DiscordAccount struct {
	ChannelSettings
	Token       Secret           `json:"token" doc:"The bot's token. Default: DISCORD_BOT_TOKEN."`
	APIRoot     string           `json:"apiRoot" doc:"Default https://discord.com/api/v10."`
	LinkPreview *bool            `json:"linkPreview" doc:"Let Discord fetch the links in a message to show a preview. Default false."`
	Proxy       Secret           `json:"proxy" doc:"An http, https or socks5 proxy, in place of HTTPS_PROXY."`
	DM          DM               `json:"dm" policy:"true"`
	Guilds      map[string]Guild `json:"guilds" policy:"true" doc:"Servers by id. \"*\" is any server."`
}

// Guild is the settings of a Discord server.
type Guild struct {
	Room
	Channels map[string]Room `json:"channels" policy:"true" doc:"If any are listed, only these channels and their threads, by id. Each takes what it does not set from the server."`
}

// Room is a group as Discord's and Slack's sections write it.
type Room struct {
	Group
	Allow *bool `json:"allow" policy:"true" doc:"Another name for enabled."`
	Roles []ID  `json:"roles" policy:"true" doc:"Roles let nobody in. With any listed, only owners and the room's own allowFrom are heard."`
}

// AsGroup returns the room in the form that all channels share.
func (r Room) AsGroup() Group {
	if r.Enabled == nil {
		r.Enabled = r.Allow
	}
	if len(r.Roles) > 0 && r.AllowFrom == nil {
		r.AllowFrom = []ID{}
	}
	return r.Group
}

// DM is another way to write the settings of direct chats.
type DM struct {
	Enabled   *bool  `json:"enabled" policy:"true" doc:"false is dmPolicy disabled."`
	Policy    string `json:"policy" policy:"true" enum:"pairing,allowlist,open,disabled" doc:"The default of dmPolicy."`
	AllowFrom []ID   `json:"allowFrom" policy:"true" doc:"The default of allowFrom."`
}

// Apply writes the settings in the form that all channels share.
func (d DM) Apply(to *ChannelSettings) {
	if to.DMPolicy == "" {
		to.DMPolicy = d.Policy
	}
	if to.AllowFrom == nil && d.AllowFrom != nil {
		to.AllowFrom = d.AllowFrom
	}
	if !Or(d.Enabled, true) {
		to.DMPolicy = "disabled"
	}
}
