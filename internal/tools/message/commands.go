package message

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chela/chela/tool"
)

// commandIn returns the words of a message that is one of chela's commands.
func commandIn(text string) (words []string, ok bool) {
	if words = strings.Fields(text); len(words) == 0 {
		return nil, false
	}
	words[0] = strings.ToLower(words[0])
	return words, words[0] == "/approve" || len(words) == 1 && slices.Contains([]string{"/new", "/stop", "/status"}, words[0])
}

// obey carries a command out and returns the answer.
func (s *Service) obey(ctx context.Context, caller tool.Caller, words []string) (answer string) {
	var err error
	switch {
	case caller.Stranger:
		answer = "Only an owner can use " + words[0] + "."
	case words[0] == "/new":
		answer, err = "Started a new conversation.", s.Agent.Reset(ctx, caller.Session)
	case words[0] == "/stop":
		answer, err = "Stopped.", s.Agent.Stop(caller.Session)
	case words[0] == "/approve":
		answer, err = s.approve(words[1:])
	default:
		answer, err = s.Agent.Status(caller.Session)
		answer = verbatim(answer)
	}
	if err != nil {
		return verbatim(err.Error())
	}
	return answer
}

func (s *Service) approve(words []string) (answer string, err error) {
	if len(words) == 1 {
		words = append(words, string(tool.AllowOnce))
	}
	if len(words) != 2 || !slices.Contains([]tool.Decision{tool.AllowOnce, tool.AllowAlways, tool.Deny}, tool.Decision(words[1])) {
		return "", errors.New("Write /approve ID and then allow-once, allow-always or deny.")
	}
	return "Recorded: " + words[1] + ".", s.Approvals.Resolve(words[0], tool.Decision(words[1]))
}
