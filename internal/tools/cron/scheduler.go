package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
)

const (
	// longestNap bounds a wait, since timers stand still while the machine sleeps and ignore a clock that is set.
	longestNap = 10 * time.Second
	// drainTime is how long a shutdown waits for runs.
	drainTime = 5 * time.Second
	// punctual is how late a run may begin without counting as a catch-up.
	punctual = time.Minute
)

var (
	errShutdown = errors.New("the gateway stopped during the run")
	errRemoved  = errors.New("the job was removed during the run")
)

// start is a run that this process has claimed, and its job as it was then.
type start struct {
	job    Job
	run    Run
	cancel context.CancelCauseFunc
}

// Serve runs jobs until the context ends. Only one process may do so for a store.
func (s *Service) Serve(ctx context.Context) {
	s.mu.Lock()
	s.bell, s.running = make(chan struct{}, 1), map[string]*start{}
	s.mu.Unlock()
	life, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	var (
		runs    sync.WaitGroup
		pruned  time.Time
		failing bool
	)
	for ctx.Err() == nil {
		nap, err := s.tick(life, &runs)
		if time.Since(pruned) > time.Hour {
			pruned, err = time.Now(), errors.Join(err, s.prune())
		}
		if err != nil && !failing {
			s.warn(err)
		}
		failing = err != nil
		select {
		case <-time.After(nap):
		case <-s.bell:
		case <-ctx.Done():
		}
	}
	defer time.AfterFunc(drainTime, func() { abort(errShutdown) }).Stop()
	runs.Wait()
}

// Ring has the scheduler look at the jobs and the config again.
func (s *Service) Ring() {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.bell <- struct{}{}:
	default:
	}
}

// tick starts what is due, and returns how long nothing more will be.
func (s *Service) tick(life context.Context, runs *sync.WaitGroup) (time.Duration, error) {
	settings, began := s.Config().Cron, now()
	if err := s.recoverRuns(); err != nil || !config.Or(settings.Enabled, true) {
		return longestNap, err
	}
	due, err := store.All(s.Store, (*Job).columns, `SELECT job, creator FROM cron_jobs WHERE (next_ms > 0 AND next_ms <= ?)
		OR id IN (SELECT job FROM cron_runs WHERE status IN ('queued', 'running') AND status = 'queued') ORDER BY next_ms`, began)
	for _, job := range due {
		if life.Err() == nil && s.hasRoom(job, cmp.Or(settings.MaxConcurrentRuns, 4)) {
			err = errors.Join(err, s.launch(life, runs, job.ID))
		}
	}
	next := began + longestNap.Milliseconds()
	_, nextErr := s.Store.Get([]any{&next}, `SELECT next_ms FROM cron_jobs WHERE next_ms > 0 AND next_ms > ? ORDER BY next_ms LIMIT 1`, began)
	return time.Duration(min(next-now(), longestNap.Milliseconds())) * time.Millisecond, errors.Join(err, nextErr)
}

// hasRoom reports whether a job may start: never beside itself, and a turn only within the limit.
func (s *Service) hasRoom(job Job, limit int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.running {
		if other.job.Payload.Kind == agentTurn {
			limit--
		}
	}
	return s.running[job.ID] == nil && (limit > 0 || job.Payload.Kind == systemEvent)
}

func (s *Service) launch(life context.Context, runs *sync.WaitGroup, id string) error {
	// The lock is held from the claim on, so that a removal which follows it finds the run to stop.
	s.mu.Lock()
	defer s.mu.Unlock()
	var claimed *start
	err := s.Store.Durable(func(tx *store.Tx) (err error) {
		claimed, err = s.claim(tx, id)
		return err
	})
	if claimed == nil || err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(life)
	claimed.cancel, s.running[id] = cancel, claimed
	runs.Go(func() {
		defer cancel(nil)
		outcome, err := s.perform(ctx, claimed.job, claimed.run)
		if err := s.finish(claimed.job, claimed.run, outcome, err); err != nil {
			s.warn(fmt.Errorf("the end of a run of %s cannot be recorded: %w", id, err))
		}
		s.mu.Lock()
		delete(s.running, id)
		s.mu.Unlock()
		s.Ring()
	})
	return nil
}

// claim records that a job's queued run or due time is being run, and moves the job past all its due times.
// It returns nil if the job has changed and has neither.
func (s *Service) claim(tx *store.Tx, id string) (*start, error) {
	job, found, err := loadJob(tx, id)
	if !found || err != nil {
		return nil, err
	}
	run, open, err := openRun(tx, id)
	if err != nil || run.Status == running {
		return nil, err
	}
	began := now()
	if due := job.State.NextRunAtMs; !open {
		if due == 0 || due > began {
			return nil, nil
		}
		next, err := job.times()
		if err != nil {
			return nil, fmt.Errorf("the job %s cannot run: %w", id, err)
		}
		run = newRun(job, running)
		run.DueAtMs, run.Missed = due, next.between(due, began)
		run.CatchUp = run.Missed > 0 || began-due > punctual.Milliseconds()
		job.State.NextRunAtMs = next(began)
	}
	run.Status, run.RunAtMs, job.State.RunningAtMs = running, began, began
	if err := saveRun(tx, &run); err != nil { // first, since an isolated session is named after its id
		return nil, err
	}
	run.SessionKey = s.sessionOf(job, run)
	return &start{job: job, run: run}, errors.Join(saveRun(tx, &run), saveJob(tx, job))
}

// recoverRuns ends the runs that the store shows as running though nothing here runs them, as after a crash.
// An event is posted again, which its key makes harmless. A turn may have acted, so it is not repeated.
func (s *Service) recoverRuns() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs, err := store.All(s.Store, (*Run).columns, `SELECT run, id FROM cron_runs WHERE status IN ('queued', 'running') AND status = 'running'`)
	for _, run := range runs {
		if s.running[run.JobID] != nil {
			continue
		}
		job, found, err := loadJob(s.Store, run.JobID)
		switch {
		case err != nil:
		case found && job.Payload.Kind == systemEvent:
			run.Status = queued
			err = s.Store.Write(func(tx *store.Tx) error { return saveRun(tx, &run) })
		default:
			err = s.finish(job, run, Outcome{Acted: true}, errShutdown)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// stop ends a job's run, if this process has one.
func (s *Service) stop(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if claimed := s.running[id]; claimed != nil {
		claimed.cancel(errRemoved)
	}
}

func (s *Service) warn(err error) { s.Warn("cron: " + s.Config().Known.Mask(err.Error())) }
