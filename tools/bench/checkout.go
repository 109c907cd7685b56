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

	startOrder := func(reference string) error {
		_, err := client.Start(ctx, sdk.Checkout{Account: bench.SignedAccount, Reference: reference, Amount: sdk.XOF(5000), ReturnURL: back})
		return err
	}
	var start, bare, commits []float64
	steps := []struct {
		took *[]float64
		run  func(reference string) error
	}{
		{&start, startOrder},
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
			began := time.Now()
			if err := step.run(l.Wave.NewReference()); err != nil {
				return nil, err
			}
			*step.took = append(*step.took, bench.Milliseconds(time.Since(began)))
		}
	}
	if calls := l.Wave.Creations() - created; calls != 2*orders {
		return nil, fmt.Errorf("%d payments were created, and %d should have been", calls, 2*orders)
	}
	writes, err := countWrites(ctx, r.DB, func() error { return startOrder(l.Wave.NewReference()) })
	if err != nil {
		return nil, err
	}
	added := bench.Median(start) - bench.Median(bare)
	return []bench.Section{{
		Title: fmt.Sprintf("Start against a bare creation call: medians of %d, one at a time", orders),
		Sides: []string{"Start", "bare"},
		Figures: []bench.Figure{
			difference("start_added_ms", "time to a link, ms", bench.Median(start), bench.Median(bare)),
			bench.Ratio("start_added_ratio", "what Start adds, against two one-row commits, ms", added, bench.Median(commits)),
			bench.Single("start_commits", "transactions that change a row, per Start", float64(writes)).AtMost(2),
		},
	}}, nil
}

// countWrites counts the transactions that change a row of payonce's while do runs.
// Transaction ids would not tell, since the NOTIFY that wakes workers takes one too.
// The triggers stay, so nothing can be timed afterwards.
func countWrites(ctx context.Context, d *bench.Database, do func() error) (count int, err error) {
	err = d.ExecAll(ctx,
		`CREATE TABLE payonce.writes (id xid8 PRIMARY KEY)`,
		`CREATE FUNCTION payonce.note_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO payonce.writes VALUES (pg_current_xact_id()) ON CONFLICT DO NOTHING;
			RETURN NULL;
		END $$`,
		// Every process updates the installation's row on a timer.
		`DO $$ DECLARE name text; BEGIN
			FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'payonce' AND tablename NOT IN ('writes', 'installation') LOOP
				EXECUTE format('CREATE TRIGGER note_write AFTER INSERT OR UPDATE OR DELETE ON payonce.%I FOR EACH ROW EXECUTE FUNCTION payonce.note_write()', name);
			END LOOP;
		END $$`)
	if err != nil {
		return 0, err
	}
	if err := do(); err != nil {
		return 0, err
	}
	err = d.QueryRowContext(ctx, `SELECT count(*) FROM payonce.writes`).Scan(&count)
	return count, err
}
