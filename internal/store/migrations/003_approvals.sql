CREATE TABLE approvals (
  id         TEXT PRIMARY KEY,
  call       TEXT NOT NULL, -- a digest of the call; empty for what is set aside
  node       TEXT NOT NULL,
  decision   TEXT NOT NULL, -- empty while it waits
  spent      INTEGER NOT NULL,
  at_ms      INTEGER NOT NULL,
  expires_ms INTEGER NOT NULL, -- 0 is never
  body       TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX approvals_by_call ON approvals (call);

CREATE TABLE approval_rules (
  id   INTEGER PRIMARY KEY AUTOINCREMENT,
  rule TEXT NOT NULL UNIQUE -- JSON
) STRICT;

CREATE TABLE marked_sessions (session TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Each link is stored in both directions.
CREATE TABLE session_links (
  session TEXT NOT NULL,
  other   TEXT NOT NULL,
  PRIMARY KEY (session, other)
) STRICT, WITHOUT ROWID;
CREATE INDEX session_links_by_other ON session_links (other);

CREATE TABLE marked_files (path TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
