-- asked_until is when nobody waits for an asked-for call any more. NULL: until it is answered.
ALTER TABLE payonce.check_requests ADD COLUMN asked_until timestamptz;
ALTER TABLE payonce.checks
    ADD COLUMN asked_until timestamptz,
    ADD COLUMN since       timestamptz NOT NULL DEFAULT now(), -- when it was first due, or last declared
    ADD COLUMN repeats     integer NOT NULL DEFAULT 0,         -- calls that a repeat of its hint has caused
    ADD COLUMN covered     boolean NOT NULL DEFAULT false,     -- put off, as the ledger stands in for its polls
    ADD COLUMN case_at     timestamptz;                        -- when it was shown to a person for want of an answer

-- With the index on urgency, these give the head of each class of an account's checks.
CREATE INDEX ON payonce.checks (account_key, due_at) WHERE asked;
CREATE INDEX ON payonce.checks (account_key, polling, due_at) WHERE hinted_at IS NOT NULL AND hint_answers = 0;
CREATE INDEX ON payonce.checks (account_key, covered, since, due_at) WHERE polling;

-- One row for each caller that waits for a status call, on which the call's
-- verdict is left. Tickets are random, because a restore gives ids out again.
CREATE TABLE payonce.check_waiters (
    ticket         text COLLATE "C" PRIMARY KEY,
    account_key    text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    by_reference   text COLLATE "C" NOT NULL,
    since          timestamptz NOT NULL DEFAULT clock_timestamp(),
    verdict        text NOT NULL DEFAULT '',
    detail         text NOT NULL DEFAULT ''
) WITH (vacuum_truncate = false);
CREATE INDEX ON payonce.check_waiters (transaction_id, by_reference);

-- Every payment made on the account from ledger_since to ledger_read_until has
-- been read from its ledger. While the latter is recent, polls stand down.
ALTER TABLE payonce.check_gates
    ADD COLUMN ledger_since      timestamptz,
    ADD COLUMN ledger_read_until timestamptz,
    ADD COLUMN turn              integer NOT NULL DEFAULT 0, -- which class of checks is served next
    ADD COLUMN failures          integer NOT NULL DEFAULT 0, -- since the provider last answered
    ADD COLUMN probe_at          timestamptz,                -- set while it gets one call at a time
    SET (fillfactor = 70);
