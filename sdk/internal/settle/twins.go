package settle

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
)

// withTwin returns a locked payment with the twin whose money it is, if there is one.
// A twin that would give way to it is locked first: a worker that never saw this
// payment may be crediting that one, or a person assigning it.
func withTwin(ctx context.Context, tx *store.Tx, p store.Payment) (store.Payment, error) {
	twins, err := tx.Twins(ctx, p)
	if err != nil {
		return p, err
	}
	for _, twin := range twins {
		if p = p.Among([]store.Payment{twin}); p.Repeats() {
			break
		}
		current, live, err := tx.TryLockPayment(ctx, twin.ID)
		switch {
		case err != nil:
			return p, err
		case !live:
			p.SameAs = twin.TransactionID
		case p.Displaces(current):
			err = tx.SavePayment(ctx, rules.Displaced(current, p))
		case !current.Repeats():
			p = p.Among([]store.Payment{current})
		}
		if err != nil {
			return p, err
		}
	}
	return p, nil
}
