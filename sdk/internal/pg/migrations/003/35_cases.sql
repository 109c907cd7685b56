-- One row for each opening of a case, written in the transaction that causes it. A case
-- that ends by itself is deleted, and one that a person closes stays as it stood then.
CREATE TABLE payonce.cases (
    number            bigserial PRIMARY KEY,
    id                text COLLATE "C" NOT NULL DEFAULT 'case-' || left(md5(gen_random_uuid()::text), 12),
    account_key       text COLLATE "C" NOT NULL, -- empty: the installation's
    account           text COLLATE "C" NOT NULL,
    transaction_id    text COLLATE "C" NOT NULL,
    reference         text COLLATE "C" NOT NULL,
    kind              text COLLATE "C" NOT NULL,
    reason            text NOT NULL DEFAULT '',
    detail            text NOT NULL DEFAULT '',
    amount            bigint NOT NULL DEFAULT 0,
    currency          text NOT NULL DEFAULT '',
    declared_amount   bigint NOT NULL DEFAULT 0,
    declared_currency text NOT NULL DEFAULT '',
    since             timestamptz NOT NULL,

    -- What it is about.
    payment_id        bigint NOT NULL DEFAULT 0,
    job_id            bigint NOT NULL DEFAULT 0,
    work              text NOT NULL DEFAULT '',             -- that job's name
    refund_id         bigint NOT NULL DEFAULT 0,
    webhook_ids       bigint[] NOT NULL DEFAULT '{}',       -- unreadable ones, in audit_log
    finding           text COLLATE "C" NOT NULL DEFAULT '', -- anything else; kept while it holds, so that a dismissed one stays so

    silent            boolean NOT NULL DEFAULT false, -- OnCase must not hear of it
    heard             boolean NOT NULL DEFAULT true,  -- OnCase has heard of it, or has a job to

    closed_at         timestamptz,
    verdict           text NOT NULL DEFAULT '',
    actor             text NOT NULL DEFAULT '',
    why               text NOT NULL DEFAULT '',
    reopened_at       timestamptz,

    -- A dismissed job, so that it can be put back.
    job_kind          text NOT NULL DEFAULT '',
    job_lane          text NOT NULL DEFAULT '',
    job_target_id     bigint NOT NULL DEFAULT 0,
    job_task_key      text NOT NULL DEFAULT '',
    job_payload       bytea -- purgeable
);

INSERT INTO payonce.cases (id, account_key, account, transaction_id, reference, kind, reason, detail, amount, currency,
    declared_amount, declared_currency, since, payment_id, job_id, work, refund_id, webhook_ids, finding,
    silent, closed_at, verdict, actor, why, reopened_at, job_kind, job_lane, job_target_id, job_task_key, job_payload)
SELECT case_id, c.account_key, c.account, c.transaction_id, c.reference, c.kind, c.reason, c.detail, c.amount, c.currency,
    c.declared_amount, c.declared_currency, c.since, payment_id, row_id * (origin = 'work')::int,
    CASE origin WHEN 'work' THEN c.key ELSE '' END, row_id * (origin = 'refund')::int,
    CASE origin WHEN 'webhook' THEN ARRAY[row_id] ELSE '{}' END, coalesce(f.key, ''),
    (f.silent OR j.kind = 'case' OR j.target_id < 0) IS TRUE, closed_at, verdict, actor, why, reopened_at,
    coalesce(j.kind, ''), coalesce(replace(j.lane, 'follow-ups', 'events'), ''), coalesce(j.target_id * (j.kind <> 'case')::int, 0), coalesce(j.task_key, ''), j.payload
FROM (SELECT *, id = max(id) OVER (PARTITION BY origin, row_id) AS latest FROM payonce.closed_cases) c
LEFT JOIN payonce.findings f ON origin = 'finding' AND f.id = row_id AND latest AND NOT f.open
LEFT JOIN payonce.dismissed_jobs j ON origin = 'work' AND j.id = row_id AND latest
ORDER BY c.id;

-- Open cases were derived from the rows that they are about, and so were their ids.
WITH unread AS (
    SELECT *, ARRAY[account_key, transaction_id, CASE transaction_id WHEN '' THEN reference ELSE '' END] AS name FROM payonce.audit_log WHERE open
), waiting AS (
    SELECT *, ARRAY[account_key, transaction_id, CASE transaction_id WHEN '' THEN reference ELSE '' END] AS name
    FROM payonce.payments WHERE reason <> '' AND state IN ('held', 'unconfirmed', 'credited')
), derived AS (
    SELECT 'payment' AS origin, id AS row_id, account_key, account, transaction_id, reference,
        CASE state WHEN 'credited' THEN 'flagged' ELSE state END AS kind, reason, '' AS detail, amount, currency, declared_amount, declared_currency,
        claimed_at AS since, CASE WHEN holds > 1 THEN '.' || holds END AS suffix, id AS payment_id, '' AS key, '{}'::bigint[] AS webhook_ids,
        concat(state, reason, holds) AS opening, concat(transaction_id, floor(date_part('epoch', claimed_at))::bigint) AS identity, false AS silent
    FROM waiting WHERE NOT (state = 'unconfirmed' AND name IN (SELECT name FROM unread))
    UNION ALL
    SELECT 'work', j.id, j.account_key, j.account, j.transaction_id, j.reference, 'dead', CASE j.kind WHEN 'success' THEN 'handler_failed' ELSE '' END,
        j.last_error, p.amount, p.currency, 0, '', j.due_at, NULL, p.id, CASE j.kind WHEN 'task' THEN substr(j.lane, 6) ELSE j.kind END, '{}',
        date_part('epoch', j.due_at)::text, concat(j.transaction_id, j.kind, j.target_id, j.task_key), j.kind = 'case' OR j.target_id < 0
    FROM payonce.jobs j LEFT JOIN payonce.payments p ON j.kind = 'success' AND p.id = j.target_id WHERE j.state = 'dead'
    UNION ALL
    SELECT 'webhook', u.id, u.account_key, u.account, u.transaction_id, u.reference, coalesce(p.state, 'unreadable'), coalesce(p.reason, ''),
        u.detail, p.amount, p.currency, p.declared_amount, p.declared_currency, u.at, NULL, p.id, '',
        CASE WHEN p.id IS NULL THEN ARRAY[u.id] ELSE ARRAY(SELECT id FROM unread WHERE name = u.name ORDER BY id) END,
        '', concat(u.transaction_id, floor(date_part('epoch', u.at))::bigint), false
    FROM (SELECT *, row_number() OVER (PARTITION BY name ORDER BY id) AS copy FROM unread) u
    LEFT JOIN waiting p ON p.name = u.name AND p.state = 'unconfirmed' WHERE p.id IS NULL OR u.copy = 1
    UNION ALL
    SELECT 'refund', r.id, r.account_key, p.account, p.transaction_id, p.reference, 'refund', '', r.detail, r.amount, r.currency, 0, '',
        r.requested_at, NULL, 0, '', '{}', r.cases::text, concat(p.transaction_id, ' ', r.cases), false
    FROM payonce.refunds r, LATERAL (
        SELECT * FROM payonce.payments WHERE id = r.payment_id UNION ALL SELECT * FROM payonce.archived_payments WHERE id = r.payment_id
    ) p WHERE r.state = 'unanswered'
    UNION ALL
    SELECT 'finding', id, account_key, account, transaction_id, reference, kind, reason, detail, amount, currency, declared_amount, declared_currency,
        since, NULL, 0, key, '{}', reason, concat(key, transaction_id), silent
    FROM payonce.findings WHERE open
), numbered AS (
    SELECT *, nextval('payonce.cases_number_seq') AS number FROM (
        SELECT derived.*, a.id AS announcement FROM derived LEFT JOIN payonce.announcements a USING (origin, row_id, opening) ORDER BY since, origin, row_id
    ) sorted
), kept AS (
    INSERT INTO payonce.cases (number, id, account_key, account, transaction_id, reference, kind, reason, detail, amount, currency,
        declared_amount, declared_currency, since, payment_id, job_id, work, refund_id, webhook_ids, finding, silent, heard)
    SELECT number, concat(origin, '-', row_id, suffix,
            CASE WHEN row_id <= (SELECT last_id FROM payonce.plain_case_ids plain WHERE plain.origin = c.origin) THEN ''
                ELSE '-' || left(encode(sha256(convert_to(concat(account_key, identity), 'UTF8')), 'hex'), 6) END),
        account_key, account, transaction_id,
        coalesce((SELECT coalesce(nullif(d.order_reference, ''), d.reference) FROM payonce.attempt_of(c.account_key, c.transaction_id, c.reference) d
            WHERE c.origin <> 'refund' AND (c.origin <> 'payment' OR c.kind = 'unconfirmed')), reference),
        kind, reason, detail, coalesce(amount, 0), coalesce(currency, ''), coalesce(declared_amount, 0), coalesce(declared_currency, ''), since,
        coalesce(payment_id, 0), row_id * (origin = 'work')::int, CASE origin WHEN 'work' THEN key ELSE '' END, row_id * (origin = 'refund')::int,
        webhook_ids, CASE origin WHEN 'finding' THEN key ELSE '' END, silent, silent OR announcement IS NOT NULL
    FROM numbered c
)
UPDATE payonce.jobs j SET target_id = coalesce(n.number, 0)
FROM payonce.jobs was LEFT JOIN numbered n ON n.announcement = was.target_id WHERE was.id = j.id AND j.kind = 'case';

CREATE INDEX ON payonce.cases (id);
CREATE INDEX ON payonce.cases (transaction_id);
CREATE INDEX ON payonce.cases (reference);
CREATE UNIQUE INDEX ON payonce.cases (finding, account_key) WHERE finding <> '';
CREATE INDEX ON payonce.cases (payment_id) WHERE closed_at IS NULL;
CREATE INDEX ON payonce.cases (closed_at, number) WHERE closed_at IS NOT NULL;

DROP TABLE payonce.findings, payonce.announcements, payonce.plain_case_ids, payonce.closed_cases, payonce.dismissed_jobs;
ALTER TABLE payonce.payments DROP COLUMN holds;
ALTER TABLE payonce.archived_payments DROP COLUMN holds;
ALTER TABLE payonce.audit_log DROP COLUMN open;
ALTER TABLE payonce.archived_audit_log DROP COLUMN open;
ALTER TABLE payonce.refunds DROP COLUMN cases;
