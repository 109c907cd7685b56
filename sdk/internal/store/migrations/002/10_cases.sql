-- The cases that are not the state of a payment, a job or a webhook.
CREATE TABLE payonce.findings (
    id                bigserial PRIMARY KEY,
    key               text COLLATE "C" NOT NULL, -- what it is about, so that it opens once
    account_key       text COLLATE "C" NOT NULL,
    account           text COLLATE "C" NOT NULL,
    transaction_id    text COLLATE "C" NOT NULL,
    reference         text COLLATE "C" NOT NULL,
    kind              text COLLATE "C" NOT NULL,
    reason            text NOT NULL,
    detail            text NOT NULL,
    amount            bigint NOT NULL,
    currency          text NOT NULL,
    declared_amount   bigint NOT NULL,
    declared_currency text NOT NULL,
    since             timestamptz NOT NULL,
    silent            boolean NOT NULL,             -- OnCase is not told
    open              boolean NOT NULL DEFAULT true, -- false once dismissed
    UNIQUE (key, account_key)
);
CREATE INDEX ON payonce.findings (id) WHERE open;

-- The open cases for which OnCase has run, or has a job.
CREATE TABLE payonce.announcements (
    id      bigserial PRIMARY KEY,
    origin  text COLLATE "C" NOT NULL,
    row_id  bigint NOT NULL,
    opening text COLLATE "C" NOT NULL, -- differs when the row comes to stand in another case
    UNIQUE (origin, row_id, opening)
);

-- The rows from before this version, whose cases keep the ids that people have been given.
CREATE TABLE payonce.plain_case_ids (
    origin  text PRIMARY KEY,
    last_id bigint NOT NULL
);
INSERT INTO payonce.plain_case_ids
SELECT 'payment', last_value FROM payonce.payments_id_seq WHERE is_called
UNION ALL SELECT 'work', last_value FROM payonce.jobs_id_seq WHERE is_called
UNION ALL SELECT 'webhook', last_value FROM payonce.audit_log_id_seq WHERE is_called;

-- One random mark for each process that has registered accounts. A process that
-- misses its latest mark knows that the database was restored from a backup.
CREATE TABLE payonce.registration_marks (
    mark text COLLATE "C" PRIMARY KEY
);

-- The account's one currency, if its adapter names it. It tells what "FCFA" stands for.
ALTER TABLE payonce.accounts ADD COLUMN currency text NOT NULL DEFAULT '';
