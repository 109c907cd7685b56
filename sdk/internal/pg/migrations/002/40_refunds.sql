-- Money that went back, or is reserved to. A row changes only under its payment's
-- lock, and stays here when that payment is archived.
CREATE TABLE payonce.refunds (
    id              bigserial PRIMARY KEY,
    payment_id      bigint NOT NULL,
    number          integer NOT NULL, -- among the payment's refunds
    account_key     text COLLATE "C" NOT NULL,
    source          text COLLATE "C" NOT NULL, -- requested, recorded, found
    state           text COLLATE "C" NOT NULL, -- pending, unanswered, done, refused
    key             text COLLATE "C" NOT NULL, -- under which a person recorded it
    ledger_id       text COLLATE "C" NOT NULL, -- of the provider's row that lists it
    outside         boolean NOT NULL,          -- paid in cash, say: the provider has no row
    amount          bigint NOT NULL CHECK (amount > 0),
    currency        text NOT NULL,
    kept            bigint NOT NULL CHECK (kept >= 0), -- what was left of the payment once it was done
    after_credit    boolean NOT NULL,          -- the success handler had this money
    actor           text NOT NULL,
    why             text NOT NULL,
    detail          text NOT NULL,             -- the provider's last error
    calls           integer NOT NULL,          -- since it was last asked for
    doubts          integer NOT NULL,          -- calls that may have moved money
    cases           integer NOT NULL,          -- times unanswered, so that a stale decision names no open case
    suspended       text NOT NULL,             -- the payment's state, which a refusal restores
    suspended_error text NOT NULL,             -- and the last error of its dead handler
    requested_at    timestamptz NOT NULL,
    refunded_at     timestamptz,
    UNIQUE (payment_id, number)
);
CREATE UNIQUE INDEX ON payonce.refunds (payment_id) WHERE source = 'requested';
CREATE UNIQUE INDEX ON payonce.refunds (payment_id, key) WHERE key <> '';
CREATE UNIQUE INDEX ON payonce.refunds (payment_id, ledger_id) WHERE ledger_id <> '';
CREATE INDEX ON payonce.refunds (account_key, requested_at, id);
CREATE INDEX ON payonce.refunds (account_key) WHERE state = 'unanswered';
CREATE INDEX ON payonce.refunds (account_key, refunded_at) WHERE state = 'done' AND NOT outside AND ledger_id = '';
