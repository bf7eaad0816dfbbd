-- People and programs.
CREATE TABLE accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL,
    password_hash TEXT
) STRICT;

-- Sign-ins, invitations and API tokens, by their SHA-256.
CREATE TABLE keys (
    digest BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE REFERENCES accounts ON DELETE CASCADE,
    used_at INTEGER NOT NULL,
    expires_at INTEGER
) STRICT;

-- Patients appear by row id alone, so that erasing one leaves the log whole.
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    who TEXT NOT NULL COLLATE NOCASE,
    what TEXT NOT NULL,
    patient INTEGER
) STRICT;
CREATE INDEX audit_by_who ON audit (who);
CREATE INDEX audit_by_patient ON audit (patient) WHERE patient IS NOT NULL;
