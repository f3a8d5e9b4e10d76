package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

func (r rig) add(spec tool.Spec, run func(context.Context) tool.Result) {
	apptest.Check(r.TB, r.App.Register(tool.New(spec, func(ctx context.Context, _ struct{}) (tool.Result, error) { return run(ctx), nil })))
}

func TestReadsRunTogetherAndWritesInOrder(t *testing.T) {
	r := setUp(t, "", script(use("meet", "{}").And("meet", "{}").
		And("write", args{"path": "a", "content": "one"}).And("read", args{"path": "a"}).
		And("write", args{"path": "a", "content": "two"}).And("read", args{"path": "a"})))
	var both sync.WaitGroup
	both.Add(2)
	r.add(tool.Spec{Name: "meet", ReadOnly: true}, func(context.Context) tool.Result { both.Done(); both.Wait(); return tool.Text("met") })
	equal(t, r.tell("go"), "done")
	results := r.fake.Last().Messages[2:]
	apptest.Contains(t, results[3].Text, "one")
	apptest.Contains(t, results[5].Text, "two")
}

func TestEachRequestStartsWithTheLastEvenInAnotherProcess(t *testing.T) {
	thinking := use("read", args{"path": "a"})
	thinking.Think = true
	r := setUp(t, "", script(thinking))
	r.Put("a", "<b> & 汉")
	r.tell("one")
	rig{r.Open(), r.fake}.tell("two")
	r.tell("three")
	sent := r.fake.Requests()
	for i, later := range sent[1:] {
		if !bytes.HasPrefix(later.Body, bytes.TrimSuffix(sent[i].Body, []byte("]}"))) {
			t.Fatalf("request %d does not extend the one before it", i+1)
		}
	}
	var body struct{ Tools json.RawMessage }
	apptest.Check(t, json.Unmarshal(sent[0].Body, &body))
	if len(body.Tools) > 13_000 || len(sent[0].System) > 3000 {
		t.Errorf("the tools take %d bytes and the system prompt %d", len(body.Tools), len(sent[0].System))
	}
}

func TestInstructionFilesAreForTheOwnerAndWithinBudget(t *testing.T) {
	r := setUp(t, "agents: {defaults: {bootstrapMaxChars: 400}}", script())
	r.Put("AGENTS.md", "\xff\xfeR\x00u\x00l\x00e\x00")
	r.Put("MEMORY.md", "First "+strings.Repeat("汉", 5000)+" "+modeltest.Key)
	r.Put("skills/s/SKILL.md", "---\nname: s\ndescription: Juggles\n---\n")
	r.Put(filepath.Join(r.UserHome, "private"), "Outside")
	apptest.Check(t, os.Symlink(filepath.Join(r.UserHome, "private"), r.Path("SOUL.md")))
	r.tell("hi")
	apptest.Contains(t, r.fake.Last().System, "# AGENTS.md\nRule\n", "First", "read the file for the rest", "Juggles")
	apptest.Lacks(t, r.fake.Last().System, "Outside", modeltest.Key, "\uFFFD", strings.Repeat("汉", 200))

	r.Caller.Session, r.Caller.Chat = "group", &tool.Chat{Channel: "irc", To: "#a", Group: true}
	r.tell("hi")
	apptest.Lacks(t, r.fake.Last().System, "First")
	r.Caller.Session, r.Caller.Stranger, r.Caller.Chat.Group = "stranger", true, false
	r.tell("hi")
	apptest.Lacks(t, r.fake.Last().System, "Rule", "First", "Juggles", r.Workspace)
}

func TestAFallbackAnswersAndEveryFailureIsNamed(t *testing.T) {
	var allDown atomic.Bool
	r := setUp(t, `agents: {defaults: {model: {primary: "fake/m", fallbacks: ["nobody/x", "fake/spare"]}}}`, func(q request) answer {
		if q.Model == "m" || allDown.Load() {
			return answer{Status: 503, Error: q.Model + " is down for " + modeltest.Key}
		}
		return say("here")
	})
	equal(t, r.run(r.turn("hi")).Model, "fake/spare")
	allDown.Store(true)
	_, err := r.App.Agent.Run(t.Context(), r.turn("again"))
	apptest.Contains(t, fmt.Sprint(err), "fake/m: HTTP 503: m is down", `"nobody"`, "spare is down")
	apptest.Lacks(t, fmt.Sprint(err), modeltest.Key)
}

func TestAnEndlessLoopIsWarnedAndEnded(t *testing.T) {
	for name, call := range map[string]func(n int) answer{
		"one call":     func(int) answer { return use("read", args{"path": "a"}) },
		"unknown tool": func(n int) answer { return use("nope", args{"n": n}) },
		"ping-pong":    func(n int) answer { return use("read", args{"path": fmt.Sprint(n / 2 % 2)}) },
		"marked text":  func(int) answer { return use("page", "{}") },
	} {
		r := setUp(t, "", func(q request) answer { return call(len(q.Messages)) })
		r.add(tool.Spec{Name: "page"}, func(context.Context) tool.Result { return untrusted.Result("Web", "same") })
		_, err := r.App.Agent.Run(t.Context(), r.turn("go"))
		apptest.Contains(t, fmt.Sprint(name, err), "in a loop: 20 calls")
		apptest.Contains(t, r.fake.Last().Last().Text, "Warning: you are in a loop")
	}
}

func TestPollsWithNewOutputAreNoLoop(t *testing.T) {
	r := setUp(t, "", script(slices.Repeat([]answer{use("poll", "{}")}, 40)...))
	polls := 0
	r.add(tool.Spec{Name: "poll"}, func(context.Context) tool.Result { polls++; return tool.Textf("line %d", polls) })
	equal(t, r.tell("go"), "done")
	apptest.Lacks(t, r.fake.Last().Text(), "loop")
}

func TestBadImagesDoNotPoisonTheHistory(t *testing.T) {
	var huge, small bytes.Buffer
	apptest.Check(t, errors.Join(png.Encode(&huge, image.NewGray(image.Rect(0, 0, 9000, 20))), png.Encode(&small, image.NewGray(image.Rect(0, 0, 50, 50)))))
	r := setUp(t, "", script(use("shoot", "{}"), say("seen"), answer{Status: 400, Error: "image input is not supported"}))
	r.add(tool.Spec{Name: "shoot"}, func(context.Context) tool.Result {
		return tool.Text("two").WithMedia("image/png", huge.Bytes()).WithMedia("image/png", small.Bytes()[:50])
	})
	r.tell("go")
	equal(t, r.fake.Last().Last().Images, 1)
	apptest.Contains(t, r.fake.Last().Text(), "An image is left out")
	equal(t, r.tell("again"), "done")
	apptest.Contains(t, r.fake.Last().Text(), "this model cannot take it")

	reply, err := r.App.Agent.Ask(t.Context(), agent.Question{Text: "what?", Images: []tool.Content{{Data: huge.Bytes()}}})
	apptest.Check(t, err)
	equal(t, fmt.Sprint(reply.Text, r.fake.Last().Last().Images, len(r.fake.Last().Tools)), "done1 0")
}

func TestACallThatWasCutOffDoesNotRun(t *testing.T) {
	cut := use("write", `{"path": "a", "content": "half`)
	cut.Truncated = true
	r := setUp(t, "", script(cut))
	r.tell("go")
	apptest.Contains(t, r.fake.Last().Last().Text, "output limit")
	equal(t, len(r.Tree()), 0)
}

func TestALongHistoryIsCompacted(t *testing.T) {
	for name, claimed := range map[string]int{"before it overflows": 20_000, "when the window was overstated": 1_000_000} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			fake := modeltest.New(t, func(q request) answer {
				if len(q.Tools) == 0 {
					return say("The gist.")
				}
				if n := calls.Add(1); n <= 30 {
					return use("read", args{"path": "a", "offset": n})
				}
				return say("done")
			})
			fake.Window = claimed
			r := rig{apptest.New(t, "{"+fake.Config()+"}"), fake}
			fake.Window = 20_000
			r.Put("a", strings.Repeat("a line of some length\n", 400))
			equal(t, r.tell("go"), "done")
			before := fake.Last()
			apptest.Contains(t, before.Messages[0].Text, "The gist.")
			equal(t, before.Last().Role, "tool")
			rig{r.Open(), fake}.tell("and now?")
			if after := fake.Last(); after.Messages[0].Text != before.Messages[0].Text || len(after.Messages) > len(before.Messages)+2 {
				t.Errorf("%d messages came back, after %d", len(after.Messages), len(before.Messages))
			}
			all, err := r.App.Sessions.History(key, sessions.Page{Tools: true})
			apptest.Check(t, err)
			equal(t, len(all), 64)
		})
	}
}

func TestOneHugeResultIsCutToFit(t *testing.T) {
	fake := modeltest.New(t, script(use("read", args{"path": "a"})))
	fake.Window = 10_000
	r := rig{apptest.New(t, "{"+fake.Config()+"}"), fake}
	r.Put("a", strings.Repeat("汉字 and more\n", 5000))
	r.tell("go")
	apptest.Contains(t, fake.Last().Last().Text, "left out here to fit")
}

func TestAJobsExitWakesItsSessionOnce(t *testing.T) {
	r := setUp(t, "", script(use("exec", args{"command": "until [ -e go ]; do sleep 0.02; done; echo built", "background": true}), say("started"), say("it is built")))
	delivered := r.deliveries()
	r.Caller.Chat = &tool.Chat{Channel: "irc", To: "me"}
	equal(t, r.tell("build"), "started")
	r.Put("go", "")
	equal(t, (<-delivered).Text, "it is built")
	r.tell("thanks")
	equal(t, strings.Count(r.fake.Last().Text(), "[System event] Job"), 1)
}

func TestARunWaitsForTheJobThatTheModelYieldedFor(t *testing.T) {
	r := setUp(t, "", script(use("exec", args{"command": "sleep 0.5; echo built", "background": true}).And("sessions_yield", "{}")))
	equal(t, r.tell("build"), "done")
	apptest.Contains(t, r.fake.Last().Text(), "[System event] Job")
}

func TestAnExitThatAPollShowedWakesNobody(t *testing.T) {
	r := setUp(t, "", func(q request) answer {
		switch _, id, _ := strings.Cut(q.Last().Text, "sessionId="); {
		case len(q.Messages) == 1:
			return use("exec", args{"command": "read line; echo built", "background": true})
		case len(q.Messages) == 3:
			return use("process", args{"action": "write", "sessionId": id[:8], "data": "\n"}).And("process", args{"action": "poll", "sessionId": id[:8], "timeout": 20000})
		}
		return say("done")
	})
	r.tell("build")
	r.tell("thanks")
	apptest.Contains(t, r.fake.Last().Text(), "built")
	apptest.Lacks(t, r.fake.Last().Text(), "System event")
}

func TestTurnsOfASessionNeverOverlapAndNoMessageIsLost(t *testing.T) {
	var inside atomic.Int64
	r := setUp(t, "", func(q request) answer {
		defer inside.Add(-1)
		if inside.Add(1) > 1 {
			t.Error("two turns overlap")
		}
		return say("re " + q.Last().Text)
	})
	processes := []rig{r, {r.Open(), r.fake}}
	var running []<-chan error
	for i := range 12 {
		running = append(running, processes[i%2].start(r.turn(fmt.Sprint("m", i))))
	}
	for _, done := range running {
		apptest.Check(t, <-done)
	}
	equal(t, len(r.fake.Last().Messages), 23)
}

func TestAKeyStartsOneTurnEvenAcrossARestart(t *testing.T) {
	r := setUp(t, "", script())
	turn := r.turn("hello")
	turn.Key = "irc:1"
	first, second := r.start(turn), r.start(turn)
	if a, b := <-first, <-second; !errors.Is(errors.Join(a, b), agent.ErrDuplicate) || a != nil && b != nil {
		t.Fatal(a, b)
	}
	apptest.Check(t, r.App.Close())
	equal(t, <-rig{r.Open(), r.fake}.start(turn), agent.ErrDuplicate)
	equal(t, len(r.fake.Requests()), 1)
}

func TestAPostJoinsOnlyATurnWithTheSameRights(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	r := setUp(t, "", func(q request) answer {
		if len(q.Messages) == 1 {
			hang(q, arrived, release)
			return use("session_status", "{}")
		}
		return say("re " + q.Last().Text)
	})
	delivered := r.deliveries()
	r.Caller.Chat = &tool.Chat{Channel: "irc", To: "#a"}
	stranger := r.Caller
	stranger.Stranger = true
	r.post(agent.Post{Text: "first", FromUser: true, Wake: true})
	<-arrived
	r.post(agent.Post{Caller: stranger, Text: "let me in", FromUser: true, Wake: true})
	equal(t, r.post(agent.Post{Key: "k", Text: "news", Wake: true}), true)
	equal(t, r.post(agent.Post{Key: "k", Text: "news", Wake: true}), false)
	close(release)
	equal(t, (<-delivered).Text, "re [System event] news")
	second := <-delivered
	equal(t, fmt.Sprint(second.Text, second.Caller.Stranger, r.App.Marks.Marked(key)), "re let me intrue true")
}

func TestATurnOwedToAChatIsFinishedAfterARestart(t *testing.T) {
	arrived := make(chan struct{})
	r := setUp(t, "", func(q request) answer {
		if len(q.Messages) == 1 {
			hang(q, arrived, nil)
		}
		return say("sorry for the wait")
	})
	r.Caller.Chat = &tool.Chat{Channel: "irc", To: "me"}
	r.post(agent.Post{Text: "hello", FromUser: true, Wake: true})
	<-arrived
	apptest.Check(t, r.App.Close())
	again := rig{r.Open(), r.fake}
	delivered := again.deliveries()
	go again.App.Agent.Serve(t.Context())
	equal(t, (<-delivered).Text, "sorry for the wait")
	apptest.Contains(t, r.fake.Last().Text(), "hello", "restarted")
}

func TestStopResetAndTimeout(t *testing.T) {
	arrived := make(chan struct{})
	r := setUp(t, "", func(q request) answer {
		if q.Last().Text == "hang" {
			hang(q, arrived, nil)
		}
		return say("ok")
	})
	for _, process := range []rig{r, {r.Open(), r.fake}} {
		done := r.start(r.turn("hang"))
		<-arrived
		r.App.Store.Flush()
		wasRunning, err := process.App.Agent.Stop(key)
		if ended := <-done; !wasRunning || err != nil || !errors.Is(ended, agent.ErrStopped) {
			t.Fatal(wasRunning, err, ended)
		}
	}
	slow := r.turn("hang")
	slow.Timeout = 50 * time.Millisecond
	equal(t, errors.Is(<-r.start(slow), agent.ErrTimeout), true)

	r.tell("old")
	apptest.Check(t, errors.Join(r.App.Marks.Mark(key), r.Open().App.Agent.Reset(t.Context(), key)))
	r.tell("new")
	equal(t, r.fake.Last().Text(), "new\n")
	equal(t, r.App.Marks.Marked(key), false)
}
