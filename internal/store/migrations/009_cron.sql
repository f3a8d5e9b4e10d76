CREATE TABLE cron_jobs (
  id          TEXT PRIMARY KEY,
  agent       TEXT NOT NULL,
  declaration TEXT,             -- the job's declarationKey
  next_ms     INTEGER NOT NULL, -- 0 if it is disabled or has no time left
  job         TEXT NOT NULL,    -- as JSON
  creator     TEXT NOT NULL,    -- the caller whose rights it runs with, as JSON
  UNIQUE (agent, declaration)
) STRICT;
CREATE INDEX cron_jobs_next ON cron_jobs (next_ms) WHERE next_ms > 0;

-- A run outlives its job, so that a one-shot's outcome can still be read.
CREATE TABLE cron_runs (
  id      INTEGER PRIMARY KEY AUTOINCREMENT,
  job     TEXT NOT NULL,
  agent   TEXT NOT NULL,
  status  TEXT NOT NULL,
  at_ms   INTEGER NOT NULL,
  run     TEXT NOT NULL -- as JSON
) STRICT;
CREATE INDEX cron_runs_job ON cron_runs (job);
CREATE UNIQUE INDEX cron_runs_open ON cron_runs (job) WHERE status IN ('queued', 'running');
