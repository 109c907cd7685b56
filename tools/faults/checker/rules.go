package checker

// A rule's query returns one line of text for each thing that breaks it.
type rule struct{ name, offenders string }

var rules = []rule{
	{"lost", `
		SELECT concat_ws(' ', account, transaction_id, reference) FROM evidence.unsettled`},

	{"doubled", `
		SELECT concat_ws(' ', account, transaction_id, count(*), 'times') FROM credits
		GROUP BY account, transaction_id HAVING count(*) > 1`},

	{"order credited twice", `
		SELECT reference FROM credits WHERE reference <> '' GROUP BY reference HAVING count(DISTINCT (account, transaction_id)) > 1
		EXCEPT SELECT reference FROM evidence.orders_in_parts`},

	{"credited beyond its total", `
		SELECT concat_ws(' ', reference, credited, 'of', total) FROM evidence.orders_in_parts WHERE credited > total`},

	// A payment that is no part leaves nothing to pay, and no refund raises what remains.
	{"wrong remainder", `
		SELECT concat_ws(' ', reference, transaction_id, 'was told', remaining, 'for', rest) FROM (
			SELECT reference, transaction_id, remaining, greatest(total - sum(amount) OVER (PARTITION BY reference ORDER BY number), 0) AS rest
			FROM credits LEFT JOIN evidence.orders_in_parts USING (reference)) told
		WHERE remaining <> rest`},

	{"cancelled order without its one case", `
		SELECT concat_ws(' ', reference, 'has cases of', amounts, 'for', credited) FROM evidence.orders_in_parts
		LEFT JOIN (SELECT reference, array_agg(amount) AS amounts FROM payonce.cases WHERE closed_at IS NULL AND reason = 'partly_paid' GROUP BY 1) c USING (reference)
		WHERE cancelled AND amounts IS DISTINCT FROM ARRAY[credited::bigint]`},

	{"credited but unpaid", `
		SELECT concat_ws(' ', account, transaction_id, c.reference)
		FROM credits c LEFT JOIN evidence.ledger l USING (account, transaction_id) WHERE l.reference IS NULL`},

	{"wrong amount or order", `
		SELECT concat_ws(' ', account, transaction_id, (c.reference, c.amount, c.currency), 'for', (l.reference, l.amount, l.currency))
		FROM credits c JOIN evidence.ledger l USING (account, transaction_id)
		WHERE (c.amount, c.currency) <> (l.amount, l.currency) OR (c.reference <> l.reference AND wait <> 'undone')`},

	{"credited but meant to wait", `
		SELECT concat_ws(' ', account, transaction_id, wait)
		FROM credits JOIN evidence.ledger USING (account, transaction_id) WHERE wait NOT IN ('', 'order_already_paid', 'exceeds_remaining', 'undone')`},

	{"waiting without cause", `
		SELECT concat_ws(' ', account, transaction_id, why, detail)
		FROM evidence.cases w LEFT JOIN evidence.ledger l USING (account, transaction_id)
		WHERE (why IS DISTINCT FROM nullif(wait, '') AND wait IS DISTINCT FROM 'undone'
				AND NOT (why = 'flagged partly_paid' AND about_order IN (SELECT reference FROM evidence.ledger WHERE cancelled)))
		   OR (why = 'exceeds_remaining' AND l.reference IN (
				SELECT reference FROM evidence.orders_in_parts o JOIN evidence.ledger part USING (reference)
				WHERE part.amount <= o.total - credited
				  AND NOT EXISTS (SELECT FROM credits c WHERE (c.account, c.transaction_id) = (part.account, part.transaction_id))))
		   OR (why = 'order_already_paid' AND l.reference NOT IN (
				SELECT reference FROM evidence.ledger JOIN (SELECT account, transaction_id FROM credits) c USING (account, transaction_id)
				WHERE wait = 'order_already_paid'))`},

	{"restore without its one case", `
		SELECT concat_ws(' ', cases, 'cases for', made, 'restores') FROM evidence.restores, (` + RestoreCases + `) found (cases) WHERE cases <> made`},

	{"unexplained", `
		SELECT concat_ws(' ', account, transaction_id, what) FROM evidence.differences LEFT JOIN evidence.ledger USING (account, transaction_id)
		WHERE coalesce(wait, '') NOT IN ('no_order', 'undone')`},

	// The app takes back what it credited, refund by refund, and nothing else.
	{"refund lost or doubled", `
		SELECT concat_ws(' ', account, transaction_id, 'debited', debited, 'for', refunded)
		FROM (SELECT account, transaction_id, array_agg(amount ORDER BY amount) AS debited FROM debits GROUP BY 1, 2) d
		FULL JOIN (SELECT account, transaction_id, array_agg(refund ORDER BY refund) AS refunded FROM evidence.ledger, unnest(refunds) refund
			WHERE (account, transaction_id) IN (SELECT account, transaction_id FROM credits) GROUP BY 1, 2) r USING (account, transaction_id)
		WHERE debited IS DISTINCT FROM refunded`},

	{"refund asked and not made", `
		SELECT concat_ws(' ', account, transaction_id) FROM evidence.ledger WHERE asked_back AND refunds IS DISTINCT FROM ARRAY[amount]
		UNION ALL SELECT concat_ws(' ', account_key, 'refund', id, state, detail) FROM payonce.refunds WHERE state <> 'done'`},

	{"wrong refunded sum", `
		SELECT concat_ws(' ', account, transaction_id, refunded, 'for', refunds) FROM payonce.payments JOIN evidence.ledger USING (account, transaction_id)
		WHERE status = 'succeeded' AND refunded <> (SELECT coalesce(sum(refund), 0) FROM unnest(refunds) refund)`},

	{"received without a job", `
		SELECT concat_ws(' ', account, transaction_id) FROM payonce.payments p
		WHERE state = 'received' AND NOT EXISTS (SELECT FROM payonce.jobs WHERE kind = 'success' AND target_id = p.id)`},

	// Lists show the open rows of the table of cases, through their accounts.
	{"waiting unseen", `
		SELECT concat_ws(' ', account, transaction_id, state) FROM payonce.payments p
		WHERE (state IN ('held', 'unconfirmed') AND reason = '')
		   OR (state = 'dead' AND NOT EXISTS (SELECT FROM payonce.jobs WHERE kind = 'success' AND target_id = p.id))
		UNION ALL
		SELECT concat_ws(' ', account, transaction_id, why, 'has no case') FROM evidence.waiting
		WHERE (account, transaction_id) NOT IN (SELECT account, transaction_id FROM payonce.cases WHERE closed_at IS NULL)
		UNION ALL
		SELECT concat_ws(' ', account, transaction_id, 'has no account') FROM evidence.cases
		WHERE account NOT IN (SELECT name FROM payonce.accounts)`},

	// A declaration or a hint is followed while it has a check, and ends in an outcome,
	// a case, a lapse, or the provider's word that it is no payment.
	{"wait that nothing follows", `
		WITH waits AS (
			SELECT 'declaration' AS what, account_key, transaction_id, reference FROM payonce.declarations
			WHERE lapsed_at IS NULL AND (order_reference = '' OR link <> '')
			UNION SELECT 'hint', account_key, transaction_id, reference FROM payonce.audit_log WHERE kind = 'webhook' AND verdict = 'hint'
		), followed AS (
			SELECT account_key, transaction_id, reference FROM payonce.checks
			UNION ALL SELECT account_key, transaction_id, reference FROM payonce.check_requests
			UNION ALL SELECT account_key, transaction_id, coalesce(nullif(attempt_reference, ''), reference) FROM payonce.payments
			UNION ALL SELECT account_key, transaction_id, reference FROM payonce.audit_log WHERE kind = 'check' AND verdict = 'not_payment'
		)
		SELECT concat_ws(' ', what, account_key, transaction_id, reference) FROM waits w
		WHERE NOT EXISTS (SELECT FROM followed f WHERE f.transaction_id <> '' AND (f.account_key, f.transaction_id) = (w.account_key, w.transaction_id))
		  AND NOT EXISTS (SELECT FROM followed f WHERE w.transaction_id = '' AND (f.account_key, f.reference) = (w.account_key, w.reference))`},

	// A case about such an attempt breaks "waiting without cause".
	{"poll of a link that nobody got", `
		SELECT concat_ws(' ', d.account, d.reference) FROM payonce.declarations d
		JOIN (SELECT account_key, reference FROM payonce.checks UNION SELECT account_key, reference FROM payonce.check_requests) c USING (account_key, reference)
		WHERE d.order_reference <> '' AND d.link = ''`},

	// Copies of a webhook share a body, so each must add a row of its own.
	{"200 without audit row", `
		SELECT concat_ws(' ', account, transaction_id, answered, 'answered', coalesce(logged, 0), 'logged')
		FROM (SELECT account, body_sha256, min(transaction_id) AS transaction_id, count(*) AS answered
			FROM evidence.answers WHERE status_code = 200 GROUP BY 1, 2) a
		LEFT JOIN (SELECT account, body_sha256, count(*) AS logged FROM payonce.audit_log
			WHERE kind = 'webhook' AND verdict IN ('accepted', 'duplicate', 'hint', 'announced', 'not_payment', 'unreadable')
			GROUP BY 1, 2) l USING (account, body_sha256)
		WHERE answered > coalesce(logged, 0)`},

	{"authentic webhook refused", `
		SELECT concat_ws(' ', account, transaction_id, status_code) FROM evidence.answers
		WHERE NOT forged AND status_code NOT IN (200, 503)`},

	{"forged webhook accepted", `
		SELECT concat_ws(' ', account, transaction_id, status_code) FROM evidence.answers
		WHERE forged AND status_code NOT IN (401, 503)`},

	{"credit without task", `
		SELECT concat_ws(' ', account, transaction_id) FROM credits c
		WHERE NOT EXISTS (SELECT FROM evidence.task_runs WHERE credit_id = c.id)`},

	// Each attempt of a handler draws a new credit id, so a task that escaped a
	// rollback shows even if a later attempt committed.
	{"task without credit", `
		SELECT credit_id FROM evidence.task_runs WHERE NOT EXISTS (SELECT FROM credits WHERE id = credit_id)`},

	{"idempotency key changed", `
		SELECT credit_id FROM evidence.task_runs GROUP BY 1 HAVING min(idempotency_key) <> max(idempotency_key)`},

	{"idempotency key shared", `
		SELECT idempotency_key FROM evidence.task_runs GROUP BY 1 HAVING min(credit_id) <> max(credit_id)`},
}
