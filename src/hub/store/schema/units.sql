-- Narrow, since every record that arrives rewrites its unit's row.
CREATE TABLE units (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE, -- SITE/DEVICE
    -- Kept here, since counting millions of rows is too slow for a page.
    records INTEGER NOT NULL DEFAULT 0
) STRICT;

-- A row for each unit that is enrolled or has spoken of itself.
CREATE TABLE fleet (
    unit INTEGER PRIMARY KEY REFERENCES units,
    online INTEGER NOT NULL DEFAULT 0,
    heard_at INTEGER,
    info TEXT,
    health TEXT,
    -- A boot that comes back after another shows two machines under one name.
    boot BLOB,
    previous_boot BLOB,
    twin_heard_at INTEGER,
    -- Of the last certificate from `gaitd hub enrol`.
    certificate TEXT,
    certified_until INTEGER,
    retired_at INTEGER,
    -- An alert has said so.
    is_missed INTEGER NOT NULL DEFAULT 0,
    -- When it last agreed to send its kept records again.
    resent_at INTEGER
) STRICT;

-- When each boot of a unit began, once a trusted clock has said.
CREATE TABLE boots (
    unit INTEGER NOT NULL REFERENCES units,
    id BLOB NOT NULL,
    started_at INTEGER NOT NULL,
    PRIMARY KEY (unit, id)
) STRICT, WITHOUT ROWID;

-- The worst of a unit's health in each period.
CREATE TABLE unit_samples (
    unit INTEGER NOT NULL REFERENCES units,
    at INTEGER NOT NULL,
    frames_per_s REAL NOT NULL,
    temperature_c REAL,
    outbox_depth INTEGER NOT NULL,
    PRIMARY KEY (unit, at)
) STRICT, WITHOUT ROWID;

CREATE TABLE unit_events (
    seq INTEGER PRIMARY KEY,
    unit INTEGER NOT NULL REFERENCES units,
    at INTEGER NOT NULL,
    what TEXT NOT NULL
) STRICT;
CREATE INDEX unit_events_by_unit ON unit_events (unit);
