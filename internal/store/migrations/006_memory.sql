-- The search index of notes and transcripts. All of it is a cache.
CREATE TABLE memory_collections (
    id       INTEGER PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE,
    used_day INTEGER NOT NULL
);

-- A document's id starts with its collection's, and a chunk's with its document's.
CREATE TABLE memory_documents (
    id         INTEGER PRIMARY KEY,
    collection INTEGER NOT NULL,
    name       TEXT NOT NULL,
    stamp      INTEGER NOT NULL,
    problem    TEXT NOT NULL,
    UNIQUE (collection, name)
);
CREATE INDEX memory_problems ON memory_documents (collection) WHERE problem != '';

CREATE TABLE memory_chunks (
    id   INTEGER PRIMARY KEY,
    line INTEGER NOT NULL,
    hash INTEGER NOT NULL,
    text TEXT NOT NULL
);

-- Terms arrive already cut and stemmed, with spaces between them.
CREATE VIRTUAL TABLE memory_terms USING fts5 (terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);

CREATE TABLE memory_vectors (
    hash   INTEGER NOT NULL,
    model  TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (hash, model)
);
