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
