package message

import (
	"context"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/tool"
)

// command returns the words of a message that is one of chela's commands.
func (s sender) command() (words []string, ok bool) {
	if words = strings.Fields(s.Text); len(words) == 0 {
		return nil, false
	}
	words[0] = strings.ToLower(words[0])
	return words, words[0] == "/approve" || len(words) == 1 && slices.Contains([]string{"/new", "/stop", "/status"}, words[0])
}

// obey carries a command out at once, ahead of any messages that wait.
func (s *Service) obey(ctx context.Context, from sender, words []string) {
	caller := from.caller()
	switch {
	case caller.Stranger:
		s.say(from.reply("Only an owner can use " + words[0] + "."))
	case words[0] == "/new":
		s.stop(caller) // its turn in the queue does the rest
	case words[0] == "/stop" && s.stop(caller):
		s.say(from.reply("Stopped."))
	case words[0] == "/stop":
		s.say(from.reply("Nothing is running."))
	case words[0] == "/approve":
		s.say(from.reply(s.approve(words[1:])))
	default:
		s.working.Go(func() {
			status, err := s.Agent.Status(ctx, caller)
			if err != nil {
				status = err.Error()
			}
			s.say(from.reply(verbatim(status)))
		})
	}
}

func (s *Service) approve(words []string) (answer string) {
	if len(words) == 1 {
		words = append(words, string(tool.AllowOnce))
	}
	if len(words) != 2 || !slices.Contains([]tool.Decision{tool.AllowOnce, tool.AllowAlways, tool.Deny}, tool.Decision(words[1])) {
		return "Write `/approve ID` and then allow-once, allow-always or deny."
	}
	if err := s.Approvals.Resolve(words[0], tool.Decision(words[1])); err != nil {
		return verbatim(err.Error())
	}
	return "Recorded: " + words[1] + "."
}

// approver asks in the owner's chat. Anyone there may press a button, but only an owner's press counts.
func (s *Service) approver(from sender) tool.Approver {
	return func(ctx context.Context, request tool.Request) (tool.Decision, error) {
		question := from.reply(verbatim(request.Question()))
		question.Source, question.Buttons = "approval", make([][]channel.Button, 1)
		for _, choice := range request.Choices() {
			question.Buttons[0] = append(question.Buttons[0], channel.Button{Label: string(choice), Value: "/approve " + request.ID + " " + string(choice)})
		}
		if _, err := s.Outbox.Enqueue(question); err != nil {
			return tool.Deny, err
		}
		return s.Approvals.Wait(ctx, request.ID)
	}
}

// verbatim returns Markdown that shows text exactly, as an indented block of code.
func verbatim(text string) string {
	return "    " + strings.NewReplacer("\n", "\n    ", "\r", "").Replace(text) + "\n"
}
