-- Totals and search terms are caches. A writer notes what it touched in changed_rows,
-- in its own transaction, so whoever sees a change also sees the note. The table has
-- no index and writers only append to it, so none waits for another.
-- Triggers note changes. An insert of payments or webhooks writes its own note, which
-- costs the claim a third of what a trigger would.
CREATE TABLE payonce.changed_rows (
    id             bigint,                    -- set if the row's search terms are out of date
    at             timestamptz,               -- set if the period of this time is
    kind           text COLLATE "C" NOT NULL, -- payment, webhook, attempt
    account_key    text COLLATE "C",
    transaction_id text COLLATE "C"           -- of a new success, which hides its transaction's failure
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_insert_threshold = -1);

-- The periods to compute again. Only workers write here.
CREATE TABLE payonce.stale_periods (
    starts_at   timestamptz NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    account_key text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0);

-- Each row counts once in every span of its kind, under its account and under the empty key.
CREATE TABLE payonce.totals (
    starts_at   timestamptz NOT NULL,
    count       bigint NOT NULL,
    polled      bigint NOT NULL,
    fees_known  bigint NOT NULL,
    span        integer NOT NULL, -- seconds
    imported    boolean NOT NULL,
    unconfirmed boolean NOT NULL,
    test        boolean NOT NULL,
    kind        text COLLATE "C" NOT NULL,
    account_key text COLLATE "C" NOT NULL,
    state       text COLLATE "C" NOT NULL, -- or a webhook's verdict
    currency    text COLLATE "C" NOT NULL,
    amount      numeric NOT NULL,
    fees        numeric NOT NULL,
    PRIMARY KEY (account_key, span, kind, starts_at, state, currency, imported, unconfirmed, test)
) WITH (fillfactor = 90);

-- What a customer may call a payment or an attempt.
CREATE TABLE payonce.search_terms (
    id    bigint NOT NULL,
    kind  text COLLATE "C" NOT NULL,
    terms tsvector -- NULL: a worker has yet to make them
);

-- The time at which a payment counts: the provider's, unless that is unknown or cannot be
-- true. rules.Payment.CountedAt says the same.
CREATE FUNCTION payonce.counted_at(claimed_at timestamptz, paid_at timestamptz) RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN paid_at >= '2000-01-01 00:00+00' AND paid_at - claimed_at < interval '24 hours' THEN paid_at ELSE claimed_at END
$$;

CREATE FUNCTION payonce.span_start(at timestamptz, seconds integer) RETURNS timestamptz
LANGUAGE sql STABLE AS $$ SELECT to_timestamp(floor(date_part('epoch', at) / seconds) * seconds) $$;

-- Empties both caches, and leaves all history for workers to do again. It does not
-- TRUNCATE, which would show a reader of an earlier moment empty tables.
CREATE FUNCTION payonce.rebuild_reports() RETURNS void LANGUAGE sql SET work_mem = '64MB' AS $$
    SELECT pg_advisory_xact_lock(hashtextextended('payonce.reports', 0));
    DELETE FROM payonce.totals;
    DELETE FROM payonce.stale_periods;
    DELETE FROM payonce.search_terms;
    INSERT INTO payonce.stale_periods
    SELECT DISTINCT payonce.span_start(payonce.counted_at(claimed_at, paid_at), 900), 'payment', account_key
    FROM (SELECT account_key, claimed_at, paid_at FROM payonce.payments
        UNION ALL SELECT account_key, claimed_at, paid_at FROM payonce.archived_payments) p;
    INSERT INTO payonce.stale_periods
    SELECT DISTINCT payonce.span_start(at, 86400), 'webhook', account_key
    FROM (SELECT account_key, at, kind FROM payonce.audit_log UNION ALL SELECT account_key, at, kind FROM payonce.archived_audit_log) w
    WHERE kind = 'webhook' AND account_key <> '';
    INSERT INTO payonce.search_terms
    SELECT id, 'payment' FROM payonce.archived_payments UNION ALL SELECT id, 'payment' FROM payonce.payments
    UNION ALL SELECT id, 'attempt' FROM payonce.declarations;
$$;
DO $$ BEGIN PERFORM payonce.rebuild_reports(); END $$;

ALTER TABLE payonce.stale_periods ADD PRIMARY KEY (kind, starts_at, account_key);
ALTER TABLE payonce.search_terms ADD PRIMARY KEY (kind, id);
CREATE INDEX ON payonce.search_terms (kind, id) WHERE terms IS NULL;
CREATE INDEX ON payonce.search_terms USING gin (terms) WITH (gin_pending_list_limit = 512) WHERE kind = 'payment' AND terms IS NOT NULL;
CREATE INDEX ON payonce.search_terms USING gin (terms) WITH (gin_pending_list_limit = 512) WHERE kind = 'attempt' AND terms IS NOT NULL;

CREATE FUNCTION payonce.note_changed_payment() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    renamed boolean := (OLD.account_key, OLD.transaction_id, OLD.reference, OLD.receipt, OLD.amount, OLD.personal)
        IS DISTINCT FROM (NEW.account_key, NEW.transaction_id, NEW.reference, NEW.receipt, NEW.amount, NEW.personal);
BEGIN
    -- A move to the archive changes no answer.
    IF TG_OP = 'DELETE' AND EXISTS (SELECT FROM payonce.archived_payments WHERE id = OLD.id) THEN
        RETURN NULL;
    END IF;
    INSERT INTO payonce.changed_rows (id, at, kind, account_key)
    SELECT CASE WHEN renamed THEN OLD.id END, payonce.counted_at(OLD.claimed_at, OLD.paid_at), 'payment', OLD.account_key
    UNION
    SELECT CASE WHEN renamed THEN NEW.id END, payonce.counted_at(NEW.claimed_at, NEW.paid_at), 'payment', NEW.account_key WHERE TG_OP <> 'DELETE';
    RETURN NULL;
END $$;
-- A period stays stale while it has a received payment, so a plain credit has nothing to note.
CREATE TRIGGER note_change AFTER UPDATE ON payonce.payments
    FOR EACH ROW WHEN (OLD.state <> 'received' OR OLD.reference <> NEW.reference OR OLD.amount <> NEW.amount)
    EXECUTE FUNCTION payonce.note_changed_payment();
CREATE TRIGGER note_rare_change AFTER DELETE OR UPDATE OF account_key, transaction_id, receipt, personal, claimed_at, paid_at ON payonce.payments
    FOR EACH ROW EXECUTE FUNCTION payonce.note_changed_payment();
CREATE TRIGGER note_change AFTER DELETE OR UPDATE ON payonce.archived_payments
    FOR EACH ROW EXECUTE FUNCTION payonce.note_changed_payment();

-- A purged payer leaves the index with the purge, with no worker running.
CREATE FUNCTION payonce.forget_terms() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO payonce.search_terms VALUES (NEW.id, 'payment') ON CONFLICT (kind, id) DO UPDATE SET terms = NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_terms AFTER UPDATE OF personal ON payonce.archived_payments
    FOR EACH ROW WHEN (NEW.personal = '' AND OLD.personal <> '') EXECUTE FUNCTION payonce.forget_terms();

-- It runs as its owner, since an app may declare in a transaction of its own, under another role.
CREATE FUNCTION payonce.note_changed_attempt() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO payonce.changed_rows (id, kind) VALUES (NEW.id, 'attempt');
    RETURN NULL;
END $$;
CREATE TRIGGER note_change AFTER INSERT OR UPDATE OF transaction_id, reference, order_reference, amount ON payonce.declarations
    FOR EACH ROW EXECUTE FUNCTION payonce.note_changed_attempt();
