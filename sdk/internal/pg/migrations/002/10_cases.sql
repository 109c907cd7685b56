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

-- Each case that a person has closed, as it stood then.
CREATE TABLE payonce.closed_cases (
    id                bigserial PRIMARY KEY,
    decision_id       bigint UNIQUE, -- its row of the audit log
    case_id           text COLLATE "C" NOT NULL,
    origin            text COLLATE "C" NOT NULL,
    row_id            bigint NOT NULL,
    payment_id        bigint NOT NULL,
    account_key       text COLLATE "C" NOT NULL,
    account           text COLLATE "C" NOT NULL,
    transaction_id    text COLLATE "C" NOT NULL,
    reference         text COLLATE "C" NOT NULL,
    kind              text COLLATE "C" NOT NULL,
    key               text NOT NULL,
    reason            text NOT NULL,
    detail            text NOT NULL,
    amount            bigint NOT NULL,
    currency          text NOT NULL,
    declared_amount   bigint NOT NULL,
    declared_currency text NOT NULL,
    since             timestamptz NOT NULL,
    verdict           text NOT NULL,
    actor             text NOT NULL,
    why               text NOT NULL,
    closed_at         timestamptz NOT NULL,
    reopened_at       timestamptz
);
CREATE INDEX ON payonce.closed_cases (closed_at, id);
CREATE INDEX ON payonce.closed_cases (case_id);
CREATE INDEX ON payonce.closed_cases (transaction_id);
CREATE INDEX ON payonce.closed_cases (reference);

-- Dead work that was dismissed, so that it can be reopened.
CREATE TABLE payonce.dismissed_jobs (
    id             bigint PRIMARY KEY,
    kind           text NOT NULL,
    lane           text COLLATE "C" NOT NULL,
    target_id      bigint NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    reference      text COLLATE "C" NOT NULL,
    task_key       text NOT NULL,
    payload        bytea -- purgeable
);

-- The previous release records a decision in the audit log only.
CREATE INDEX ON payonce.audit_log (id) WHERE kind = 'decision' AND verdict IN ('released', 'retried', 'reprocessed', 'dismissed');
CREATE INDEX ON payonce.archived_audit_log (id) WHERE kind = 'decision' AND verdict IN ('released', 'retried', 'reprocessed', 'dismissed');

CREATE INDEX ON payonce.audit_log (at, id) INCLUDE (account_key, verdict, requests)
    WHERE kind = 'webhook' AND verdict IN ('not_authentic', 'stale', 'unknown_account', 'wrong_method', 'too_large', 'unavailable');
