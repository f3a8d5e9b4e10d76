package cron_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/internal/tools/sessions"
)

// acknowledged adds a job over HTTP, and reports whether the gateway lived to say yes.
func acknowledged(t *testing.T, g *clitest.Gateway, job string) bool {
	body := strings.NewReader(`{"tool":"cron","args":{"action":"add","job":` + job + `}}`)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+"/tools/invoke", body)
	Check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + g.Token}, "Content-Type": {"application/json"}}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

func TestKillNineLosesNoJobAndFiresNoneTwice(t *testing.T) {
	const rounds = 100
	fake := modeltest.New(t, modeltest.Script())
	u := clitest.New(t, "{"+fake.Config()+`,gateway:{tools:{allow:["cron"]}}}`)
	u.OK("call", "cron", `{"action":"add","id":"tick","everyMs":1000,"message":"tick","delivery":{"mode":"none"}}`)
	var turns, events []string
	random := rand.New(rand.NewPCG(6, 9))
	for round := range rounds {
		g := u.Gateway()
		var killing sync.WaitGroup
		delay, turn, event := time.Duration(random.IntN(50_000))*time.Microsecond, fmt.Sprint("t", round), fmt.Sprint("e", round)
		kill := func() { time.Sleep(delay); g.Kill() }
		if round%2 == 0 { // the others are killed after a yes, however slow the machine is
			killing.Go(kill)
		}
		if acknowledged(t, g, `{"id":"`+turn+`","at":"0s","message":"go","delivery":{"mode":"none"}}`) {
			turns = append(turns, turn)
		}
		if acknowledged(t, g, `{"id":"`+event+`","at":"0s","text":"note","wakeMode":"next-heartbeat"}`) {
			events = append(events, event)
		}
		if round%2 == 1 {
			kill()
		}
		killing.Wait()
	}
	if len(turns) < rounds/2 || len(events) < rounds/2 {
		t.Fatalf("only %d turns and %d events were acknowledged", len(turns), len(events))
	}
	g := u.Gateway()
	r := rig{u.Open()}
	for _, id := range append(turns, events...) {
		r.finished(id)
	}
	heard := ""
	Eventually(t, "every event in the main session", func() bool {
		history, err := r.App.Sessions.History("agent:main:main", sessions.Page{})
		heard = fmt.Sprint(history)
		return err == nil && !slices.ContainsFunc(events, func(id string) bool { return !strings.Contains(heard, "[cron:"+id+" ") })
	})
	g.Stop()

	asked, cut := "", 0
	for _, request := range fake.Requests() {
		asked += request.Text()
	}
	for _, id := range turns {
		runs, fired := r.runs(id), strings.Count(asked, "[cron:"+id+" ")
		if runs[0].Status == "interrupted" {
			cut++
		} else if runs[0].Status != "ok" || fired == 0 {
			t.Errorf("%s was lost: %+v", id, runs)
		}
		if len(runs) != 1 || fired > 1 {
			t.Errorf("%s has %d runs and fired %d times", id, len(runs), fired)
		}
	}
	for _, id := range events {
		if fired := strings.Count(heard, "[cron:"+id+" "); fired != 1 || len(r.runs(id)) != 1 {
			t.Errorf("%s fired %d times: %+v", id, fired, r.runs(id))
		}
	}
	seen := map[int64]bool{}
	for _, run := range r.runs("tick") {
		if seen[run.DueAtMs] {
			t.Errorf("the time %d fired twice", run.DueAtMs)
		}
		seen[run.DueAtMs] = true
	}
	if fired := strings.Count(asked, "[cron:tick "); fired > len(seen) {
		t.Errorf("%d turns for %d due times", fired, len(seen))
	}
	t.Logf("%d turns (%d interrupted), %d events, %d due times of the recurring job", len(turns), cut, len(events), len(seen))
}
