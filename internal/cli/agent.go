package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/internal/picture"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

type agentFlags struct {
	message, session, model, thinking string
	images                            []string
	timeout                           float64
	asJSON                            bool
}

func (c *cli) agentCommand() *cobra.Command {
	var flags agentFlags
	command := &cobra.Command{
		Use:   "agent [--message TEXT]",
		Short: "Chat with the agent, or have it answer one message",
		Long: "Chat with the agent. Ctrl-C stops a turn, Ctrl-D leaves, and /help lists the commands.\n" +
			"With --message it prints the reply alone, once the agent and its subagents are done.",
		Example: "  chela agent\n  chela agent --session notes -m 'What is left to do?'\n  git diff | chela agent -m -",
		Args:    cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			turn, err := flags.turn(a, command.InOrStdin())
			if err != nil {
				return usageError{err}
			}
			view := newTurnView(command.OutOrStdout(), command.ErrOrStderr(), flags.asJSON)
			if !command.Flags().Changed("message") {
				return runChat(command.Context(), a, turn, view, command.InOrStdin())
			}
			if strings.TrimSpace(turn.Text) == "" && len(turn.Images) == 0 {
				return usageError{errors.New("the message is empty")}
			}
			return answerOnce(command.Context(), a, turn, view)
		}),
	}
	set := command.Flags()
	set.StringVarP(&flags.message, "message", "m", "", "answer this and exit; - reads it from standard input")
	set.StringVar(&flags.session, "session", "", "continue the session with this name or key, or start it (default: a new one)")
	set.StringVar(&flags.model, "model", "", "provider/model to use")
	set.StringVar(&flags.thinking, "thinking", "", "off, minimal, low, medium, high or xhigh")
	set.StringArrayVar(&flags.images, "image", nil, "image file to send with the first message; may be repeated")
	set.Float64Var(&flags.timeout, "timeout", 0, "seconds that a turn may take")
	set.BoolVar(&flags.asJSON, "json", false, "print each event as a line of JSON")
	return command
}

func (f agentFlags) turn(a *app.App, stdin io.Reader) (agent.Turn, error) {
	turn := agent.Turn{Caller: a.Caller(tool.DoorAgent), Text: f.message, Model: f.model, Thinking: f.thinking, Timeout: time.Duration(f.timeout * float64(time.Second))}
	if turn.Caller.Session = f.session; sessions.AgentOf(f.session) != "" {
		turn.Caller.Agent = sessions.AgentOf(f.session)
	}
	if !slices.Contains([]string{"", "off", "minimal", "low", "medium", "high", "xhigh", "adaptive", "max"}, f.thinking) {
		return turn, fmt.Errorf("--thinking is off, minimal, low, medium, high or xhigh, not %q", f.thinking)
	}
	if turn.Timeout < 0 {
		return turn, errors.New("--timeout is out of range")
	}
	if _, err := a.Models.Resolve(a.Config(), turn.Caller.Agent, f.model); errors.Is(err, model.ErrNoModel) || err != nil && f.model != "" {
		return turn, err // any other fault may still leave a fallback
	}
	if f.message == "-" {
		data, err := readAtMost(stdin, dispatch.MaxArgs, "the message")
		if err != nil {
			return turn, err
		}
		turn.Text = text.Decode(data)
	}
	for _, path := range f.images {
		image, err := readImage(path)
		if err != nil {
			return turn, fmt.Errorf("--image %s: %w", path, err)
		}
		turn.Images = append(turn.Images, tool.Content{Type: "image", Data: image.Data, MIMEType: image.MIMEType})
	}
	return turn, nil
}

func readImage(path string) (picture.Picture, error) {
	file, err := os.Open(path)
	if err != nil {
		return picture.Picture{}, err
	}
	defer file.Close()
	data, err := readAtMost(file, picture.MaxFile, "it")
	if err != nil {
		return picture.Picture{}, err
	}
	return picture.Fit(data, picture.MaxSide)
}

func readAtMost(from io.Reader, limit int64, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s", what, text.Size(limit))
	}
	return data, err
}

func answerOnce(ctx context.Context, a *app.App, turn agent.Turn, view *turnView) error {
	turn.Settle, turn.Caller.Approve = true, oneAtATime(terminalApprover())
	if view.asJSON {
		turn.OnEvent = view.event
	}
	reply, err := a.Agent.Run(ctx, turn)
	if err == nil && !view.asJSON {
		view.event(agent.Event{Type: agent.EventText, Text: reply.Text})
	}
	if view.end(reply, err); err != nil {
		return errReported
	}
	return view.failure
}

// oneAtATime keeps the questions of parallel calls and subagents apart.
func oneAtATime(approve tool.Approver) tool.Approver {
	if approve == nil {
		return nil
	}
	var asking sync.Mutex
	return func(ctx context.Context, request tool.Request) (tool.Decision, error) {
		asking.Lock()
		defer asking.Unlock()
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		return approve(ctx, request)
	}
}
