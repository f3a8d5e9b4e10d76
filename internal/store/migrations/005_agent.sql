CREATE TABLE sessions (
  key            TEXT PRIMARY KEY,
  agent          TEXT NOT NULL,
  caller         TEXT NOT NULL,               -- who set the last turn off, as JSON
  chat           TEXT NOT NULL DEFAULT 'null', -- the last chat that it was spoken to from, as JSON
  label          TEXT NOT NULL DEFAULT '',
  status         TEXT NOT NULL,
  resumable      INTEGER NOT NULL DEFAULT 0,  -- the turn's reply is owed to a chat, so a restart takes it up again
  stop           INTEGER NOT NULL DEFAULT 0,  -- asks the process that runs the turn to end it
  revision       TEXT NOT NULL DEFAULT '',    -- changes with the transcript, which tells a stale copy
  first_message  INTEGER NOT NULL DEFAULT 0,  -- messages before this id belong to earlier conversations
  model          TEXT NOT NULL DEFAULT '',
  model_override TEXT NOT NULL DEFAULT '',
  started_ms     INTEGER NOT NULL,
  updated_ms     INTEGER NOT NULL,
  input_tokens   INTEGER NOT NULL DEFAULT 0,
  output_tokens  INTEGER NOT NULL DEFAULT 0,
  cache_read     INTEGER NOT NULL DEFAULT 0,
  cache_write    INTEGER NOT NULL DEFAULT 0,
  context_tokens INTEGER NOT NULL DEFAULT 0,
  cost           REAL NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX sessions_owed ON sessions (key) WHERE resumable;

CREATE TABLE subagents (
  session    TEXT PRIMARY KEY,
  run        TEXT NOT NULL,
  parent     TEXT NOT NULL,
  requester  TEXT NOT NULL, -- the parent's caller, as JSON
  depth      INTEGER NOT NULL,
  name       TEXT NOT NULL,
  task       TEXT NOT NULL,
  started_ms INTEGER NOT NULL,
  ended_ms   INTEGER NOT NULL DEFAULT 0,
  outcome    TEXT NOT NULL DEFAULT '' -- empty until the parent has been told
) STRICT;
CREATE INDEX subagents_parent ON subagents (parent);
CREATE INDEX subagents_open ON subagents (parent) WHERE outcome = '';

CREATE TABLE transcript (
  id      INTEGER PRIMARY KEY AUTOINCREMENT,
  session TEXT NOT NULL,
  at_ms   INTEGER NOT NULL,
  role    TEXT NOT NULL, -- user, assistant, tool or summary
  text    TEXT NOT NULL,
  rest    TEXT NOT NULL, -- the message without its text, as JSON
  live    INTEGER NOT NULL DEFAULT 1 -- still sent to the model
) STRICT;
CREATE INDEX transcript_session ON transcript (session);

CREATE TABLE session_inbox (
  id      INTEGER PRIMARY KEY,
  session TEXT NOT NULL,
  key     TEXT NOT NULL UNIQUE,
  wake    INTEGER NOT NULL,
  post    TEXT -- as JSON; NULL once it is in the transcript
) STRICT;
CREATE INDEX session_inbox_waiting ON session_inbox (session) WHERE post IS NOT NULL;
