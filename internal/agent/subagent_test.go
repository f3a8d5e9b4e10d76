package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

// family plays a parent by a script, and its children by a function.
func family(child func(request) answer, parent ...answer) func(request) answer {
	next := script(parent...)
	return func(q request) answer {
		if fromChild(q) {
			return child(q)
		}
		return next(q)
	}
}

func lastOfParent(fake *modeltest.Server) request {
	all := slices.DeleteFunc(fake.Requests(), fromChild)
	return all[len(all)-1]
}

func TestEveryOutcomeReachesTheParentOnce(t *testing.T) {
	r := setUp(t, "", family(func(q request) answer {
		switch q.Last().Text {
		case "slow":
			hang(q, nil, nil)
		case "broken":
			return answer{Status: 400, Error: "no good"}
		}
		return say("42")
	}, use("sessions_spawn", args{"task": "sum"}).And("sessions_spawn", args{"task": "broken"}).
		And("sessions_spawn", args{"task": "slow", "runTimeoutSeconds": 0.3}).And("sessions_yield", "{}")))
	equal(t, r.tell("go"), "done")
	r.tell("anything else?")
	for _, news := range []string{"has finished. Its report:\n42", "no good", "time ran out after 300ms"} {
		equal(t, strings.Count(lastOfParent(r.fake).Text(), news), 1)
	}
}

func TestAResultWaitsWhileTheParentIsBusy(t *testing.T) {
	var r rig
	r = setUp(t, "", func(q request) answer {
		switch {
		case fromChild(q):
			return say("42")
		case len(q.Messages) == 1:
			return use("sessions_spawn", args{"task": "sum"})
		}
		apptest.Eventually(t, "the child has ended", func() bool { working, _ := r.App.Agent.Reap(key); return working == 0 })
		return say("after " + q.Last().Text)
	})
	apptest.Contains(t, r.tell("go"), "after [System event]", "42")
	equal(t, strings.Count(lastOfParent(r.fake).Text(), "Its report:"), 1)
}

func TestAKilledProcessLeavesAValidSessionAndItsChildIsAnnouncedOnce(t *testing.T) {
	arrived := make(chan struct{})
	fake := modeltest.New(t, family(func(q request) answer { hang(q, arrived, nil); return say("late") },
		use("sessions_spawn", args{"task": "slow"}).And("exec", args{"command": "sleep 60", "yieldMs": 60000})))
	u := clitest.New(t, "{"+fake.Config()+"}")
	process := u.Command("agent", "--session", "s", "-m", "go")
	apptest.Check(t, process.Start())
	<-arrived
	onlooker := u.Open().App.Sessions
	apptest.Eventually(t, "the first call is stored", func() bool {
		stored, err := onlooker.History("agent:main:s", sessions.Page{Tools: true})
		return err == nil && len(stored) == 3
	})
	apptest.Check(t, process.Process.Kill())
	equal(t, process.Wait() != nil, true)

	u.OK("agent", "--session", "s", "-m", "and?")
	u.OK("agent", "--session", "s", "-m", "and now?")
	apptest.Contains(t, fake.Last().Text(), "go\n", "the turn was interrupted")
	equal(t, strings.Count(fake.Last().Text(), "the process that ran it has died"), 1)
}

func TestRunawaySpawningIsCapped(t *testing.T) {
	var started atomic.Int64
	release := make(chan struct{})
	r := setUp(t, "agents: {defaults: {subagents: {maxSpawnDepth: 3, maxChildrenPerAgent: 2, maxConcurrent: 1}}}", func(q request) answer {
		if len(q.Messages) > 1 {
			if !fromChild(q) && len(q.Messages) == 5 {
				close(release)
			}
			return say("done")
		}
		if started.Add(1); fromChild(q) {
			<-release
		}
		return use("sessions_spawn", args{"task": "a"}).And("sessions_spawn", args{"task": "b"}).And("sessions_spawn", args{"task": "c"})
	})
	r.tell("go")
	equal(t, started.Load(), 1+2+4+8)
	apptest.Contains(t, lastOfParent(r.fake).Text(), "maxChildrenPerAgent")
}

func TestAChildHasNoMoreRightsThanItsParent(t *testing.T) {
	r := setUp(t, `agents: {list: [
		{id: "main", tools: {deny: ["write"]}, subagents: {allowAgents: ["ops"]}},
		{id: "ops", model: "fake/big", tools: {exec: {host: "gateway", security: "full", ask: "off"}}}, {id: "vault"}]}`,
		family(script(use("write", args{"path": "a", "content": "b"})),
			use("sessions_spawn", args{"task": "t", "agentId": "ops"}).And("sessions_spawn", args{"task": "t", "agentId": "vault"}).And("agents_list", "{}")))
	r.Caller.Limits, r.Caller.Chat = []tool.Limit{{Name: "the test", Deny: []string{"edit"}}}, &tool.Chat{Channel: "irc", To: "me"}
	apptest.Check(t, r.App.Marks.Mark(key))
	r.tell("go")
	apptest.Contains(t, lastOfParent(r.fake).Text(), `cannot run as "vault"`, "main: fake/m\nops: fake/big")
	child := slices.DeleteFunc(r.fake.Requests(), func(q request) bool { return !fromChild(q) })[1]
	apptest.Contains(t, child.Model+child.Last().Text+child.System, "big", "denied by agents.main.tools.deny", "workspace-ops")
	for _, name := range []string{"write", "edit", "exec", "sessions_spawn", "sessions_send"} {
		equal(t, slices.Contains(child.Tools, name), false)
	}
	all, err := r.App.Sessions.List()
	apptest.Check(t, err)
	for _, info := range all {
		equal(t, r.App.Marks.Marked(info.Key) && info.Caller.Chat.To == "me", true)
	}
}

func TestAChildOfAStrangerIsAStranger(t *testing.T) {
	r := setUp(t, "", family(func(q request) answer { return say(q.System) }, use("sessions_spawn", args{"task": "t"})))
	r.Put("AGENTS.md", "House rules")
	r.Caller.Stranger = true
	r.tell("go")
	apptest.Contains(t, lastOfParent(r.fake).Text(), "not speaking with your owner")
	apptest.Lacks(t, lastOfParent(r.fake).Text(), "House rules")
}

func TestASteeredChildSpeaksToItsParentAlone(t *testing.T) {
	release := make(chan struct{})
	parent := script(use("sessions_spawn", args{"task": "t"}).And("subagents", args{"action": "steer", "target": "t", "message": "more"}))
	r := setUp(t, "", func(q request) answer {
		if fromChild(q) {
			<-release
			return say("did " + q.Last().Text)
		}
		if len(q.Messages) == 4 {
			close(release)
		}
		return parent(q)
	})
	delivered := r.deliveries()
	r.Caller.Chat = &tool.Chat{Channel: "irc", To: "me"}
	r.tell("go")
	apptest.Contains(t, lastOfParent(r.fake).Last().Text, "did more")
	equal(t, len(delivered), 0)
}

func TestAFailedRunEndsItsChildren(t *testing.T) {
	r := setUp(t, "", family(func(q request) answer { hang(q, nil, nil); return say("late") },
		use("sessions_spawn", args{"task": "slow"}), answer{Status: 400, Error: "no good"}))
	apptest.Contains(t, fmt.Sprint(<-r.start(r.turn("go"))), "no good")
	r.tell("and?")
	equal(t, strings.Count(lastOfParent(r.fake).Text(), "was stopped before it finished"), 1)
}

func TestAForkKnowsTheConversation(t *testing.T) {
	r := setUp(t, "", family(func(q request) answer { return say("heard " + q.Messages[0].Text) }, use("sessions_spawn", args{"task": "t", "context": "fork"})))
	r.tell("the word is crab")
	apptest.Contains(t, lastOfParent(r.fake).Text(), "heard the word is crab")
}

func hundredChildren(tb testing.TB) {
	var spawns answer
	for i := range 100 {
		spawns = spawns.And("sessions_spawn", args{"task": fmt.Sprintf("<%d>", i)})
	}
	r := setUp(tb, "agents: {defaults: {subagents: {maxChildrenPerAgent: 100}}}", family(func(q request) answer { return say("did " + q.Last().Text) }, spawns))
	r.tell("go")
	heard := lastOfParent(r.fake).Text()
	for i := range 100 {
		equal(tb, strings.Count(heard, fmt.Sprintf("did <%d>", i)), 1)
	}
}

func TestAHundredChildrenAllReport(t *testing.T) { hundredChildren(t) }

func BenchmarkHundredSubagents(b *testing.B) {
	for b.Loop() {
		hundredChildren(b)
	}
}
