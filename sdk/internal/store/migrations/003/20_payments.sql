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

-- Locks a payment, the other outcomes of its transaction and then its order, which
-- it names. With a job_id it first takes that job.
--
-- With a credit_at it also saves the credit of a plain success, and returns the
-- payment as credited. That is only a shortcut: package rules decides everything
-- else, and a test holds this function to it.
CREATE FUNCTION payonce.lock_payment(
    wanted_id bigint, of_account text, of_transaction text, job_id bigint, job_lease text, timeout_ms text,
    credit_at timestamptz, undeclared text, allow_several boolean)
RETURNS TABLE (payment payonce.payments, of_order text, has_succeeded boolean, just_credited boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
SET lock_timeout = '3s' AS $$
DECLARE
    outcome        payonce.payments;
    attempt        record;
    unconfirmed_id bigint;
    attempts       integer := 0;
    started_as     text := '';
    order_locked   boolean;
BEGIN
    IF job_id IS NOT NULL AND NOT payonce.take_job(job_id, job_lease, timeout_ms) THEN
        RETURN;
    END IF;

    -- The || '' and + 0 leave the planner only the index on transaction_id.
    FOR outcome IN
        SELECT * FROM payonce.payments
        WHERE transaction_id = of_transaction AND account_key || '' = of_account
          AND (transaction_id <> '' OR id + 0 = wanted_id)
        ORDER BY id + 0 FOR UPDATE
    LOOP
        IF outcome.id = wanted_id THEN
            payment := outcome;
        ELSIF outcome.state = 'unconfirmed' THEN
            unconfirmed_id := outcome.id;
        END IF;
    END LOOP;
    IF payment.id IS NULL THEN
        RETURN;
    END IF;

    has_succeeded := payment.status = 'succeeded';
    IF NOT has_succeeded THEN
        has_succeeded := EXISTS (
            SELECT FROM payonce.processed_events
            WHERE transaction_id = of_transaction AND account_key = of_account AND status = 'succeeded');
    ELSIF unconfirmed_id IS NOT NULL THEN
        DELETE FROM payonce.payments WHERE id = unconfirmed_id;
    END IF;

    SELECT o.reference INTO of_order FROM payonce.order_of(of_account, of_transaction, payment.merchant, payment.reference) o;
    order_locked := of_order <> '' AND payonce.lock_order(payment.merchant, of_order);

    just_credited := credit_at IS NOT NULL AND payment.state = 'received' AND payment.currency <> ''
        AND payment.waived = '' AND payment.declared_currency = '' AND payment.refunded = 0 AND NOT payment.assigned
        AND NOT EXISTS (SELECT FROM payonce.namesakes(wanted_id, payment.merchant, of_transaction, payment.receipt));
    IF just_credited AND order_locked THEN
        -- Plain means no attempt at all, or one: this payment's own, for this amount.
        FOR attempt IN SELECT * FROM payonce.attempts_of(payment.merchant, of_order) LOOP
            attempts := attempts + 1;
            just_credited := attempts = 1 AND attempt.account_key = of_account AND attempt.withdrawn_at IS NULL
                AND (attempt.transaction_id = of_transaction OR attempt.by_reference = nullif(payment.reference, '')) IS TRUE
                AND attempt.amount = payment.amount AND attempt.currency = payment.currency;
            EXIT WHEN NOT just_credited;
            started_as := CASE WHEN attempt.order_reference <> '' THEN attempt.reference ELSE '' END;
        END LOOP;
    END IF;
    IF just_credited AND attempts = 0 THEN
        just_credited := 'hold' NOT IN (payment.undeclared, undeclared)
            AND ('default' NOT IN (payment.undeclared, undeclared) OR NOT (SELECT declares FROM payonce.installation));
    END IF;
    IF just_credited AND order_locked THEN
        INSERT INTO payonce.order_marks VALUES (of_order, payment.merchant, 'paid', wanted_id) ON CONFLICT DO NOTHING;
        just_credited := FOUND OR allow_several;
    END IF;

    IF just_credited THEN
        UPDATE payonce.payments p
        SET state = 'credited', credited_at = credit_at, reference = of_order, attempt_reference = started_as,
            declared_amount = CASE attempts WHEN 1 THEN p.amount ELSE 0 END,
            declared_currency = CASE attempts WHEN 1 THEN p.currency ELSE '' END
        WHERE id = wanted_id
        RETURNING p.* INTO payment;
    END IF;
    RETURN NEXT;
END $$;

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
