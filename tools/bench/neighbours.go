package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	queuedHandlers  = 2000
	queuedDelay     = 100 * time.Millisecond
	hangingHandlers = 50
	neighbourTries  = 5
)

func measureNeighbours(ctx context.Context, l *lab) ([]bench.Section, error) {
	neighbour, err := bench.StartSender(wavetest.Signed(), bench.NeighbourAccount)
	if err != nil {
		return nil, err
	}
	defer neighbour.Close()
	// Its orders must not be the busy account's.
	neighbour.Orders = bench.FirstOrder

	l.Say("Neighbours: behind %d handlers of %s", queuedHandlers, queuedDelay)
	behindQueue, err := l.timeNeighbour(ctx, neighbour, queuedHandlers, bench.AppConfig{Delay: queuedDelay}, min(l.Samples, neighbourTries))
	if err != nil {
		return nil, err
	}
	l.Say("Neighbours: behind %d handlers that hang for a timeout of %s", hangingHandlers, l.Duration)
	behindHang, err := l.timeNeighbour(ctx, neighbour, hangingHandlers, bench.AppConfig{Delay: time.Hour, HandlerTimeout: l.Duration}, 1)
	if err != nil {
		return nil, err
	}
	return []bench.Section{{
		Title: "One account's payment behind another's handlers: webhook to committed credit",
		Figures: []bench.Figure{
			bench.Single("behind_queue_ms", fmt.Sprintf("behind %d of %s each, slowest, ms", queuedHandlers, queuedDelay), bench.Milliseconds(behindQueue)).AtMost(1000),
			bench.Single("behind_hang_timeouts", fmt.Sprintf("behind %d that hang, in timeouts", hangingHandlers), behindHang.Seconds()/l.Duration.Seconds()).AtMost(1),
		},
	}}, nil
}

func (l *lab) timeNeighbour(ctx context.Context, neighbour *bench.Sender, ahead int, app bench.AppConfig, tries int) (time.Duration, error) {
	r, err := l.FreshRig(ctx, bench.PayonceSide, l.Wave)
	if err != nil {
		return 0, err
	}
	defer r.Stop()
	backlog, err := l.Wave.Batch(ahead + ahead/(bench.DuplicateEvery-1))
	if err != nil {
		return 0, err
	}
	if _, err := r.Send(ctx, backlog, bench.Connections); err != nil {
		return 0, err
	}
	r.App = app
	if _, err := r.Start(ctx, bench.PayonceWorker); err != nil {
		return 0, err
	}
	if err := r.AwaitRows(ctx, `pg_stat_activity WHERE state = 'idle in transaction'`, bench.WorkerConcurrency); err != nil {
		return 0, err
	}
	// The payment comes once the hang is under way: a place cannot be free before its timeout.
	if err := bench.Sleep(ctx, app.HandlerTimeout/20); err != nil {
		return 0, err
	}
	var waits []time.Duration
	for try := range tries {
		webhook, err := neighbour.Batch(1)
		if err != nil {
			return 0, err
		}
		o, err := r.Send(ctx, webhook, 1)
		if err != nil {
			return 0, err
		}
		if err := r.AwaitRows(ctx, fmt.Sprintf(`credits WHERE reference > 'ORD-%09d'`, 2*bench.FirstOrder), try+1); err != nil {
			return 0, err
		}
		waits = append(waits, time.Since(o.Started))
	}
	return slices.Max(waits), nil
}

// measureLongTransaction leaves finished jobs where no vacuum can remove them.
func measureLongTransaction(ctx context.Context, l *lab) ([]bench.Section, error) {
	r, err := l.FreshRig(ctx, bench.PayonceSide, l.Wave)
	if err != nil {
		return nil, err
	}
	defer r.Stop()
	long, err := r.DB.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = long.Rollback() }()
	if _, err := long.ExecContext(ctx, `SELECT txid_current()`); err != nil {
		return nil, err
	}
	l.Say("Long transaction: finishing %d jobs behind it", l.backlog)
	worker, err := r.Start(ctx, bench.PayonceWorker)
	if err != nil {
		return nil, err
	}
	if err := sendBacklog(ctx, r, l.backlog, bench.Connections); err != nil {
		return nil, err
	}
	if err := r.AwaitCredits(ctx); err != nil {
		return nil, err
	}
	var delays []float64
	started := time.Now()
	used, err := r.CostOf(ctx, worker, 1, func() (err error) {
		delays, err = r.TimeSinglePayments(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return []bench.Section{{
		Title: fmt.Sprintf("A transaction that has stayed open through %d jobs: %d single payments", l.backlog, l.Samples),
		Figures: []bench.Figure{
			bench.Single("long_tx_p95_ms", "webhook to committed credit, p95, ms", bench.Percentile(delays, 95)).AtMost(500),
			bench.Single("long_tx_postgres_percent", "Postgres's share of a core, % (Linux only)", 100*used.Postgres/bench.Milliseconds(time.Since(started))).AtMost(30),
		},
	}}, r.Verify(ctx, r.Payments)
}
