package cron

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
)

// maxWords bounds a job's text or message, in bytes.
const maxWords = 64 << 10

// jobInput is a job or a change to one, in any of the forms that OpenClaw takes.
// The fields of the schedule and of the payload may also stand directly in it.
type jobInput struct {
	Name          string          `json:"name,omitempty"`
	Schedule      scheduleInput   `json:"schedule,omitempty"`
	Payload       payloadInput    `json:"payload,omitempty"`
	Delivery      Delivery        `json:"delivery,omitempty" jsonschema:"default for a message: announce in this chat"`
	SessionTarget string          `json:"sessionTarget,omitempty" alias:"session" jsonschema:"where a message runs: isolated (default), current or session:KEY"`
	Enabled       *bool           `json:"enabled,omitempty"`
	ID            string          `json:"id,omitempty" arg:"hidden" jsonschema:"add: a job with this id is added only once"`
	Declaration   string          `json:"declarationKey,omitempty" arg:"hidden" jsonschema:"add: updates the job that has this key, if there is one"`
	DisplayName   string          `json:"displayName,omitempty" arg:"hidden"`
	Description   *string         `json:"description,omitempty" arg:"hidden"`
	AgentID       string          `json:"agentId,omitempty" arg:"hidden" jsonschema:"whose jobs; * lists those of all agents"`
	SessionKey    *string         `json:"sessionKey,omitempty" arg:"hidden" jsonschema:"the session that gets an event; empty for main"`
	WakeMode      string          `json:"wakeMode,omitempty" arg:"hidden" enum:"now,next-heartbeat"`
	DeleteAfter   *bool           `json:"deleteAfterRun,omitempty" arg:"hidden"`
	FailureAlert  json.RawMessage `json:"failureAlert,omitempty" arg:"hidden" jsonschema:"false, or {after, cooldownMs, includeSkipped, mode, channel, to, accountId}"`
	Kind          string          `json:"kind,omitempty" arg:"hidden" enum:"at,every,cron,systemEvent,agentTurn"`
	scheduleFields
	payloadFields

	// A stored job has these too. They are not the caller's to set.
	CreatedAtMs json.RawMessage `json:"createdAtMs,omitempty" arg:"hidden" jsonschema:"ignored"`
	UpdatedAtMs json.RawMessage `json:"updatedAtMs,omitempty" arg:"hidden" jsonschema:"ignored"`
	State       json.RawMessage `json:"state,omitempty" arg:"hidden" jsonschema:"ignored"`
	Owner       json.RawMessage `json:"owner,omitempty" arg:"hidden" jsonschema:"ignored"`
}

type scheduleInput struct {
	Kind string `json:"kind,omitempty" arg:"hidden" enum:"at,every,cron"`
	scheduleFields
}

type scheduleFields struct {
	At        string `json:"at,omitempty" alias:"atMs" jsonschema:"once: ISO 8601, or a delay such as 20m"`
	EveryMs   string `json:"everyMs,omitempty" arg:"hidden"`
	Every     string `json:"every,omitempty" jsonschema:"interval, such as 2h"`
	AnchorMs  int64  `json:"anchorMs,omitempty" arg:"hidden"`
	Expr      string `json:"expr,omitempty" alias:"cron" jsonschema:"cron expression, in tz"`
	TZ        string `json:"tz,omitempty" alias:"timezone" jsonschema:"IANA zone; default UTC for at, the host's for expr"`
	StaggerMs string `json:"staggerMs,omitempty" alias:"stagger" arg:"hidden"`
	Exact     bool   `json:"exact,omitempty" arg:"hidden"`
}

type payloadInput struct {
	Kind string `json:"kind,omitempty" arg:"hidden" enum:"systemEvent,agentTurn"`
	payloadFields
}

type payloadFields struct {
	Text           string    `json:"text,omitempty" jsonschema:"event for this session, such as a reminder"`
	Message        string    `json:"message,omitempty" jsonschema:"or: task for an agent turn, complete in itself"`
	Model          *string   `json:"model,omitempty" arg:"hidden"`
	Fallbacks      *[]string `json:"fallbacks,omitempty" arg:"hidden"`
	Thinking       *string   `json:"thinking,omitempty" arg:"hidden"`
	TimeoutSeconds float64   `json:"timeoutSeconds,omitempty" jsonschema:"default 3600"`
	ToolsAllow     *[]string `json:"toolsAllow,omitempty" alias:"tools" arg:"hidden" jsonschema:"the only tools that it may use"`
	LightContext   bool      `json:"lightContext,omitempty" arg:"hidden" jsonschema:"ignored"`
	AllowUnsafe    bool      `json:"allowUnsafeExternalContent,omitempty" arg:"hidden" jsonschema:"ignored"`
}

// wrappedInput is a job that may have been wrapped once more.
type wrappedInput struct {
	jobInput
	Job  jobInput `json:"job,omitempty" arg:"hidden"`
	Data jobInput `json:"data,omitempty" arg:"hidden"`
}

func (w wrappedInput) unwrapped() jobInput { return overlay(w.jobInput, overlay(w.Data, w.Job)) }

// overlay returns a struct with each field that is set in top replaced, nested structs field by field.
func overlay[T any](base, top T) T {
	copySet(reflect.ValueOf(&base).Elem(), reflect.ValueOf(top))
	return base
}

func copySet(into, from reflect.Value) {
	if from.Kind() == reflect.Struct {
		for i := range from.NumField() {
			copySet(into.Field(i), from.Field(i))
		}
	} else if !from.IsZero() {
		into.Set(from)
	}
}

// apply changes what a job does and when. Where it runs and delivers depends on the caller, and is settled later.
func (in jobInput) apply(job *Job) (err error) {
	when, what := scheduleInput{scheduleFields: in.scheduleFields}, payloadInput{payloadFields: in.payloadFields}
	if in.Kind == systemEvent || in.Kind == agentTurn {
		what.Kind = in.Kind
	} else {
		when.Kind = in.Kind
	}
	before := *job
	if job.Schedule, err = overlay(when, in.Schedule).applied(job.Schedule); err != nil {
		return err
	}
	if job.Payload, err = overlay(what, in.Payload).applied(job.Payload, in.SessionTarget); err != nil {
		return err
	}
	if job.Schedule.Kind != before.Schedule.Kind {
		job.DeleteAfterRun = job.Schedule.Kind == atKind
	}
	if job.Payload.Kind != before.Payload.Kind {
		job.SessionTarget, job.Delivery = "", Delivery{}
	}
	if in.FailureAlert != nil {
		if job.FailureAlert, err = parseAlerting(in.FailureAlert); err != nil {
			return err
		}
	}
	job.Name = oneLine(cmp.Or(in.Name, in.DisplayName, job.Name, oneLine(job.Payload.words(), 60)), 200)
	job.Description = text.Shorten(config.Or(in.Description, job.Description), 2000)
	job.SessionTarget = cmp.Or(strings.TrimSpace(in.SessionTarget), job.SessionTarget)
	job.SessionKey = config.Or(in.SessionKey, job.SessionKey)
	job.WakeMode = cmp.Or(in.WakeMode, job.WakeMode)
	job.DeleteAfterRun = config.Or(in.DeleteAfter, job.DeleteAfterRun)
	job.Delivery = job.Delivery.patched(in.Delivery)
	// A one-shot that is over was disabled only for that, so a new time brings it back.
	spent := before.Schedule.Kind == atKind && before.State.LastRunAtMs != 0 && job.Schedule != before.Schedule
	job.Enabled = config.Or(in.Enabled, job.Enabled || spent)
	return nil
}

func oneLine(words string, limit int) string {
	return text.Shorten(strings.Join(strings.Fields(words), " "), limit)
}

func (in scheduleInput) applied(s Schedule) (_ Schedule, err error) {
	every := cmp.Or(strings.TrimPrefix(in.EveryMs, "0"), in.Every) // a model may pad a number with 0
	var kinds []string
	for _, given := range [][2]string{{atKind, in.At}, {everyKind, every}, {cronKind, in.Expr}} {
		if given[1] != "" && (in.Kind == "" || in.Kind == given[0]) {
			kinds = append(kinds, given[0])
		}
	}
	switch {
	case len(kinds) > 1:
		return s, errors.New("the schedule has more than one of at, every and expr; give one")
	case len(kinds) == 0 && (s.Kind == "" || in.Kind != "" && in.Kind != s.Kind):
		return s, errors.New(`the schedule needs at (a time), every (an interval) or expr (a cron expression), to match its kind`)
	case len(kinds) == 0 && s.Kind == atKind && in.TZ != "":
		return s, errors.New("give at again with the new tz")
	case len(kinds) == 1 && kinds[0] != s.Kind:
		s = Schedule{Kind: kinds[0], TZ: s.TZ}
	}
	s.TZ = cmp.Or(strings.TrimSpace(in.TZ), s.TZ)
	switch {
	case s.Kind == atKind && in.At != "":
		var at time.Time
		at, err = parseAt(in.At, s.TZ)
		s.At = at.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
	case s.Kind == everyKind:
		previous := s.EveryMs
		if s.EveryMs, err = parseMs(every, previous); s.EveryMs != previous {
			s.AnchorMs = now()
		}
		s.AnchorMs = cmp.Or(max(in.AnchorMs, 0), s.AnchorMs)
	case s.Kind == cronKind:
		s.Expr = cmp.Or(strings.TrimSpace(in.Expr), s.Expr)
		if s.StaggerMs, err = parseMs(in.StaggerMs, s.StaggerMs); in.Exact {
			s.StaggerMs = 0
		}
	}
	return s, err
}

// parseMs reads a number of milliseconds or a length of time with its unit.
func parseMs(written string, absent int64) (int64, error) {
	if written == "" {
		return absent, nil
	}
	if ms, err := strconv.ParseFloat(written, 64); err == nil && ms >= 0 && ms <= float64(longest.Milliseconds()) {
		return int64(ms), nil
	}
	span, err := config.ParseSpan(written)
	return span.Milliseconds(), err
}

func (in payloadInput) applied(p Payload, target string) (Payload, error) {
	forTurn := in.Message != "" || config.Or(in.Model, "") != "" || target != "" && !strings.EqualFold(target, mainTarget)
	switch {
	case in.Kind != "":
		p.Kind = in.Kind
	case in.Message != "" && in.Text != "" && in.Message != in.Text:
		return p, errors.New("the payload has both text (an event) and message (an agent turn); give one")
	case forTurn:
		p.Kind = agentTurn
	case p.Kind == "":
		p.Kind = systemEvent
	}
	p.ToolsAllow = cmp.Or(in.ToolsAllow, p.ToolsAllow)
	if p.Kind == systemEvent {
		p = Payload{Kind: p.Kind, Text: cmp.Or(in.Text, in.Message, p.words()), ToolsAllow: p.ToolsAllow}
	} else {
		p.Text, p.Message = "", cmp.Or(in.Message, in.Text, p.words())
		p.Model, p.Thinking = config.Or(in.Model, p.Model), config.Or(in.Thinking, p.Thinking)
		p.Fallbacks, p.TimeoutSeconds = config.Or(in.Fallbacks, p.Fallbacks), cmp.Or(in.TimeoutSeconds, p.TimeoutSeconds)
	}
	switch {
	case strings.TrimSpace(p.words()) == "":
		return p, errors.New("the payload needs text (an event) or message (an agent turn)")
	case len(p.words()) > maxWords:
		return p, fmt.Errorf("the payload is over the limit of %s; put it in a file and name that", text.Size(maxWords))
	case p.TimeoutSeconds < 0 || p.TimeoutSeconds > longest.Seconds():
		return p, errors.New("timeoutSeconds is out of range")
	}
	return p, nil
}
