package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// maxSummary bounds the part of a result that the history keeps, in bytes. A delivery carries all of it.
const maxSummary = 8000

// homeSession returns the session that a job belongs to. Its events go there.
func (s *Service) homeSession(job Job) string {
	key, _ := s.Agent.Key(job.AgentID, cmp.Or(job.SessionKey, mainTarget)) // it was checked when the job was stored
	return key
}

func (s *Service) sessionOf(job Job, run Run) string {
	if key, named := strings.CutPrefix(job.SessionTarget, sessionPrefix); named {
		return key
	}
	if job.SessionTarget == isolatedTarget {
		job.SessionKey = fmt.Sprintf("cron:%s:run:%d", job.ID, run.ID)
	}
	return s.homeSession(job)
}

// canWait reports whether an event can wait for its session's next turn. One with limits
// of its own cannot: a turn that lacks them would never take it in.
func canWait(caller tool.Caller) bool { return len(caller.Limits) == 0 }

// wakes reports whether a job's event starts a turn. An announcement says the text itself, and a turn would say it again.
func (j Job) wakes(cfg *config.Config) bool {
	return j.Delivery.Mode != announce && (j.WakeMode == wakeNow || !canWait(j.caller(cfg, "")))
}

// perform does what a job is for.
func (s *Service) perform(ctx context.Context, job Job, run Run) (Outcome, error) {
	caller := job.caller(s.Config(), run.SessionKey)
	heading := fmt.Sprintf("[cron:%s %s] It is %s.", job.ID, job.Name, job.Schedule.local(run.RunAtMs))
	if run.CatchUp {
		heading += " This is late: it was due " + job.Schedule.local(run.DueAtMs) + "."
	}
	if job.Payload.Kind == systemEvent {
		outcome, wake := Outcome{Text: job.Payload.Text}, job.wakes(s.Config())
		if !wake && !canWait(caller) {
			return outcome, nil // it is announced, and no turn could take it in
		}
		return outcome, s.Agent.Post(caller, fmt.Sprint("cron:", run.ID), heading+"\n"+job.Payload.Text, wake)
	}
	limit := time.Duration(cmp.Or(job.Payload.TimeoutSeconds, 3600) * float64(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %s", limit))
	defer cancel()
	turn := Turn{Caller: caller, Payload: job.Payload, Isolated: job.SessionTarget == isolatedTarget}
	if turn.Isolated {
		turn.Label = "Cron: " + job.Name
	}
	turn.Message = heading + "\n" + job.Payload.Message
	if job.Delivery.Mode != none {
		turn.Message += "\n\nYour final reply is delivered for you, so do not send it yourself. If there is nothing to report, reply " + silence + "."
	}
	outcome, err := s.Agent.Run(ctx, turn)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

// finish records the end of a run, queues what it has to send, and decides its job's next time, all in one step.
func (s *Service) finish(began Job, run Run, outcome Outcome, failure error) error {
	cfg := s.Config()
	result := strings.TrimSpace(cfg.Known.Mask(outcome.Text))
	run.Action, run.Status, run.TS = "finished", succeeded, now()
	run.DurationMs, run.Summary, run.Untrusted = run.TS-run.RunAtMs, text.Shorten(result, maxSummary), outcome.Untrusted
	run.Provider, run.Model, _ = strings.Cut(outcome.Model, "/")
	if outcome.Usage != (provider.Usage{}) {
		run.Usage = &outcome.Usage
	}
	if failure != nil {
		run.Status, run.Error = failed, text.Shorten(cfg.Known.Mask(failure.Error()), 1000)
	}
	if errors.Is(failure, errShutdown) || errors.Is(failure, errRemoved) {
		run.Status = interrupted
	}
	to := s.address(began)
	return s.Store.Durable(func(tx *store.Tx) error {
		job, found, err := loadJob(tx, run.JobID)
		if !found || err != nil {
			run.DeliveryStatus = notRequested
			return errors.Join(err, saveRun(tx, &run))
		}
		overrun := job.advance(began, run, outcome.Acted, cfg.Cron.Retry)
		run.NextRunAtMs = job.State.NextRunAtMs
		s.deliver(tx, &run, to, result)
		job.State.LastDeliveryStatus, job.State.LastReceipt = run.DeliveryStatus, run.Receipt
		if run.Status != succeeded {
			s.alert(tx, &job, run, to)
		}
		if err := saveRun(tx, &run); err != nil {
			return err
		}
		if overrun.Missed > 0 {
			if err := saveRun(tx, &overrun); err != nil {
				return err
			}
			s.alert(tx, &job, overrun, to)
		}
		if job.DeleteAfterRun && run.Status == succeeded && run.DueAtMs != 0 && job.Schedule == began.Schedule {
			return deleteJob(tx, job.ID)
		}
		return saveJob(tx, job)
	})
}

// advance brings a job's state up to the end of a run. It returns an entry for the due times that passed meanwhile.
func (j *Job) advance(began Job, run Run, acted bool, retry config.CronRetry) (overrun Run) {
	state, skips := &j.State, j.State.ConsecutiveSkipped
	state.RunningAtMs, state.LastRunAtMs, state.LastDurationMs = 0, run.RunAtMs, run.DurationMs
	state.LastRunStatus, state.LastError, state.ConsecutiveSkipped = run.Status, run.Error, 0
	if state.ConsecutiveErrors++; run.Status == succeeded {
		state.ConsecutiveErrors = 0
	}
	next, err := j.times()
	// A run that was asked for leaves the schedule alone, and so does one whose job was given another meanwhile.
	if err != nil || run.DueAtMs == 0 || !j.Enabled || j.Schedule != began.Schedule {
		return overrun
	}
	var pause int64
	if run.Status == failed {
		pause = retry.Backoff(state.ConsecutiveErrors).Milliseconds()
	}
	if j.Schedule.Kind == atKind {
		j.Enabled = run.Status == failed && !acted && state.ConsecutiveErrors <= config.Or(retry.MaxAttempts, 3)
		if j.Enabled {
			state.NextRunAtMs = run.TS + pause
		}
		return overrun
	}
	// After an interruption the times that have passed were missed, and the next claim catches up on them.
	if due := state.NextRunAtMs; due != 0 && due <= run.TS && run.Status != interrupted && j.Payload.Kind == agentTurn {
		overrun = newRun(*j, skipped)
		overrun.Action, overrun.Error, overrun.DeliveryStatus = "finished", "the run before it had not ended", notRequested
		overrun.DueAtMs, overrun.RunAtMs, overrun.Missed = due, due, 1+next.between(due, run.TS)
		state.NextRunAtMs, state.ConsecutiveSkipped = next(run.TS), skips+overrun.Missed
	}
	if pause > 0 && state.NextRunAtMs < run.TS+pause {
		state.NextRunAtMs = next(run.TS + pause - 1)
	}
	return overrun
}
