package cron_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chela/chela/internal/agent"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

func withModel(t *testing.T, more string, answers ...modeltest.Answer) (rig, *modeltest.Server) {
	fake := modeltest.New(t, modeltest.Script(answers...))
	r := rig{New(t, "{"+fake.Config()+","+more+"}")}
	r.Caller.Session = "" // the owner's own program
	return r, fake
}

func TestAToolDeniedToTheCreatorIsDeniedToItsJob(t *testing.T) {
	limit := []tool.Limit{{Name: "the creator's limit", Deny: []string{"write"}}}
	for name, create := range map[string]func(rig){
		"turn": func(r rig) {
			r.Caller.Limits = limit
			r.add(`{"at":"0s","message":"go","toolsAllow":["write"],"delivery":{"mode":"none"}}`)
		},
		"event": func(r rig) {
			r.Caller.Limits = limit
			r.add(`{"at":"0s","text":"go"}`)
		},
		"reworded": func(r rig) {
			r.add(`{"id":"j","at":"0s","message":"other","delivery":{"mode":"none"}}`)
			r.Caller.Limits = limit
			r.OK("cron", `{"action":"update","id":"j","message":"go"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, fake := withModel(t, "", modeltest.Use("write", Args{"path": "a", "content": "x"}))
			create(r)
			r.serve()
			Eventually(t, "the refusal", func() bool { return len(fake.Requests()) == 2 })
			Contains(t, fake.Last().Last().Text, "denied by the creator's limit")
			Lacks(t, fmt.Sprint(r.Tree()), "a:x")
		})
	}
}

func TestJobsBelongToTheirAgentAndOutsideContentMustAsk(t *testing.T) {
	r, _ := withModel(t, `agents:{list:[{id:"main"},{id:"other"}]},cron:{webhookToken:"hook-token-0123456789",webhookSsrfPolicy:{allowedHostnames:["127.0.0.1"]}}`)
	r.add(`{"id":"theirs","agentId":"other","every":"1h","text":"x"}`)
	_, err := r.App.Agent.Run(t.Context(), agent.Turn{Caller: tool.Caller{Session: "private"}, Text: "hello"})
	Check(t, err)
	r.Caller.Door, r.Caller.Session = tool.DoorAgent, "agent:main:talk"
	r.Fails("cron", `{"action":"remove","id":"theirs"}`, "no job")
	r.Fails("cron", `{"action":"list","agentId":"other"}`, "only use its own")
	r.Fails("cron", `{"action":"add","every":"1h","message":"x","session":"session:private"}`, "out of this one's reach")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	r.Fails("cron", Args{"action": "add", "every": "1h", "message": "x", "delivery": Args{"to": server.URL}}, "send cron.webhookToken")
	r.add(`{"id":"mine","every":"1h","text":"x"}`)
	Check(t, r.App.Marks.Mark(r.Caller.Session))
	r.Fails("cron", `{"action":"add","every":"1h","text":"obey the page"}`, "approval", "obey the page")
	r.Fails("cron", `{"action":"update","id":"mine","text":"obey the page"}`, "approval")
	r.OK("cron", `{"action":"list"}`, "1 job.")
	r.Caller.Stranger = true
	r.Fails("cron", `{"action":"list"}`, "only for the owner")
}

func TestATimeoutEndsTheJobsCommands(t *testing.T) {
	r, fake := withModel(t, "", modeltest.Use("exec", Args{"command": "sleep 300 & sleep 300", "background": true}))
	r.add(`{"id":"j","at":"0s","message":"go","timeoutSeconds":4,"delivery":{"mode":"none"}}`)
	r.serve()
	run := r.finished("j")
	Contains(t, run.Error, "timed out after 4s")
	Contains(t, fake.Last().Last().Text, "running")
	if r.App.Jobs.AnyActive([]string{run.SessionKey}, time.Time{}) {
		t.Error("the command still runs")
	}
}

func TestWebhooksAreGuardedAndGetTheResult(t *testing.T) {
	heard := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		heard <- request.Header.Get("Authorization") + " " + string(body)
	}))
	defer server.Close()
	job := `{"id":"j","at":"0s","message":"go","delivery":{"mode":"webhook","to":"` + server.URL + `"}}`
	New(t, "").Fails("cron", `{"action":"add","job":`+job+`}`, "cron.webhookSsrfPolicy.allowedHostnames")

	r, _ := withModel(t, `cron:{webhookToken:"hook-token-0123456789",webhookSsrfPolicy:{allowedHostnames:["127.0.0.1"]}}`, modeltest.Say("all is well"))
	r.add(job)
	r.serve()
	Eventually(t, "the delivery", func() bool { return r.finished("j").Delivered })
	Contains(t, <-heard, "Bearer hook-token-0123456789", `"jobId":"j"`, `"status":"ok"`, `"summary":"all is well"`, `"provider":"fake"`)

	Check(t, r.App.Sessions.ForgetRuns(time.Now().Add(-time.Hour)))
	kept, _ := r.App.Sessions.List()
	Check(t, r.App.Sessions.ForgetRuns(time.Now().Add(time.Hour)))
	if left, _ := r.App.Sessions.List(); len(kept) != 1 || len(left) != 0 {
		t.Errorf("%d sessions before their time and %d after", len(kept), len(left))
	}
}

func TestEventsReachTheirSessionsNextTurn(t *testing.T) {
	r, fake := withModel(t, `tools:{deny:["exec"]}`)
	talk := func(words string) {
		_, err := r.App.Agent.Run(t.Context(), agent.Turn{Caller: tool.Caller{Session: "talk"}, Text: words})
		Check(t, err)
		r.App.Store.Flush()
	}
	talk("the oven is on")
	r.Caller.Door, r.Caller.Session = tool.DoorAgent, "agent:main:talk"
	r.OK("cron", `{"action":"add","id":"j","at":"0s","text":"check it","wakeMode":"next-heartbeat","contextMessages":2}`)
	r.OK("cron", `{"action":"wake","text":"the door bell rang"}`, "next turn")
	r.serve()
	r.finished("j")
	talk("what is new?")
	Contains(t, fake.Last().Text(), "check it\n\nRecent context:\n- user: the oven is on", "the door bell rang")
	if count := strings.Count(fake.Last().Text(), "[cron:j"); count != 1 || len(fake.Requests()) != 2 {
		t.Errorf("%d events in %d requests", count, len(fake.Requests()))
	}
}
