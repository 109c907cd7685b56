-- These functions run for every payment or checkout, and decide nothing. They are
-- functions to save round trips, and because their plans stay cached, also behind a
-- connection pooler. The outer two forbid table scans, since a plan made while a table
-- is empty would otherwise stay in use when it is full.

-- An order with its attempts and payments. Unless it is wanted whole, the payments are
-- left out where no rule looks at them: on an unpaid order of at most one attempt and no parts.
CREATE FUNCTION payonce.read_order(of_merchant text, of_order text, locking boolean, whole boolean) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
    marks    payonce.orders;
    attempts json;
    payments json;
    link     json;
    ids      text[];
    refs     text[];
BEGIN
    IF of_order = '' THEN
        RETURN json_build_object('merchant', of_merchant);
    END IF;
    IF locking THEN
        -- A row that is there already is locked, and not written.
        INSERT INTO payonce.orders (reference, merchant) VALUES (of_order, of_merchant)
        ON CONFLICT (reference, merchant) DO UPDATE SET paid = true WHERE false RETURNING * INTO marks;
    END IF;
    IF marks.reference IS NULL THEN
        SELECT * INTO marks FROM payonce.orders WHERE reference = of_order AND merchant = of_merchant;
    END IF;

    SELECT json_agg(a ORDER BY id), array_agg(nullif(transaction_id, '')), array_agg(reference) INTO attempts, ids, refs
    FROM (SELECT *, leased_until > clock_timestamp() AS creating FROM payonce.attempts_of(of_merchant, of_order)) a;

    IF marks.link_id > 0 THEN
        SELECT to_json(l) INTO link FROM payonce.payment_links l WHERE id = marks.link_id;
    END IF;
    IF whole OR marks.paid OR marks.total > 0 OR link IS NOT NULL OR cardinality(ids) > 1 THEN
        -- One that was declared after its claim has the provider's reference until a worker has seen it.
        SELECT json_agg(p ORDER BY id) INTO payments
        FROM (SELECT * FROM payonce.payments UNION ALL SELECT * FROM payonce.archived_payments) p
        WHERE (transaction_id = ANY (ids) OR (reference = ANY (refs || of_order) AND reference <> '')) AND merchant = of_merchant
            AND (SELECT o.reference FROM payonce.order_of(p.account_key, p.transaction_id, p.merchant, p.reference) o) = of_order
            AND (status = 'succeeded' OR (SELECT true FROM payonce.processed_events e
                WHERE e.transaction_id = p.transaction_id AND e.account_key = p.account_key AND e.status = 'succeeded') IS NULL);
    END IF;
    RETURN json_build_object('merchant', of_merchant, 'reference', of_order, 'paid', marks.paid, 'paid_by', marks.paid_by,
        'expired', marks.expired, 'cancelled', marks.cancelled, 'total', marks.total, 'currency', marks.currency,
        'link', link, 'attempts', attempts, 'payments', payments);
END $$;

-- An order and what else says whether money came for it. The lock is 'none', 'wait' or
-- 'try', which leaves the order unlocked if a handler may be holding it.
CREATE FUNCTION payonce.order_snapshot(of_merchant text, of_order text, lock text) RETURNS json
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan SET timezone = 'UTC' AS $$
DECLARE
    locking boolean := lock = 'wait';
    whole   json;
BEGIN
    IF lock = 'try' THEN
        PERFORM FROM payonce.orders WHERE reference = of_order AND merchant = of_merchant FOR UPDATE SKIP LOCKED;
        locking := FOUND OR NOT EXISTS (SELECT FROM payonce.payments WHERE reference = of_order AND reference <> '' AND merchant = of_merchant);
    END IF;
    whole := payonce.read_order(of_merchant, of_order, locking, true);
    RETURN (
        SELECT json_build_object('order', whole, 'locked', locking, 'hold_undeclared', hold_undeclared, 'declares', declares,
            'allow_several_payments', allow_several_payments, 'unreadable', (
                SELECT true FROM payonce.cases c
                WHERE reference = of_order AND of_order <> '' AND kind = 'unreadable' AND closed_at IS NULL
                    AND (SELECT merchant FROM payonce.accounts WHERE key = c.account_key) = of_merchant LIMIT 1))
        FROM payonce.installation);
END $$;

-- Locks a payment, the other outcomes of its transaction and then its order, and returns
-- what is known under those locks. With a job_id it first takes that job.
CREATE FUNCTION payonce.lock_payment(wanted_id bigint, of_account text, of_transaction text, job_id bigint, job_lease text, timeout_ms text)
RETURNS json
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
SET timezone = 'UTC' SET lock_timeout = '3s' AS $$
DECLARE
    outcome        payonce.payments;
    payment        payonce.payments;
    unconfirmed_id bigint;
    known          record;
    names          text[];
BEGIN
    IF job_id IS NOT NULL AND NOT payonce.take_job(job_id, job_lease, timeout_ms) THEN
        RETURN NULL;
    END IF;

    -- The || '' and + 0 leave the planner only the index on transaction_id.
    FOR outcome IN
        SELECT * FROM payonce.payments
        WHERE transaction_id = of_transaction AND account_key || '' = of_account AND (transaction_id <> '' OR id + 0 = wanted_id)
        ORDER BY id + 0 FOR UPDATE
    LOOP
        IF outcome.id = wanted_id THEN
            payment := outcome;
        ELSIF outcome.state = 'unconfirmed' THEN
            unconfirmed_id := outcome.id;
        END IF;
    END LOOP;
    IF payment.id IS NULL THEN
        RETURN NULL;
    END IF;

    -- Whether anything else has its id or receipt is a quick, wide test. Few payments need the exact one.
    names := ARRAY[of_transaction, payment.receipt];
    SELECT o.reference AS of_order, (SELECT declares FROM payonce.installation),
        EXISTS (SELECT FROM payonce.processed_events
                WHERE transaction_id = ANY (names) AND (transaction_id, account_key) <> (of_transaction, of_account))
            OR EXISTS (SELECT FROM payonce.payments WHERE receipt = ANY (names) AND receipt <> '' AND id + 0 <> wanted_id)
            OR EXISTS (SELECT FROM payonce.archived_payments WHERE receipt = ANY (names) AND receipt <> '') AS namesakes
    INTO known FROM payonce.order_of(of_account, of_transaction, payment.merchant, payment.reference) o;
    RETURN json_build_object('payment', payment, 'order', payonce.read_order(payment.merchant, known.of_order, true, known.namesakes),
        'declares', known.declares, 'has_namesakes', known.namesakes, 'unconfirmed_id', unconfirmed_id);
END $$;
