package message

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/tool"
)

// Tool returns the message tool as a config's channels shape it.
func (s *Service) Tool(cfg *config.Config) tool.Tool {
	s.Channels.mu.Lock()
	all, ownChannels := s.Channels.build(cfg), len(s.Channels.registered) > 0
	s.Channels.mu.Unlock()
	usable := slices.DeleteFunc(slices.Clone(all), func(account *Account) bool { return account.Problem != nil })
	spec := tool.Spec{
		Name: "message", Group: "messaging", Destructive: true, OpenWorld: true,
		Daemon: !ownChannels, // the gateway lacks a channel that this program has registered
		Doc:    "Send and manage chat messages. channel and target default to the current chat. Long text is split.",
		Narrow: func(schema *tool.Schema) { narrow(schema, usable, cfg) },
	}
	for _, name := range usable.channels() {
		if account, err := usable.find(name, ""); err == nil && account.Targets != "" {
			spec.Doc += " " + name + " target: " + account.Targets + "."
		}
	}
	if len(all) == 0 {
		spec.Unavailable = noChannel
	} else if len(usable) == 0 {
		spec.Unavailable = fmt.Sprintf("%s is not set up: %v", all[0], all[0].Problem)
	}
	return tool.Planned(spec, s.plan)
}

// narrow leaves in the schema only what some account can use.
func narrow(schema *tool.Schema, all accounts, cfg *config.Config) {
	offered, wanted := map[string]bool{}, map[string]bool{"action": true, "dryRun": true}
	for _, account := range all {
		for _, agent := range cfg.AllAgents() {
			for _, name := range account.offered(rulesFor(cfg, agent.ID)) {
				offered[name] = true
				for _, parameter := range slices.Concat(account.Actions[name].Needs, account.Actions[name].Takes) {
					wanted[parameter] = true
				}
			}
		}
	}
	channels := all.channels()
	wanted["channel"], wanted["accountId"] = true, len(all) > len(channels)
	schema.Property("channel").Schema.Enum = channels
	actions := schema.Property("action").Schema
	actions.Enum = slices.DeleteFunc(actions.Enum, func(name string) bool { return !offered[name] })
	schema.Properties = slices.DeleteFunc(schema.Properties, func(p tool.Property) bool { return !wanted[p.Name] })
}

// call is one use of the tool on its way to a plan.
type call struct {
	*Service
	args
	cfg    *config.Config
	caller tool.Caller
	rules  config.MessageTool
	acts   []tool.Act
}

// destination is a chat that a call may reach.
type destination struct {
	account *Account
	channel.Address
	// current says that it is the chat that set the call off.
	current bool
}

func (d destination) String() string { return strings.TrimSpace(d.account.String() + " " + d.To) }

func (s *Service) plan(ctx context.Context, given args) (tool.Plan, error) {
	c := &call{Service: s, args: given, cfg: s.Channels.Config(), caller: tool.CallerOf(ctx)}
	c.rules = rulesFor(c.cfg, c.caller.Agent)
	c.Target, c.Media, c.Message = cmp.Or(c.Target, c.ChannelID), cmp.Or(c.Media, c.Image), cmp.Or(c.Message, c.Caption)
	if c.caller.Stranger && !slices.Contains([]string{"send", "reply", "react"}, c.Action) {
		return tool.Plan{}, tool.Errorf(tool.Denied, "%s is only for the owner; here there is send, reply and react", c.Action)
	}
	plan := c.planOther
	if classOf(c.Action) == sends {
		plan = c.planSend
	}
	run, err := plan(ctx)
	return tool.Plan{Acts: c.acts, Run: run}, err
}

// reach works out the account and the chat that a target means, and checks that the caller may go there.
func (c *call) reach(name, target string) (to destination, action channel.Action, err error) {
	all, chat, id := c.Channels.current(), cmp.Or(c.caller.Chat, &tool.Chat{}), c.AccountID
	if prefix, _, ok := strings.Cut(target, ":"); ok && name == "" && slices.Contains(all.channels(), prefix) {
		name = prefix
	}
	if name = strings.ToLower(cmp.Or(name, chat.Channel)); name == chat.Channel {
		id = cmp.Or(id, chat.Account)
	}
	if to.account, err = all.find(name, id); err != nil {
		return to, action, err
	}
	if action, err = to.account.action(c.Action, c.rules); err != nil {
		return to, action, err
	}
	sameAccount := to.account.Channel == chat.Channel && (chat.Account == "" || chat.Account == to.account.ID)
	switch {
	case !uses(action, "target") && c.Action != "broadcast" && target != "":
		return to, action, tool.Errorf(tool.Invalid, "%s on %s takes no target; it takes %s", c.Action, to.account, strings.Join(slices.Concat(action.Needs, action.Takes), ", "))
	case target == "" && sameAccount && uses(action, "target"):
		to.Address = channel.Address{To: chat.To, Thread: chat.Thread}
	case target != "" || slices.Contains(action.Needs, "target"):
		if _, to.Address, err = c.Outbox.Target(to.account.Channel, to.account.ID, target); err != nil {
			return to, action, err
		}
	}
	to.Thread = cmp.Or(c.ThreadID, to.Thread)
	to.current = sameAccount && to.To == chat.To
	return to, action, c.mayLeave(to, chat)
}

// mayLeave refuses to go beyond the current chat where policy says so.
func (c *call) mayLeave(to destination, chat *tool.Chat) error {
	switch crossing := c.rules.CrossContext; {
	case c.caller.Stranger && (!to.current || to.Thread != chat.Thread):
		return tool.Errorf(tool.Denied, "only the owner may reach other chats; leave target and threadId out")
	case to.current, chat.Channel == "":
	case to.account.Channel != chat.Channel && !config.Or(crossing.AllowAcrossProviders, false):
		return tool.Errorf(tool.Denied, "a chat on %s may not reach %s unless tools.message.crossContext.allowAcrossProviders is true", chat.Channel, to.account.Channel)
	case to.account.Channel == chat.Channel && to.To != "" && !config.Or(crossing.AllowWithinProvider, true):
		return tool.Errorf(tool.Denied, "a chat may not reach another: tools.message.crossContext.allowWithinProvider is false")
	}
	return nil
}

// The sources of the tool's sends. Only the owner's make a recipient familiar:
// anyone can get the bot to send them a pairing code or a reply.
const (
	ownerSource    = "message"
	strangerSource = "message (not the owner)"
)

// familiar reports whether a chat is the current one, the owner's own, or one that the owner has sent to before.
func (c *call) familiar(to destination) bool {
	if to.current {
		return to.Thread == c.caller.Chat.Thread || to.Thread == ""
	}
	for _, own := range append(ownersOn(c.cfg, to.account.Channel), string(to.account.Settings.DefaultTo)) {
		if address, err := to.account.Client.Resolve(own); err == nil && own != "" && address.To == to.To {
			return true
		}
	}
	reached, _ := c.Outbox.Reached(ownerSource, to.account.Channel, to.account.ID, to.To) // unreadable counts as new
	return reached
}

// lasting declares something that a session which has seen outside content must ask about.
func (c *call) lasting(format string, values ...any) {
	if !c.DryRun {
		c.acts = append(c.acts, tool.Act{Kind: tool.Lasting, Target: fmt.Sprintf(format, values...)})
	}
}

// answered is the id of the message that the turn answers, if the call stays in its chat.
func (c *call) answered(to destination) string {
	if to.current {
		return c.caller.Chat.MessageID
	}
	return ""
}

func receiptText(receipt outbox.Receipt) string {
	where := receipt.Channel + " " + receipt.To
	var ids string
	if len(receipt.MessageIDs) > 0 {
		ids = " (messageId " + strings.Join(receipt.MessageIDs, ", ") + ")"
	}
	switch receipt.Status {
	case outbox.Sent:
		return "Sent to " + where + ids + "."
	case outbox.Unknown:
		return fmt.Sprintf("Unknown outcome for %s: %s. It was not repeated, since it could arrive twice%s.", where, receipt.Error, ids)
	case outbox.Failed:
		return fmt.Sprintf("Failed to send to %s: %s. %d of %d parts were sent%s.", where, receipt.Error, receipt.Done, receipt.Parts, ids)
	}
	return strings.TrimSpace(fmt.Sprintf("Queued for %s as receipt %d, with %d of %d parts sent. The rest follows while chela or its gateway runs; do not send it again. %s",
		where, receipt.ID, receipt.Done, receipt.Parts, receipt.Error))
}
