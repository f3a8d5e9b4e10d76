CREATE TABLE calls (
  id          INTEGER PRIMARY KEY,
  at_ms       INTEGER NOT NULL,
  door        TEXT NOT NULL,
  agent       TEXT NOT NULL,
  session     TEXT NOT NULL,
  tool        TEXT NOT NULL,
  args        TEXT NOT NULL,
  decision    TEXT NOT NULL,
  error       TEXT NOT NULL,
  duration_us INTEGER NOT NULL
) STRICT;
