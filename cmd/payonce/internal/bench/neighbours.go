package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/wave/wavetest"
)

const (
	neighbourAccount = "neighbour"

	queuedHandlers  = 2000
	queuedDelay     = 100 * time.Millisecond
	hangingHandlers = 50
	neighbourTries  = 5
)

func measureNeighbours(ctx context.Context, l *lab) ([]section, error) {
	neighbour, err := startSender(wavetest.Signed(), neighbourAccount)
	if err != nil {
		return nil, err
	}
	defer neighbour.Close()
	// Its orders must not be the busy account's.
	neighbour.orders = firstOrder

	l.say("Neighbours: behind %d handlers of %s", queuedHandlers, queuedDelay)
	behindQueue, err := l.timeNeighbour(ctx, neighbour, queuedHandlers, appConfig{Delay: queuedDelay}, min(l.samples, neighbourTries))
	if err != nil {
		return nil, err
	}
	l.say("Neighbours: behind %d handlers that hang for a timeout of %s", hangingHandlers, l.duration)
	behindHang, err := l.timeNeighbour(ctx, neighbour, hangingHandlers, appConfig{Delay: time.Hour, HandlerTimeout: l.duration}, 1)
	if err != nil {
		return nil, err
	}
	return []section{{
		Title: "One account's payment behind another's handlers: webhook to committed credit",
		Figures: []figure{
			single("behind_queue_ms", fmt.Sprintf("behind %d of %s each, slowest, ms", queuedHandlers, queuedDelay), milliseconds(behindQueue)).atMost(1000),
			single("behind_hang_timeouts", fmt.Sprintf("behind %d that hang, in timeouts", hangingHandlers), behindHang.Seconds()/l.duration.Seconds()).atMost(1),
		},
	}}, nil
}

func (l *lab) timeNeighbour(ctx context.Context, neighbour *sender, ahead int, app appConfig, tries int) (time.Duration, error) {
	r, err := l.freshRig(ctx, payonceSide, l.wave)
	if err != nil {
		return 0, err
	}
	defer r.stop()
	backlog, err := l.wave.batch(ahead + ahead/(duplicateEvery-1))
	if err != nil {
		return 0, err
	}
	if _, err := r.send(ctx, backlog, connections); err != nil {
		return 0, err
	}
	r.app = app
	if _, err := r.start(ctx, payonceWorker); err != nil {
		return 0, err
	}
	if err := r.awaitRows(ctx, `pg_stat_activity WHERE state = 'idle in transaction'`, workerConcurrency); err != nil {
		return 0, err
	}
	// The payment comes once the hang is under way: a place cannot be free before its timeout.
	if err := sleep(ctx, app.HandlerTimeout/20); err != nil {
		return 0, err
	}
	var waits []time.Duration
	for try := range tries {
		webhook, err := neighbour.batch(1)
		if err != nil {
			return 0, err
		}
		o, err := r.send(ctx, webhook, 1)
		if err != nil {
			return 0, err
		}
		if err := r.awaitRows(ctx, fmt.Sprintf(`credits WHERE reference > 'ORD-%09d'`, 2*firstOrder), try+1); err != nil {
			return 0, err
		}
		waits = append(waits, time.Since(o.started))
	}
	return slices.Max(waits), nil
}

// measureLongTransaction leaves finished jobs where no vacuum can remove them.
func measureLongTransaction(ctx context.Context, l *lab) ([]section, error) {
	r, err := l.freshRig(ctx, payonceSide, l.wave)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	long, err := r.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = long.Rollback() }()
	if _, err := long.ExecContext(ctx, `SELECT txid_current()`); err != nil {
		return nil, err
	}
	l.say("Long transaction: finishing %d jobs behind it", l.backlog)
	err = r.db.execAll(ctx,
		fmt.Sprintf(`INSERT INTO payonce.jobs (kind, account_key, account, transaction_id, reference, due_at)
			SELECT 'success', '%s', '%[1]s', n, n, now() - n * interval '10 ms' - interval '5 s' FROM generate_series(%d, 1, -1) n`, signedAccount, l.backlog),
		`UPDATE payonce.jobs SET state = 'queued', leased_at = due_at`, `UPDATE payonce.jobs SET state = 'running'`, `DELETE FROM payonce.jobs`)
	if err != nil {
		return nil, err
	}
	worker, err := r.start(ctx, payonceWorker)
	if err != nil {
		return nil, err
	}
	var delays []float64
	started := time.Now()
	used, err := r.costOf(ctx, worker, 1, func() (err error) {
		delays, err = r.timeSinglePayments(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return []section{{
		Title: fmt.Sprintf("A transaction that has stayed open through %d jobs: %d single payments", l.backlog, l.samples),
		Figures: []figure{
			single("long_tx_p95_ms", "webhook to committed credit, p95, ms", percentile(delays, 95)).atMost(500),
			single("long_tx_postgres_percent", "Postgres's share of a core, % (Linux only)", 100*used.postgres/milliseconds(time.Since(started))).atMost(30),
		},
	}}, r.verify(ctx, r.payments)
}
