package settle

import (
	"context"
	"slices"

	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// withTwin returns a locked payment with the twin whose money it is, if there is one.
// A twin that would give way to it is locked first: a worker that never saw this
// payment may be crediting that one, or a person assigning it.
func withTwin(ctx context.Context, tx *pg.Tx, locked orders.LockedPayment) (rules.Payment, error) {
	p := locked.Payment
	if !locked.HasNamesakes {
		return p, nil
	}
	twins, err := payments.Twins(ctx, tx, p)
	if err != nil {
		return p, err
	}
	for _, twin := range twins {
		if p = p.Among([]rules.Payment{twin}); p.Repeats() {
			break
		}
		// Its worker waits for this order's lock, and will then see this payment.
		if twin.State == paytype.StateReceived && slices.ContainsFunc(locked.Order.Payments, func(other rules.Payment) bool { return other.ID == twin.ID }) {
			continue
		}
		current, live, err := payments.LockRow(ctx, tx, twin.ID)
		switch {
		case err != nil:
			return p, err
		case !live:
			p.SameAs = twin.TransactionID
		case p.Displaces(current):
			err = payments.Save(ctx, tx, rules.Displaced(current, p))
		case !current.Repeats():
			p = p.Among([]rules.Payment{current})
		}
		if err != nil {
			return p, err
		}
	}
	return p, nil
}
