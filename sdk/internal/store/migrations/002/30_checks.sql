-- When nobody waits for an asked-for call any more. NULL: until it is answered.
ALTER TABLE payonce.check_requests ADD COLUMN asked_until timestamptz;
ALTER TABLE payonce.checks ADD COLUMN asked_until timestamptz;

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
ALTER TABLE payonce.check_gates ADD COLUMN ledger_since timestamptz, ADD COLUMN ledger_read_until timestamptz;
