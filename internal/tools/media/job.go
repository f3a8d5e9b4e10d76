package media

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	jobsKeptFor = 30 * 24 * time.Hour
	watchEvery  = 100 * time.Millisecond
	reportEvery = 2 * time.Second
)

// job is a piece of music or a video that is being made. It is stored at every step.
type job struct {
	ID       string      `json:"taskId"`
	Kind     string      `json:"kind"`
	Caller   tool.Caller `json:"caller"`
	Prompt   string      `json:"prompt"`
	Filename string      `json:"filename"`
	// Request is a digest of all that was asked for.
	Request string    `json:"request"`
	Started time.Time `json:"started"`

	// Status is "submitting", "running", "completed" or "failed".
	Status   string `json:"status"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	RemoteID string `json:"remoteId,omitempty"`
	// Progress is the provider's last word, Notes what it would not do, and Outcome how the job ended.
	Progress string    `json:"progress,omitempty"`
	Notes    string    `json:"notes,omitempty"`
	Outcome  string    `json:"outcome,omitempty"`
	Ignored  []string  `json:"ignored,omitempty"`
	Attempts []attempt `json:"attempts,omitempty"`
	Paths    []string  `json:"paths,omitempty"`
	// Revivals counts how often it was taken up again after failing.
	Revivals int `json:"revivals,omitempty"`
}

func (j *job) ended() bool { return j.Status == "completed" || j.Status == "failed" }

// wakes reports whether the job's end starts a turn, so that no call needs to wait for it.
func (j *job) wakes() bool { return j.Caller.Door == tool.DoorAgent && j.Caller.Session != "" }

func (s *Service) store(j *job) error {
	encoded, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return s.Store.Durable(func(tx *store.Tx) error {
		_, err := tx.Exec(`INSERT INTO media_jobs (id, at_ms, agent, kind, job) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET job = excluded.job, closed = 0`,
			j.ID, j.Started.UnixMilli(), j.Caller.Agent, j.Kind, string(encoded))
		return err
	})
}

// find returns the first job that a query gives, or nil.
func (s *Service) find(query string, args ...any) (found *job, err error) {
	var encoded []byte
	if exists, err := s.Store.Get([]any{&encoded}, query, args...); !exists {
		return nil, err
	}
	err = json.Unmarshal(encoded, &found)
	return found, err
}

func (s *Service) byID(id string) (*job, error) {
	found, err := s.find("SELECT job FROM media_jobs WHERE id = ?", id)
	if found == nil && err == nil {
		err = fmt.Errorf("job %s is gone", id)
	}
	return found, err
}

// latest returns the agent's job with that id, else the newest of the caller's session.
func (s *Service) latest(caller tool.Caller, kind, id string) (*job, error) {
	return s.find(`SELECT job FROM media_jobs WHERE agent = ?1 AND kind = ?2
		AND (id = ?3 OR ?3 = '' AND coalesce(job ->> '$.caller.session', '') = ?4) ORDER BY at_ms DESC LIMIT 1`, caller.Agent, kind, id, caller.Session)
}

// await waits for a job as long as the door can, and says how it stands.
func (s *Service) await(ctx context.Context, id string, timeoutMs int) (tool.Result, error) {
	caller := tool.CallerOf(ctx)
	waiting, cancel := withTimeout(ctx, min(cmp.Or(timeoutMs, 1<<31), cmp.Or(int(caller.Patience.Milliseconds()), 1<<31)))
	defer cancel()
	for reported := time.Now(); ; {
		j, err := s.byID(id)
		if err != nil {
			return tool.Result{}, err
		}
		if j.ended() || j.wakes() && j.Caller.Session == caller.Session || waiting.Err() != nil {
			return j.result(), nil
		}
		if time.Since(reported) > reportEvery {
			reported = time.Now()
			caller.Progress(j.standing())
		}
		select {
		case <-time.After(watchEvery):
		case <-waiting.Done():
		}
	}
}

func (j *job) standing() string {
	return fmt.Sprintf("%s job %s is %s at %s/%s after %s", j.Kind, j.ID, cmp.Or(j.Progress, j.Status), j.Provider, j.Model, time.Since(j.Started).Round(time.Second))
}

func (j *job) news() string {
	return strings.TrimSpace(fmt.Sprintf("The %s job %s (%s) has %s. %s%s", j.Kind, j.ID, text.Shorten(j.Prompt, 80), j.Status, j.Outcome, j.Notes))
}

func (j *job) result() tool.Result {
	result := tool.Text(j.news())
	switch {
	case j.wakes() && !j.ended():
		result = tool.Textf("The %s. Its result will reach this session by itself; do not poll.", j.standing())
	case !j.ended():
		result = tool.Textf("The %s. action=status taskId=%s waits for it.", j.standing(), j.ID)
	}
	result.IsError = j.Status == "failed"
	return result.WithDetails(object{
		"async": !j.ended(), "status": map[bool]string{true: j.Status, false: "started"}[j.ended()], "taskId": j.ID, "provider": j.Provider, "model": j.Model,
		"paths": j.Paths, "media": object{"mediaUrls": j.Paths}, "attempts": j.Attempts, "ignoredOverrides": j.Ignored,
	})
}
