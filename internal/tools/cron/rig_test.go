package cron_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/tools/cron"
	"github.com/chela/chela/tool"
)

func TestMain(m *testing.M) { clitest.Main(m) }

type rig struct{ *Rig }

func details[T any](tb testing.TB, result tool.Result) (value T) {
	tb.Helper()
	encoded, err := json.Marshal(result.Details)
	Check(tb, errors.Join(err, json.Unmarshal(encoded, &value)))
	return value
}

// add adds a job, given as JSON.
func (r rig) add(job string, wants ...string) cron.Job {
	r.TB.Helper()
	return details[cron.Job](r.TB, r.OK("cron", `{"action":"add","job":`+job+`}`, wants...))
}

// runs returns a job's history, the oldest first.
func (r rig) runs(id string) []cron.Run {
	r.TB.Helper()
	runs := details[struct{ Entries []cron.Run }](r.TB, r.OK("cron", Args{"action": "runs", "jobId": id, "limit": 200})).Entries
	slices.Reverse(runs)
	return runs
}

// serve runs the scheduler, until stop is called or the test ends.
func (r rig) serve() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { r.App.Cron.Serve(ctx) })
	stop = func() { cancel(); serving.Wait() }
	r.TB.Cleanup(stop)
	return stop
}

// finished waits for the end of a job's first run.
func (r rig) finished(id string) (run cron.Run) {
	r.TB.Helper()
	Eventually(r.TB, "the end of the run", func() bool {
		if runs := r.runs(id); len(runs) > 0 {
			run = runs[0]
		}
		return run.Action == "finished"
	})
	return run
}

// world is chela on a fake clock, which starts at midnight UTC on 1 January 2000, with a chat and turns that take no model.
type world struct {
	rig
	cron.Agent
	channel.Channel

	mu      sync.Mutex
	turn    func(context.Context) (cron.Outcome, error)
	started []string // the time of each turn
	sent    []string
	refuse  bool
}

func onFakeClock(t *testing.T, configText string, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{rig: rig{New(t, configText)}}
		w.Agent, w.App.Cron.Agent = w.App.Cron.Agent, w
		Check(t, w.App.RegisterChannel("chat", w))
		w.Caller.Chat = &tool.Chat{Channel: "chat", To: "room"}
		test(t, w)
	})
}

func (w *world) Run(ctx context.Context, _ cron.Turn) (cron.Outcome, error) {
	w.mu.Lock()
	w.started = append(w.started, time.Now().UTC().Format("01-02 15:04:05"))
	w.mu.Unlock()
	if w.turn != nil {
		return w.turn(ctx)
	}
	return cron.Outcome{Text: "the result"}, nil
}

func (w *world) Describe() channel.Description {
	return channel.Description{Format: markdown.Format{Limit: 4000}, Targets: "a room"}
}

func (w *world) Resolve(target string) (channel.Address, error) {
	return channel.Address{To: target}, nil
}

func (w *world) Send(_ context.Context, part channel.Part) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refuse {
		return "", errors.New("the bot was blocked")
	}
	w.sent = append(w.sent, part.To+": "+part.Text)
	return "1", nil
}

// until moves the clock to a time in UTC, and lets everything that is due happen.
func (w *world) until(moment string) {
	at, err := time.Parse(time.DateTime, moment)
	Check(w.TB, err)
	time.Sleep(time.Until(at))
	synctest.Wait()
}

func same(tb testing.TB, got []string, want ...string) {
	tb.Helper()
	if !slices.Equal(got, want) {
		tb.Errorf("got %q, want %q", got, want)
	}
}

func taking(span time.Duration) func(context.Context) (cron.Outcome, error) {
	return func(ctx context.Context) (cron.Outcome, error) {
		select {
		case <-time.After(span):
			return cron.Outcome{Text: "the result", Acted: true}, nil
		case <-ctx.Done():
			return cron.Outcome{Acted: true}, ctx.Err()
		}
	}
}
