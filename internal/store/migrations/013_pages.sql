-- Long pages that a command-line call has read in part, for the call that continues them.
CREATE TABLE fetched_pages (
    key        TEXT PRIMARY KEY,
    fetched_ms INTEGER NOT NULL,
    page       BLOB NOT NULL
) STRICT;
