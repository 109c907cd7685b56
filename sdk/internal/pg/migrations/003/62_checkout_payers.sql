-- The payer given at checkout, in the form of payments.personal. Most providers never
-- report one, and a customer who calls knows their name and phone better than a reference.
ALTER TABLE payonce.declarations ADD COLUMN payer text NOT NULL DEFAULT '';
CREATE INDEX declarations_with_payer ON payonce.declarations (declared_at) WHERE payer <> '';

-- As for payments, a purged payer leaves the index with the purge.
CREATE FUNCTION payonce.forget_attempt_terms() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO payonce.search_terms VALUES (NEW.id, 'attempt') ON CONFLICT (kind, id) DO UPDATE SET terms = NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_terms AFTER UPDATE OF payer ON payonce.declarations
    FOR EACH ROW WHEN (NEW.payer = '' AND OLD.payer <> '') EXECUTE FUNCTION payonce.forget_attempt_terms();
