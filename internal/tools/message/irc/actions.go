package irc

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ergochat/irc-go/ircmsg"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
)

type (
	args  = channel.Args
	lines = []ircmsg.Message
)

func (c *client) actions() map[string]channel.Action {
	kick := c.action("target userId", "reason", func(a args) lines {
		return lines{command("KICK", a.Target, nickOf(a.UserID), cmp.Or(a.Reason, "Removed"))}
	})
	return map[string]channel.Action{
		"member-info":    c.action("userId", "", func(a args) lines { return lines{command("WHOIS", nickOf(a.UserID))} }, "311", "312", "319", "330"),
		"channel-info":   c.action("target", "", func(a args) lines { return lines{command("TOPIC", a.Target), command("NAMES", a.Target)} }, "331", "332", "353"),
		"permissions":    c.action("target", "", func(a args) lines { return lines{command("MODE", a.Target), command("NAMES", a.Target)} }, "324", "353"),
		"channel-list":   c.action("", "limit", func(args) lines { return lines{command("LIST")} }, "322"),
		"channel-create": c.action("name", "", func(a args) lines { return lines{command("JOIN", "#"+strings.TrimPrefix(a.Name, "#"))} }),
		"channel-edit":   c.action("target topic", "", func(a args) lines { return lines{command("TOPIC", a.Target, a.Topic)} }),
		"leaveGroup":     c.action("target", "", func(a args) lines { return lines{command("PART", a.Target)} }),
		"addParticipant": c.action("target userId", "", func(a args) lines { return lines{command("INVITE", nickOf(a.UserID), a.Target)} }),
		"set-profile":    c.action("name", "", func(a args) lines { return lines{command("NICK", a.Name)} }),
		"set-presence": c.action("status", "", func(a args) lines {
			if a.Status == "online" {
				return lines{command("AWAY")}
			}
			return lines{command("AWAY", a.Status)}
		}),
		"kick":              kick,
		"removeParticipant": kick,
		"ban": c.action("target userId", "", func(a args) lines {
			if !strings.Contains(a.UserID, "!") {
				a.UserID += "!*@*"
			}
			return lines{command("MODE", a.Target, "+b", strings.TrimSuffix(a.UserID, c.idSuffix))}
		}),
		"role-add":    c.role("+"),
		"role-remove": c.role("-"),
	}
}

func (c *client) role(sign string) channel.Action {
	action := c.action("target userId roleId", "", func(a args) lines { return lines{command("MODE", a.Target, sign+a.RoleID[:1], nickOf(a.UserID))} })
	action.Gate = "roles"
	return action
}

// action sends commands, and returns the replies that have one of the shown numbers.
func (c *client) action(needs, takes string, commands func(args) lines, shown ...string) channel.Action {
	required := strings.Fields(needs)
	return channel.Action{Needs: required, Takes: strings.Fields(takes), Run: func(ctx context.Context, a args) (any, error) {
		switch {
		case slices.Contains(required, "target") && !isRoom(a.Target):
			return nil, errors.New("the target must be a #room")
		case slices.Contains(required, "userId") && (!isName(nickOf(a.UserID)) || strings.ContainsAny(a.UserID, " ,")):
			return nil, errors.New("userId must be one nick")
		case slices.Contains(required, "name") && !isName(a.Name):
			return nil, errors.New("name must be one word")
		case slices.Contains(required, "roleId") && a.RoleID != "op" && a.RoleID != "voice":
			return nil, errors.New("roleId must be op or voice")
		}
		replies, err := c.exchange(ctx, commands(a)...)
		if err != nil || len(shown) == 0 {
			return nil, err
		}
		answer := []string{}
		for _, reply := range replies {
			if slices.Contains(shown, reply.Command) && len(answer) < cmp.Or(a.Limit, maxReplies) {
				answer = append(answer, printable(strings.Join(reply.Params[1:], " "), markdown.Mark{}))
			}
		}
		return answer, nil
	}}
}
