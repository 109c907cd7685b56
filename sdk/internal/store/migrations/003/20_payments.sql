-- undeclared is the claiming process's setting for a payment that was never declared:
-- credit, default or hold. same_as is the transaction whose money this probably is,
-- and other_money a person's word that it is not.
ALTER TABLE payonce.payments
    ADD COLUMN undeclared  text NOT NULL DEFAULT 'credit',
    ADD COLUMN test        boolean NOT NULL DEFAULT false,
    ADD COLUMN same_as     text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN other_money boolean NOT NULL DEFAULT false;
ALTER TABLE payonce.archived_payments
    ADD COLUMN undeclared  text NOT NULL DEFAULT 'credit',
    ADD COLUMN test        boolean NOT NULL DEFAULT false,
    ADD COLUMN same_as     text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN other_money boolean NOT NULL DEFAULT false;

UPDATE payonce.payments SET undeclared = 'hold'
WHERE state NOT IN ('credited', 'failed') AND account_key IN (SELECT account_key FROM payonce.strict_accounts);
DROP TABLE payonce.strict_accounts;

-- An older receiver stamps nothing. Without a default its claim fails, and it answers 503.
ALTER TABLE payonce.payments ALTER COLUMN undeclared DROP DEFAULT;

-- An older worker would credit by its own rules.
DROP FUNCTION payonce.lock_payment, payonce.lock_outcome, payonce.save_payment;

-- A merchant's other successes that have a payment's id or receipt as theirs.
CREATE FUNCTION payonce.namesakes(of_id bigint, of_merchant text, of_transaction text, of_receipt text)
RETURNS SETOF payonce.payments LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM (SELECT * FROM payonce.payments UNION ALL SELECT * FROM payonce.archived_payments) p
        WHERE transaction_id = ANY (ARRAY[nullif(of_transaction, ''), nullif(of_receipt, '')])
        UNION ALL
        SELECT * FROM (SELECT * FROM payonce.payments UNION ALL SELECT * FROM payonce.archived_payments) p
        WHERE receipt = ANY (ARRAY[of_transaction, of_receipt]) AND receipt <> ''
    ) p WHERE id + 0 <> of_id AND merchant = of_merchant AND status || '' = 'succeeded'
$$;

-- The same money again is in no sum, like a payment that was never confirmed.
CREATE OR REPLACE FUNCTION payonce.note_payment_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        -- A payment that moves to the archive, or back, is in the other table by now.
        -- EXECUTE keeps no plan that was made while that table was empty.
        EXECUTE 'SELECT * FROM payonce.payments WHERE id = $1 UNION ALL SELECT * FROM payonce.archived_payments WHERE id = $1'
        INTO NEW USING OLD.id;
    END IF;
    IF OLD.reason = 'same_money' THEN OLD.status := 'unconfirmed'; END IF;
    IF NEW.reason = 'same_money' THEN NEW.status := 'unconfirmed'; END IF;
    IF (OLD.claimed_at, OLD.amount, OLD.refunded, OLD.fee, OLD.account_key, OLD.status, OLD.state, OLD.source, OLD.currency,
        OLD.transaction_id, OLD.reference, OLD.receipt, OLD.personal) IS DISTINCT FROM
       (NEW.claimed_at, NEW.amount, NEW.refunded, NEW.fee, NEW.account_key, NEW.status, NEW.state, NEW.source, NEW.currency,
        NEW.transaction_id, NEW.reference, NEW.receipt, NEW.personal) THEN
        INSERT INTO payonce.payment_changes
        SELECT OLD.id, OLD.claimed_at, OLD.amount, OLD.refunded, OLD.fee, -1, OLD.account_key, OLD.status, OLD.state, OLD.source, OLD.currency
        UNION ALL
        SELECT NEW.id, NEW.claimed_at, NEW.amount, NEW.refunded, NEW.fee, 1, NEW.account_key, NEW.status, NEW.state, NEW.source, NEW.currency
        WHERE NEW.id IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;
