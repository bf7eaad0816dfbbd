-- Dates are milliseconds since 1970, UTC.

CREATE TABLE units (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE, -- SITE/DEVICE
    online INTEGER NOT NULL DEFAULT 0,
    heard_at INTEGER,
    info TEXT,
    health TEXT,
    -- A boot that comes back after another shows two machines under one name.
    boot BLOB,
    previous_boot BLOB,
    twin_heard_at INTEGER,
    -- Kept here, since counting millions of rows is too slow for a page.
    records INTEGER NOT NULL DEFAULT 0
) STRICT;

-- When each boot of a unit began, once a trusted clock has said.
CREATE TABLE boots (
    unit INTEGER NOT NULL REFERENCES units,
    id BLOB NOT NULL,
    started_at INTEGER NOT NULL,
    PRIMARY KEY (unit, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE records (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL UNIQUE,
    unit INTEGER NOT NULL REFERENCES units,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    -- Set only while `at` is a guess.
    undated_boot BLOB,
    uptime_ms INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    -- As it arrived, with whatever a newer unit added.
    payload BLOB NOT NULL
) STRICT;
CREATE INDEX records_by_unit ON records (unit, kind, at);
CREATE INDEX records_undated ON records (unit, undated_boot) WHERE undated_boot IS NOT NULL;

CREATE TABLE set_aside (
    seq INTEGER PRIMARY KEY,
    sender INTEGER NOT NULL REFERENCES units,
    cause TEXT NOT NULL,
    -- The record's id, or a hash of a payload that has none.
    key BLOB NOT NULL,
    received_at INTEGER NOT NULL,
    payload BLOB NOT NULL,
    UNIQUE (key, cause, sender)
) STRICT;
CREATE INDEX set_aside_by_cause ON set_aside (cause, sender);

CREATE TABLE users (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    password_hash TEXT NOT NULL
) STRICT;

-- Sign-ins, invitations and API tokens, by their SHA-256.
CREATE TABLE keys (
    digest BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    expires_at INTEGER
) STRICT;

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
