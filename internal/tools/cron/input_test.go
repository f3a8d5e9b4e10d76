package cron_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/tool"
)

func shown(tb testing.TB, result tool.Result) string {
	encoded, err := json.Marshal(result.Details)
	Check(tb, err)
	return string(encoded)
}

func TestLooseInput(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, w *world) {
		for given, want := range map[string]string{
			`"at":"2031-05-06T09:00","tz":"Asia/Shanghai","text":"x"`:                                `"at":"2031-05-06T01:00:00Z"`,
			`"job":{},"at":"2031-05-06T09:00","text":"x"`:                                            `"at":"2031-05-06T09:00:00Z"`,
			`"at":"2031-05-06T09:00:00.5+0530","tz":"Asia/Shanghai","text":"x"`:                      `"at":"2031-05-06T03:30:00.5Z"`,
			`"atMs":1935795600000,"text":"x"`:                                                        `"deleteAfterRun":true`,
			`"job":{"data":{"every":"1d","text":"x"}}`:                                               `"everyMs":86400000`,
			`"job":{"job":{"schedule":{"kind":"EVERY","everyMs":5000,"expr":""},"text":"x"}}`:        `"everyMs":5000`,
			`"job":"{\"schedule\":{\"cron\":\"@daily\",\"everyMs\":0},\"text\":\"x\"}"`:              `"kind":"cron","expr":"@daily"`,
			`"cron":"0 * * * *","stagger":"30s","text":"x"`:                                          `"staggerMs":30000`,
			`"every":60000,"text":"x","model":"a/b"`:                                                 `"kind":"agentTurn","message":"x","model":"a/b"`,
			`"every":"1h","message":"x","tools":"read","session":"session:plans"`:                    `"sessionTarget":"session:agent:main:plans"`,
			`"every":"1h","payload":{"kind":"agentturn","text":"x"},"delivery":{"channel":"last"}`:   `"mode":"announce","channel":"chat","to":"room"`,
			`"every":"1h","message":"x","failureAlert":{"after":"3"},"delivery":{"to":"other-room"}`: `"failureAlert":{"after":3}`,
		} {
			Contains(t, shown(t, w.OK("cron", `{"action":"add",`+given+`}`)), want)
		}
	})
}

func TestBadJobsAreRefused(t *testing.T) {
	onFakeClock(t, "", func(_ *testing.T, w *world) {
		for given, want := range map[string]string{
			`"text":"x"`:                                                    "the schedule needs",
			`"every":"1h"`:                                                  "the payload needs",
			`"every":"1h","at":"1h","text":"x"`:                             "more than one",
			`"everyMs":5,"text":"x"`:                                        "between 1000",
			`"every":"often","text":"x"`:                                    "not a length of time",
			`"at":"1999-12-31T09:00","text":"x"`:                            "no time in the future",
			`"at":"tomorrow","text":"x"`:                                    "neither a time",
			`"cron":"0 9 30 2 *","text":"x"`:                                "no time in the future",
			`"cron":"0 25 * * *","text":"x"`:                                "not a cron expression",
			`"cron":"0 9 * * *","tz":"Mars","text":"x"`:                     "not a time zone",
			`"every":"1h","message":"x","session":"main"`:                   "takes a systemEvent",
			`"every":"1h","text":"x","sessionKey":"agent:other:main"`:       "not a session of",
			`"every":"1h","message":"x","delivery":{"mode":"webhook"}`:      "http or https",
			`"every":"1h","message":"x","delivery":{"channel":"pigeon"}`:    "pigeon",
			`"every":"1h","text":"` + strings.Repeat("x", 70_000) + `"`:     "over the limit",
			`"job":{"every":"1h","text":"x","trigger":{"script":"return"}}`: "no parameter job.trigger",
		} {
			w.Fails("cron", `{"action":"add",`+given+`}`, want)
		}
		w.OK("cron", `{"action":"list","includeDisabled":true}`, "0 jobs")
	})
}

func TestAStoredJobIsAddedOnce(t *testing.T) {
	const stored = `{"id":"0b5c-11","agentId":"main","name":"Brief","enabled":true,"createdAtMs":1,"updatedAtMs":2,
		"schedule":{"kind":"cron","expr":"0 7 * * 1-5","tz":"Europe/Berlin","staggerMs":0},"sessionTarget":"isolated","wakeMode":"now",
		"payload":{"kind":"agentTurn","message":"brief me","timeoutSeconds":60,"lightContext":true},
		"delivery":{"mode":"announce","channel":"chat","to":42,"bestEffort":true},"state":{"nextRunAtMs":5}}`
	onFakeClock(t, "", func(t *testing.T, w *world) {
		w.add(stored, "Added", "next Mon 2000-01-03 07:00:00 +01:00")
		changed := w.OK("cron", `{"action":"update","id":"0b5c-11","patch":{"schedule":{"expr":"0 8 * * *"},"payload":{"text":"more"}}}`, "08:00:00 +01:00")
		Contains(t, shown(t, changed), `"message":"more","timeoutSeconds":60`, `"to":"42"`)
		w.add(stored, "Already there", "08:00:00")
		w.add(`{"declarationKey":"k","every":"1h","text":"x"}`, "Added")
		w.add(`{"declarationKey":"k","every":"2h","text":"x"}`, "Updated", "every 2h")
		Contains(t, shown(t, w.OK("cron", `{"action":"list","limit":1}`, "2 jobs", "give offset 1")), `"hasMore":true`)
		w.OK("cron", `{"action":"status"}`, "2 jobs", "Sat 2000-01-01")
	})
}
