-- What clinicians have decided on, in the order of the latest decisions: a row moves to the end at
-- each change. Other systems follow it, and keep their place by `seq`.
CREATE TABLE decisions (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    -- One of these three: a record, a visit's EVGS form, or the id of either once it is deleted.
    record INTEGER UNIQUE REFERENCES records ON DELETE CASCADE,
    visit INTEGER UNIQUE REFERENCES visits ON DELETE CASCADE,
    withdrawn TEXT UNIQUE
) STRICT;

CREATE TRIGGER decisions_follow_dates AFTER UPDATE OF at ON records BEGIN
    REPLACE INTO decisions (record) SELECT record FROM decisions WHERE record = NEW.seq;
END;

CREATE TRIGGER decisions_follow_forms AFTER INSERT ON forms WHEN NEW.visit NOTNULL BEGIN
    REPLACE INTO decisions (visit) VALUES (NEW.visit);
    -- A restore may have lost the visit's earlier form.
    DELETE FROM decisions WHERE withdrawn = (SELECT form_id FROM visits WHERE id = NEW.visit);
END;

-- An upsert's own rule for conflicts would override REPLACE here.
CREATE TRIGGER decisions_follow_numbers AFTER UPDATE OF number ON patients
WHEN NEW.number != OLD.number COLLATE BINARY BEGIN
    DELETE FROM decisions
    WHERE record IN (SELECT record FROM assignments WHERE patient = NEW.id AND state = 'confirmed')
        OR visit IN (SELECT visit FROM forms WHERE patient = NEW.id);
    INSERT INTO decisions (record, visit)
    SELECT record, NULL FROM assignments WHERE patient = NEW.id AND state = 'confirmed'
    UNION SELECT NULL, visit FROM forms WHERE patient = NEW.id AND visit NOTNULL;
END;

-- So that restoring a backup does not bring them back.
CREATE TABLE erased_patients (id INTEGER PRIMARY KEY) STRICT;
CREATE TRIGGER erased_patients_are_noted AFTER DELETE ON patients BEGIN
    INSERT OR IGNORE INTO erased_patients VALUES (OLD.id);
END;
