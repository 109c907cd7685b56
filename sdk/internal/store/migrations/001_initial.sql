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
    credited_at       timestamptz
);
CREATE INDEX ON payonce.payments (transaction_id);
CREATE INDEX ON payonce.payments (reference) WHERE reference <> '';
CREATE INDEX ON payonce.payments (receipt) WHERE receipt <> '';
CREATE INDEX ON payonce.payments (account_key, claimed_at, id);
CREATE INDEX ON payonce.payments (state, account_key, claimed_at, id) WHERE state <> 'credited';
CREATE INDEX ON payonce.payments (id) WHERE state = 'credited' AND reason <> '';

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
);
CREATE INDEX ON payonce.audit_log (transaction_id) WHERE transaction_id <> '';
CREATE INDEX ON payonce.audit_log (account_key, at);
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
    urgent         boolean NOT NULL GENERATED ALWAYS AS (hinted_at IS NOT NULL OR asked) STORED,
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
CREATE INDEX ON payonce.checks (account_key, urgent DESC, due_at);
CREATE INDEX ON payonce.checks (account_key, leased_until) WHERE leased_until IS NOT NULL;

-- An account's status calls pass this row, which makes its limits hold across workers.
CREATE TABLE payonce.check_gates (
    account_key         text COLLATE "C" PRIMARY KEY,
    next_call_at        timestamptz NOT NULL DEFAULT '1970-01-01 00:00:00+00',
    paused_until        timestamptz NOT NULL DEFAULT '1970-01-01 00:00:00+00',
    last_error          text NOT NULL DEFAULT '',
    credentials_refused boolean NOT NULL DEFAULT false
);

-- The functions below run for every payment. They hold no policy: they are
-- functions because their plans stay cached, also behind a connection pooler.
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
    IF room < window_size / 4 THEN
        RETURN;
    END IF;
    due := ARRAY(
        SELECT id FROM payonce.jobs WHERE state = 'waiting' AND lane = of_lane AND due_at <= due_by
        ORDER BY due_at LIMIT room FOR UPDATE SKIP LOCKED);
    RETURN QUERY
        UPDATE payonce.jobs
        SET state = 'queued', leased_at = now(), lease = lease_prefix || (array_position(due, id) - 1) / batch_size
        WHERE id = ANY (due)
        RETURNING id, lease;
END $$;

-- Completes a job as the first write of its handler's transaction, so that no
-- commit can have the handler's writes without it. Returns the job's target,
-- or NULL if the lease is lost. The timeouts free a frozen worker's locks.
CREATE FUNCTION payonce.take_job(job_id bigint, job_lease text, timeout_ms integer) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET lock_timeout = '3s' AS $$
DECLARE
    taken record;
BEGIN
    DELETE FROM payonce.jobs WHERE id = job_id AND lease = job_lease
    RETURNING target_id,
        set_config('idle_in_transaction_session_timeout', timeout_ms::text, true) AS idle_timeout,
        set_config('statement_timeout', timeout_ms::text, true) AS statement_timeout
    INTO taken;
    RETURN taken.target_id;
END $$;

CREATE FUNCTION payonce.lock_order(merchant text, reference text) RETURNS void
LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended(reference, hashtextextended('payonce.' || merchant, 0)))
$$;

-- Locks a payment, the other outcomes of its transaction and then its order,
-- and returns what is known under those locks.
CREATE FUNCTION payonce.lock_payment(wanted_id bigint)
RETURNS TABLE (payment payonce.payments, declaration payonce.declarations, order_paid boolean, has_succeeded boolean)
LANGUAGE plpgsql STRICT SET enable_seqscan = off SET lock_timeout = '3s' AS $$
DECLARE
    outcome         payonce.payments;
    order_reference text COLLATE "C";
    stored          payonce.payments;
BEGIN
    SELECT * INTO stored FROM payonce.payments WHERE id = wanted_id;
    -- The || '' and + 0 leave the planner only the index on transaction_id.
    FOR outcome IN
        SELECT * FROM payonce.payments
        WHERE transaction_id = stored.transaction_id AND account_key || '' = stored.account_key
          AND (transaction_id <> '' OR id = wanted_id)
        ORDER BY id + 0 FOR UPDATE
    LOOP
        IF outcome.id = wanted_id THEN
            payment := outcome;
        ELSIF outcome.status = 'unconfirmed' AND stored.status = 'succeeded' THEN
            DELETE FROM payonce.payments WHERE id = outcome.id;
        END IF;
    END LOOP;
    IF payment.id IS NULL THEN
        RETURN;
    END IF;

    IF payment.transaction_id <> '' THEN
        SELECT * INTO declaration FROM payonce.declarations
        WHERE transaction_id = payment.transaction_id AND by_reference = '' AND account_key = payment.account_key;
    END IF;
    order_reference := coalesce(declaration.reference, payment.reference);

    order_paid := false;
    IF order_reference <> '' THEN
        PERFORM payonce.lock_order(payment.merchant, order_reference);
        IF declaration.id IS NULL THEN
            SELECT * INTO declaration FROM payonce.declarations
            WHERE reference = order_reference AND merchant = payment.merchant
            ORDER BY (account_key = payment.account_key AND transaction_id = '') DESC, id DESC LIMIT 1;
        END IF;
        order_paid := EXISTS (
            SELECT FROM payonce.order_marks
            WHERE reference = order_reference AND merchant = payment.merchant AND mark = 'paid'
              AND payment_id IS DISTINCT FROM wanted_id);
    END IF;

    has_succeeded := payment.status = 'succeeded';
    IF NOT has_succeeded THEN
        has_succeeded := EXISTS (
            SELECT FROM payonce.processed_events
            WHERE transaction_id = payment.transaction_id AND account_key = payment.account_key AND status = 'succeeded');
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
        credited_at = new_credited_at
    WHERE id = wanted_id
    RETURNING merchant INTO order_merchant;
    IF new_state = 'credited' AND new_reference <> '' THEN
        INSERT INTO payonce.order_marks VALUES (new_reference, order_merchant, 'paid', wanted_id)
        ON CONFLICT DO NOTHING;
    END IF;
END $$;
