CREATE TABLE media_jobs (
  id     TEXT PRIMARY KEY,
  at_ms  INTEGER NOT NULL,
  agent  TEXT NOT NULL,
  kind   TEXT NOT NULL,
  -- Set once the job has ended and whoever should hear of it has been told.
  closed INTEGER NOT NULL DEFAULT 0,
  job    TEXT NOT NULL -- JSON
) STRICT;
