//go:build unix

package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/tools/faults/checker"
)

// reconcile compares each account's books since a time with its simulator's own.
func (w *world) reconcile(ctx context.Context, client *sdk.Client, since time.Time) ([]checker.Difference, error) {
	sims := slices.Concat(w.simulators, w.tenants)
	found := make([][]checker.Difference, len(sims))
	accounts, ctx := errgroup.WithContext(ctx)
	// More than the cores, since a reconciliation also waits for workers and providers.
	accounts.SetLimit(8)
	for i, sim := range sims {
		accounts.Go(func() error {
			r := sdk.Reconciliation{Account: sim.Protocol().Name, From: since, Until: time.Now().Add(time.Minute)}
			if !sim.Protocol().Books.Lists {
				r.Statement = statementOf(sim)
			}
			// A tenant that nobody paid, or only before a restore, is not on record yet.
			if _, err := client.FindAccount(ctx, sdk.Scope{}, r.Account); err != nil {
				return err
			}
			report, err := client.Reconcile(ctx, r)
			found[i] = differences(sim, report)
			return err
		})
	}
	err := accounts.Wait()
	return slices.Concat(found...), err
}

// statementOf is the file that a provider without a ledger would give. None lists refunds.
func statementOf(sim *simulator.Simulator) iter.Seq2[sdk.LedgerRow, error] {
	return func(yield func(sdk.LedgerRow, error) bool) {
		for _, m := range sim.Movements() {
			row := sdk.LedgerRow{
				ID: m.PaymentID, Kind: paytype.LedgerPayment, Status: m.Status, Gross: m.Gross, At: m.At,
				Ref: sdk.Ref{TransactionID: m.PaymentID, Reference: m.Reference},
			}
			if m.Kind == simulator.Online && !yield(row, nil) {
				return
			}
		}
	}
}

// differences adds to a report's findings where it is wrong about the provider's side.
func differences(sim *simulator.Simulator, report sdk.BooksReport) (found []checker.Difference) {
	account := sim.Protocol().Name
	for _, f := range report.Findings {
		found = append(found, checker.Difference{Account: account, TransactionID: f.TransactionID, What: fmt.Sprint(f.Kind, " ", f.Reason)})
	}
	type sums struct{ payments, gross, fees, refunds, differences int64 }
	truth := sim.Totals(time.Time{}, time.Time{})["XOF"]
	want := sums{int64(truth.Payments), truth.Gross, truth.Fees, truth.Refunded, int64(len(report.Findings))}
	if !sim.Protocol().Books.Refunds {
		want.refunds = 0
	}
	got := sums{differences: int64(report.Differences())}
	for _, t := range report.Totals {
		got = sums{got.payments + int64(t.Payments), got.gross + t.Gross.Minor, got.fees + t.Fees.Minor, got.refunds + t.Refunds.Minor, got.differences}
	}
	if got != want || !report.Complete && truth.Payments > 0 {
		found = append(found, checker.Difference{Account: account, What: fmt.Sprintf("totals %+v for %+v, complete: %t", got, want, report.Complete)})
	}
	return found
}
