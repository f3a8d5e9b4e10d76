package cron

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/tool"
)

// maxJobs bounds the jobs of one state directory, so that jobs which add jobs cannot grow without end.
const maxJobs = 10_000

func (c call) add(ctx context.Context, in jobInput) (tool.Plan, error) {
	if c.agent == anyAgent || !validID(in.ID) || len(in.Declaration) > 200 {
		return tool.Plan{}, tool.Errorf(tool.Invalid, "No job was added: it needs one agent, an id of at most 100 letters, digits and -_.: and a declarationKey of at most 200 bytes.")
	}
	var twin Job
	found, err := c.Store.Get(twin.columns(), `SELECT job, creator FROM cron_jobs WHERE id = ? OR (agent = ? AND declaration = ?)`, in.ID, c.agent, in.Declaration)
	switch {
	case err != nil:
		return tool.Plan{}, err
	case found && twin.AgentID != c.agent:
		return tool.Plan{}, tool.Errorf(tool.Conflict, "No job was added: another agent's has the id %s.", in.ID)
	case found && twin.ID == in.ID:
		return unjudged(func() (tool.Result, error) { return c.report("Already there, and left as it is:", twin), nil })
	case found:
		return c.update(ctx, twin, in)
	}
	job := c.newJob()
	job.ID, job.DeclarationKey = cmp.Or(in.ID, strings.ToLower(rand.Text()[:10])), in.Declaration
	if job, err = c.revise(ctx, job, in); err != nil {
		return tool.Plan{}, refusal("No job was added", err)
	}
	return c.storing("add", "Added", Job{}, job), nil
}

// newJob returns a job of the caller's with nothing but defaults.
func (c call) newJob() Job {
	job := Job{AgentID: c.agent, Enabled: true, WakeMode: wakeNow, CreatedAtMs: now(), creator: creatorOf(c.cfg, c.caller, c.agent)}
	if c.caller.Door == tool.DoorAgent {
		job.SessionKey = c.caller.Session
	}
	return job
}

func (c call) update(ctx context.Context, before Job, in jobInput) (tool.Plan, error) {
	if in.ID = ""; reflect.ValueOf(in).IsZero() {
		return tool.Plan{}, tool.Errorf(tool.Invalid, "The job is unchanged: give the fields to change as job.")
	}
	job := before
	if in.AgentID != "" && c.agent != anyAgent && c.agent != job.AgentID {
		job.AgentID, job.SessionKey, job.creator.Agent, job.creator.Workspace = c.agent, "", c.agent, ""
	}
	job, err := c.revise(ctx, job, in)
	if err != nil {
		return tool.Plan{}, refusal("The job is unchanged", err)
	}
	if encode(job.Payload) != encode(before.Payload) { // whoever words the job is one of its creators
		job.creator.Limits = append(job.creator.Limits, without(creatorOf(c.cfg, c.caller, job.AgentID).Limits, job.creator.Limits)...)
	}
	return c.storing("change", "Updated", before, job), nil
}

func refusal(outcome string, err error) error {
	code := tool.CodeOf(err)
	if code == tool.Failed {
		code = tool.Invalid
	}
	return tool.Errorf(code, "%s: %w", outcome, err)
}

// revise applies input to a job and checks the outcome.
func (c call) revise(ctx context.Context, before Job, in jobInput) (Job, error) {
	job := before
	if err := in.apply(&job); err != nil {
		return job, err
	}
	if job.Payload.Kind == systemEvent && job.Payload.Text != before.Payload.Text {
		recent, err := c.recentChat()
		if err != nil {
			return job, err
		}
		job.Payload.Text += recent
	}
	job.UpdatedAtMs = max(now(), before.UpdatedAtMs+1)
	if err := job.plan(before); err != nil {
		return job, err
	}
	if err := c.placeIn(&job, before); err != nil {
		return job, err
	}
	return job, c.aim(ctx, &job, before)
}

// plan gives a job its next time, if its schedule is new or it has just been enabled.
func (j *Job) plan(before Job) error {
	next, err := j.times()
	switch {
	case err != nil:
		return err
	case !j.Enabled:
		j.State.NextRunAtMs = 0
	case j.Schedule != before.Schedule || !before.Enabled:
		after := now()
		if j.Schedule.Kind == atKind {
			after -= punctual.Milliseconds() // "now" has passed by the time that it arrives
		}
		if j.State.NextRunAtMs = next(after); j.State.NextRunAtMs == 0 {
			return fmt.Errorf("%s has no time in the future; it is now %s", j.Schedule, j.Schedule.local(now()))
		}
	}
	return nil
}

// placeIn settles the session that a job's work is done in.
func (c call) placeIn(job *Job, before Job) (err error) {
	if job.SessionKey != before.SessionKey && job.SessionKey != "" {
		if job.SessionKey, err = c.reach(c.caller, job.AgentID, job.SessionKey); err != nil {
			return err
		}
	}
	if job.SessionKey != before.SessionKey && job.SessionKey != c.caller.Session {
		job.creator.Chat = nil // that session answers in its own chat
	}
	event, target := job.Payload.Kind == systemEvent, strings.ToLower(job.SessionTarget)
	switch {
	case event && cmp.Or(target, mainTarget) == mainTarget:
		job.SessionTarget = mainTarget
	case event:
		return fmt.Errorf("the sessionTarget %s takes an agentTurn with a message; a systemEvent goes to main", job.SessionTarget)
	case target == mainTarget:
		return errors.New("the sessionTarget main takes a systemEvent with a text; for a message give isolated, current or session:KEY")
	case target == "" || target == isolatedTarget || target == currentTarget && c.caller.Door != tool.DoorAgent:
		job.SessionTarget = isolatedTarget // other doors have no conversation that a turn could go on with
	case target == currentTarget:
		job.SessionTarget = sessionPrefix + c.caller.Session
	case strings.HasPrefix(target, sessionPrefix) && target != sessionPrefix:
		key, err := c.reach(c.caller, job.AgentID, job.SessionTarget[len(sessionPrefix):])
		// Whoever cannot read the session may still pause a job there, or change its time.
		if err != nil && (job.SessionTarget != before.SessionTarget || encode(job.Payload)+encode(job.Delivery) != encode(before.Payload)+encode(before.Delivery)) {
			return err
		}
		job.SessionTarget = sessionPrefix + key
	default:
		return fmt.Errorf("the sessionTarget %.60q is not main, isolated, current or session:KEY", job.SessionTarget)
	}
	return nil
}

// aim settles where a job's result and alerts go. A disabled job is checked when it is enabled.
func (c call) aim(ctx context.Context, job *Job, before Job) error {
	if job.Delivery.Mode == "" {
		_, err := c.resolve(*job, Destination{})
		// The result of a turn in a lasting session is kept there, so it needs no chat.
		job.Delivery.Mode = announce
		if job.Payload.Kind == systemEvent || err != nil && job.SessionTarget != isolatedTarget {
			job.Delivery.Mode = none
		}
	}
	unchanged := before.Enabled && encode(job.Delivery)+encode(job.FailureAlert) == encode(before.Delivery)+encode(before.FailureAlert)
	if unchanged {
		return nil
	}
	places := []*Destination{&job.Delivery.Destination}
	if own := job.Delivery.FailureDestination; own != nil {
		job.Delivery.FailureDestination = new(*own)
		places = append(places, job.Delivery.FailureDestination)
	}
	if own := job.FailureAlert; own != nil && own.Destination != (Destination{}) {
		job.FailureAlert = new(*own)
		places = append(places, &job.FailureAlert.Destination)
	}
	for _, place := range places {
		resolved, err := c.resolve(*job, *place)
		if err == nil && resolved.Mode == webhook {
			err = checkWebhook(ctx, c.cfg, resolved.To)
		}
		place.Mode = resolved.Mode
		switch {
		case err == nil:
			*place = resolved
		case job.Enabled && (resolved.Mode == webhook || !config.Or(job.Delivery.BestEffort, false)):
			return fmt.Errorf("its result could not be delivered: %w. Give delivery a channel and to, or the mode none to keep results in runs", err)
		}
	}
	return nil
}

// recentChat returns the end of the conversation, as much of it as contextMessages asks for.
func (c call) recentChat() (string, error) {
	const mostMessages, eachLimit, totalLimit = 10, 220, 700
	if c.args.ContextMessages <= 0 || c.caller.Door != tool.DoorAgent {
		return "", nil
	}
	said, err := c.Agent.Recent(c.caller.Session, min(c.args.ContextMessages, mostMessages))
	lines := ""
	for i := len(said) - 1; i >= 0 && len(lines)+len(oneLine(said[i], eachLimit)) <= totalLimit; i-- {
		lines = "\n- " + oneLine(said[i], eachLimit) + lines
	}
	if lines == "" {
		return "", err
	}
	return "\n\nRecent context:" + lines, err
}

// storing plans to store a job. It is on disk before the call returns.
func (c call) storing(verb, done string, before, job Job) tool.Plan {
	return tool.Plan{Acts: acts(c.cfg, c.caller, verb, before, job), Run: func(context.Context) (tool.Result, error) {
		if err := c.Store.Durable(func(tx *store.Tx) error { return commit(tx, before, &job) }); err != nil {
			return tool.Result{}, err
		}
		c.Ring()
		return c.report(done, job), nil
	}}
}

// commit stores a revision. The scheduler may have run the job since it was read, so its state is taken afresh.
func commit(tx *store.Tx, before Job, job *Job) error {
	stored, found, err := loadJob(tx, job.ID)
	if err != nil {
		return err
	}
	if stored.UpdatedAtMs != before.UpdatedAtMs || stored.Enabled != before.Enabled {
		return tool.Errorf(tool.Conflict, "Nothing was stored: the job %s has changed meanwhile. Get it and try again.", job.ID)
	}
	if !found {
		var count int
		if _, err := tx.Get([]any{&count}, `SELECT count(*) FROM cron_jobs`); err != nil || count >= maxJobs {
			return cmp.Or(err, tool.Errorf(tool.TooLarge, "No job was added: there are %d, which is the limit. Remove some.", count))
		}
	}
	next := job.State.NextRunAtMs
	job.State = stored.State
	if job.Schedule != before.Schedule || job.Enabled != before.Enabled {
		job.State.NextRunAtMs, job.State.ConsecutiveErrors = next, 0
	}
	return saveJob(tx, *job)
}

func (c call) remove(job Job) (tool.Plan, error) {
	return lasting(fmt.Sprintf("remove the cron job %q", job.Name), func() (tool.Result, error) {
		if err := c.Store.Durable(func(tx *store.Tx) error { return deleteJob(tx, job.ID) }); err != nil {
			return tool.Result{}, err
		}
		c.stop(job.ID)
		return tool.Textf("Removed the job %s (%s).", job.ID, job.Name).WithDetails(map[string]any{"ok": true, "removed": true}), nil
	})
}

// isDue reports whether a job's next time has come.
func (j Job) isDue() bool {
	return j.State.NextRunAtMs != 0 && j.State.NextRunAtMs <= now()
}
