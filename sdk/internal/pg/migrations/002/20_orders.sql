-- An attempt that Start made has a reference of its own, which is the one that the
-- provider knows, and belongs to the order in order_reference.
ALTER TABLE payonce.declarations
    ADD COLUMN order_reference text COLLATE "C" NOT NULL DEFAULT '', -- empty: the order is reference
    ADD COLUMN payer_hash      text NOT NULL DEFAULT '',
    ADD COLUMN link            text NOT NULL DEFAULT '', -- JSON; empty until a buyer may have it, {} once expired
    ADD COLUMN leased_until    timestamptz,              -- while the provider is creating it
    ADD COLUMN withdrawn_at    timestamptz,              -- money that comes after this is held
    ADD COLUMN closed_at       timestamptz;              -- when closing it at the provider was set in train
CREATE INDEX ON payonce.declarations (order_reference) WHERE order_reference <> '';
CREATE INDEX ON payonce.declarations (expires_at) WHERE octet_length(link) > 2;

ALTER TABLE payonce.payments
    ADD COLUMN attempt_reference text COLLATE "C" NOT NULL DEFAULT '', -- what the provider calls a started attempt
    ADD COLUMN assigned          boolean NOT NULL DEFAULT false;       -- a person said which order it is for
ALTER TABLE payonce.archived_payments
    ADD COLUMN attempt_reference text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN assigned          boolean NOT NULL DEFAULT false;

-- An order's status looks for the webhooks that are still being followed up.
CREATE INDEX ON payonce.checks (reference) WHERE hinted_at IS NOT NULL;

CREATE INDEX IF NOT EXISTS accounts_merchant_idx ON payonce.accounts (merchant);

-- Providers' access tokens, which adapters encrypt under the account's own secret.
-- The lease makes processes take turns to log in.
CREATE TABLE payonce.tokens (
    name         text COLLATE "C" PRIMARY KEY,
    sealed       bytea,
    lease        text NOT NULL,
    leased_until timestamptz NOT NULL
);

-- The rules that workers apply, so that a process without one can foresee a hold.
ALTER TABLE payonce.installation
    ADD COLUMN hold_undeclared        boolean NOT NULL DEFAULT false,
    ADD COLUMN allow_several_payments boolean NOT NULL DEFAULT false;

-- The accounts that hold undeclared payments. Workers need no account's config to credit.
CREATE TABLE payonce.strict_accounts (
    account_key text COLLATE "C" PRIMARY KEY
);

-- Names a transaction's order: that of its own declaration, else that of the started
-- attempt whose reference it carries, else the reference itself. Like attempts_of,
-- it is plain SQL, so that the planner folds it into its caller.
CREATE FUNCTION payonce.order_of(of_account text, of_transaction text, of_merchant text, of_reference text)
RETURNS TABLE (reference text) LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT coalesce(nullif(d.order_reference, ''), d.reference) FROM payonce.declarations d
         WHERE d.transaction_id = of_transaction AND d.by_reference = '' AND d.account_key = of_account),
        (SELECT d.order_reference FROM payonce.declarations d
         WHERE d.reference = of_reference AND d.merchant || '' = of_merchant AND d.order_reference || '' <> '' LIMIT 1),
        of_reference)
$$;

CREATE FUNCTION payonce.attempts_of(of_merchant text, of_order text)
RETURNS SETOF payonce.declarations LANGUAGE sql STABLE AS $$
    SELECT * FROM payonce.declarations WHERE reference = of_order AND order_reference = '' AND merchant = of_merchant
    UNION ALL
    SELECT * FROM payonce.declarations WHERE order_reference = of_order AND order_reference <> '' AND merchant = of_merchant
$$;

-- The key stays the one that the previous release locks.
CREATE FUNCTION payonce.order_lock(merchant text, reference text) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended(reference, hashtextextended('payonce.' || merchant, 0))
$$;

CREATE OR REPLACE FUNCTION payonce.lock_order(merchant text, reference text) RETURNS boolean
LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(payonce.order_lock(merchant, reference)) IS NOT NULL
$$;

-- An order's payments, among those with one of its ids or references. It is a
-- function because planning it takes several times as long as running it.
CREATE FUNCTION payonce.payments_of(of_merchant text, of_order text, ids text[], refs text[])
RETURNS SETOF payonce.payments
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
        SELECT * FROM (SELECT * FROM payonce.payments UNION ALL SELECT * FROM payonce.archived_payments) p
        WHERE (transaction_id = ANY (ids) OR (reference = ANY (refs) AND reference <> '')) AND merchant = of_merchant
            AND (SELECT o.reference FROM payonce.order_of(p.account_key, p.transaction_id, p.merchant, p.reference) o) = of_order;
END $$;

-- Locks a payment, the other outcomes of its transaction and then its order, which
-- it names. With a job_id it first takes that job.
--
-- With a credit_at it also saves the credit of a plain success, and returns the
-- payment as credited. That is only a shortcut: package rules decides everything
-- else, and a test holds this function to it.
CREATE FUNCTION payonce.lock_outcome(
    wanted_id bigint, of_account text, of_transaction text, job_id bigint, job_lease text, timeout_ms text,
    credit_at timestamptz, hold_undeclared boolean, allow_several boolean)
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
        AND payment.waived = '' AND payment.declared_currency = '' AND payment.refunded = 0 AND NOT payment.assigned;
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
        just_credited := NOT hold_undeclared AND NOT EXISTS (SELECT FROM payonce.strict_accounts WHERE account_key = of_account);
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

-- The previous release's lock_payment has a variable named like the new column
-- order_reference, which would make its statements ambiguous. Only that name changes.
DO $$ BEGIN
    EXECUTE regexp_replace(pg_get_functiondef('payonce.lock_payment'::regproc), '\morder_reference\M', 'of_order', 'g');
END $$;
