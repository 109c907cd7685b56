-- The first release logged who decided what about which payment, but not which case.
-- Each such decision becomes a closed case, inferred from its payment's history.
--
-- That history is copied first, in one pass, since no index finds the rows that have
-- no transaction id. A subject is a transaction or, lacking its id, a reference.
CREATE UNLOGGED TABLE payonce.past_decisions AS
SELECT id, at, account_key, account, transaction_id, reference, verdict, detail, actor,
    ARRAY[account_key, transaction_id, CASE transaction_id WHEN '' THEN reference ELSE '' END] AS subject
FROM (SELECT * FROM payonce.audit_log UNION ALL SELECT * FROM payonce.archived_audit_log) e
WHERE kind = 'decision' AND verdict IN ('released', 'retried', 'reprocessed', 'dismissed')
    AND NOT EXISTS (SELECT FROM payonce.closed_cases WHERE decision_id = e.id);
ANALYZE payonce.past_decisions;

CREATE UNLOGGED TABLE payonce.past_openings AS
SELECT id, at, verdict, detail, open, split_part(detail, ': ', 1) AS work, subject
FROM (SELECT * FROM payonce.audit_log UNION ALL SELECT * FROM payonce.archived_audit_log) e,
    LATERAL (SELECT ARRAY[account_key, transaction_id, CASE transaction_id WHEN '' THEN reference ELSE '' END] AS subject) s
WHERE EXISTS (SELECT FROM payonce.past_decisions)
    AND (verdict = 'dead' OR (kind, verdict) IN (('webhook', 'unreadable'), ('payment', 'held'), ('payment', 'unconfirmed'), ('payment', 'flagged')));
CREATE INDEX ON payonce.past_openings (subject, at);

CREATE UNLOGGED TABLE payonce.past_payments AS
SELECT id, status, state, reason, amount, currency, declared_amount, declared_currency, holds, claimed_at, subject
FROM (SELECT * FROM payonce.payments UNION ALL SELECT * FROM payonce.archived_payments) p,
    LATERAL (SELECT ARRAY[account_key, transaction_id, CASE transaction_id WHEN '' THEN reference ELSE '' END] AS subject) s
WHERE (account_key, transaction_id) IN (SELECT account_key, transaction_id FROM payonce.past_decisions);
CREATE INDEX ON payonce.past_payments (subject);

CREATE INDEX closed_cases_by_opening ON payonce.closed_cases (since, transaction_id);

-- The settings keep the plans from reading closed_cases whole because it began empty.
CREATE FUNCTION payonce.adopt_decisions() RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    d      record;
    closed record;
BEGIN
    FOR d IN SELECT * FROM payonce.past_decisions ORDER BY id LOOP
        -- The latest opening that this decision can have closed, and that no earlier
        -- one did. A payment that stands dismissed comes first.
        WITH payment AS (
            SELECT * FROM payonce.past_payments WHERE subject = d.subject AND status <> 'failed' AND claimed_at <= d.at
        ), opening AS (
            SELECT * FROM payonce.past_openings WHERE subject = d.subject AND id < d.id AND at <= d.at ORDER BY at DESC LIMIT 200
        ), candidate AS (
            SELECT 0 AS rank, CASE reason WHEN 'handler_failed' THEN 'work' ELSE 'payment' END AS origin,
                CASE reason WHEN 'handler_failed' THEN 0 ELSE id END AS row_id, id AS payment_id,
                CASE WHEN reason = 'handler_failed' THEN 'dead' WHEN status = 'unconfirmed' THEN status ELSE 'held' END AS kind, reason,
                CASE reason WHEN 'handler_failed' THEN 'success' ELSE '' END AS key,
                (SELECT detail FROM opening WHERE work = 'success' AND reason = 'handler_failed' ORDER BY id DESC LIMIT 1) AS detail,
                claimed_at AS since, id AS position
            FROM payment WHERE d.verdict = 'dismissed' AND state IN ('dismissed', 'refunding', 'refunded')
            UNION ALL
            SELECT 1, 'payment', p.id, p.id, verdict, detail, '', '', at, o.id
            FROM opening o, payment p
            WHERE p.status = 'succeeded' AND (d.verdict, verdict) IN (('released', 'held'), ('released', 'unconfirmed'), ('dismissed', 'flagged'))
                AND (verdict <> 'flagged' OR p.reason = '')
            UNION ALL
            SELECT 1, 'work', 0, CASE work WHEN 'success' THEN (SELECT max(id) FROM payment WHERE status = 'succeeded') END, 'dead',
                CASE work WHEN 'success' THEN 'handler_failed' ELSE '' END, work, detail, at, id
            FROM opening WHERE verdict = 'dead' AND (d.verdict = 'retried' OR (d.verdict = 'dismissed' AND work <> 'success'))
            UNION ALL
            SELECT 1, 'webhook', id, NULL, verdict, '', '', detail, at, id
            FROM opening WHERE verdict = 'unreadable' AND (d.verdict = 'reprocessed' OR (d.verdict = 'dismissed' AND NOT open))
        )
        SELECT origin, row_id, payment_id, kind, c.reason, key, detail, since, amount, currency, declared_amount, declared_currency, holds
        INTO closed
        FROM candidate c LEFT JOIN payment p ON p.id = payment_id
        WHERE NOT EXISTS (
            SELECT FROM payonce.closed_cases done
            WHERE done.since = c.since AND done.reopened_at IS NULL
                AND ARRAY[done.account_key, done.transaction_id, CASE done.transaction_id WHEN '' THEN done.reference ELSE '' END] = d.subject
                AND (done.origin, done.kind, done.key) = (c.origin, c.kind, c.key) AND c.row_id IN (0, done.row_id)
                AND (done.verdict = d.verdict OR (c.origin = 'work' AND rank > 0)))
        ORDER BY rank, position DESC LIMIT 1;

        -- A dismissed handler's job is made again, for a reopening. A task's was lost with its payload.
        IF closed.origin = 'work' AND d.verdict = 'dismissed' THEN
            INSERT INTO payonce.dismissed_jobs (id, kind, lane, target_id, transaction_id, reference, task_key)
            SELECT nextval('payonce.jobs_id_seq'), closed.key, 'events', id, d.transaction_id, d.reference, '' FROM (
                SELECT id FROM payonce.past_payments
                WHERE subject = d.subject AND closed.key IN ('success', 'failure', 'held', 'reconcile')
                    AND (status = 'failed') = (closed.key = 'failure') AND id = coalesce(closed.payment_id, id)
                UNION ALL
                SELECT id FROM payonce.declarations
                WHERE closed.key = 'expired' AND (account_key, transaction_id, reference) = (d.account_key, d.transaction_id, d.reference)
                ORDER BY id DESC LIMIT 1
            ) target
            RETURNING id INTO closed.row_id;
        END IF;

        INSERT INTO payonce.closed_cases (decision_id, case_id, origin, row_id, payment_id, account_key, account, transaction_id, reference,
            kind, key, reason, detail, amount, currency, declared_amount, declared_currency, since, verdict, actor, why, closed_at)
        VALUES (d.id,
            CASE closed.origin
                WHEN 'payment' THEN 'payment-' || closed.row_id || CASE WHEN closed.holds > 1 THEN '.' || closed.holds ELSE '' END
                WHEN 'webhook' THEN 'webhook-' || closed.row_id
                ELSE 'decision-' || d.id END,
            coalesce(closed.origin, ''), coalesce(closed.row_id, 0), coalesce(closed.payment_id, 0),
            d.account_key, d.account, d.transaction_id, d.reference,
            coalesce(closed.kind, ''), coalesce(closed.key, ''), coalesce(closed.reason, ''), coalesce(closed.detail, ''),
            coalesce(closed.amount, 0), coalesce(closed.currency, ''), coalesce(closed.declared_amount, 0), coalesce(closed.declared_currency, ''),
            coalesce(closed.since, d.at), d.verdict, d.actor, d.detail, d.at);
    END LOOP;
END $$;
SELECT payonce.adopt_decisions();

DROP FUNCTION payonce.adopt_decisions;
DROP TABLE payonce.past_decisions, payonce.past_openings, payonce.past_payments;
-- The last two found the decisions that were not adopted yet.
DROP INDEX payonce.closed_cases_by_opening, payonce.audit_log_id_idx1, payonce.archived_audit_log_id_idx1;
