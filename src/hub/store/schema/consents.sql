-- Who has agreed to be recognised by their gait. The signatures are in a file of their own.
CREATE TABLE consents (
    patient INTEGER PRIMARY KEY REFERENCES patients ON DELETE CASCADE,
    -- Who gave it, and where that is written.
    evidence TEXT NOT NULL,
    recorded_by TEXT NOT NULL,
    recorded_at INTEGER NOT NULL
) STRICT;
