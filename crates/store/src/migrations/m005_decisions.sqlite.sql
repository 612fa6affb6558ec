CREATE TRIGGER decisions_never_change BEFORE UPDATE ON decisions
BEGIN
    SELECT RAISE(ABORT, 'the decision log is append-only');
END;

-- INSERT OR REPLACE deletes a row without running the trigger below.
CREATE TRIGGER decisions_are_never_replaced BEFORE INSERT ON decisions
WHEN EXISTS (SELECT 1 FROM decisions WHERE id = NEW.id)
BEGIN
    SELECT RAISE(ABORT, 'the decision log is append-only');
END;

-- Archiving and erasing put the owner in decision_releases, for one transaction.
CREATE TRIGGER decisions_leave_only_by_release BEFORE DELETE ON decisions
WHEN EXISTS (SELECT 1 FROM users WHERE id = OLD.owner_id)
    AND NOT EXISTS (SELECT 1 FROM decision_releases WHERE owner_id = OLD.owner_id)
BEGIN
    SELECT RAISE(ABORT, 'the decision log is append-only');
END;
