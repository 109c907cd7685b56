-- Identifiers use the "C" collation: they are compared as bytes, and their
-- indexes survive an upgrade of the operating system's locales.

-- Names this installation's queues, so that two installations can share a Redis.
CREATE TABLE payonce.installation (
    id text PRIMARY KEY
);
INSERT INTO payonce.installation VALUES (left(md5(gen_random_uuid()::text), 12));

-- Every account that a process was configured with, for tools that have only
-- the database.
CREATE TABLE payonce.accounts (
    key           text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    merchant      text COLLATE "C" NOT NULL,
    registered_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (key, name)
);

-- The claims. Rows are never updated, locked or deleted, and no foreign key
-- points here: a conflicting insert would wait for any of those.
CREATE TABLE payonce.processed_events (
    transaction_id text COLLATE "C" NOT NULL,
    account_key    text COLLATE "C" NOT NULL,
    status         text COLLATE "C" NOT NULL,
    claimed_at     timestamptz NOT NULL,
    CONSTRAINT processed_events_claim UNIQUE (transaction_id, account_key, status)
);

-- One row per claim, and one per hint that ended unconfirmed. Handlers lock
-- these rows, so the receiver's inserts must never conflict with them.
CREATE TABLE payonce.payments (
    id                bigserial PRIMARY KEY,
    account_key       text COLLATE "C" NOT NULL,
    account           text COLLATE "C" NOT NULL,
    merchant          text COLLATE "C" NOT NULL,
    transaction_id    text COLLATE "C" NOT NULL,
    reference         text COLLATE "C" NOT NULL,
    status            text COLLATE "C" NOT NULL, -- succeeded, failed, unconfirmed
    state             text COLLATE "C" NOT NULL,
    reason            text NOT NULL DEFAULT '',
    waived            text NOT NULL DEFAULT '',  -- the reason that a person overruled
    amount            bigint NOT NULL DEFAULT 0,
    currency          text NOT NULL DEFAULT '',  -- empty: the amount is unknown
    amount_unverified boolean NOT NULL DEFAULT false,
    declared_amount   bigint NOT NULL DEFAULT 0,
    declared_currency text NOT NULL DEFAULT '',
    receipt           text COLLATE "C" NOT NULL DEFAULT '',
    provider_status   text NOT NULL DEFAULT '',
    personal          text NOT NULL DEFAULT '',  -- payer and metadata as JSON; purgeable
    source            text NOT NULL,
    paid_at           timestamptz,
    claimed_at        timestamptz NOT NULL,
    credited_at       timestamptz,
    holds             integer NOT NULL DEFAULT 0 -- times held, so that a stale decision names no open case
) WITH (fillfactor = 85);
-- No index mentions state, which lets a credit update the row in place. Payments
-- that need a person have a reason, and received ones have a job.
CREATE INDEX ON payonce.payments (transaction_id);
CREATE INDEX ON payonce.payments (reference) WHERE reference <> '';
CREATE INDEX ON payonce.payments (receipt) WHERE receipt <> '';
CREATE INDEX ON payonce.payments (account_key, claimed_at, id);
CREATE INDEX ON payonce.payments (account_key, claimed_at, id) WHERE reason <> '';
CREATE INDEX ON payonce.payments (account_key, claimed_at, id) WHERE status = 'failed';

-- What has happened to an order for good: paid, or reported as expired.
CREATE TABLE payonce.order_marks (
    reference  text COLLATE "C" NOT NULL,
    merchant   text COLLATE "C" NOT NULL,
    mark       text COLLATE "C" NOT NULL,
    payment_id bigint,
    PRIMARY KEY (reference, merchant, mark)
);

-- One row per attempt to pay an order. An attempt is named by its transaction
-- id or, where the provider gives none at creation, by its reference.
CREATE TABLE payonce.declarations (
    id             bigserial PRIMARY KEY,
    account_key    text COLLATE "C" NOT NULL,
    account        text COLLATE "C" NOT NULL,
    merchant       text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    reference      text COLLATE "C" NOT NULL,
    by_reference   text COLLATE "C" NOT NULL
        GENERATED ALWAYS AS (CASE WHEN transaction_id = '' THEN reference ELSE '' END) STORED,
    amount         bigint NOT NULL,
    currency       text NOT NULL,
    token_hash     text COLLATE "C" NOT NULL,
    data           text NOT NULL,
    declared_at    timestamptz NOT NULL,
    expires_at     timestamptz NOT NULL,
    lapsed_at      timestamptz, -- when the provider confirmed it unpaid, after expires_at
    UNIQUE (transaction_id, by_reference, account_key)
);
CREATE INDEX ON payonce.declarations (reference);
CREATE INDEX ON payonce.declarations (token_hash) WHERE token_hash <> '';

CREATE TABLE payonce.audit_log (
    id             bigserial PRIMARY KEY,
    at             timestamptz NOT NULL,
    account_key    text COLLATE "C" NOT NULL,
    account        text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    reference      text COLLATE "C" NOT NULL,
    kind           text NOT NULL,
    verdict        text NOT NULL,
    detail         text NOT NULL DEFAULT '',
    actor          text NOT NULL DEFAULT '',
    requests       integer NOT NULL DEFAULT 1,     -- above 1: a count of requests past the flood cap
    open           boolean NOT NULL DEFAULT false, -- an unreadable webhook that awaits a person
    method         text NOT NULL DEFAULT '',
    target         text NOT NULL DEFAULT '',       -- sub-path and query, masked
    client_addr    text NOT NULL DEFAULT '',
    headers        bytea,
    body           bytea,
    body_size      integer NOT NULL DEFAULT 0,
    body_sha256    bytea
) WITH (autovacuum_vacuum_insert_scale_factor = 0.01);
CREATE INDEX ON payonce.audit_log (transaction_id) WHERE transaction_id <> '';
-- Statistics read this index alone, for as much of the table as is vacuumed.
CREATE INDEX ON payonce.audit_log (account_key, at) INCLUDE (kind, verdict, requests);
-- Rows with a claim are found through their payment.
CREATE INDEX ON payonce.audit_log (reference) WHERE reference <> '' AND verdict NOT IN ('accepted', 'duplicate');
CREATE INDEX ON payonce.audit_log (id) WHERE open;

CREATE TABLE payonce.archived_payments (LIKE payonce.payments INCLUDING INDEXES);
CREATE INDEX ON payonce.archived_payments (claimed_at) WHERE personal <> '';
CREATE TABLE payonce.archived_audit_log (LIKE payonce.audit_log INCLUDING INDEXES);
CREATE INDEX ON payonce.archived_audit_log (at) WHERE client_addr <> '' OR body IS NOT NULL;

-- Open work: handlers and heavy tasks. Completion deletes the row.
CREATE TABLE payonce.jobs (
    id             bigserial PRIMARY KEY,
    kind           text NOT NULL,
    lane           text COLLATE "C" NOT NULL DEFAULT 'events',
    target_id      bigint NOT NULL DEFAULT 0, -- a payment, declaration or audit row, by kind
    account_key    text COLLATE "C" NOT NULL,
    account        text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    reference      text COLLATE "C" NOT NULL,
    task_key       text NOT NULL DEFAULT '', -- random, because ids are reused after a restore from backup
    payload        bytea,
    trace          text NOT NULL DEFAULT '',
    state          text COLLATE "C" NOT NULL DEFAULT 'waiting', -- waiting, queued, running, dead
    due_at         timestamptz NOT NULL,
    lease          text NOT NULL DEFAULT '',
    leased_at      timestamptz,
    attempts       integer NOT NULL DEFAULT 0,
    losses         integer NOT NULL DEFAULT 0, -- times that its worker vanished
    outages        integer NOT NULL DEFAULT 0, -- times that its connection did
    ran_alone      boolean NOT NULL DEFAULT false,
    last_error     text NOT NULL DEFAULT ''
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX ON payonce.jobs (state, lane, due_at);

-- A heartbeat renews the lease of every job that it lists.
CREATE TABLE payonce.workers (
    id         text PRIMARY KEY,
    host       text NOT NULL,
    lanes      text[] NOT NULL,
    jobs       bigint[] NOT NULL,
    clock_skew bigint NOT NULL, -- nanoseconds ahead of the database
    seen_at    timestamptz NOT NULL
);

-- Wishes for a status check. Writers only append here; workers fold the rows
-- into checks, so no writer waits for a lock.
CREATE TABLE payonce.check_requests (
    id             bigserial PRIMARY KEY,
    account_key    text COLLATE "C" NOT NULL,
    account        text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    reference      text COLLATE "C" NOT NULL,
    cause          text NOT NULL, -- hint, ask, declaration
    due_at         timestamptz NOT NULL,
    trace          text NOT NULL DEFAULT ''
) WITH (vacuum_truncate = false);

CREATE TABLE payonce.checks (
    id             bigserial PRIMARY KEY,
    account_key    text COLLATE "C" NOT NULL,
    account        text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    reference      text COLLATE "C" NOT NULL,
    by_reference   text COLLATE "C" NOT NULL
        GENERATED ALWAYS AS (CASE WHEN transaction_id = '' THEN reference ELSE '' END) STORED,
    hinted_at      timestamptz,
    asked          boolean NOT NULL,
    polling        boolean NOT NULL,
    urgency        smallint NOT NULL
        GENERATED ALWAYS AS (CASE WHEN hinted_at IS NOT NULL THEN 2 WHEN asked THEN 1 ELSE 0 END) STORED,
    revision       integer NOT NULL DEFAULT 0, -- grows with each request, so one made during a call is seen
    hint_answers   integer NOT NULL DEFAULT 0,
    errors         integer NOT NULL DEFAULT 0,
    recognised     boolean NOT NULL DEFAULT false,
    last_answer    text NOT NULL DEFAULT '',
    trace          text NOT NULL DEFAULT '',
    due_at         timestamptz NOT NULL,
    lease          text NOT NULL DEFAULT '',
    leased_until   timestamptz,
    UNIQUE (transaction_id, by_reference, account_key)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX ON payonce.checks (due_at);
CREATE INDEX ON payonce.checks (account_key, urgency DESC, due_at);
CREATE INDEX ON payonce.checks (account_key, leased_until) WHERE leased_until IS NOT NULL;

-- An account's status calls pass this row, which makes its limits hold across workers.
CREATE TABLE payonce.check_gates (
    account_key         text COLLATE "C" PRIMARY KEY,
    next_call_at        timestamptz NOT NULL DEFAULT '1970-01-01 00:00:00+00',
    paused_until        timestamptz NOT NULL DEFAULT '1970-01-01 00:00:00+00',
    last_error          text NOT NULL DEFAULT '',
    credentials_refused boolean NOT NULL DEFAULT false
);

-- The functions below run for every payment. They are functions to save round
-- trips, and because their plans stay cached, also behind a connection pooler.
-- Each forbids table scans, since a plan made while a queue is empty would
-- otherwise stay in use when it is full.

-- Marks a lane's due jobs as queued, in dispatches of batch_size, so that at
-- most window_size are in Redis.
CREATE FUNCTION payonce.dispatch_jobs(of_lane text, due_by timestamptz, window_size integer, batch_size integer, lease_prefix text)
RETURNS TABLE (job_id bigint, job_lease text)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    room integer;
    due  bigint[];
BEGIN
    SELECT window_size - count(*) INTO room FROM payonce.jobs WHERE state = 'queued' AND lane = of_lane;
    due := ARRAY(
        SELECT id FROM payonce.jobs WHERE state = 'waiting' AND lane = of_lane AND due_at <= due_by
        ORDER BY due_at LIMIT greatest(room, 0) FOR UPDATE SKIP LOCKED);
    IF cardinality(due) = 0 THEN
        RETURN;
    END IF;
    RETURN QUERY
        UPDATE payonce.jobs
        SET state = 'queued', leased_at = now(), lease = lease_prefix || (array_position(due, id) - 1) / batch_size
        WHERE id = ANY (due)
        RETURNING id, lease;
END $$;

-- Completes a job as the first write of its handler's transaction, so that no
-- commit can have the handler's writes without it. Returns false if the lease is
-- lost. The timeouts free a frozen worker's locks. Its plan is cached, so only
-- call it with table scans forbidden.
CREATE FUNCTION payonce.take_job(job_id bigint, job_lease text, timeout_ms text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM payonce.jobs WHERE id = job_id AND lease = job_lease;
    RETURN FOUND
        AND set_config('idle_in_transaction_session_timeout', timeout_ms, true) <> ''
        AND set_config('statement_timeout', timeout_ms, true) <> '';
END $$;

-- take_job for work that is about no payment.
CREATE FUNCTION payonce.take_other_job(job_id bigint, job_lease text, timeout_ms text) RETURNS boolean
LANGUAGE sql SET enable_seqscan = off SET lock_timeout = '3s' AS $$
    SELECT payonce.take_job(job_id, job_lease, timeout_ms)
$$;

CREATE FUNCTION payonce.lock_order(merchant text, reference text) RETURNS boolean
LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended(reference, hashtextextended('payonce.' || merchant, 0))) IS NOT NULL
$$;

-- Locks a payment, the other outcomes of its transaction and then its order,
-- and returns what is known under those locks. With a job_id it first takes that job.
--
-- With a credit_at it also credits a success that leaves nothing to decide: its
-- order is unpaid, and it is as declared or may be undeclared. Any other payment
-- is returned unchanged, for the caller's rules.
CREATE FUNCTION payonce.lock_payment(
    wanted_id bigint, of_account text, of_transaction text,
    job_id bigint, job_lease text, timeout_ms text, credit_at timestamptz, credit_undeclared boolean)
RETURNS TABLE (
    payment payonce.payments, match text, declaration_ref text, declaration_amount bigint, declaration_currency text,
    order_paid boolean, has_succeeded boolean, just_credited boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET lock_timeout = '3s' AS $$
DECLARE
    outcome         payonce.payments;
    unconfirmed_id  bigint;
    order_reference text COLLATE "C";
    order_locked    boolean;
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

    SELECT 'id', reference, amount, currency INTO match, declaration_ref, declaration_amount, declaration_currency
    FROM payonce.declarations WHERE transaction_id = of_transaction AND by_reference = '' AND account_key = of_account;
    order_reference := coalesce(declaration_ref, payment.reference);

    IF order_reference <> '' THEN
        order_locked := payonce.lock_order(payment.merchant, order_reference);
        IF match IS NULL THEN
            SELECT CASE WHEN account_key = of_account AND transaction_id = '' THEN 'reference' ELSE 'order' END,
                reference, amount, currency
            INTO match, declaration_ref, declaration_amount, declaration_currency
            FROM payonce.declarations WHERE reference = order_reference AND merchant = payment.merchant
            ORDER BY 1 DESC, id DESC LIMIT 1;
        END IF;
    END IF;

    just_credited := credit_at IS NOT NULL AND payment.state = 'received' AND payment.currency <> ''
        AND coalesce(payment.amount = declaration_amount AND payment.currency = declaration_currency, credit_undeclared);
    IF just_credited AND order_reference <> '' THEN
        INSERT INTO payonce.order_marks VALUES (order_reference, payment.merchant, 'paid', wanted_id) ON CONFLICT DO NOTHING;
        just_credited := FOUND;
    END IF;

    IF just_credited THEN
        UPDATE payonce.payments
        SET state = 'credited', credited_at = credit_at, reference = order_reference,
            declared_amount = coalesce(declaration_amount, 0), declared_currency = coalesce(declaration_currency, '')
        WHERE id = wanted_id;
    ELSE
        order_paid := EXISTS (
            SELECT FROM payonce.order_marks
            WHERE reference = order_reference AND merchant = payment.merchant AND mark = 'paid'
              AND payment_id IS DISTINCT FROM wanted_id);
    END IF;
    RETURN NEXT;
END $$;

-- Saves what was decided about a locked payment. A credit marks its order paid.
CREATE FUNCTION payonce.save_payment(
    wanted_id bigint, new_reference text, new_state text, new_reason text, new_waived text,
    new_amount bigint, new_currency text, new_amount_unverified boolean,
    new_declared_amount bigint, new_declared_currency text, new_credited_at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    order_merchant text;
BEGIN
    UPDATE payonce.payments
    SET reference = new_reference, state = new_state, reason = new_reason, waived = new_waived,
        amount = new_amount, currency = new_currency, amount_unverified = new_amount_unverified,
        declared_amount = new_declared_amount, declared_currency = new_declared_currency,
        credited_at = new_credited_at, holds = holds + (new_state = 'held' AND state <> 'held')::integer
    WHERE id = wanted_id
    RETURNING merchant INTO order_merchant;
    IF new_state = 'credited' AND new_reference <> '' THEN
        INSERT INTO payonce.order_marks VALUES (new_reference, order_merchant, 'paid', wanted_id)
        ON CONFLICT DO NOTHING;
    END IF;
END $$;
