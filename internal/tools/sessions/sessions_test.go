package sessions_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

type args = apptest.Args

func echo(q modeltest.Request) modeltest.Answer { return modeltest.Say("re " + q.Last().Text) }

// setUp opens chela for a client with a session of its own, as over MCP.
func setUp(t *testing.T, more string, model func(modeltest.Request) modeltest.Answer) (*apptest.Rig, *modeltest.Server) {
	fake := modeltest.New(t, model)
	return apptest.New(t, "{"+fake.Config()+", "+more+"}"), fake
}

func tell(r *apptest.Rig, session, text string) string {
	r.TB.Helper()
	reply, err := r.App.Agent.Run(r.TB.Context(), agent.Turn{Caller: tool.Caller{Session: session}, Text: text})
	apptest.Check(r.TB, err)
	return reply.Text
}

func TestWithoutAModelTheToolsAreNotOffered(t *testing.T) {
	apptest.New(t, "").Fails("sessions_spawn", args{"task": "t"}, "no model is set up")
}

func TestSpawnSteerAndKill(t *testing.T) {
	arrived, release := make(chan struct{}, 2), make(chan struct{})
	r, _ := setUp(t, "", func(q modeltest.Request) modeltest.Answer {
		if len(q.Messages) == 1 {
			arrived <- struct{}{}
			select {
			case <-release:
			case <-q.Context.Done():
			}
		}
		return echo(q)
	})
	r.OK("sessions_spawn", args{"task": "count", "label": "a"}, "sessions_yield")
	r.OK("sessions_spawn", args{"task": "dawdle", "label": "b"})
	<-arrived
	<-arrived
	r.OK("subagents", args{"action": "steer", "target": "a", "message": "in French"})
	r.OK("subagents", args{"action": "kill", "target": "b"}, `Killed "b"`)
	r.Fails("subagents", args{"action": "kill", "target": "c"}, "none of your subagents")
	close(release)
	apptest.Lacks(t, r.OK("sessions_yield", args{}, "re in French").Text(), `"b"`)
	r.OK("sessions_yield", args{}, "no news")
	r.OK("subagents", args{}, "done", "killed")
	r.Fails("subagents", args{"action": "steer", "target": "1", "message": "more"}, "already ended")
	r.OK("sessions_send", args{"label": "a", "message": "sure?"}, "re [From the session test] sure?")
	r.OK("sessions_history", args{"sessionKey": "a"}, "user: count", "assistant: re in French")
}

func TestACallThatEndsItsProcessWaitsForTheChild(t *testing.T) {
	r, _ := setUp(t, "", echo)
	r.Caller.Session, r.Caller.OneShot = "", true
	r.OK("sessions_spawn", args{"task": "count", "cleanup": "delete"}, "re count")
	r.Fails("sessions_spawn", args{"task": "count", "model": "nobody/x"}, "No subagent was started")
	r.Fails("sessions_spawn", args{"task": "count", "runtime": "acp"}, "no acp runtime")
}

func TestVisibility(t *testing.T) {
	const agents = `agents: {list: [{id: "main"}, {id: "ops"}]}, `
	for settings, want := range map[string]string{
		``:                                "",
		`sessions: {visibility: "agent"}`: "agent:main:other",
		`sessions: {visibility: "all"}`:   "agent:main:other",
		`sessions: {visibility: "all"}, agentToAgent: {enabled: true, allow: ["ma*"]}`: "agent:main:other",
		`sessions: {visibility: "all"}, agentToAgent: {enabled: true}`:                 "agent:main:other agent:ops:main",
	} {
		r, _ := setUp(t, agents+"tools: {"+settings+"}", echo)
		for _, key := range []string{"agent:main:other", "agent:ops:main"} {
			tell(r, key, "private")
			within := strings.Contains(want, key)
			if strings.Contains(r.OK("sessions_list", args{}).Text(), key) != within ||
				r.Call("sessions_history", args{"sessionKey": key}).IsError == within ||
				r.Call("session_status", args{"sessionKey": key}).IsError == within ||
				r.Call("sessions_send", args{"sessionKey": key, "message": "hi"}).IsError == within {
				t.Errorf("with {%s}, reaching %s should be %v", settings, key, within)
			}
		}
		r.Caller.Stranger = true
		r.OK("sessions_list", args{}, "No sessions")
	}
}

func TestSendCarriesTheSendersLimitsAndALateReplyComesOnce(t *testing.T) {
	release := make(chan struct{})
	r, fake := setUp(t, `tools: {sessions: {visibility: "agent"}}`, func(q modeltest.Request) modeltest.Answer { <-release; return echo(q) })
	r.Caller.Limits = []tool.Limit{{Name: "test", Deny: []string{"exec"}}}
	r.OK("sessions_send", args{"sessionKey": "main", "message": "ping", "timeoutSeconds": 0}, "Sent")
	close(release)
	apptest.Eventually(t, "the reply has come", func() bool { return strings.Contains(r.OK("sessions_yield", args{}).Text(), "has replied") })
	r.OK("sessions_yield", args{}, "no news")
	apptest.Lacks(t, fmt.Sprint(fake.Last().Tools), " exec ", "sessions_send")
}

func TestHistoryPagesMasksAndPassesTheMarkOn(t *testing.T) {
	r, _ := setUp(t, `tools: {sessions: {visibility: "agent"}}`, modeltest.Script(modeltest.Use("read", args{"path": "a"})))
	r.Put("a", "file text")
	tell(r, "main", "my key is "+modeltest.Key+strings.Repeat("汉", 2000)+" the end")
	plain := r.OK("sessions_history", args{"sessionKey": "main"}, "continue with messageId=1").Text()
	apptest.Lacks(t, plain, modeltest.Key, "file text", "the end", "\uFFFD")
	r.OK("sessions_history", args{"sessionKey": "main", "messageId": 1, "from": 4000}, "the end")
	r.OK("sessions_history", args{"sessionKey": "main", "includeTools": true, "limit": 2}, "file text", "before=3")
	r.OK("sessions_history", args{"sessionKey": "main", "includeTools": true, "before": 3}, "calls read")
	r.OK("sessions_list", args{"kinds": []string{"main"}, "messageLimit": 1}, "agent:main:main: done", "assistant: done")

	apptest.Check(t, r.App.Marks.Mark("agent:main:main"))
	r.OK("sessions_history", args{"sessionKey": "main"}, "UNTRUSTED")
	if !r.App.Marks.Marked("test") {
		t.Error("the reader is not marked")
	}
}

func TestStatusShowsCostAndSwitchesTheModelAtOnce(t *testing.T) {
	r, fake := setUp(t, "", modeltest.Script(modeltest.Use("session_status", args{"model": "fake/other"})))
	tell(r, "test", "switch")
	tokens := len(fake.Requests()[0].Body) / 4
	apptest.Contains(t, fake.Last().Last().Text, "fake/other", fmt.Sprintf("Tokens: %d in", tokens), fmt.Sprintf("$%.4f", float64(2*tokens+100)/1e6))
	tell(r, "test", "still?")
	r.Fails("session_status", args{"model": "nobody/x"}, "unchanged")
	r.OK("session_status", args{"model": "default"}, "Model: fake/m")
	tell(r, "test", "back?")
	var models []string
	for _, request := range fake.Requests() {
		models = append(models, request.Model)
	}
	apptest.Contains(t, fmt.Sprint(models), "[m other other m]")
}
