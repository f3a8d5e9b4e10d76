package message

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// class is what an action does, as far as policy and delivery care.
type class int

const (
	// administers changes a group or the bot for good. It is the class of any action that is not listed.
	administers class = iota
	// sends goes through the outbox.
	sends
	// touches changes a message.
	touches
	// reads brings other people's text into the session.
	reads
	// moderates and deletes are off until they are switched on.
	moderates
	deletes
)

func classOf(action string) class {
	switch action {
	case "send", "reply", "broadcast", "thread-reply", "sendWithEffect", "sendAttachment", "upload-file", "poll", "sticker":
		return sends
	case "react", "edit", "delete", "unsend", "pin", "unpin", "poll-vote":
		return touches
	case "read", "reactions", "list-pins", "search", "permissions", "thread-list", "sticker-search", "emoji-list", "download-file",
		"member-info", "role-info", "channel-info", "channel-list", "voice-status", "event-list":
		return reads
	case "timeout", "kick", "ban", "removeParticipant", "role-add", "role-remove":
		return moderates
	case "channel-delete", "category-delete":
		return deletes
	}
	return administers
}

// actionsOf returns a channel's own actions, and those that chela builds on its sending.
func actionsOf(service channel.Description) map[string]channel.Action {
	send := service.Actions["send"]
	send.Needs, send.Takes = []string{"target"}, append([]string{"message", "replyTo"}, send.Takes...)
	all := map[string]channel.Action{}
	if service.Buttons {
		send.Takes = append(send.Takes, "presentation")
	}
	if service.MaxFile > 0 {
		send.Takes = append(send.Takes, "media", "filename", "asVoice", "forceDocument")
		all["sendAttachment"], all["upload-file"] = send, send
	}
	if deletion, ok := service.Actions["delete"]; ok {
		all["unsend"] = deletion
	}
	maps.Copy(all, service.Actions)
	all["send"], all["reply"], all["broadcast"] = send, send, channel.Action{Needs: []string{"targets"}, Gate: send.Gate}
	return all
}

// gateOf returns the key that switches an action on, and whether it is on without it.
func gateOf(name string, action channel.Action) (gate string, on bool) {
	switch classOf(name) {
	case deletes:
		return "deleteChannels", false
	case moderates:
		return cmp.Or(action.Gate, "moderation"), false
	}
	return cmp.Or(action.Gate, name), !action.Off
}

// switchedOff says which setting keeps an account from one of its actions, or is "".
func (a *Account) switchedOff(name string, rules config.MessageTool) string {
	action, switches := a.Actions[name], a.Settings.Actions
	if allowed := rules.Actions.Allow; len(allowed) > 0 && !slices.Contains(allowed, name) {
		return "it is not in tools.message.actions.allow"
	}
	if name == "broadcast" && !config.Or(rules.Broadcast.Enabled, true) {
		return "tools.message.broadcast.enabled is false"
	}
	gate, usuallyOn := gateOf(name, action)
	if switches[name] {
		return ""
	}
	for _, key := range []string{name, sameAs(name), gate, action.Gate} {
		if on, set := switches[key]; set && !on {
			return "channels." + a.Channel + ".actions." + key + " is false"
		}
	}
	if !usuallyOn && !switches[gate] {
		return "the user has not set channels." + a.Channel + ".actions." + gate + " to true"
	}
	return ""
}

// sameAs returns the action that another is only a form of, so that one switch holds for both.
func sameAs(name string) string {
	switch {
	case name == "unsend":
		return "delete"
	case name == "removeParticipant":
		return "kick"
	case classOf(name) == sends:
		return "send"
	}
	return name
}

// offered lists the actions that an account can do and is allowed to.
func (a *Account) offered(rules config.MessageTool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.Actions)), func(name string) bool { return a.switchedOff(name, rules) != "" })
}

// action returns an action, or refuses it and names those that the account has.
func (a *Account) action(name string, rules config.MessageTool) (channel.Action, error) {
	action, ok := a.Actions[name]
	if !ok {
		return action, tool.Errorf(tool.Invalid, "%s cannot do %s. It can do: %s", a, name, strings.Join(a.offered(rules), ", "))
	}
	if why := a.switchedOff(name, rules); why != "" {
		return action, tool.Errorf(tool.Denied, "%s is off on %s: %s", name, a, why)
	}
	return action, nil
}

// rulesFor returns the tool's settings for an agent, whose own come before the global ones.
func rulesFor(cfg *config.Config, agentID string) config.MessageTool {
	agent, _ := cfg.Agent(agentID)
	inherit(&agent.Tools.Message, cfg.Tools.Message)
	return agent.Tools.Message
}

// ActionTable is the docs' table of which channel can do which action.
func ActionTable(kinds []Kind) string {
	header, rule := "| Action |", "|---|"
	var services []map[string]channel.Action
	for _, kind := range kinds {
		header, rule, services = header+" "+kind.Title+" |", rule+"---|", append(services, actionsOf(kind.Blank.Describe()))
	}
	table := header + "\n" + rule + "\n"
	for _, name := range tool.SchemaOf[args]().Property("action").Schema.Enum {
		table += "| `" + name + "` |"
		for _, actions := range services {
			action, ok := actions[name]
			switch gate, on := gateOf(name, action); {
			case !ok:
				table += " |"
			case on:
				table += " yes |"
			default:
				table += " with `" + gate + "` |"
			}
		}
		table += "\n"
	}
	return table
}
