//go:build unix

package main

import (
	"context"
	"math/rand/v2"

	"github.com/payonce/payonce/tools/faults/app"
)

// upsetRefund has a mishap befall the worker that refunds an order.
func upsetRefund(mishap app.Mishap) injection {
	return func(ctx context.Context, w *world, random *rand.Rand) error {
		reference := mishap.Reference(w.newOrder())
		if err := w.traffic.OrderRefunded(ctx, random, reference); err != nil {
			return err
		}
		var refunded bool
		err := until(ctx, 10*glance, func() bool {
			// While Postgres is down the answer stays no.
			_ = w.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM debits WHERE transaction_id LIKE '%' || $1)`, reference).Scan(&refunded)
			return refunded || w.journal().Culprit(reference) != 0
		})
		if err == nil && w.journal().Culprit(reference) == 0 {
			// Another fault lost the answer, and the ledger settled it.
			return errMissed
		}
		return err
	}
}
