package cron_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/tools/cron"
)

const daily = `{"id":"j","cron":"0 9 * * *","tz":"UTC","message":"report"}`

func TestMissedTimesAreCaughtUpOnce(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.until("2000-01-01 08:58:00")
		w.add(daily, "No gateway is running")
		stop := w.serve()
		w.until("2000-01-01 08:59:00")
		stop()
		w.until("2000-01-01 09:02:00")
		stop = w.serve()
		w.until("2000-01-01 09:10:00")
		stop()
		w.until("2000-01-08 12:00:00")
		w.serve()
		w.until("2000-01-08 12:30:00")
		same(t, w.started, "01-01 09:02:00", "01-08 12:00:00")
		same(t, w.sent, "room: the result", "room: the result")
		w.OK("cron", `{"action":"runs","id":"j"}`, "caught up, was due Sat 2000-01-01 09:00:00", "6 times missed", "delivery delivered")
	})
}

func TestARestartDoesNotRunAgain(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.until("2000-01-01 08:59:00")
		w.add(daily)
		stop := w.serve()
		w.until("2000-01-01 09:30:00")
		stop()
		w.serve()
		w.until("2000-01-02 09:00:01")
		same(t, w.started, "01-01 09:00:00", "01-02 09:00:00")
	})
}

func TestARunThatIsCutOffIsInterrupted(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.turn = taking(time.Minute)
		w.add(`{"id":"j","at":"10s","message":"report"}`)
		stop := w.serve()
		w.until("2000-01-01 00:00:20")
		stop()
		w.serve()
		w.until("2000-01-01 00:30:00")
		same(t, w.started, "01-01 00:00:10")
		w.OK("cron", `{"action":"get","id":"j"}`, "disabled", "last run interrupted")
		Contains(t, fmt.Sprint(w.sent), "did not finish", "the gateway stopped")
	})
}

func TestChangesOfTheClocks(t *testing.T) {
	for _, c := range []struct{ from, schedule, want string }{
		{"2000-10-28", `"cron":"30 1 * * *"`, "Sat 2000-10-28 01:30:00 -04:00, Sun 2000-10-29 01:30:00 -04:00, Mon 2000-10-30 01:30:00 -05:00"},
		{"2000-04-01", `"cron":"30 2 * * *"`, "Sat 2000-04-01 02:30:00 -05:00, Sun 2000-04-02 03:30:00 -04:00, Mon 2000-04-03 02:30:00 -04:00"},
		{"2000-04-01", `"cron":"30 2,3 2 * *"`, "Sun 2000-04-02 03:30:00 -04:00, Tue 2000-05-02 02:30:00 -04:00"},
		{"2000-10-29", `"cron":"30 * * * *"`, "00:30:00 -04:00, Sun 2000-10-29 01:30:00 -04:00, Sun 2000-10-29 01:30:00 -05:00"},
		{"2000-04-01", `"at":"2000-04-02T02:30"`, "next Sun 2000-04-02 03:30:00 -04:00"},
		{"2000-04-01", `"at":"2000-04-02T09:00"`, "next Sun 2000-04-02 09:00:00 -04:00"},
		{"2000-10-28", `"at":"2000-10-29 01:30"`, "next Sun 2000-10-29 01:30:00 -04:00"},
		{"2000-01-01", `"cron":"0 9 4 * MON"`, "Mon 2000-01-03 09:00:00 -05:00, Tue 2000-01-04 09:00:00 -05:00, Mon 2000-01-10"},
	} {
		onFakeClock(t, "", func(_ *testing.T, w *world) {
			w.until(c.from + " 04:00:00")
			w.add(`{`+c.schedule+`,"tz":"America/New_York","text":"x"}`, c.want)
		})
	}
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.until("2000-10-29 05:29:00")
		w.add(`{"cron":"30 1 * * *","tz":"America/New_York","message":"x"}`)
		w.serve()
		w.until("2000-10-29 07:00:00")
		same(t, w.started, "10-29 05:30:00")
	})
}

func TestASlowJobDoesNotPileUp(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.turn = taking(90 * time.Second)
		w.add(`{"id":"j","everyMs":60000,"message":"slow"}`)
		w.serve()
		w.until("2000-01-01 00:05:10")
		same(t, w.started, "01-01 00:01:00", "01-01 00:03:00", "01-01 00:05:00")
		w.OK("cron", `{"action":"run","id":"j"}`, "no other was started")
		w.OK("cron", `{"action":"remove","id":"j"}`)
		w.until("2000-01-01 00:05:11")
		var statuses []string
		for _, run := range w.runs("j") {
			statuses = append(statuses, run.Status)
		}
		same(t, statuses, "ok", "skipped", "ok", "skipped", "interrupted")
	})
}

func TestTurnsWaitForRoomAndEventsDoNot(t *testing.T) {
	onFakeClock(t, "{cron:{maxConcurrentRuns:1}}", func(t *testing.T, w *world) {
		w.turn = taking(time.Hour)
		w.add(`{"id":"j","at":"1s","message":"a","timeoutSeconds":30,"failureAlert":false}`)
		w.add(`{"at":"2s","message":"b"}`)
		w.add(`{"at":"3s","text":"drink water","delivery":{"mode":"announce"}}`)
		w.serve()
		w.until("2000-01-01 00:00:04")
		same(t, w.sent, "room: drink water")
		w.until("2000-01-01 00:10:00")
		same(t, w.started, "01-01 00:00:01", "01-01 00:00:31")
		w.OK("cron", `{"action":"runs","id":"j"}`, "timed out after 30s")
	})
}

func TestRunAndDeliveryHaveTheirOwnStatus(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.refuse = true
		w.add(`{"id":"j","at":"1m","message":"report"}`)
		w.serve()
		w.until("2000-01-01 00:02:00")
		if result := w.OK("cron", `{"action":"runs","id":"j"}`, ": ok", "delivery not-delivered", "blocked"); !result.Untrusted {
			t.Error("the service's words are not marked")
		}
		w.Fails("cron", `{"action":"get","id":"j"}`, "no job")
		w.refuse = false
		w.OK("cron", `{"action":"resend","id":"j"}`)
		w.until("2000-01-01 00:03:00")
		same(t, w.started, "01-01 00:01:00")
		same(t, w.sent, "room: the result")
		w.OK("cron", `{"action":"runs","id":"j"}`, "delivery delivered")

		w.Caller.Chat = nil
		w.Fails("cron", `{"action":"add","at":"1m","message":"report"}`, "No job was added", "could not be delivered")
	})
}

func TestFailuresBackOffAndAlert(t *testing.T) {
	failing := func(context.Context) (cron.Outcome, error) { return cron.Outcome{}, errors.New("overloaded") }
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.turn = failing
		w.add(`{"every":"10s","message":"x"}`)
		w.serve()
		w.until("2000-01-01 00:10:00")
		same(t, w.started, "01-01 00:00:10", "01-01 00:00:40", "01-01 00:01:40", "01-01 00:06:40")
		same(t, w.sent, `room: The scheduled job "x" did not finish (2 times in a row): overloaded`)
	})
	onFakeClock(t, "{cron:{retry:{maxAttempts:1,backoffMs:[5000]}}}", func(t *testing.T, w *world) {
		w.turn = failing
		w.add(`{"id":"j","at":"10s","message":"x"}`)
		w.serve()
		w.until("2000-01-01 00:10:00")
		same(t, w.started, "01-01 00:00:10", "01-01 00:00:15")
		Contains(t, fmt.Sprint(w.App.Cron.Check(w.App.Config())), "failed 2 times in a row: overloaded")
	})
}

func TestRunOnRequestAndSilence(t *testing.T) {
	onFakeClock(t, "{cron:{runLog:{keepLines:1}}}", func(t *testing.T, w *world) {
		w.turn = func(context.Context) (cron.Outcome, error) { return cron.Outcome{Text: "NO_REPLY"}, nil }
		w.add(`{"id":"j","at":"10m","message":"x"}`)
		w.OK("cron", `{"action":"run","id":"j","runMode":"due"}`, "not due")
		w.OK("cron", `{"action":"run","id":"j"}`, "Queued")
		w.serve()
		w.until("2000-01-01 01:01:00")
		same(t, w.started, "01-01 00:00:00", "01-01 00:10:00")
		same(t, w.sent)
		w.OK("cron", `{"action":"runs","id":"j"}`, "1 run.", "delivery suppressed")
	})
}

func TestNothingRunsWhileDisabled(t *testing.T) {
	onFakeClock(t, "{cron:{enabled:false}}", func(t *testing.T, w *world) {
		w.add(`{"every":"1m","message":"x"}`, "cron.enabled is false")
		w.serve()
		w.until("2000-01-01 00:05:00")
		same(t, w.started)
	})
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.add(`{"id":"j","every":"1m","message":"x"}`)
		w.serve()
		w.OK("cron", `{"action":"update","id":"j","patch":{"enabled":false}}`)
		w.until("2000-01-01 00:05:30")
		w.OK("automations", `{"action":"update","jobId":"j","job":{"enabled":true}}`)
		w.until("2000-01-01 00:06:30")
		same(t, w.started, "01-01 00:06:00")
	})
}
