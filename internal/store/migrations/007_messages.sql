CREATE TABLE outbox (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  key        TEXT UNIQUE,                 -- the caller's idempotency key
  nonce      TEXT NOT NULL,               -- the stem of its parts' keys at the service
  source     TEXT NOT NULL,
  channel    TEXT NOT NULL,
  account    TEXT NOT NULL,
  target     TEXT NOT NULL,
  preview    TEXT NOT NULL,
  status     TEXT NOT NULL,
  parts      INTEGER NOT NULL,
  done       INTEGER NOT NULL DEFAULT 0,  -- parts that are sent or unknown
  unknown    INTEGER NOT NULL DEFAULT 0,
  ids        TEXT NOT NULL DEFAULT '[]',
  error      TEXT NOT NULL DEFAULT '',
  -- The next four concern the part after those that are done.
  attempts   INTEGER NOT NULL DEFAULT 0,
  plain      INTEGER NOT NULL DEFAULT 0,
  doubt_ms   INTEGER NOT NULL DEFAULT 0,  -- when the first attempt began that may have got through
  due_ms     INTEGER NOT NULL DEFAULT 0,
  created_ms INTEGER NOT NULL,
  updated_ms INTEGER NOT NULL
) STRICT;
CREATE INDEX outbox_queue ON outbox (channel, account, target, id) WHERE status = 'queued';

CREATE TABLE outbox_parts (
  item   INTEGER NOT NULL REFERENCES outbox ON DELETE CASCADE,
  n      INTEGER NOT NULL,
  part   TEXT NOT NULL,
  markup TEXT NOT NULL,
  plain  TEXT NOT NULL,
  data   BLOB,
  PRIMARY KEY (item, n)
) STRICT;

-- When a chat, or with an empty target a whole account, will have used up no more of its rate.
CREATE TABLE outbox_pace (
  channel TEXT NOT NULL,
  account TEXT NOT NULL,
  target  TEXT NOT NULL,
  free_ms INTEGER NOT NULL,
  PRIMARY KEY (channel, account, target)
) STRICT, WITHOUT ROWID;

CREATE TABLE inbox (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  channel    TEXT NOT NULL,
  account    TEXT NOT NULL,
  chat       TEXT NOT NULL,
  series     TEXT NOT NULL,
  message_id TEXT NOT NULL,
  session    TEXT NOT NULL,
  message    TEXT,                        -- until the agent has it
  at_ms      INTEGER NOT NULL,
  UNIQUE (channel, account, chat, series, message_id)
) STRICT;
CREATE INDEX inbox_waiting ON inbox (session, id) WHERE message IS NOT NULL;
CREATE INDEX inbox_recent ON inbox (session, at_ms);

CREATE TABLE pairing (
  kind     TEXT NOT NULL,
  account  TEXT NOT NULL,
  id       TEXT NOT NULL,
  name     TEXT NOT NULL,
  data     TEXT NOT NULL,
  code     TEXT NOT NULL,
  approved INTEGER NOT NULL,
  at_ms    INTEGER NOT NULL,
  PRIMARY KEY (kind, account, id)
) STRICT, WITHOUT ROWID;
