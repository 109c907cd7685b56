ALTER TABLE payonce.accounts ADD COLUMN retired_at timestamptz;

-- Tells the processes that cache an account to load it again. The mark is random,
-- so that it needs no clock and survives a restore from backup.
CREATE TABLE payonce.account_changes (
    account    text COLLATE "C" PRIMARY KEY, -- a name or a key
    mark       text NOT NULL,
    changed_at timestamptz NOT NULL
);
CREATE INDEX ON payonce.account_changes (changed_at);

-- Accounts that a process lately failed to load. Some were never registered.
CREATE TABLE payonce.account_failures (
    account   text COLLATE "C" PRIMARY KEY, -- a name or a key
    error     text NOT NULL,
    failed_at timestamptz NOT NULL
);
