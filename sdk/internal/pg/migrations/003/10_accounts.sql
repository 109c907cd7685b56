-- One row for each key. Its merchant, aggregator and mode are fixed once they are known.
ALTER TABLE payonce.accounts
    ADD COLUMN names      text[] COLLATE "C" NOT NULL DEFAULT '{}', -- every name that it has had; name is the latest
    ADD COLUMN aggregator text NOT NULL DEFAULT '',
    ADD COLUMN mode       text NOT NULL DEFAULT '',
    ADD COLUMN test       boolean NOT NULL DEFAULT false;           -- its money is not real

UPDATE payonce.accounts a SET names = routes.names, refunds = routes.refunds
FROM (SELECT key, array_agg(name ORDER BY name) AS names, bool_or(refunds) AS refunds FROM payonce.accounts GROUP BY key) routes
WHERE routes.key = a.key;
DELETE FROM payonce.accounts a USING payonce.accounts later
WHERE later.key = a.key AND (later.registered_at, later.name) > (a.registered_at, a.name);
ALTER TABLE payonce.accounts DROP CONSTRAINT accounts_pkey, ADD PRIMARY KEY (key), DROP COLUMN registered_at;
CREATE INDEX ON payonce.accounts USING gin (names) WITH (fastupdate = off);

ALTER TABLE payonce.installation
    ADD COLUMN declares    boolean NOT NULL DEFAULT false,     -- a process has had a PublicURL, or declared a payment
    ADD COLUMN fingerprint text NOT NULL DEFAULT '',           -- of the database that this row was written in
    ADD COLUMN alive_at    timestamptz NOT NULL DEFAULT now(), -- moved on by running processes, so it dates a backup
    ADD COLUMN restored_at timestamptz;
UPDATE payonce.installation SET declares = EXISTS (SELECT FROM payonce.declarations);

DROP TABLE payonce.registration_marks;
