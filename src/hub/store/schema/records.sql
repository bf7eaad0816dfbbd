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

-- Ids of deleted records, so that a unit that sends one again does not bring it back.
CREATE TABLE erased (id BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
