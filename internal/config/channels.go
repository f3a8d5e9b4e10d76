package config

import (
	"errors"
	"slices"
)

// Channels is the channels section. A channel is on when its section exists.
type Channels struct {
	Defaults ChannelDefaults            `json:"defaults" policy:"true"`
	Telegram *Telegram                  `json:"telegram" policy:"true"`
	Feishu   *Feishu                    `json:"feishu" policy:"true"`
	Discord  *Discord                   `json:"discord" policy:"true"`
	Slack    *Slack                     `json:"slack" policy:"true"`
	IRC      *IRC                       `json:"irc" policy:"true"`
	Custom   map[string]ChannelSettings `json:"custom" policy:"true" doc:"The settings of channels that a Go program registers, by name."`
}

// ChannelDefaults is what a channel takes unless it sets its own.
type ChannelDefaults struct {
	GroupPolicy string `json:"groupPolicy" policy:"true" enum:"allowlist,open,disabled" doc:"The groupPolicy of channels that set none."`
}

// ChannelSettings are the keys that every channel has.
type ChannelSettings struct {
	Enabled        *bool            `json:"enabled" policy:"true" doc:"Default true."`
	DMPolicy       string           `json:"dmPolicy" policy:"true" enum:"pairing,allowlist,open,disabled" doc:"Who may write to the bot directly. pairing, the default: owners, allowFrom, and whoever has been paired. allowlist: owners and allowFrom. open: needs \"*\" in allowFrom."`
	AllowFrom      []ID             `json:"allowFrom" policy:"true" doc:"The ids of those who may write to the bot."`
	GroupPolicy    string           `json:"groupPolicy" policy:"true" enum:"allowlist,open,disabled" doc:"allowlist, the default: only listed groups and listed senders. open: any sender, in any group unless some are listed."`
	GroupAllowFrom []ID             `json:"groupAllowFrom" policy:"true" doc:"The ids of those who are heard in groups. Default: allowFrom."`
	Groups         map[string]Group `json:"groups" policy:"true" doc:"Groups by id. \"*\" is any group."`
	Direct         map[string]Chat  `json:"direct" policy:"true" doc:"Direct chats by the sender's id. \"*\" is any other."`
	Actions        map[string]bool  `json:"actions" policy:"true" doc:"Switches the message tool's actions, by name or by gate. moderation and deleteChannels are off by default."`
	DefaultTo      ID               `json:"defaultTo" doc:"The target of a send that names none and answers no chat."`
	TextChunkLimit int              `json:"textChunkLimit" doc:"Split text sooner than the service requires."`
	Throttle       *bool            `json:"throttle" doc:"Space sends as the public service asks. Default true. A request to wait is honoured either way."`
	Agent          string           `json:"agent" policy:"true" doc:"The agent that answers. Default: the default agent."`
}

// Shared returns the keys that every channel has, from the account that embeds them.
func (s ChannelSettings) Shared() ChannelSettings { return s }

func (s *ChannelSettings) check() error {
	if s.TextChunkLimit > 0 && s.TextChunkLimit < 50 {
		return errors.New("textChunkLimit must be at least 50")
	}
	if s.DMPolicy == "open" && s.AllowFrom != nil && !slices.Contains(s.AllowFrom, "*") {
		return errors.New(`dmPolicy "open" needs "*" in allowFrom; for a list of senders use "allowlist"`)
	}
	return nil
}

// MultiAccount gives a channel more accounts than the one that its top level describes.
type MultiAccount[A any] struct {
	Accounts       map[string]A `json:"accounts" policy:"true" doc:"Accounts by name. Each takes what it does not set from the channel."`
	DefaultAccount string       `json:"defaultAccount" doc:"The account that is used when none is named."`
}

// Chat is the settings of one conversation.
type Chat struct {
	Tools         *ChatPolicy           `json:"tools" policy:"true"`
	ToolsBySender map[string]ChatPolicy `json:"toolsBySender" policy:"true" doc:"In place of tools, for a sender: channel:NAME:ID, id:ID or \"*\"."`
	SystemPrompt  string                `json:"systemPrompt" doc:"Instructions for the agent in this chat."`
}

// Group is the settings of a group chat.
type Group struct {
	Chat
	Enabled        *bool            `json:"enabled" policy:"true" doc:"Default true."`
	RequireMention *bool            `json:"requireMention" policy:"true" doc:"Answer only when named or replied to. Default true."`
	GroupPolicy    string           `json:"groupPolicy" policy:"true" enum:"allowlist,open,disabled" doc:"In place of the channel's."`
	AllowFrom      []ID             `json:"allowFrom" alias:"users" policy:"true" doc:"In place of groupAllowFrom."`
	Topics         map[string]Topic `json:"topics" policy:"true" doc:"Threads by id. Each takes what it does not set from the group."`
}

// Topic is the settings of one thread in a group.
type Topic struct {
	Chat
	Enabled        *bool `json:"enabled" policy:"true" doc:"As for the group."`
	RequireMention *bool `json:"requireMention" policy:"true" doc:"As for the group."`
	AllowFrom      []ID  `json:"allowFrom" policy:"true" doc:"As for the group."`
}

// ChatPolicy is tool policy for a chat or a sender. It never gives back what another layer takes away.
type ChatPolicy struct {
	Allow     []string `json:"allow" policy:"true" doc:"Only these tools. Someone who is not an owner gets them too."`
	AlsoAllow []string `json:"alsoAllow" policy:"true" doc:"More tools for someone who is not an owner."`
	Deny      []string `json:"deny" policy:"true" doc:"Never these tools."`
}

// Commands is the commands section.
type Commands struct {
	OwnerAllowFrom []ID `json:"ownerAllowFrom" policy:"true" doc:"The owners, each as CHANNEL:ID."`
}

// Messages is the messages section.
type Messages struct {
	TTS TTS `json:"tts"`
}

// ChatTools are the keys under tools that concern chats.
type ChatTools struct {
	ToolsBySender map[string]ChatPolicy `json:"toolsBySender" policy:"true" doc:"A further policy for a sender on a channel: channel:NAME:ID, id:ID or \"*\"."`
	Message       MessageTool           `json:"message" policy:"true"`
}

// MessageTool holds the settings of the message tool.
type MessageTool struct {
	Actions struct {
		Allow []string `json:"allow" policy:"true" doc:"Only these actions."`
	} `json:"actions" policy:"true"`
	Broadcast struct {
		Enabled *bool `json:"enabled" policy:"true" doc:"Default true."`
	} `json:"broadcast" policy:"true"`
	CrossContext struct {
		AllowWithinProvider  *bool `json:"allowWithinProvider" policy:"true" doc:"From a chat, reach other chats on its channel. Default true."`
		AllowAcrossProviders *bool `json:"allowAcrossProviders" policy:"true" doc:"From a chat, reach other channels. Default false."`
	} `json:"crossContext" policy:"true"`
}
