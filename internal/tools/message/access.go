package message

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// verdict is what the config says about a message.
type verdict int

const (
	ignore verdict = iota
	accept
	// acceptIfPaired leaves it to the pairing book.
	acceptIfPaired
)

// sender is a message's author, seen under one config.
type sender struct {
	cfg     *config.Config
	account *Account
	channel.Incoming
}

// ownersOn returns the owners' ids on a channel. An entry counts only with its channel's name before it.
func ownersOn(cfg *config.Config, name string) (ids []string) {
	for _, entry := range cfg.Commands.OwnerAllowFrom {
		if id, ok := strings.CutPrefix(string(entry), name+":"); ok {
			ids = append(ids, strings.TrimPrefix(id, "user:"))
		}
	}
	return ids
}

func (s sender) owner() bool {
	return s.SenderID != "" && slices.Contains(ownersOn(s.cfg, s.account.Channel), s.SenderID)
}

// listedIn reports whether a list of ids has the sender. Owners are on every list.
func (s sender) listedIn(list []config.ID) bool {
	return s.owner() || slices.ContainsFunc(list, func(entry config.ID) bool {
		id := strings.TrimPrefix(strings.TrimPrefix(string(entry), s.account.Channel+":"), "user:")
		return id == "*" || id == s.SenderID || s.account.Channel == "telegram" && id == "tg:"+s.SenderID
	})
}

func (s sender) verdict() verdict {
	settings := s.account.Settings
	switch policy := cmp.Or(settings.DMPolicy, "pairing"); {
	case s.SenderID == "":
	case s.Group:
		return s.groupVerdict()
	case policy == "disabled":
	case s.listedIn(settings.AllowFrom):
		return accept
	case policy == "pairing":
		return acceptIfPaired
	}
	return ignore
}

func (s sender) groupVerdict() verdict {
	settings := s.account.Settings
	group, listed := s.group()
	policy := cmp.Or(settings.GroupPolicy, s.cfg.Channels.Defaults.GroupPolicy, "allowlist")
	if policy != "disabled" {
		policy = cmp.Or(group.GroupPolicy, policy)
	}
	senders := group.AllowFrom
	if senders == nil && policy == "open" {
		senders = []config.ID{"*"}
	}
	for _, wider := range [][]config.ID{settings.GroupAllowFrom, settings.AllowFrom} {
		if senders == nil {
			senders = wider
		}
	}
	_, isCommand := commandIn(s.Text)
	switch {
	case policy == "disabled", !config.Or(group.Enabled, true):
	case !listed && (policy != "open" || len(settings.Groups) > 0):
	case !s.listedIn(senders):
	case s.Mentioned, !config.Or(group.RequireMention, true), isCommand && s.owner():
		return accept
	}
	return ignore
}

// group returns the settings of the message's group and thread, and whether the config lists the group.
func (s sender) group() (group config.Group, listed bool) {
	keys := s.GroupKeys
	if keys == nil {
		keys = []string{s.To, "*"}
	}
	for _, wanted := range keys {
		for key, entry := range s.account.Settings.Groups {
			if strings.EqualFold(key, wanted) {
				inherit(&group, entry) // the more exact entry was first
				listed = true
			}
		}
	}
	topic := group.Topics[s.Thread]
	inThread := config.Group{Chat: topic.Chat, Enabled: topic.Enabled, RequireMention: topic.RequireMention, AllowFrom: topic.AllowFrom}
	inherit(&inThread, group)
	return inThread, listed
}

// chat returns the settings of the conversation, and the key that they stand under.
func (s sender) chat() (config.Chat, string) {
	if s.Group {
		group, _ := s.group()
		return group.Chat, "channels." + s.account.Channel + ".groups"
	}
	direct, listed := s.account.Settings.Direct[s.SenderID]
	if !listed {
		direct = s.account.Settings.Direct["*"]
	}
	return direct, "channels." + s.account.Channel + ".direct"
}

// ownPolicyIn returns the entry of a toolsBySender that has the sender's id, or nil. A name never matches: anyone can take one.
func (s sender) ownPolicyIn(bySender map[string]config.ChatPolicy) *config.ChatPolicy {
	for _, key := range []string{"channel:" + s.account.Channel + ":" + s.SenderID, "id:" + s.SenderID, s.SenderID} {
		if policy, ok := bySender[key]; ok {
			return &policy
		}
	}
	return nil
}

// policyIn is ownPolicyIn, or else the entry for everyone.
func (s sender) policyIn(bySender map[string]config.ChatPolicy) *config.ChatPolicy {
	if everyone, ok := bySender["*"]; ok {
		return cmp.Or(s.ownPolicyIn(bySender), &everyone)
	}
	return s.ownPolicyIn(bySender)
}

// caller returns the session and the rights of the sender's turn.
func (s sender) caller() tool.Caller {
	agent, _ := s.cfg.Agent(s.account.Settings.Agent)
	caller := tool.Caller{
		Door: tool.DoorAgent, Agent: cmp.Or(agent.ID, s.account.Settings.Agent), Stranger: !s.owner(),
		Chat: &tool.Chat{Channel: s.account.Channel, Account: s.account.ID, To: s.To, Thread: s.Thread, SenderID: s.SenderID, Group: s.Group},
	}
	if !s.Synthetic {
		caller.Chat.MessageID = s.ID
	}
	caller.Session = s.session(caller)
	chat, chatKey := s.chat()
	granted := []string{"group:web", "message"}
	add := func(name string, policy *config.ChatPolicy) {
		if policy != nil {
			limit := tool.Limit{Name: name, Deny: policy.Deny}
			if len(policy.Allow) > 0 {
				limit.Allow = slices.Concat(policy.Allow, policy.AlsoAllow)
			}
			caller.Limits, granted = append(caller.Limits, limit), slices.Concat(granted, policy.Allow, policy.AlsoAllow)
		}
	}
	add(chatKey, cmp.Or(s.policyIn(chat.ToolsBySender), chat.Tools))
	add("tools.toolsBySender", cmp.Or(s.policyIn(agent.Tools.ToolsBySender), s.policyIn(s.cfg.Tools.ToolsBySender)))
	if caller.Stranger {
		caller.Limits = append(caller.Limits, tool.Limit{Name: "the rule for people who are not in commands.ownerAllowFrom", Allow: granted})
	}
	return caller
}

// session names the conversation. Guests never share one with an owner, whose history holds the owner's files.
func (s sender) session(caller tool.Caller) string {
	key := "agent:" + caller.Agent + ":" + s.account.Channel
	if s.account.ID != defaultAccount {
		key += ":" + s.account.ID
	}
	if s.Group {
		key += ":group:" + s.To
	} else {
		key += ":direct:" + s.SenderID
	}
	if s.Thread != "" {
		key += ":thread:" + s.Thread
	}
	if caller.Stranger {
		key += ":guest"
	}
	if caller.Stranger && s.Group && s.hasOwnPolicy(caller.Agent) { // what their tools fetched is not for the other guests
		key += ":" + s.SenderID
	}
	return key
}

func (s sender) hasOwnPolicy(agentID string) bool {
	agent, _ := s.cfg.Agent(agentID)
	chat, _ := s.chat()
	return slices.ContainsFunc([]map[string]config.ChatPolicy{chat.ToolsBySender, agent.Tools.ToolsBySender, s.cfg.Tools.ToolsBySender},
		func(bySender map[string]config.ChatPolicy) bool { return s.ownPolicyIn(bySender) != nil })
}
