-- Ids are never used twice, since links and the audit log hold them.
CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    number TEXT NOT NULL UNIQUE COLLATE NOCASE,
    name TEXT NOT NULL COLLATE NOCASE,
    born TEXT, -- YYYY-MM-DD
    height_m REAL,
    ward TEXT NOT NULL COLLATE NOCASE,
    -- How they usually walk, which new walks are taken to share.
    conditions BLOB NOT NULL,
    -- A walk from before this that arrives late, or is assigned by hand, had the earlier ones.
    conditions_since INTEGER NOT NULL DEFAULT 0,
    earlier_conditions BLOB,
    discharged_at INTEGER,
    baseline_from INTEGER NOT NULL DEFAULT 0,
    -- What the last review found, and when the next is due.
    glance TEXT NOT NULL DEFAULT '{}',
    due_at INTEGER,
    -- Grows with whatever a review reads, so that a stale one is not kept.
    revision INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX patients_by_ward ON patients (discharged_at, ward, name);
CREATE INDEX patients_by_name ON patients (name, number);
CREATE INDEX patients_by_bare_number ON patients (ltrim(number, '0'));
CREATE INDEX patients_due ON patients (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE stays (
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    unit INTEGER NOT NULL REFERENCES units,
    -- A bed zone of the unit's camera file, or '' for all that it sees.
    bed TEXT NOT NULL COLLATE NOCASE,
    since INTEGER NOT NULL,
    -- The largest integer while it lasts, so that one range of the index finds who was there.
    until INTEGER NOT NULL DEFAULT 9223372036854775807
) STRICT;
CREATE INDEX stays_by_unit ON stays (unit, until);
CREATE INDEX stays_by_patient ON stays (patient, until);

-- Whose a record is. A patient's rows lie together, with the figures that trends read.
CREATE TABLE assignments (
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    state TEXT NOT NULL CHECK (state IN ('suggested', 'confirmed', 'excluded')),
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    record INTEGER NOT NULL UNIQUE REFERENCES records ON DELETE CASCADE,
    conditions BLOB NOT NULL,
    speed_m_s REAL,
    step_length_m REAL,
    cadence_per_min REAL,
    step_time_symmetry_pct REAL,
    step_length_symmetry_pct REAL,
    strides INTEGER NOT NULL,
    stride_squares REAL NOT NULL,
    -- Why it was suggested, or why excluded.
    reason TEXT NOT NULL DEFAULT '',
    decided_by TEXT,
    decided_at INTEGER,
    pattern_accepted_by TEXT,
    visit INTEGER REFERENCES visits ON DELETE SET NULL,
    -- While its date is a guess, a walk enters no trend.
    is_undated INTEGER NOT NULL DEFAULT 0,
    used_arms INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (patient, state, kind, at, record)
) STRICT, WITHOUT ROWID;
CREATE INDEX assignments_by_visit ON assignments (visit) WHERE visit IS NOT NULL;
CREATE INDEX accepted_patterns ON assignments (patient, at) WHERE pattern_accepted_by IS NOT NULL;

CREATE TRIGGER assignments_follow_dates AFTER UPDATE OF at ON records BEGIN
    UPDATE assignments SET at = NEW.at, is_undated = NEW.undated_boot NOTNULL WHERE record = NEW.seq;
END;

CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    at INTEGER NOT NULL,
    conditions BLOB NOT NULL,
    clinician TEXT NOT NULL,
    -- What other systems call its EVGS form. Another hub, or this one on a new disk, repeats `id`.
    form_id TEXT NOT NULL UNIQUE DEFAULT ('evgs-visit-' || lower(hex(randomblob(16))))
) STRICT;
CREATE INDEX visits_by_patient ON visits (patient, at);

-- Each press of Go.
CREATE TABLE attempts (
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    unit INTEGER NOT NULL REFERENCES units,
    go_at INTEGER NOT NULL,
    until INTEGER NOT NULL,
    -- The id that a timed test's result will have; NULL for a walk.
    test BLOB
) STRICT;
CREATE INDEX attempts_by_visit ON attempts (visit, go_at);
CREATE INDEX attempts_by_unit ON attempts (unit, until);

-- What a visit was offered and does not want. It may well be somebody else's.
CREATE TABLE discards (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    PRIMARY KEY (record, visit)
) STRICT, WITHOUT ROWID;
CREATE INDEX discards_by_visit ON discards (visit);

-- Signed EVGS forms, of one walk or of a visit. The latest holds, and the earlier ones stay.
CREATE TABLE forms (
    id INTEGER PRIMARY KEY,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    record INTEGER REFERENCES records ON DELETE CASCADE,
    visit INTEGER REFERENCES visits ON DELETE CASCADE,
    scores TEXT NOT NULL,
    -- What gaitd had found when it was signed.
    found TEXT NOT NULL,
    signed_by TEXT NOT NULL,
    signed_at INTEGER NOT NULL,
    CHECK ((record IS NULL) <> (visit IS NULL))
) STRICT;
CREATE INDEX forms_by_patient ON forms (patient);
CREATE INDEX forms_by_record ON forms (record) WHERE record IS NOT NULL;
CREATE INDEX forms_by_visit ON forms (visit) WHERE visit IS NOT NULL;

CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    at INTEGER NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX notes_by_patient ON notes (patient);

CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    kind TEXT NOT NULL,
    found TEXT NOT NULL,
    -- How bad the change was when it was acknowledged, or is while it has not been.
    depth REAL,
    raised_at INTEGER NOT NULL,
    ended_at INTEGER,
    acknowledged_by TEXT,
    acknowledged_at INTEGER,
    is_published INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX alerts_by_patient ON alerts (patient);
-- One that has ended stays on the ward's page until somebody has seen it.
CREATE INDEX alerts_shown ON alerts (patient) WHERE ended_at IS NULL OR acknowledged_at IS NULL;
CREATE INDEX alerts_unpublished ON alerts (id) WHERE NOT is_published;
