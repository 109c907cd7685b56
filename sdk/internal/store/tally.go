package store

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// spans are the lengths of the periods in payment_totals, longest first. Each is a
// multiple of the next, and every time zone's days begin on a quarter of an hour.
var spans = []time.Duration{day, time.Hour, quarter}

const (
	quarter = 15 * time.Minute
	day     = 24 * time.Hour
)

// floorSQL rounds a time down to a multiple of some seconds.
func floorSQL(at, seconds string) string {
	return fmt.Sprintf(`to_timestamp(floor(date_part('epoch', %s) / %s) * %[2]s)`, at, seconds)
}

// changeColumns are what a payment's part in the totals depends on.
const changeColumns = `account_key, claimed_at, status, state, source, currency, amount, refunded, fee`

// countedStatus keeps the same money from counting again.
const countedStatus = `CASE reason WHEN 'same_money' THEN 'unconfirmed' ELSE status END`

// sharesOf turns rows of a sign and [changeColumns] into rows like payment_totals'.
// Only a success has money.
func sharesOf(changes string) string {
	return `SELECT account_key, claimed_at AS starts_at, state, CASE WHEN paid = 0 THEN '' ELSE currency END AS currency,
			source = 'import' AS imported, sign AS payments, paid * (source = 'poll')::int AS polled,
			paid * (fee IS NOT NULL)::int AS fees_known, paid * amount AS amount, paid * refunded AS refunded, paid * coalesce(fee, 0) AS fees
		FROM (SELECT *, sign * (status = 'succeeded')::int AS paid FROM (` + changes + `) changes) changes
		WHERE status <> 'unconfirmed'`
}

const sumShares = `sum(payments) AS payments, sum(polled) AS polled, sum(fees_known) AS fees_known,
	sum(amount) AS amount, sum(refunded) AS refunded, sum(fees) AS fees`

// paymentsWhere selects payments as changes.
func paymentsWhere(condition string) string {
	return `SELECT 1 AS sign, ` + strings.Replace(changeColumns, "status", countedStatus+" AS status", 1) + ` FROM ` + allPayments + ` p WHERE ` + condition
}

// supersededWhere takes back the failure of a transaction that also succeeded, when
// the later of the two is among the payments of the condition.
func supersededWhere(condition string) string {
	return `SELECT -1, failure.* FROM (
			SELECT id, account_key, transaction_id FROM ` + allPayments + ` p WHERE ` + condition + ` AND status <> 'unconfirmed'
				AND (SELECT count(*) FROM payonce.processed_events e WHERE e.transaction_id = p.transaction_id AND e.account_key = p.account_key) > 1
			OFFSET 0
		) later, LATERAL (
			SELECT ` + changeColumns + ` FROM (
				SELECT *, count(*) OVER () AS outcomes FROM ` + allPayments + ` p
				WHERE transaction_id = later.transaction_id AND account_key || '' = later.account_key
					AND id + 0 <= later.id AND status <> 'unconfirmed'
			) pair WHERE outcomes > 1 AND status = 'failed'
		) failure`
}

const allWebhooks = `(SELECT id, account_key, at, verdict, requests FROM payonce.audit_log WHERE kind = 'webhook'
	UNION ALL SELECT id, account_key, at, verdict, requests FROM payonce.archived_audit_log WHERE kind = 'webhook')`

// byIndex is for statements whose tables may have no statistics yet.
const byIndex = `SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0`

// openWriters lists the transactions that are writing rows which get counted. They
// take this lock before they draw an id or read the horizon.
const openWriters = `ARRAY(SELECT virtualtransaction FROM pg_catalog.pg_locks
	WHERE mode = 'RowExclusiveLock' AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
		AND relation IN ('payonce.payments'::regclass, 'payonce.archived_payments'::regclass, 'payonce.audit_log'::regclass))`

// RaiseHorizon makes every row so far the next to be counted, if the earlier ones are.
func (q Queries) RaiseHorizon(ctx context.Context) error {
	_, err := q.exec(ctx, `
		UPDATE payonce.tally SET writers = NULL,
			payments_horizon = greatest(payments_horizon, newest.payment), entries_horizon = greatest(entries_horizon, newest.entry)
		FROM (SELECT
			greatest((SELECT max(id) FROM payonce.payments), (SELECT max(id) FROM payonce.archived_payments)) AS payment,
			greatest((SELECT max(id) FROM payonce.audit_log), (SELECT max(id) FROM payonce.archived_audit_log)) AS entry
		) newest
		WHERE payments_counted = payments_horizon AND entries_counted = entries_horizon
			AND (newest.payment > payments_horizon OR newest.entry > entries_horizon)
		RETURNING setval('payonce.tally_horizon', payments_horizon)`)
	return err
}

type tally struct {
	PaymentsCounted, PaymentsHorizon int64
	EntriesCounted, EntriesHorizon   int64
}

// Count adds one batch of the rows within the horizon to the totals, and reports
// whether it could add more at once.
func (p *Pool) Count(ctx context.Context, batch int64) (more bool, err error) {
	err = p.InTx(ctx, func(tx *Tx) error {
		t, mine, err := first[tally](ctx, tx.raw(`
			SELECT payments_counted, payments_horizon, entries_counted, entries_horizon FROM payonce.tally FOR UPDATE SKIP LOCKED`))
		if err != nil || !mine {
			return err
		}
		// The writers are listed after the horizon's commit, so any other has seen it.
		waiting, _, err := first[bool](ctx, tx.raw(`
			UPDATE payonce.tally SET writers = ARRAY(SELECT w FROM unnest(`+openWriters+`) w WHERE writers IS NULL OR w = ANY (writers))
			WHERE writers IS DISTINCT FROM '{}' RETURNING writers <> '{}'`))
		if err != nil {
			return err
		}
		payments, entries := t.PaymentsCounted, t.EntriesCounted
		if !waiting {
			payments, entries = min(payments+batch, t.PaymentsHorizon), min(entries+batch, t.EntriesHorizon)
		}
		if _, err := tx.exec(ctx, byIndex); err != nil {
			return err
		}
		changes, err := tx.countPayments(ctx, t.PaymentsCounted, payments, batch)
		if more = changes >= batch; err != nil || (payments == t.PaymentsCounted && entries == t.EntriesCounted) {
			return err
		}
		more = more || payments < t.PaymentsHorizon || entries < t.EntriesHorizon
		_, err = tx.exec(ctx, `
			WITH counted AS (
				INSERT INTO payonce.webhook_totals AS t (account_key, day, verdict, requests)
				SELECT account_key, `+floorSQL("at", "86400")+`, verdict, sum(requests) FROM `+allWebhooks+` w
				WHERE id > ?0 AND id <= ?1 GROUP BY 1, 2, 3
				ON CONFLICT (account_key, day, verdict) DO UPDATE SET requests = t.requests + excluded.requests
			)
			UPDATE payonce.tally SET entries_counted = ?1, payments_counted = ?2`, t.EntriesCounted, entries, payments)
		return err
	})
	return more, err
}

// countPayments adds the payments after one id and up to another, and a batch of
// changes to earlier ones, whose number it returns. It indexes both for the search.
// The new payments are read as they are now, so their changes until now are dropped in the same statement.
func (tx *Tx) countPayments(ctx context.Context, after, upTo, batch int64) (int64, error) {
	const isNew = `id > ?0 AND id <= ?1`
	var result struct {
		Changes int64
		Emptied []string `bun:",array"`
	}
	err := tx.raw(`
		WITH taken AS (
			DELETE FROM payonce.payment_changes
			WHERE (`+isNew+`) OR ctid IN (SELECT ctid FROM payonce.payment_changes WHERE id <= ?0 LIMIT ?2)
			RETURNING *
		), `+indexing(`SELECT generate_series(?0::bigint + 1, ?1) UNION SELECT id FROM taken`)+`, quarters AS (
			SELECT account_key, `+floorSQL("starts_at", "900")+` AS starts_at, state, currency, imported, `+sumShares+`
			FROM (`+sharesOf(paymentsWhere(isNew)+` UNION ALL `+supersededWhere(isNew)+`
				UNION ALL SELECT sign, `+changeColumns+` FROM taken WHERE id <= ?0`)+`) shares
			GROUP BY 1, 2, 3, 4, 5
		), counted AS (
			INSERT INTO payonce.payment_totals AS t
				(account_key, span, starts_at, state, currency, imported, payments, polled, fees_known, amount, refunded, fees)
			SELECT key, span, `+floorSQL("starts_at", "span")+`, state, currency, imported, `+sumShares+`
			FROM quarters, unnest(?3::int[]) span, LATERAL (VALUES (account_key), ('')) keys (key)
			GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3
			ON CONFLICT (account_key, span, starts_at, state, currency, imported) DO UPDATE
			SET payments = t.payments + excluded.payments, polled = t.polled + excluded.polled, fees_known = t.fees_known + excluded.fees_known,
				amount = t.amount + excluded.amount, refunded = t.refunded + excluded.refunded, fees = t.fees + excluded.fees
			RETURNING ctid AS place, (payments, polled, fees_known, amount, refunded, fees) = (0, 0, 0, 0, 0, 0) AS empty
		)
		SELECT (SELECT count(*) FROM taken WHERE id <= ?0) AS changes, ARRAY(SELECT place::text FROM counted WHERE empty) AS emptied`,
		after, upTo, batch, array(column(spans, func(d time.Duration) int64 { return int64(d.Seconds()) }))).Scan(ctx, &result)
	if err == nil && len(result.Emptied) > 0 {
		_, err = tx.exec(ctx, `DELETE FROM payonce.payment_totals WHERE ctid = ANY (?::tid[])`, array(result.Emptied))
	}
	return result.Changes, err
}
