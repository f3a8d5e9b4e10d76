// Package cron is the cron tool and the scheduler behind it.
//
// All state is in the store. One synced transaction both moves a job past a due time
// and records that time's run, so no crash can lose the time or fire it again.
package cron

import (
	"context"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// Service keeps and runs jobs. Its exported fields are set before its first use.
type Service struct {
	Store  *store.Store
	Outbox *outbox.Outbox
	Agent  Agent
	Config func() *config.Config
	// Served reports whether a gateway runs.
	Served func() bool
	Warn   func(string)

	mu      sync.Mutex
	bell    chan struct{}     // wakes the scheduler, if there is one in this process
	running map[string]*start // by job
}

// Agent is the model loop as jobs need it. Sessions are named by their full keys.
type Agent interface {
	// Key returns the full key of an agent's session, or an error if the name is that of another agent's.
	Key(agentID, name string) (string, error)
	// Post gives the caller's session an event, once for each key.
	Post(caller tool.Caller, key, text string, wake bool) error
	// Run runs a turn. If the context ends first, whatever the turn has started ends too.
	Run(ctx context.Context, turn Turn) (Outcome, error)
	// CheckModel says why an agent cannot use a model, or its usual one if none is named.
	CheckModel(agentID, model string) error
	// Sees reports whether a caller may read a session.
	Sees(caller tool.Caller, session string) bool
	// LastChat returns where a session was last spoken to from, or nil.
	LastChat(session string) *tool.Chat
	// Recent returns the last things said in a session, the oldest first, each after its speaker.
	Recent(session string, count int) ([]string, error)
	// ForgetRuns deletes the sessions of isolated runs that were last used before a time.
	ForgetRuns(before time.Time) error
}

// Turn is a job's message for the model.
type Turn struct {
	Caller tool.Caller
	Payload
	Label string
	// Isolated says that the session is this run's alone.
	Isolated bool
}

// Outcome is what a turn gave, even one that failed.
type Outcome struct {
	Text, Model string
	Usage       provider.Usage
	// Acted says that a tool was called, so the turn must not be repeated.
	Acted bool
	// Untrusted says that the session has seen outside content.
	Untrusted bool
}

// Job is a schedule and what to do on it. Its JSON is OpenClaw's. Times are Unix milliseconds.
type Job struct {
	ID             string    `json:"id"`
	DeclarationKey string    `json:"declarationKey,omitempty"`
	AgentID        string    `json:"agentId"`
	SessionKey     string    `json:"sessionKey,omitempty"`
	Name           string    `json:"name"`
	Description    string    `json:"description,omitempty"`
	Enabled        bool      `json:"enabled"`
	DeleteAfterRun bool      `json:"deleteAfterRun"`
	CreatedAtMs    int64     `json:"createdAtMs"`
	UpdatedAtMs    int64     `json:"updatedAtMs"`
	Schedule       Schedule  `json:"schedule"`
	SessionTarget  string    `json:"sessionTarget"`
	WakeMode       string    `json:"wakeMode"`
	Payload        Payload   `json:"payload"`
	Delivery       Delivery  `json:"delivery"`
	FailureAlert   *Alerting `json:"failureAlert,omitempty"`
	State          State     `json:"state"`

	// creator has the rights that the job runs with.
	creator tool.Caller
}

// The kinds of payload.
const (
	systemEvent = "systemEvent"
	agentTurn   = "agentTurn"
)

// The session targets, apart from "session:" and a key.
const (
	mainTarget     = "main"
	isolatedTarget = "isolated"
	currentTarget  = "current"
	sessionPrefix  = "session:"
)

// Payload is what a job does.
type Payload struct {
	Kind           string    `json:"kind"`
	Text           string    `json:"text,omitempty"`
	Message        string    `json:"message,omitempty"`
	Model          string    `json:"model,omitempty"`
	Fallbacks      []string  `json:"fallbacks,omitempty"`
	Thinking       string    `json:"thinking,omitempty"`
	TimeoutSeconds float64   `json:"timeoutSeconds,omitempty"`
	ToolsAllow     *[]string `json:"toolsAllow,omitempty"`
}

// words returns the event's text or the turn's message; a payload has only one.
func (p Payload) words() string { return p.Text + p.Message }

// State is what the scheduler knows of a job.
type State struct {
	NextRunAtMs          int64  `json:"nextRunAtMs,omitempty"`
	RunningAtMs          int64  `json:"runningAtMs,omitempty"`
	LastRunAtMs          int64  `json:"lastRunAtMs,omitempty"`
	LastRunStatus        string `json:"lastRunStatus,omitempty"`
	LastError            string `json:"lastError,omitempty"`
	LastDurationMs       int64  `json:"lastDurationMs,omitempty"`
	ConsecutiveErrors    int    `json:"consecutiveErrors"`
	ConsecutiveSkipped   int    `json:"consecutiveSkipped"`
	LastDelivered        bool   `json:"lastDelivered"`
	LastDeliveryStatus   string `json:"lastDeliveryStatus,omitempty"`
	LastReceipt          int64  `json:"lastReceipt,omitempty"`
	LastFailureAlertAtMs int64  `json:"lastFailureAlertAtMs,omitempty"`
}

// The statuses of a run.
const (
	queued      = "queued"
	running     = "running"
	succeeded   = "ok"
	failed      = "error"
	interrupted = "interrupted"
	skipped     = "skipped"
)

// Run is one entry of a job's history.
type Run struct {
	ID      int64  `json:"runId"`
	TS      int64  `json:"ts"`
	JobID   string `json:"jobId"`
	JobName string `json:"jobName"`
	AgentID string `json:"agentId"`
	// Action is "finished" once the run is over.
	Action  string `json:"action,omitempty"`
	Status  string `json:"status"`
	Error   string `json:"error,omitempty"`
	Summary string `json:"summary,omitempty"`
	// DueAtMs is the time on the schedule. A run that was asked for has none.
	DueAtMs int64 `json:"dueAtMs,omitempty"`
	// CatchUp says that the run began late. Missed counts the due times that got no run of their own.
	CatchUp     bool            `json:"catchUp,omitempty"`
	Missed      int             `json:"missed,omitempty"`
	RunAtMs     int64           `json:"runAtMs,omitempty"`
	DurationMs  int64           `json:"durationMs"`
	NextRunAtMs int64           `json:"nextRunAtMs,omitempty"`
	SessionKey  string          `json:"sessionKey,omitempty"`
	Provider    string          `json:"provider,omitempty"`
	Model       string          `json:"model,omitempty"`
	Usage       *provider.Usage `json:"usage,omitempty"`
	// Untrusted says that Summary may repeat outside content.
	Untrusted bool `json:"untrusted,omitempty"`

	Delivered      bool   `json:"delivered"`
	DeliveryStatus string `json:"deliveryStatus,omitempty"`
	DeliveryError  string `json:"deliveryError,omitempty"`
	// Receipt is the delivery's id in the outbox.
	Receipt int64 `json:"receipt,omitempty"`
}

func newRun(job Job, status string) Run {
	return Run{TS: now(), JobID: job.ID, JobName: job.Name, AgentID: job.AgentID, Status: status}
}

func now() int64 { return time.Now().UnixMilli() }
