CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- Shared by a database and its backups, and by no other.
INSERT INTO settings VALUES ('identity', hex(randomblob(16)));
