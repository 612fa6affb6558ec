-- Archiving and erasing put the owner in decision_releases, for one transaction.
CREATE FUNCTION guard_decisions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        IF NOT EXISTS (SELECT 1 FROM users WHERE id = OLD.owner_id)
            OR EXISTS (SELECT 1 FROM decision_releases WHERE owner_id = OLD.owner_id)
        THEN
            RETURN OLD;
        END IF;
    END IF;
    RAISE EXCEPTION 'the decision log is append-only';
END
$$;

CREATE TRIGGER decisions_never_change BEFORE UPDATE OR DELETE ON decisions
FOR EACH ROW EXECUTE FUNCTION guard_decisions();

CREATE TRIGGER decisions_are_never_emptied BEFORE TRUNCATE ON decisions
FOR EACH STATEMENT EXECUTE FUNCTION guard_decisions();
