-- Whether the provider has a call for refunds; only such a one is known to list them.
-- NULL if only a released program has registered the account.
ALTER TABLE payonce.accounts ADD COLUMN refunds boolean;

-- The provider's side of the books, from its ledger or from statements.
CREATE TABLE payonce.ledger_rows (
    id             bigserial PRIMARY KEY,
    account_key    text COLLATE "C" NOT NULL,
    provider_id    text COLLATE "C" NOT NULL,
    outgoing       boolean NOT NULL,
    kind           text NOT NULL,
    provider_type  text NOT NULL,
    status         text NOT NULL, -- succeeded, failed, pending; announced: only a webhook has named it
    transaction_id text COLLATE "C" NOT NULL,
    reference      text COLLATE "C" NOT NULL,
    receipt        text COLLATE "C" NOT NULL,
    gross          bigint NOT NULL,
    currency       text NOT NULL,
    fee            bigint,
    at             timestamptz NOT NULL,
    personal       text NOT NULL,    -- the payer as JSON; purgeable
    confirmed      boolean NOT NULL, -- by the provider's API, which a file cannot overrule
    stated_gross   bigint,           -- a statement's amount, where it is not the API's
    seen_at        timestamptz NOT NULL,
    asked          boolean NOT NULL DEFAULT false, -- the status API has said what it can
    outcome        text COLLATE "C" NOT NULL DEFAULT '',
    case_key       text NOT NULL DEFAULT '', -- of the row's own case, if it is one
    payment_id     bigint,
    due_at         timestamptz,                -- when to match it again
    revision       integer NOT NULL DEFAULT 0, -- so that a stale decision writes nothing
    UNIQUE (provider_id, outgoing, account_key)
);
CREATE INDEX ON payonce.ledger_rows (account_key, at, id);
CREATE INDEX ON payonce.ledger_rows (account_key, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON payonce.ledger_rows (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON payonce.ledger_rows (account_key, at) WHERE status = 'pending';
CREATE UNIQUE INDEX ON payonce.ledger_rows (payment_id) WHERE payment_id IS NOT NULL AND NOT outgoing;
CREATE INDEX ON payonce.ledger_rows (payment_id) WHERE outcome = 'refunds';
CREATE INDEX ON payonce.ledger_rows (at) WHERE personal <> '';

-- Readings of a ledger. An account that has it on has a tail, which reads what is
-- new, and a sweep, which looks for late rows. People ask for periods, and for drafts
-- of them. Each page commits its cursor, so a crash repeats one page.
CREATE TABLE payonce.ledger_reads (
    id           text COLLATE "C" PRIMARY KEY DEFAULT gen_random_uuid(), -- a restore gives serial ids out again
    account_key  text COLLATE "C" NOT NULL,
    kind         text NOT NULL,
    since        timestamptz NOT NULL,
    until        timestamptz,                    -- NULL for a tail and a sweep
    off          boolean NOT NULL DEFAULT false, -- a worker found the account's ledger turned off
    pass_from    timestamptz,                    -- what cursor and tail belong to
    pass_at      timestamptz,                    -- when the pass under way began
    cursor       text NOT NULL DEFAULT '',
    tail         text NOT NULL DEFAULT '',       -- the cursor that the next pass begins with
    read_until   timestamptz,                    -- when the last whole pass began
    pages        bigint NOT NULL DEFAULT 0,
    rows_read    bigint NOT NULL DEFAULT 0,
    errors       integer NOT NULL DEFAULT 0,
    last_error   text NOT NULL DEFAULT '',
    refused      boolean NOT NULL DEFAULT false, -- last_error is about the account's keys
    due_at       timestamptz,                    -- NULL once a period is read, or given up
    hurry_at     timestamptz,                    -- due_at, if an attempt is open that was
    hurry_since  timestamptz,                    -- declared after this
    lease        text NOT NULL DEFAULT '',
    leased_until timestamptz
) WITH (fillfactor = 50);
CREATE UNIQUE INDEX ON payonce.ledger_reads (account_key, kind) WHERE until IS NULL;
CREATE INDEX ON payonce.ledger_reads (account_key);

-- What a worker has read for a dry run, without payers, until that run has taken it.
CREATE TABLE payonce.ledger_drafts (
    read_id text COLLATE "C" NOT NULL REFERENCES payonce.ledger_reads ON DELETE CASCADE,
    page    bigint NOT NULL,
    rows    text NOT NULL,
    PRIMARY KEY (read_id, page)
);

-- The periods that have been compared with a whole ledger or a statement.
CREATE TABLE payonce.ledger_periods (
    account_key text COLLATE "C" NOT NULL,
    since       timestamptz NOT NULL,
    until       timestamptz NOT NULL,
    PRIMARY KEY (account_key, since, until)
);

-- A payment's payer and metadata, with the fields that it lacks from another source. The
-- text stays compact and in order, since searching reads it. Postgres cannot read \u0000.
CREATE FUNCTION payonce.merge_personal(kept text, other text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN kept = '' THEN other WHEN other IN ('', kept) OR strpos(kept || other, E'\\u0000') > 0 THEN kept
        ELSE json_strip_nulls(json_build_object(
            'name', coalesce(kept::json -> 'name', other::json -> 'name'),
            'phone', coalesce(kept::json -> 'phone', other::json -> 'phone'),
            'email', coalesce(kept::json -> 'email', other::json -> 'email'),
            'metadata', coalesce(kept::json -> 'metadata', other::json -> 'metadata')))::text END
$$;
