// Package checkout creates payments at providers, and withdraws them.
package checkout

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// callTimeout bounds a call to a provider, with its login.
const callTimeout = 15 * time.Second

// Counter starts and cancels orders.
type Counter struct {
	stage.Env
	Pool *store.Pool

	// FirstPoll is how long after a link is given out its provider is first asked.
	FirstPoll time.Duration
}

// underLock runs fn in one transaction, on an order that no worker can credit meanwhile.
// It does not if refuse objects to the order.
func (c Counter) underLock(
	ctx context.Context, merchant, reference string, refuse func(store.Dossier) error, fn func(context.Context, *store.Tx, store.Dossier) error,
) error {
	// The lock may be held by a handler.
	ctx, cancel := context.WithTimeout(ctx, 2*store.Timeout)
	defer cancel()
	return c.Pool.InTx(ctx, func(tx *store.Tx) error {
		d, err := tx.LockDossier(ctx, merchant, reference, refuse)
		if err != nil {
			return err
		}
		return fn(ctx, tx, d)
	})
}

// Cancel withdraws all of an order's attempts.
func (c Counter) Cancel(ctx context.Context, merchant, reference string) error {
	return c.underLock(ctx, merchant, reference, store.Dossier.RefuseCancel, func(ctx context.Context, tx *store.Tx, d store.Dossier) error {
		return c.withdraw(ctx, tx, d.Order, paytype.Money{})
	})
}

func (c Counter) withdraw(ctx context.Context, tx *store.Tx, order store.Order, price paytype.Money) error {
	withdrawn, closed := order.Withdraw(price)
	if err := tx.WithdrawAttempts(ctx, withdrawn, c.Now()); err != nil {
		return err
	}
	return tx.CloseAttempts(ctx, closed, c.Now())
}
