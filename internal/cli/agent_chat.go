package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

const chatHelp = `/new           start a new conversation
/model NAME    switch to provider/model, or to default
/status        show the model, tokens and cost
/stop          end the subagents
/exit          leave, as Ctrl-D does`

// pasteGap is the longest pause between two lines of one paste.
const pasteGap = 15 * time.Millisecond

// agentChat is a conversation at the terminal. From a pipe, each line is a message.
type agentChat struct {
	app  *app.App
	view *turnView
	// like is what every turn starts from.
	like       agent.Turn
	onTerminal bool
	failed     bool

	lines, answers chan string
	asking         atomic.Bool
	interrupts     chan os.Signal
}

func runChat(ctx context.Context, a *app.App, like agent.Turn, view *turnView, stdin io.Reader) error {
	c := &agentChat{
		app: a, view: view, like: like, onTerminal: isTerminalFile(stdin),
		lines: make(chan string, 1024), answers: make(chan string, 1), interrupts: make(chan os.Signal, 1),
	}
	if c.onTerminal { // Ctrl-C then ends a turn, not the program
		var stop func()
		ctx, stop = signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		signal.Notify(c.interrupts, os.Interrupt)
		defer signal.Stop(c.interrupts)
	}
	name := cmp.Or(like.Caller.Session, agent.NewName())
	key := sessions.Key(like.Caller.Agent, name)
	c.like.Caller.Session, c.like.OnEvent, c.like.Settle = key, view.event, !c.onTerminal
	if terminalApprover() != nil {
		c.like.Caller.Approve = oneAtATime(c.approve)
	}
	go c.read(stdin)
	if !c.onTerminal {
		return c.script(ctx)
	}
	seat := a.Agent.Attend(key)
	defer seat.Leave()
	view.note("Session " + name + ". /help lists commands; Ctrl-D leaves.")
	err := c.converse(ctx, seat)
	view.note("\nContinue with: chela agent --session " + name)
	return errors.Join(err, a.Agent.Dismiss(key))
}

// read sends a line to the question that is open, so that text typed ahead never answers one.
func (c *agentChat) read(stdin io.Reader) {
	defer close(c.lines)
	defer close(c.answers)
	for reader := bufio.NewReader(stdin); ; {
		line, err := reader.ReadString('\n')
		if line != "" && c.asking.Load() {
			select {
			case c.answers <- line:
			default:
			}
		} else if line != "" {
			c.lines <- strings.TrimRight(line, "\r\n")
		}
		if err != nil {
			return
		}
	}
}

func (c *agentChat) approve(ctx context.Context, request tool.Request) (tool.Decision, error) {
	select {
	case <-c.answers: // it came too late for the last question
	default:
	}
	c.view.note("")
	c.asking.Store(true)
	defer c.asking.Store(false)
	return askApproval(ctx, c.view.aside, func(ctx context.Context) (string, error) {
		select {
		case line, open := <-c.answers:
			if !open {
				return "", io.EOF
			}
			return line, nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}, request)
}

func (c *agentChat) script(ctx context.Context) error {
	for more := true; more; {
		select {
		case line, open := <-c.lines:
			more = open && c.handle(ctx, line)
		case <-ctx.Done():
			return errReported
		}
	}
	if c.failed {
		return errReported
	}
	return c.view.failure
}

func (c *agentChat) converse(ctx context.Context, seat *agent.Seat) error {
	for more := true; more && ctx.Err() == nil; {
		fmt.Fprint(c.view.aside, "> ")
		idle, stopWaiting := context.WithCancel(ctx)
		news := make(chan error, 1)
		go func() { news <- seat.Wait(idle) }() // it only looks, so a late answer does no harm
		select {
		case line, open := <-c.lines:
			stopWaiting()
			more = open && c.handle(ctx, c.withPaste(line))
		case <-c.interrupts:
			stopWaiting()
			c.view.note("\n(Ctrl-D leaves.)")
		case err := <-news:
			stopWaiting()
			if err != nil && ctx.Err() == nil {
				return err
			}
			fmt.Fprintln(c.view.aside)
			c.show(ctx, func(ctx context.Context) (agent.Reply, error) {
				reply, _, err := seat.Next(ctx, c.like)
				return reply, err
			})
		}
	}
	return nil
}

// withPaste joins the lines that come at once into one message.
func (c *agentChat) withPaste(line string) string {
	for lines := []string{line}; ; {
		select {
		case next, open := <-c.lines:
			if lines = append(lines, next); open {
				continue
			}
		case <-time.After(pasteGap):
		}
		return strings.Join(lines, "\n")
	}
}

// handle acts on what the user typed, and reports false if that was to leave.
func (c *agentChat) handle(ctx context.Context, line string) bool {
	key, line := c.like.Caller.Session, strings.TrimSpace(line)
	var said string
	var err error
	switch command, rest, _ := strings.Cut(line, " "); command {
	case "":
	case "/exit", "/quit":
		return false
	case "/help":
		said = chatHelp
	case "/new", "/reset":
		said, err = "New conversation.", c.app.Agent.Reset(ctx, key)
	case "/stop":
		said, err = "Stopped.", c.app.Agent.Dismiss(key)
	case "/model":
		if rest = strings.TrimSpace(rest); rest != "" {
			if said, err = c.app.Agent.SetModel(key, rest); err == nil {
				c.like.Model = ""
			}
			break
		}
		fallthrough
	case "/status":
		var info sessions.Info
		info, _, err = c.app.Sessions.Get(key)
		info.Key = key
		said = sessions.Card(info)
	default:
		turn := c.like
		turn.Text, c.like.Images = line, nil
		c.show(ctx, func(ctx context.Context) (agent.Reply, error) { return c.app.Agent.Run(ctx, turn) })
	}
	if err != nil {
		said, c.failed = "chela: "+err.Error(), true
	}
	c.view.note(said)
	return true
}

// show runs a turn that Ctrl-C can stop.
func (c *agentChat) show(ctx context.Context, run func(context.Context) (agent.Reply, error)) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-c.interrupts:
			cancel(agent.ErrStopped)
		case <-ctx.Done():
		}
	}()
	reply, err := run(ctx)
	c.view.end(reply, err)
	c.failed = c.failed || err != nil
}
