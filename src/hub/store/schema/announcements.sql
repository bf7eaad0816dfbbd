-- Alerts that the broker has yet to pass on.
CREATE TABLE announcements (
    seq INTEGER PRIMARY KEY,
    unit TEXT NOT NULL,
    kind TEXT NOT NULL,
    link TEXT NOT NULL,
    at INTEGER NOT NULL,
    sent_at INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX announcements_by_link ON announcements (link);
