-- The latest outcome of each thing that can go wrong with an account: loading its
-- config, a checkout, and what a probe tries.
ALTER TABLE payonce.account_failures RENAME TO account_health;
ALTER TABLE payonce.account_health RENAME COLUMN failed_at TO at;
ALTER TABLE payonce.account_health
    ADD COLUMN topic    text NOT NULL DEFAULT 'config',
    ADD COLUMN verdict  text NOT NULL DEFAULT 'unavailable',
    ADD COLUMN failures integer NOT NULL DEFAULT 1, -- in a row
    ADD COLUMN host     text NOT NULL DEFAULT '',   -- where it was tried
    ADD COLUMN reference text NOT NULL DEFAULT '',  -- the order of a checkout that failed
    DROP CONSTRAINT account_failures_pkey,
    ADD PRIMARY KEY (account, topic);

-- That of the latest process to start with one, for a worker that has none to probe.
ALTER TABLE payonce.installation ADD COLUMN public_url text NOT NULL DEFAULT '';
