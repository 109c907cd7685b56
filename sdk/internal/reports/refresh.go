package reports

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

const (
	// A step takes few rows at first, and more while it stays quick: a period may hold one payment or a million.
	smallestBatch = 128
	largestBatch  = 16_384
	quickStep     = time.Second
	stepTimeout   = 5 * time.Minute
)

// step does one batch of work, and returns its size.
type step func(ctx context.Context, tx *pg.Tx, batch int) (int, error)

// Refresh brings the caches up to date, as far as the periods that ended by now.
// It leaves that to another process which is already at it.
func Refresh(ctx context.Context, pool *pg.Pool, now time.Time) error {
	steps := []step{markStale, payments.recompute(now), webhooks.recompute(now), paymentSource.index, attemptSource.index}
	batches := make([]int, len(steps))
	for more := true; more; {
		more = false
		// This is all that an idle worker runs.
		due, err := pg.List[bool](ctx, pool.Query(`SELECT unnest(ARRAY[
			EXISTS (SELECT FROM payonce.changed_rows), EXISTS (`+payments.ended()+`), EXISTS (`+webhooks.ended()+`),
			(`+paymentSource.waiting()+` LIMIT 1) IS NOT NULL, (`+attemptSource.waiting()+` LIMIT 1) IS NOT NULL])`, pg.Args{"now": now}))
		if err != nil {
			return err
		}
		for i, step := range steps {
			// Marking may give the later steps work.
			if !due[i] && !due[0] {
				continue
			}
			batch, started := max(batches[i], smallestBatch), time.Now()
			done, err := alone(ctx, pool, step, batch)
			if err != nil {
				return err
			}
			if done < batch {
				continue
			}
			more, batches[i] = true, batch/2
			if time.Since(started) < quickStep {
				batches[i] = min(2*batch, largestBatch)
			}
		}
	}
	return nil
}

// alone runs a step unless another process is in one. Otherwise a period could be
// marked stale just as its older mark is taken away.
func alone(ctx context.Context, pool *pg.Pool, step step, batch int) (done int, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err = pool.InTx(ctx, func(tx *pg.Tx) error {
		var mine bool
		if err := tx.Query(`SELECT pg_try_advisory_xact_lock(hashtextextended('payonce.reports', 0))`).Scan(ctx, &mine); err != nil || !mine {
			return err
		}
		if _, err := tx.Query(byIndex).Exec(ctx); err != nil {
			return err
		}
		done, err = step(ctx, tx, batch)
		return err
	})
	return done, err
}

// markStale turns changed rows into stale periods, and into search terms that are yet to be made.
func markStale(ctx context.Context, tx *pg.Tx, batch int) (taken int, err error) {
	err = tx.Query(`
		WITH taken AS (
			DELETE FROM payonce.changed_rows WHERE ctid = ANY (ARRAY(SELECT ctid FROM payonce.changed_rows LIMIT @batch)) RETURNING *
		), periods AS (
			INSERT INTO payonce.stale_periods (kind, account_key, starts_at)
			SELECT 'payment', * FROM (`+payments.touchedBy("taken")+`) p
			UNION ALL SELECT 'webhook', * FROM (`+webhooks.touchedBy("taken")+`) w
			ON CONFLICT DO NOTHING
		), terms AS (
			INSERT INTO payonce.search_terms AS t (kind, id) SELECT DISTINCT kind, id FROM taken WHERE id IS NOT NULL
			ON CONFLICT (kind, id) DO UPDATE SET terms = NULL WHERE t.terms IS NOT NULL
		)
		SELECT count(*) FROM taken`, pg.Args{"batch": batch}).Scan(ctx, &taken)
	return taken, err
}

// ended selects the stale periods that ended by @now. A later one would be stale again at once.
func (s series) ended() string {
	return fmt.Sprintf(`SELECT ctid FROM payonce.stale_periods stale WHERE kind = '%s' AND starts_at <= @now::timestamptz - interval '%d s'`,
		s.kind, seconds(s.period()))
}

// recompute stores the totals of stale periods, and corrects the longer spans that
// hold them. It is one statement, so a change that it does not see keeps its note.
// A period with a received payment stays stale, since a credit leaves no note.
func (s series) recompute(now time.Time) step {
	spans := make([]int64, len(s.spans))
	for i, span := range s.spans {
		spans[i] = seconds(span)
	}
	query := `
		WITH taken AS (
			DELETE FROM payonce.stale_periods WHERE ctid = ANY (ARRAY(` + s.ended() + `
				AND NOT EXISTS (` + s.between("stale.account_key", "stale.starts_at", s.endOf("stale.starts_at")) + `
					AND stale.kind = 'payment' AND r.state = 'received' OFFSET 0)
				ORDER BY starts_at DESC LIMIT @batch))
			RETURNING account_key, starts_at
		), corrections AS (
			SELECT account_key, starts_at, ` + groups + `, ` + sums + ` FROM (` + s.corrections("taken") + `) c
			GROUP BY account_key, starts_at, ` + groups + `
		), stored AS (
			INSERT INTO payonce.totals AS t (kind, account_key, span, starts_at, ` + groups + `, ` + figures + `)
			SELECT @kind, key, span, payonce.span_start(starts_at, span), ` + groups + `, ` + sums + `
			FROM corrections, unnest(@spans::int[]) span, LATERAL (VALUES (account_key), ('')) keys (key)
			WHERE (` + figures + `) <> (0, 0, 0, 0, 0)
			GROUP BY 2, 3, 4, ` + groups + ` ORDER BY 2, 3, 4
			ON CONFLICT (account_key, span, kind, starts_at, ` + groups + `) DO UPDATE
			SET count = t.count + excluded.count, polled = t.polled + excluded.polled, fees_known = t.fees_known + excluded.fees_known,
				amount = t.amount + excluded.amount, fees = t.fees + excluded.fees
			RETURNING ctid AS place, count
		)
		SELECT (SELECT count(*) FROM taken) AS periods, ARRAY(SELECT place::text FROM stored WHERE count = 0) AS emptied`
	return func(ctx context.Context, tx *pg.Tx, batch int) (int, error) {
		var result struct {
			Periods int
			Emptied []string `bun:",array"`
		}
		err := tx.Query(query, pg.Args{"now": now, "batch": batch, "kind": s.kind, "spans": spans}).Scan(ctx, &result)
		if err == nil && len(result.Emptied) > 0 {
			_, err = tx.Query(`DELETE FROM payonce.totals WHERE ctid = ANY (@emptied::tid[])`, pg.Args{"emptied": result.Emptied}).Exec(ctx)
		}
		return result.Periods, err
	}
}
