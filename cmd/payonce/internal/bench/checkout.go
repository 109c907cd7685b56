package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// measureCheckout times Start, a bare creation call and two bare commits in turn,
// so that all three meet the same machine.
func measureCheckout(ctx context.Context, l *lab) ([]section, error) {
	const back = "http://127.0.0.1/back"
	r, err := l.freshRig(ctx, payonceSide, l.wave)
	if err != nil {
		return nil, err
	}
	r.stop()
	client, err := openClient(ctx, r.db.url, l.wave.URL())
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
			_, err := client.Start(ctx, sdk.Checkout{Account: signedAccount, Reference: reference, Amount: sdk.XOF(5000), ReturnURL: back})
			return err
		}},
		{&bare, func(reference string) error {
			_, err := l.wave.Provider().(paytype.Creator).CreatePayment(ctx, paytype.CreationRequest{Reference: reference, Amount: sdk.XOF(5000), ReturnURL: back, CancelURL: back})
			return err
		}},
		{&commits, func(reference string) error {
			return errors.Join(credit(ctx, r.db, "1", reference, 5000), credit(ctx, r.db, "2", reference, 5000))
		}},
	}
	orders, created := max(l.requests/12, 10), l.wave.Creations()
	for range orders {
		for _, step := range steps {
			before, err := r.db.writingTransactions(ctx)
			if err != nil {
				return nil, err
			}
			began := time.Now()
			if err := step.run(l.wave.newReference()); err != nil {
				return nil, err
			}
			*step.took = append(*step.took, milliseconds(time.Since(began)))
			after, err := r.db.writingTransactions(ctx)
			if err != nil {
				return nil, err
			}
			if step.took == &start {
				written = append(written, float64(after-before))
			}
		}
	}
	if calls := l.wave.Creations() - created; calls != 2*orders {
		return nil, fmt.Errorf("%d payments were created, and %d should have been", calls, 2*orders)
	}
	added := median(start) - median(bare)
	return []section{{
		Title: fmt.Sprintf("Start against a bare creation call: medians of %d, one at a time", orders),
		Sides: []string{"Start", "bare"},
		Figures: []figure{
			difference("start_added_ms", "time to a link, ms", median(start), median(bare)),
			ratio("start_added_ratio", "what Start adds, against two one-row commits, ms", added, median(commits)),
			single("start_commits", "transactions that write, per Start", median(written)).atMost(2),
		},
	}}, nil
}

// writingTransactions counts those that have ended on the whole server. Only a
// transaction that writes is given an id.
func (d *database) writingTransactions(ctx context.Context) (count int64, err error) {
	err = d.QueryRowContext(ctx, `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint`).Scan(&count)
	return count, err
}
