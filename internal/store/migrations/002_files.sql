CREATE TABLE changes (
  id        INTEGER PRIMARY KEY AUTOINCREMENT,
  at_ms     INTEGER NOT NULL,
  workspace TEXT NOT NULL,
  tool      TEXT NOT NULL,
  summary   TEXT NOT NULL,
  state     TEXT NOT NULL, -- pending, done, undone or rolled-back
  undoes    INTEGER NOT NULL,
  bytes     INTEGER NOT NULL
) STRICT;

CREATE TABLE change_steps (
  change_id INTEGER NOT NULL REFERENCES changes ON DELETE CASCADE,
  position  INTEGER NOT NULL,
  step      TEXT NOT NULL, -- JSON
  old       BLOB,
  new       BLOB,
  PRIMARY KEY (change_id, position)
) STRICT;

CREATE TABLE seen_files (
  session TEXT NOT NULL,
  path    TEXT NOT NULL,
  stamp   TEXT NOT NULL,
  at_ms   INTEGER NOT NULL,
  PRIMARY KEY (session, path)
) STRICT, WITHOUT ROWID;
