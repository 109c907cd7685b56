package main

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

func measureStored(ctx context.Context, l *lab) ([]bench.Section, error) {
	db, err := l.createDatabase(ctx, "stored")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	l.Say("Stored: seeding %d settled payments", l.storedPayments)
	started := time.Now()
	if err := l.seed(ctx, db); err != nil {
		return nil, err
	}
	client, err := l.openMigrated(ctx, db)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if _, err := l.countHistory(ctx, db); err != nil {
		return nil, err
	}
	l.Say("Stored: seeded in %s; timing search and lists", time.Since(started).Round(time.Second))
	queries, err := l.timeQueries(ctx, client, db)
	if err != nil {
		return nil, err
	}

	onHistory := bench.Contender{Name: "stored", Start: func(ctx context.Context) (*bench.Rig, error) {
		// A round ends with a backlog, which the next must not work off or count.
		if err := l.workOff(ctx, client, db); err != nil {
			return nil, err
		}
		if _, err := l.countHistory(ctx, db); err != nil {
			return nil, err
		}
		if err := db.ExecAll(ctx, `TRUNCATE credits`); err != nil {
			return nil, err
		}
		return l.StartRig(ctx, bench.PayonceSide, l.Wave, db)
	}}
	fullRounds, emptyRounds, err := l.Alternate(ctx, onHistory, l.OnEmptyTables("empty", bench.PayonceSide))
	if err != nil {
		return nil, err
	}
	full, empty := bench.MedianSpeed(fullRounds), bench.MedianSpeed(emptyRounds)
	sides := []string{"stored", "empty"}
	return []bench.Section{{
		Title: fmt.Sprintf("With %d settled payments stored: medians of %d rounds of %d", l.storedPayments, l.Rounds, l.Requests),
		Sides: sides,
		Figures: []bench.Figure{
			bench.Ratio("stored_ack_ratio", "acknowledgements per second", full.AcksPerSecond, empty.AcksPerSecond).AtLeast(0.8),
			bench.Ratio("stored_settle_ratio", "payments credited per second", full.SettledPerSecond, empty.SettledPerSecond).AtLeast(0.8),
		},
	}, bench.CostSection("stored_", sides, fullRounds, emptyRounds), queries}, nil
}

// workOff runs a worker until no payment waits for one.
func (l *lab) workOff(ctx context.Context, client *sdk.Client, db *bench.Database) error {
	r, err := l.startWorker(ctx, db)
	if err != nil {
		return err
	}
	defer r.Stop()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for {
		waiting, err := client.Payments(ctx, sdk.PaymentQuery{State: sdk.StateReceived, Limit: 1})
		if err != nil || len(waiting.Items) == 0 {
			return err
		}
		if err := bench.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}
