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
func measureStarted(ctx context.Context, l *Lab) ([]Section, error) {
	sides := [3]Side{PayonceSide, baselineSide, tunedSide}
	var rates [3][]float64
	for round := range l.Rounds {
		for turn := range sides {
			i := (round + turn) % len(sides)
			rate, err := l.settleStarted(ctx, sides[i])
			if err != nil {
				return nil, fmt.Errorf("round %d, %s: %w", round+1, sides[i].Name, err)
			}
			rates[i] = append(rates[i], rate)
			l.Say("Round %d of %d  %-8s  %5.0f orders/s", round+1, l.Rounds, sides[i].Name, rate)
		}
	}
	section := func(name string, other int) Section {
		return Section{
			Title:   fmt.Sprintf("Started orders with one task each: medians of %d rounds of %d", l.Rounds, l.Requests/2),
			Sides:   []string{"payonce", sides[other].Name},
			Figures: []Figure{Ratio(name, "orders credited, and their task run, per second", Median(rates[0]), Median(rates[other])).AtLeast(1.2)},
		}
	}
	return []Section{section("started_settle_ratio", 1), section("started_tuned_ratio", 2)}, nil
}

func (l *Lab) settleStarted(ctx context.Context, s Side) (perSecond float64, err error) {
	s.tables = slices.Concat(s.tables, []string{`DROP TABLE IF EXISTS receipts`, receiptsTable})
	r, err := l.AfterCheckpoint(l.OnEmptyTables(s.Name, s)).Start(ctx)
	if err != nil {
		return 0, err
	}
	defer r.Stop()
	var batches [2]Batch
	for i, size := range []int{l.Requests / 20, l.Requests / 2} {
		if s.Name == PayonceSide.Name {
			batches[i], err = r.startedOrders(ctx, size)
		} else {
			batches[i], err = l.Wave.Batch(size)
		}
		if err != nil {
			return 0, err
		}
	}
	// Each order's first poll is put off, as if its buyer had paid within it.
	if s.Name == PayonceSide.Name {
		if err := r.DB.ExecAll(ctx, `UPDATE payonce.check_requests SET due_at = now() + interval '1 hour'`); err != nil {
			return 0, err
		}
	}
	r.App.WithTask = true
	if _, err := r.Start(ctx, s.Worker); err != nil {
		return 0, err
	}
	// The first batch warms up.
	for _, b := range batches {
		o, err := r.Send(ctx, b, Connections)
		if err != nil {
			return 0, err
		}
		if err := r.AwaitRows(ctx, `receipts`, r.Payments); err != nil {
			return 0, err
		}
		perSecond = float64(b.Payments) / time.Since(o.Started).Seconds()
	}
	return perSecond, r.Verify(ctx, r.Payments)
}

// startedOrders is [sender.batch] for orders that [sdk.Client.Start] began.
func (r *Rig) startedOrders(ctx context.Context, size int) (Batch, error) {
	client, err := OpenClient(ctx, r.DB.URL, r.Sender.URL())
	if err != nil {
		return Batch{}, err
	}
	defer client.Close()
	links := make([]sdk.Link, size-size/DuplicateEvery)
	var starting errgroup.Group
	starting.SetLimit(LabConnections)
	for i := range links {
		order := sdk.Checkout{Account: r.Sender.Account, Reference: r.Sender.NewReference(), Amount: sdk.XOF(5000), ReturnURL: "http://127.0.0.1/back"}
		starting.Go(func() (err error) { links[i], err = client.Start(ctx, order); return err })
	}
	if err := starting.Wait(); err != nil {
		return Batch{}, err
	}
	return r.Sender.batchOf(size, func(n int) (simulator.Webhook, error) {
		if _, err := r.Sender.Pay(links[n].TransactionID); err != nil {
			return simulator.Webhook{}, err
		}
		return r.Sender.Webhook(links[n].TransactionID, simulator.WebhookOptions{})
	})
}
