package cron

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/chela/chela/internal/store"
)

const (
	// anyAgent stands for every agent in a query.
	anyAgent = "*"
	// historyLife is how long a run is kept. The outbox keeps its receipt as long.
	historyLife = 30 * 24 * time.Hour
)

// column scans JSON into a value.
type column struct{ into any }

func (c column) Scan(stored any) error {
	encoded, _ := stored.(string) // the columns are TEXT NOT NULL
	return json.Unmarshal([]byte(encoded), c.into)
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // plain values always encode
	return string(encoded)
}

func (j *Job) columns() []any { return []any{column{j}, column{&j.creator}} }

func (r *Run) columns() []any { return []any{column{r}, &r.ID} }

func loadJob(db store.Querier, id string) (job Job, found bool, err error) {
	found, err = db.Get(job.columns(), `SELECT job, creator FROM cron_jobs WHERE id = ?`, id)
	return job, found, err
}

// loadJobs returns an agent's jobs, the soonest first.
func loadJobs(db store.Querier, agent string) ([]Job, error) {
	return store.All(db, (*Job).columns, `SELECT job, creator FROM cron_jobs WHERE ? IN (agent, '*') ORDER BY next_ms = 0, next_ms, rowid`, agent)
}

func saveJob(tx *store.Tx, job Job) error {
	_, err := tx.Exec(`INSERT INTO cron_jobs VALUES (?1, ?2, nullif(?3, ''), ?4, ?5, ?6)
		ON CONFLICT (id) DO UPDATE SET agent = ?2, declaration = nullif(?3, ''), next_ms = ?4, job = ?5, creator = ?6`,
		job.ID, job.AgentID, job.DeclarationKey, job.State.NextRunAtMs, encode(job), encode(job.creator))
	return err
}

func deleteJob(tx *store.Tx, id string) error {
	_, runErr := tx.Exec(`DELETE FROM cron_runs WHERE job = ? AND status = 'queued'`, id)
	_, jobErr := tx.Exec(`DELETE FROM cron_jobs WHERE id = ?`, id)
	return errors.Join(runErr, jobErr)
}

// saveRun stores a run, and gives a new one its id. The table lets a job have only one run that is not over.
func saveRun(tx *store.Tx, run *Run) error {
	_, err := tx.Get([]any{&run.ID}, `INSERT INTO cron_runs VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6)
		ON CONFLICT (id) DO UPDATE SET status = ?4, at_ms = ?5, run = ?6 RETURNING id`,
		run.ID, run.JobID, run.AgentID, run.Status, run.TS, encode(run))
	return err
}

// openRun returns a job's run that is queued or running.
func openRun(db store.Querier, jobID string) (run Run, found bool, err error) {
	found, err = db.Get(run.columns(), `SELECT run, id FROM cron_runs WHERE job = ? AND status IN ('queued', 'running')`, jobID)
	return run, found, err
}

// loadRuns returns the history of a job, or of all of an agent's, the latest first.
func loadRuns(db store.Querier, agent, jobID string, limit, offset int) ([]Run, error) {
	return store.All(db, (*Run).columns, `SELECT run, id FROM cron_runs WHERE ? IN (agent, '*') AND ? IN (job, '') ORDER BY id DESC LIMIT ? OFFSET ?`,
		agent, jobID, limit, offset)
}

// prune drops old runs and their sessions.
func (s *Service) prune() error {
	settings := s.Config().Cron
	_, err := s.Store.Exec(`DELETE FROM cron_runs WHERE status NOT IN ('queued', 'running') AND (at_ms < ? OR id IN
		(SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY job ORDER BY id DESC) AS age FROM cron_runs) WHERE age > ?))`,
		now()-historyLife.Milliseconds(), cmp.Or(settings.RunLog.KeepLines, 2000))
	if keep, _ := settings.Retention(); keep > 0 { // it was checked when the config was read
		err = errors.Join(err, s.Agent.ForgetRuns(time.Now().Add(-keep)))
	}
	return err
}
