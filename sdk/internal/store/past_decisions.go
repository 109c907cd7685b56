package store

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/paytype"
)

const pastDecisionBatch = 100

type pastDecision struct {
	ID int64
	Entry
}

// AdoptDecisions adds the decisions of the previous release to the closed cases.
// That release logged who decided what about which payment, but not which case, so
// the case is inferred from the payment's history.
func (p *Pool) AdoptDecisions(ctx context.Context) error {
	for {
		if pending, err := p.pastDecisions(ctx, 1); err != nil || len(pending) == 0 {
			return err
		}
		if err := p.InTx(ctx, func(tx *Tx) error { return tx.adoptBatch(ctx) }); err != nil {
			return err
		}
	}
}

func (q Queries) pastDecisions(ctx context.Context, limit int) ([]pastDecision, error) {
	return list[pastDecision](ctx, q.raw(`
		SELECT id, at, account_key, account, transaction_id, reference, verdict, detail, actor FROM `+allEntries+` e
		WHERE kind = 'decision' AND verdict IN ('released', 'retried', 'reprocessed', 'dismissed')
			AND NOT EXISTS (SELECT FROM payonce.closed_cases WHERE decision_id = e.id)
		ORDER BY id + 0 LIMIT ?`, limit))
}

func (tx *Tx) adoptBatch(ctx context.Context) error {
	if _, err := tx.exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('payonce.closed_cases'))`); err != nil {
		return err
	}
	decisions, err := tx.pastDecisions(ctx, pastDecisionBatch)
	if err != nil {
		return err
	}
	for _, d := range decisions {
		c, err := tx.inferCase(ctx, d)
		if err != nil {
			return err
		}
		caseID := c.ID()
		if c.Origin == CaseWork || c.Origin == "" {
			caseID = fmt.Sprintf("decision-%d", d.ID)
		}
		if c.Origin == CaseWork && d.Verdict == paytype.VerdictDismissed {
			if c.RowID, err = tx.inferJob(ctx, c); err != nil {
				return err
			}
		}
		if err := tx.addClosed(ctx, caseID, c, d.Entry, d.ID); err != nil {
			return err
		}
	}
	return nil
}

// inferCase returns the latest opening before a decision that it can have closed,
// or a Case without an Origin. A payment that stands dismissed comes first.
func (tx *Tx) inferCase(ctx context.Context, d pastDecision) (Case, error) {
	const sameSubject = `account_key = ?1 AND transaction_id = ?2 AND (?2 <> '' OR reference = ?3)`
	c, found, err := first[Case](ctx, tx.raw(`
		WITH payment AS (
			SELECT * FROM `+allPayments+` p WHERE `+sameSubject+` AND status <> 'failed' AND claimed_at <= ?5
		), opening AS (
			SELECT id, at, verdict, detail, split_part(detail, ': ', 1) AS work FROM `+allEntries+` e
			WHERE `+sameSubject+` AND id < ?0 AND at <= ?5
				AND (verdict = 'dead' OR (kind, verdict) IN (('webhook', 'unreadable'), ('payment', 'held'), ('payment', 'unconfirmed'), ('payment', 'flagged')))
			ORDER BY at DESC LIMIT 200
		), candidate AS (
			SELECT 0 AS rank, CASE reason WHEN 'handler_failed' THEN 'work' ELSE 'payment' END AS origin,
				CASE reason WHEN 'handler_failed' THEN 0 ELSE id END AS row_id, id AS payment_id,
				CASE WHEN reason = 'handler_failed' THEN 'dead' WHEN status = 'unconfirmed' THEN status ELSE 'held' END AS kind, reason,
				CASE reason WHEN 'handler_failed' THEN 'success' ELSE '' END AS key,
				(SELECT detail FROM opening WHERE work = 'success' AND reason = 'handler_failed' ORDER BY id DESC LIMIT 1) AS detail,
				claimed_at AS since, id AS position
			FROM payment WHERE ?4 = 'dismissed' AND state IN ('dismissed', 'refunding', 'refunded')
			UNION ALL
			SELECT 1, 'payment', p.id, p.id, verdict, detail, '', '', at, o.id
			FROM opening o, payment p
			WHERE p.status = 'succeeded' AND (?4, verdict) IN (('released', 'held'), ('released', 'unconfirmed'), ('dismissed', 'flagged'))
				AND (verdict <> 'flagged' OR p.reason = '')
			UNION ALL
			SELECT 1, 'work', 0, CASE work WHEN 'success' THEN (SELECT max(id) FROM payment WHERE status = 'succeeded') END, 'dead',
				CASE work WHEN 'success' THEN 'handler_failed' ELSE '' END, work, detail, at, id
			FROM opening WHERE verdict = 'dead' AND (?4 = 'retried' OR (?4 = 'dismissed' AND work <> 'success'))
			UNION ALL
			SELECT 1, 'webhook', id, NULL, verdict, '', '', detail, at, id FROM opening o
			WHERE verdict = 'unreadable'
				AND (?4 = 'reprocessed' OR (?4 = 'dismissed' AND NOT EXISTS (SELECT FROM payonce.audit_log WHERE id = o.id AND open)))
		)
		SELECT origin, row_id, payment_id, kind, c.reason, key, detail, since, amount, currency, declared_amount, declared_currency, holds
		FROM candidate c LEFT JOIN payment p ON p.id = payment_id
		WHERE NOT EXISTS (
			SELECT FROM payonce.closed_cases done WHERE `+sameSubject+` AND reopened_at IS NULL
				AND (done.origin, done.row_id * (c.row_id <> 0)::int, done.kind, done.key, done.since) = (c.origin, c.row_id, c.kind, c.key, c.since)
				AND (done.verdict = ?4 OR (c.origin = 'work' AND rank > 0)))
		ORDER BY rank, position DESC LIMIT 1`,
		d.ID, d.AccountKey, d.TransactionID, d.Reference, d.Verdict, d.At))
	if c.Subject = d.Subject; !found {
		c.Since = d.At
	}
	return c, err
}

// inferJob keeps a dismissed handler's job, and returns its id. A task's is lost
// with its payload, and has the id zero.
func (tx *Tx) inferJob(ctx context.Context, c Case) (int64, error) {
	id, _, err := first[int64](ctx, tx.raw(`
		INSERT INTO payonce.dismissed_jobs (id, kind, lane, target_id, transaction_id, reference, task_key)
		SELECT nextval('payonce.jobs_id_seq'), ?0, 'events', id, ?2, ?3, '' FROM (
			SELECT id FROM `+allPayments+` p
			WHERE account_key = ?1 AND transaction_id = ?2 AND (?2 <> '' OR reference = ?3)
				AND ?0 IN ('success', 'failure', 'held', 'reconcile') AND (status = 'failed') = (?0 = 'failure') AND ?4 IN (0, id)
			UNION ALL
			SELECT id FROM payonce.declarations WHERE account_key = ?1 AND transaction_id = ?2 AND reference = ?3 AND ?0 = 'expired'
			ORDER BY id DESC LIMIT 1
		) target
		RETURNING id`, c.Key, c.AccountKey, c.TransactionID, c.Reference, c.PaymentID))
	return id, err
}
