package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/uptrace/bun"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

const (
	receiptTask   = "receipt"
	receiptsTable = `CREATE TABLE receipts (transaction_id text NOT NULL)`
)

func sendReceipt(ctx context.Context, db bun.IDB, transactionID []byte) error {
	_, err := db.ExecContext(ctx, `INSERT INTO receipts VALUES (?)`, string(transactionID))
	return err
}

// measureStarted times the set-up that the docs recommend. The baseline has no
// orders to check or to poll, and loses the task if it dies after its commit.
func measureStarted(ctx context.Context, l *lab) ([]section, error) {
	sides := [2]side{payonceSide, baselineSide}
	var rates [2][]float64
	for round := range l.rounds {
		for turn := range sides {
			i := (round + turn) % len(sides)
			rate, err := l.settleStarted(ctx, sides[i])
			if err != nil {
				return nil, fmt.Errorf("round %d, %s: %w", round+1, sides[i].name, err)
			}
			rates[i] = append(rates[i], rate)
			l.say("Round %d of %d  %-8s  %5.0f orders/s", round+1, l.rounds, sides[i].name, rate)
		}
	}
	return []section{{
		Title:   fmt.Sprintf("Started orders with one task each: medians of %d rounds of %d", l.rounds, l.requests/2),
		Sides:   []string{"payonce", "baseline"},
		Figures: []figure{ratio("started_settle_ratio", "orders credited, and their task run, per second", median(rates[0]), median(rates[1]))},
	}}, nil
}

func (l *lab) settleStarted(ctx context.Context, s side) (perSecond float64, err error) {
	s.tables = slices.Concat(s.tables, []string{`DROP TABLE IF EXISTS receipts`, receiptsTable})
	r, err := l.afterCheckpoint(l.onEmptyTables(s.name, s)).start(ctx)
	if err != nil {
		return 0, err
	}
	defer r.stop()
	var batches [2]batch
	for i, size := range []int{l.requests / 20, l.requests / 2} {
		if s.name == payonceSide.name {
			batches[i], err = r.startedOrders(ctx, size)
		} else {
			batches[i], err = l.wave.batch(size)
		}
		if err != nil {
			return 0, err
		}
	}
	// Each order's first poll is put off, as if its buyer had paid within it.
	if s.name == payonceSide.name {
		if err := r.db.execAll(ctx, `UPDATE payonce.check_requests SET due_at = now() + interval '1 hour'`); err != nil {
			return 0, err
		}
	}
	r.app.WithTask = true
	if _, err := r.start(ctx, s.worker); err != nil {
		return 0, err
	}
	// The first batch warms up.
	for _, b := range batches {
		o, err := r.send(ctx, b, connections)
		if err != nil {
			return 0, err
		}
		if err := r.awaitRows(ctx, `receipts`, r.payments); err != nil {
			return 0, err
		}
		perSecond = float64(b.payments) / time.Since(o.started).Seconds()
	}
	return perSecond, r.verify(ctx, r.payments)
}

// startedOrders is [sender.batch] for orders that [sdk.Client.Start] began.
func (r *rig) startedOrders(ctx context.Context, size int) (batch, error) {
	client, err := openClient(ctx, r.db.url, r.sender.URL())
	if err != nil {
		return batch{}, err
	}
	defer client.Close()
	links := make([]sdk.Link, size-size/duplicateEvery)
	var starting errgroup.Group
	starting.SetLimit(labConnections)
	for i := range links {
		order := sdk.Checkout{Account: r.sender.account, Reference: r.sender.newReference(), Amount: sdk.XOF(5000), ReturnURL: "http://127.0.0.1/back"}
		starting.Go(func() (err error) { links[i], err = client.Start(ctx, order); return err })
	}
	if err := starting.Wait(); err != nil {
		return batch{}, err
	}
	return r.sender.batchOf(size, func(n int) (simulator.Webhook, error) {
		if _, err := r.sender.Pay(links[n].TransactionID); err != nil {
			return simulator.Webhook{}, err
		}
		return r.sender.Webhook(links[n].TransactionID, simulator.WebhookOptions{})
	})
}
