package cron

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/tool"
)

const doc = "Schedule reminders and recurring tasks. add takes a job with a schedule (one of at, every, expr) and a payload; " +
	"update takes jobId and the job's changed fields. run starts a job now, runs shows results, " +
	"resend retries a failed delivery, wake posts text to this session."

const wakeNow = "now"

type arguments struct {
	Action          string       `json:"action" enum:"status,list,get,add,update,remove,run,runs,resend,wake"`
	JobID           string       `json:"jobId,omitempty"`
	Job             wrappedInput `json:"job,omitempty" alias:"patch,data"`
	IncludeDisabled bool         `json:"includeDisabled,omitempty"`
	RunMode         string       `json:"runMode,omitempty" arg:"hidden" enum:"due,force" jsonschema:"run: default force"`
	Mode            string       `json:"mode,omitempty" arg:"hidden" enum:"now,next-heartbeat" jsonschema:"wake: now starts a turn; the default waits for the session's next"`
	ContextMessages int          `json:"contextMessages,omitempty" arg:"hidden" jsonschema:"add this many recent messages, up to 10, to an event's text"`
	RunID           int64        `json:"runId,omitempty" arg:"hidden" jsonschema:"resend: default the latest run that was not delivered"`
	Limit           int          `json:"limit,omitempty" arg:"hidden" jsonschema:"list, runs: at most 200"`
	Offset          int          `json:"offset,omitempty" arg:"hidden"`
	TimeoutMs       float64      `json:"timeoutMs,omitempty" arg:"hidden" jsonschema:"ignored"`
	jobInput
}

// narrow offers each of a job's fields in one place only. The flat forms are still accepted.
func narrow(schema *tool.Schema) {
	keep := func(object *tool.Schema, names ...string) {
		object.Properties = slices.DeleteFunc(object.Properties, func(p tool.Property) bool { return !slices.Contains(names, p.Name) })
	}
	keep(schema, "action", "jobId", "job", "includeDisabled", "text")
	keep(schema.Property("job").Schema, "name", "schedule", "payload", "delivery", "sessionTarget", "enabled")
	schema.Property("text").Schema.Description = ""
}

// Tool returns the cron tool under a config.
func (s *Service) Tool(cfg *config.Config) tool.Tool {
	spec := tool.Spec{
		Name: "cron", Aliases: []string{"automations"}, Group: "automation", Doc: doc,
		Destructive: true, OpenWorld: true, OwnerOnly: true, Daemon: true, Narrow: narrow,
	}
	return tool.Planned(spec, func(ctx context.Context, args arguments) (tool.Plan, error) {
		c, in := call{Service: s, cfg: cfg, caller: tool.CallerOf(ctx), args: args}, overlay(args.jobInput, args.Job.unwrapped())
		var err error
		if c.agent, err = agentFor(cfg, c.caller, in.AgentID); err != nil {
			return tool.Plan{}, err
		}
		return c.plan(ctx, in)
	})
}

// call is one use of the tool.
type call struct {
	*Service
	cfg    *config.Config
	caller tool.Caller
	args   arguments
	// agent is whose jobs it is about.
	agent string
}

func (c call) plan(ctx context.Context, in jobInput) (tool.Plan, error) {
	id := strings.TrimSpace(cmp.Or(c.args.JobID, in.ID))
	switch c.args.Action {
	case "status":
		return unjudged(c.status)
	case "list":
		return unjudged(c.list)
	case "runs":
		return unjudged(func() (tool.Result, error) { return c.runs(id) })
	case "add":
		return c.add(ctx, in)
	case "resend":
		return c.resend(id)
	case "wake":
		return c.wake(in)
	}
	job, err := c.find(id)
	switch {
	case err != nil:
		return tool.Plan{}, err
	case c.args.Action == "update":
		return c.update(ctx, job, in)
	case c.args.Action == "remove":
		return c.remove(job)
	case c.args.Action == "run":
		return lasting(fmt.Sprintf("run the cron job %q now", job.Name), func() (tool.Result, error) { return c.run(job) })
	}
	return unjudged(func() (tool.Result, error) { return c.get(job), nil })
}

// unjudged plans a call that declares no act.
func unjudged(do func() (tool.Result, error)) (tool.Plan, error) {
	return tool.Plan{Run: func(context.Context) (tool.Result, error) { return do() }}, nil
}

// lasting plans a call whose effect outlives the session.
func lasting(what string, do func() (tool.Result, error)) (tool.Plan, error) {
	plan, err := unjudged(do)
	plan.Acts = []tool.Act{{Kind: tool.Lasting, Target: what}}
	return plan, err
}

// scope is the agent among whose jobs an id is looked up.
func (c call) scope() string {
	if direct(c.caller) {
		return anyAgent
	}
	return c.agent
}

func (c call) find(id string) (Job, error) {
	if id == "" {
		return Job{}, tool.Errorf(tool.BadArguments, "%s needs jobId; list shows the ids", c.args.Action)
	}
	job, found, err := loadJob(c.Store, id)
	if err == nil && (!found || c.scope() != anyAgent && job.AgentID != c.agent) {
		err = tool.Errorf(tool.NotFound, "there is no job %.100q; list shows the ids, and runs shows one-shots that are over", id)
	}
	return job, err
}

// run queues a run. A job that is due needs none: the scheduler is about to start it.
func (c call) run(job Job) (tool.Result, error) {
	declined := func(reason, words string) (tool.Result, error) {
		return tool.Text(words).WithDetails(map[string]any{"ok": true, "ran": false, "reason": reason}), nil
	}
	switch {
	case job.isDue() && job.State.RunningAtMs == 0:
		c.Ring()
		return tool.Text("The job is due, and runs next." + c.idleNote()).WithDetails(map[string]any{"ok": true, "enqueued": true}), nil
	case c.args.RunMode == "due" && !job.isDue():
		return declined("not-due", "The job is not due, so it did not run.")
	}
	run, open := newRun(job, queued), false
	err := c.Store.Durable(func(tx *store.Tx) (err error) {
		if _, open, err = openRun(tx, job.ID); open || err != nil {
			return err
		}
		return saveRun(tx, &run)
	})
	if err != nil {
		return tool.Result{}, err
	}
	if open {
		return declined("already-running", "The job already has a run that is not over, so no other was started.")
	}
	c.Ring()
	return tool.Textf("Queued run %d; runs shows its result.%s", run.ID, c.idleNote()).
		WithDetails(map[string]any{"ok": true, "enqueued": true, "runId": run.ID}), nil
}

// resend sends a run's result again without running the job again.
func (c call) resend(jobID string) (tool.Plan, error) {
	if jobID == "" && c.args.RunID == 0 {
		return tool.Plan{}, tool.Errorf(tool.BadArguments, "resend needs jobId or runId")
	}
	runs, err := c.history(c.scope(), jobID, -1, 0)
	i := slices.IndexFunc(runs, func(run Run) bool {
		return run.Receipt != 0 && run.DeliveryStatus == notDelivered && cmp.Or(c.args.RunID, run.ID) == run.ID
	})
	if err != nil || i < 0 {
		return tool.Plan{}, cmp.Or(err, tool.Errorf(tool.NotFound, "no such run has a send that failed"))
	}
	run := runs[i]
	// It declares no act: this very send was allowed with the job.
	return unjudged(func() (tool.Result, error) {
		receipt, err := c.Outbox.Retry(run.Receipt)
		return tool.Textf("The result of run %d is queued again; runs shows whether it arrives.", run.ID).
			WithDetails(map[string]any{"ok": true, "runId": run.ID, "receipt": receipt.ID}), err
	})
}

// wake posts an event now, as a job would.
func (c call) wake(in jobInput) (tool.Plan, error) {
	words := strings.TrimSpace(cmp.Or(in.Text, in.Message))
	if words == "" || len(words) > maxWords || c.agent == anyAgent {
		return tool.Plan{}, tool.Errorf(tool.Invalid, "wake needs one agent and a text of at most %d bytes", maxWords)
	}
	before := c.newJob()
	job := before
	job.Payload.Kind, job.SessionKey = systemEvent, config.Or(in.SessionKey, job.SessionKey)
	if err := c.placeIn(&job, before); err != nil {
		return tool.Plan{}, err
	}
	job.WakeMode = cmp.Or(c.args.Mode, in.WakeMode)
	session, atOnce := c.homeSession(job), job.wakes(c.cfg)
	return lasting("post to the session "+session+": "+words, func() (tool.Result, error) {
		effect := "Its next turn will see it."
		if atOnce {
			effect = "It starts a turn."
		}
		if atOnce && c.caller.OneShot && !c.Served() { // this process would end in the middle of the turn
			if !canWait(job.caller(c.cfg, session)) {
				return tool.Result{}, tool.Errorf(tool.Unavailable, "Nothing was posted: it needs a turn of its own, and no gateway is running.")
			}
			atOnce, effect = false, "No gateway is running, so it waits for the session's next turn."
		}
		err := c.Agent.Post(job.caller(c.cfg, session), "wake:"+rand.Text(), words, atOnce)
		return tool.Textf("Posted to %s. %s", session, effect).WithDetails(map[string]any{"ok": true, "sessionKey": session}), err
	})
}
