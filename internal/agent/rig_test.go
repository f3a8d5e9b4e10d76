package agent_test

import (
	"strings"
	"testing"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

type (
	request = modeltest.Request
	answer  = modeltest.Answer
	args    = apptest.Args
)

var (
	say    = modeltest.Say
	use    = modeltest.Use
	script = modeltest.Script
)

const key = "agent:main:test"

// rig is chela and a fake model.
type rig struct {
	*apptest.Rig
	fake *modeltest.Server
}

// setUp takes more members for the config.
func setUp(tb testing.TB, more string, model func(request) answer) rig {
	tb.Helper()
	fake := modeltest.New(tb, model)
	return rig{apptest.New(tb, "{"+fake.Config()+", "+more+"}"), fake}
}

func (r rig) turn(text string) agent.Turn {
	return agent.Turn{Caller: r.Caller, Text: text, Settle: true}
}

func (r rig) run(turn agent.Turn) agent.Reply {
	r.TB.Helper()
	reply, err := r.App.Agent.Run(r.TB.Context(), turn)
	apptest.Check(r.TB, err)
	return reply
}

func (r rig) tell(text string) string {
	r.TB.Helper()
	return r.run(r.turn(text)).Text
}

// start runs a turn in the background.
func (r rig) start(turn agent.Turn) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := r.App.Agent.Run(r.TB.Context(), turn)
		done <- err
	}()
	return done
}

func (r rig) post(post agent.Post) bool {
	r.TB.Helper()
	if post.Caller.Session == "" {
		post.Caller = r.Caller
	}
	fresh, err := r.App.Agent.Post(post)
	apptest.Check(r.TB, err)
	return fresh
}

func (r rig) deliveries() <-chan agent.Delivery {
	delivered := make(chan agent.Delivery, 16)
	r.App.Agent.OnReply = func(delivery agent.Delivery) error { delivered <- delivery; return nil }
	return delivered
}

// hang says that the request has come, and answers it only when it is released or given up.
func hang(q request, arrived chan<- struct{}, release <-chan struct{}) {
	select {
	case arrived <- struct{}{}:
	case <-q.Context.Done():
	}
	select {
	case <-release:
	case <-q.Context.Done():
	}
}

func fromChild(q request) bool { return strings.Contains(q.System, "You are a subagent") }

func equal[V comparable](tb testing.TB, got, want V) {
	tb.Helper()
	if got != want {
		tb.Fatalf("got %v, want %v", got, want)
	}
}
