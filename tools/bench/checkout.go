package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// measureCheckout times Start, a bare creation call and two bare commits in turn,
// so that all three meet the same machine.
func measureCheckout(ctx context.Context, l *lab) ([]bench.Section, error) {
	const back = "http://127.0.0.1/back"
	r, err := l.FreshRig(ctx, bench.PayonceSide, l.Wave)
	if err != nil {
		return nil, err
	}
	r.Stop()
	client, err := bench.OpenClient(ctx, r.DB.URL, l.Wave.URL())
	if err != nil {
		return nil, err
	}
	defer client.Close()

	var start, bare, commits, written []float64
	steps := []struct {
		took *[]float64
		run  func(reference string) error
	}{
		{&start, func(reference string) error {
			_, err := client.Start(ctx, sdk.Checkout{Account: bench.SignedAccount, Reference: reference, Amount: sdk.XOF(5000), ReturnURL: back})
			return err
		}},
		{&bare, func(reference string) error {
			_, err := l.Wave.Provider().(paytype.Creator).CreatePayment(ctx, paytype.CreationRequest{Reference: reference, Amount: sdk.XOF(5000), ReturnURL: back, CancelURL: back})
			return err
		}},
		{&commits, func(reference string) error {
			return errors.Join(bench.Credit(ctx, r.DB, "1", reference, 5000), bench.Credit(ctx, r.DB, "2", reference, 5000))
		}},
	}
	orders, created := max(l.Requests/12, 10), l.Wave.Creations()
	for range orders {
		for _, step := range steps {
			before, err := writingTransactions(ctx, r.DB)
			if err != nil {
				return nil, err
			}
			began := time.Now()
			if err := step.run(l.Wave.NewReference()); err != nil {
				return nil, err
			}
			*step.took = append(*step.took, bench.Milliseconds(time.Since(began)))
			after, err := writingTransactions(ctx, r.DB)
			if err != nil {
				return nil, err
			}
			if step.took == &start {
				written = append(written, float64(after-before))
			}
		}
	}
	if calls := l.Wave.Creations() - created; calls != 2*orders {
		return nil, fmt.Errorf("%d payments were created, and %d should have been", calls, 2*orders)
	}
	added := bench.Median(start) - bench.Median(bare)
	return []bench.Section{{
		Title: fmt.Sprintf("Start against a bare creation call: medians of %d, one at a time", orders),
		Sides: []string{"Start", "bare"},
		Figures: []bench.Figure{
			difference("start_added_ms", "time to a link, ms", bench.Median(start), bench.Median(bare)),
			bench.Ratio("start_added_ratio", "what Start adds, against two one-row commits, ms", added, bench.Median(commits)),
			bench.Single("start_commits", "transactions that write, per Start", bench.Median(written)).AtMost(2),
		},
	}}, nil
}

// writingTransactions counts those that have ended on the whole server. Only a
// transaction that writes is given an id.
func writingTransactions(ctx context.Context, d *bench.Database) (count int64, err error) {
	err = d.QueryRowContext(ctx, `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint`).Scan(&count)
	return count, err
}
