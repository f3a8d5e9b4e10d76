-- What search services answered, and which of them asked for a pause.
CREATE TABLE search_cache (
    key     BLOB PRIMARY KEY,
    value   BLOB NOT NULL,
    expires INTEGER NOT NULL -- Unix milliseconds
) STRICT;
