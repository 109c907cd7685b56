package retention

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// forgetLinks erases one batch of the links that expired before a time, with their
// QR images, and returns the number of rows. The attempts still count as offered.
func forgetLinks(ctx context.Context, q pg.DB, before time.Time, batch int) (int64, error) {
	return q.Query(`
		UPDATE payonce.declarations SET link = '{}' WHERE id = ANY (ARRAY(
			SELECT id FROM payonce.declarations WHERE octet_length(link) > 2 AND expires_at < @before
			ORDER BY expires_at LIMIT @batch FOR UPDATE SKIP LOCKED))`, pg.Args{"before": before, "batch": batch}).Exec(ctx)
}

// archiveBatch moves one batch of settled history from before a time to the archive,
// and returns the number of rows. Each move is one statement, so a crash leaves
// every row in exactly one place. Claims, orders and declarations stay.
func archiveBatch(ctx context.Context, q pg.DB, before time.Time, batch int) (int64, error) {
	const hasOpenWork = `(
		(x.account_key, x.transaction_id) IN (SELECT account_key, transaction_id FROM open_work WHERE transaction_id <> '')
		OR (x.account_key, x.reference) IN (SELECT account_key, reference FROM open_work WHERE reference <> ''))`
	const openWork = `open_work AS (
		SELECT account_key, transaction_id, reference FROM payonce.jobs
		UNION ALL SELECT account_key, transaction_id, reference FROM payonce.checks WHERE urgency > 0
		UNION ALL SELECT account_key, transaction_id, reference FROM payonce.cases WHERE closed_at IS NULL AND webhook_ids <> '{}')`

	payments, err := q.Query(`
		WITH `+openWork+`, moved AS (
			DELETE FROM payonce.payments WHERE id = ANY (ARRAY(
				SELECT old.id FROM payonce.accounts, LATERAL (
					SELECT id FROM payonce.payments x
					WHERE account_key = key AND `+tables.CountedAt+` < @before AND claimed_at < @before AND coalesce(credited_at, claimed_at) < @before
						AND (state IN ('failed', 'dismissed', 'refunded') OR (state = 'credited' AND reason = '')) AND NOT `+hasOpenWork+`
					ORDER BY `+tables.CountedAt+` LIMIT @batch FOR UPDATE SKIP LOCKED
				) old LIMIT @batch))
			RETURNING *
		)
		INSERT INTO payonce.archived_payments SELECT * FROM moved`, pg.Args{"before": before, "batch": batch}).Exec(ctx)
	if err != nil || payments == int64(batch) {
		return payments, err
	}

	// A payment's audit rows follow it. The empty key holds requests for unknown accounts.
	entries, err := q.Query(`
		WITH `+openWork+`, moved AS (
			DELETE FROM payonce.audit_log WHERE id = ANY (ARRAY(
				SELECT old.id FROM (SELECT key FROM payonce.accounts UNION SELECT '') keys, LATERAL (
					SELECT id FROM payonce.audit_log x
					WHERE account_key = key AND at < @before AND NOT `+hasOpenWork+`
						AND id NOT IN (SELECT unnest(webhook_ids) FROM payonce.cases WHERE closed_at IS NULL)
						AND id NOT IN (SELECT target_id FROM payonce.jobs WHERE kind = 'reprocess')
						AND (SELECT bool_or(p.account_key = x.account_key AND (x.transaction_id <> '' OR p.reference = x.reference))
							FROM payonce.payments p WHERE p.transaction_id = x.transaction_id) IS NOT TRUE
					ORDER BY at LIMIT @batch FOR UPDATE SKIP LOCKED
				) old LIMIT @batch))
			RETURNING *
		)
		INSERT INTO payonce.archived_audit_log SELECT * FROM moved`, pg.Args{"before": before, "batch": batch}).Exec(ctx)
	return payments + entries, err
}

// purgeBatch erases one batch of archived payloads and payer details from before a
// time, and returns the number of rows.
func purgeBatch(ctx context.Context, q pg.DB, before time.Time, batch int) (int64, error) {
	purged, _, err := pg.First[int64](ctx, q.Query(`
		WITH entries AS (
			UPDATE payonce.archived_audit_log SET target = '', client_addr = '', headers = NULL, body = NULL, body_sha256 = NULL
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.archived_audit_log
				WHERE at < @before AND (client_addr <> '' OR body IS NOT NULL) ORDER BY at LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING id
		), payments AS (
			UPDATE payonce.archived_payments SET personal = ''
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.archived_payments
				WHERE claimed_at < @before AND personal <> '' ORDER BY claimed_at LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING id
		), attempts AS (
			UPDATE payonce.declarations SET payer = ''
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.declarations
				WHERE declared_at < @before AND payer <> '' ORDER BY declared_at LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING id
		), listed AS (
			UPDATE payonce.ledger_rows SET personal = ''
			WHERE id = ANY (ARRAY(SELECT id FROM payonce.ledger_rows WHERE at < @before AND personal <> '' ORDER BY at LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING id
		), stated AS (
			UPDATE payonce.statement_rows SET personal = ''
			WHERE ctid = ANY (ARRAY(SELECT ctid FROM payonce.statement_rows WHERE at < @before
				AND personal <> '' ORDER BY at LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING statement
		), tasks AS (
			UPDATE payonce.cases SET job_kind = '', job_payload = NULL WHERE number = ANY (ARRAY(
				SELECT number FROM payonce.cases WHERE closed_at < @before AND job_kind = 'task' LIMIT @batch FOR UPDATE SKIP LOCKED))
			RETURNING number
		)
		SELECT (SELECT count(*) FROM tasks) + (SELECT count(*) FROM listed) + (SELECT count(*) FROM stated) + (SELECT count(*) FROM attempts)
			+ (SELECT count(*) FROM entries) + (SELECT count(*) FROM payments)`,
		pg.Args{"before": before, "batch": batch}))
	return purged, err
}
