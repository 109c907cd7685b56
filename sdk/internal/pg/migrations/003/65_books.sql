-- Lists and sums go by the day on which money moved.
DROP INDEX payonce.payments_account_key_claimed_at_id_idx, payonce.payments_account_key_claimed_at_id_idx1, payonce.payments_account_key_claimed_at_id_idx2,
    payonce.archived_payments_account_key_claimed_at_id_idx, payonce.archived_payments_account_key_claimed_at_id_idx1,
    payonce.archived_payments_account_key_claimed_at_id_idx2, payonce.refunds_account_key_requested_at_id_idx;
CREATE INDEX payments_by_day ON payonce.payments (account_key, payonce.counted_at(claimed_at, paid_at), id);
CREATE INDEX payments_with_reason ON payonce.payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE reason <> '';
CREATE INDEX payments_failed ON payonce.payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE status = 'failed';
CREATE INDEX archived_payments_by_day ON payonce.archived_payments (account_key, payonce.counted_at(claimed_at, paid_at), id);
CREATE INDEX archived_payments_with_reason ON payonce.archived_payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE reason <> '';
CREATE INDEX archived_payments_failed ON payonce.archived_payments (account_key, payonce.counted_at(claimed_at, paid_at), id) WHERE status = 'failed';

-- What a refund's row says of it. A payment's returned_fee adds up those of its refunds.
ALTER TABLE payonce.refunds ADD COLUMN listed_at timestamptz, ADD COLUMN returned_fee bigint NOT NULL DEFAULT 0;
ALTER TABLE payonce.payments ADD COLUMN returned_fee bigint NOT NULL DEFAULT 0;
ALTER TABLE payonce.archived_payments ADD COLUMN returned_fee bigint NOT NULL DEFAULT 0;
UPDATE payonce.refunds r SET listed_at = l.at, returned_fee = coalesce(l.fee, 0)
FROM payonce.ledger_rows l WHERE l.provider_id = r.ledger_id AND l.outgoing AND l.account_key = r.account_key;
WITH returned AS (SELECT payment_id, sum(returned_fee) AS fee FROM payonce.refunds WHERE returned_fee > 0 GROUP BY 1),
    live AS (UPDATE payonce.payments SET returned_fee = returned.fee FROM returned WHERE id = payment_id)
UPDATE payonce.archived_payments SET returned_fee = returned.fee FROM returned WHERE id = payment_id;
CREATE INDEX refunds_by_day ON payonce.refunds (account_key, coalesce(listed_at, refunded_at, requested_at), id);

ALTER TABLE payonce.ledger_rows
    ADD COLUMN listed      boolean NOT NULL DEFAULT false, -- by the ledger, so it belongs to no statement
    ADD COLUMN listed_fee  bigint,                         -- the ledger's own, which a statement cannot change
    ADD COLUMN missing     boolean NOT NULL DEFAULT false, -- the ledger was read for its time, and lacks it
    ADD COLUMN whole       boolean NOT NULL DEFAULT false, -- the provider refunds only whole payments
    ADD COLUMN implied_fee bigint NOT NULL DEFAULT 0,      -- came back with a refund that is listed net of it
    ADD COLUMN gave        smallint NOT NULL DEFAULT 0;    -- the details that its payment has from it, as bits
UPDATE payonce.ledger_rows SET listed = true, listed_fee = fee WHERE confirmed AND NOT asked;

-- The files that were kept. Numbers come from the payments' sequence, which tells
-- the payments that were claimed after a file.
CREATE TABLE payonce.statements (
    number      bigint PRIMARY KEY,
    turn        bigint NOT NULL, -- new each time that it is kept: a later file corrects an earlier one
    id          text COLLATE "C" NOT NULL UNIQUE DEFAULT 'stmt-' || left(md5(gen_random_uuid()::text), 12),
    account_key text COLLATE "C" NOT NULL,
    name        text NOT NULL,
    sha256      text COLLATE "C" NOT NULL,
    layout      text NOT NULL,
    zone        text NOT NULL,
    since       timestamptz NOT NULL,
    until       timestamptz NOT NULL,
    rows        integer NOT NULL,
    kept_by     text NOT NULL,
    kept_at     timestamptz NOT NULL,
    removed_by  text NOT NULL DEFAULT '',
    removed_why text NOT NULL DEFAULT '',
    removed_at  timestamptz
);
CREATE UNIQUE INDEX statements_kept_once ON payonce.statements (account_key, sha256, zone, since, until) WHERE removed_at IS NULL;

-- What each statement says, from which ledger_rows is made again when one is removed.
-- Statement 0 is what webhooks have announced.
CREATE TABLE payonce.statement_rows (
    statement      bigint NOT NULL,
    account_key    text COLLATE "C" NOT NULL,
    provider_id    text COLLATE "C" NOT NULL,
    outgoing       boolean NOT NULL,
    kind           text NOT NULL,
    provider_type  text NOT NULL,
    status         text NOT NULL,
    transaction_id text NOT NULL,
    reference      text NOT NULL,
    receipt        text NOT NULL,
    gross          bigint NOT NULL,
    currency       text NOT NULL,
    fee            bigint,
    at             timestamptz NOT NULL,
    personal       text NOT NULL, -- purgeable
    PRIMARY KEY (provider_id, outgoing, account_key, statement)
);
CREATE INDEX ON payonce.statement_rows (statement);
CREATE INDEX ON payonce.statement_rows (at) WHERE personal <> '';

ALTER TABLE payonce.ledger_periods
    ADD COLUMN statement bigint NOT NULL DEFAULT 0,
    ADD COLUMN by_ledger boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT ledger_periods_pkey,
    ADD PRIMARY KEY (account_key, since, until, statement, by_ledger);

-- Earlier releases kept no record of their files. An account's become one statement, with no name.
INSERT INTO payonce.statements (number, turn, account_key, name, sha256, layout, zone, since, until, rows, kept_by, kept_at)
SELECT nextval('payonce.payments_id_seq'), 1, account_key, '', '', '', '', min(at), max(at) + interval '1 second', count(*), '', max(seen_at)
FROM payonce.ledger_rows WHERE NOT listed AND status <> 'announced' GROUP BY account_key;
INSERT INTO payonce.statement_rows
SELECT CASE status WHEN 'announced' THEN 0 ELSE number END, account_key, provider_id, outgoing, kind, provider_type, status,
    transaction_id, reference, receipt, coalesce(stated_gross, gross), currency, fee, at, personal
FROM payonce.ledger_rows LEFT JOIN payonce.statements USING (account_key) WHERE NOT listed;
UPDATE payonce.ledger_periods p SET statement = s.number FROM payonce.statements s
WHERE s.account_key = p.account_key AND NOT EXISTS (SELECT FROM payonce.ledger_reads r WHERE r.account_key = p.account_key);
