-- Sums of the payments and webhooks up to an id, which workers keep adding to.
-- A reader adds the newer rows itself, so a webhook writes nothing here, and the
-- answer is right however far behind the workers are.
CREATE TABLE payonce.tally (
    payments_counted bigint NOT NULL DEFAULT 0,
    entries_counted  bigint NOT NULL DEFAULT 0,
    -- Rows up to the horizons are counted next, once these transactions have ended:
    -- they may still add such a row, or may have changed one without noting it.
    payments_horizon bigint NOT NULL DEFAULT 0,
    entries_horizon  bigint NOT NULL DEFAULT 0,
    writers          text[] DEFAULT '{}' -- NULL: not listed yet
);
INSERT INTO payonce.tally DEFAULT VALUES;

-- At least payments_horizon, where a trigger's condition can read it without a query.
-- Until it is set, as in a copy of the schema, every change is noted.
CREATE SEQUENCE payonce.tally_horizon MINVALUE 0 OWNED BY payonce.tally.payments_horizon;
DO $$ BEGIN PERFORM setval('payonce.tally_horizon', 0); END $$;
GRANT SELECT ON payonce.tally_horizon TO PUBLIC;

-- Each payment is in one row of every span, under its account and under the empty key.
CREATE TABLE payonce.payment_totals (
    starts_at   timestamptz NOT NULL,
    payments    bigint NOT NULL,
    polled      bigint NOT NULL,
    fees_known  bigint NOT NULL,
    span        integer NOT NULL, -- seconds
    imported    boolean NOT NULL,
    account_key text COLLATE "C" NOT NULL,
    state       text COLLATE "C" NOT NULL,
    currency    text COLLATE "C" NOT NULL,
    amount      numeric NOT NULL,
    refunded    numeric NOT NULL,
    fees        numeric NOT NULL,
    PRIMARY KEY (account_key, span, starts_at, state, currency, imported)
) WITH (fillfactor = 90);

CREATE TABLE payonce.webhook_totals (
    day         timestamptz NOT NULL, -- in UTC
    requests    bigint NOT NULL,
    account_key text COLLATE "C" NOT NULL,
    verdict     text COLLATE "C" NOT NULL,
    PRIMARY KEY (account_key, day, verdict)
) WITH (fillfactor = 90);

-- A payment within the horizon as it was (-1) and as it became (+1). Writers only
-- append here, so none waits for another. It also tells the search what to index again.
CREATE TABLE payonce.payment_changes (
    id          bigint NOT NULL,
    claimed_at  timestamptz NOT NULL,
    amount      bigint NOT NULL,
    refunded    bigint NOT NULL,
    fee         bigint,
    sign        integer NOT NULL,
    account_key text COLLATE "C" NOT NULL,
    status      text COLLATE "C" NOT NULL,
    state       text COLLATE "C" NOT NULL,
    source      text NOT NULL,
    currency    text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0);

-- A trigger also sees what the previous release writes. It runs as its owner, since
-- that release's role may have been granted only the older tables.
CREATE FUNCTION payonce.note_payment_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        -- A payment that moves to the archive, or back, is in the other table by now.
        -- EXECUTE keeps no plan that was made while that table was empty.
        EXECUTE 'SELECT * FROM payonce.payments WHERE id = $1 UNION ALL SELECT * FROM payonce.archived_payments WHERE id = $1'
        INTO NEW USING OLD.id;
    END IF;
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
CREATE TRIGGER note_change AFTER UPDATE OR DELETE ON payonce.payments
    FOR EACH ROW WHEN ((OLD.id > pg_sequence_last_value('payonce.tally_horizon')) IS NOT TRUE)
    EXECUTE FUNCTION payonce.note_payment_change();
CREATE TRIGGER note_change AFTER UPDATE OR DELETE ON payonce.archived_payments
    FOR EACH ROW WHEN ((OLD.id > pg_sequence_last_value('payonce.tally_horizon')) IS NOT TRUE)
    EXECUTE FUNCTION payonce.note_payment_change();
