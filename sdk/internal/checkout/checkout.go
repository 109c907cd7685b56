// Package checkout creates payments at providers, keeps payment links, and withdraws both.
package checkout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/paytype"
)

// callTimeout bounds a call to a provider, with its login.
const callTimeout = 15 * time.Second

// Counter starts and cancels orders.
type Counter struct {
	stage.Env
	Pool *pg.Pool

	// FirstPoll is how long after a link is given out its provider is first asked.
	FirstPoll time.Duration
}

// underLock runs fn in one transaction, on an order that no worker can credit meanwhile.
// It does not if refuse objects to the order.
func (c Counter) underLock(
	ctx context.Context, merchant, reference string, refuse func(orders.Snapshot) error, fn func(context.Context, *pg.Tx, orders.Snapshot) error,
) error {
	// The lock may be held by a handler.
	ctx, cancel := context.WithTimeout(ctx, 2*pg.Timeout)
	defer cancel()
	return c.Pool.InTx(ctx, func(tx *pg.Tx) error {
		snapshot, err := orders.LockSnapshot(ctx, tx, merchant, reference, refuse)
		if err != nil {
			return err
		}
		return fn(ctx, tx, snapshot)
	})
}

// Cancel withdraws an order's link and all of its attempts. by is who cancels a link, if a person does.
func (c Counter) Cancel(ctx context.Context, merchant, reference string, by stage.Decision) error {
	return c.underLock(ctx, merchant, reference, orders.Snapshot.RefuseCancel, func(ctx context.Context, tx *pg.Tx, snapshot orders.Snapshot) error {
		if by.By != "" && snapshot.Link.ID == 0 {
			return fmt.Errorf("%w: it has no payment link", paytype.ErrUnknownOrder)
		}
		if err := cmp.Or(c.withdraw(ctx, tx, snapshot.Order, rules.Terms{}), c.cancelLink(ctx, tx, snapshot.Link, by)); err != nil || !snapshot.InParts() {
			return err
		}
		if err := orders.MarkCancelled(ctx, tx, snapshot.Order); err != nil {
			return err
		}
		cancelled, err := orders.Lock(ctx, tx, merchant, reference)
		if err != nil {
			return err
		}
		return orders.FitUnfinished(ctx, tx, cancelled)
	})
}

func (c Counter) withdraw(ctx context.Context, tx *pg.Tx, order rules.Order, terms rules.Terms) error {
	withdrawn, closed := order.Withdraw(terms)
	if err := orders.WithdrawAttempts(ctx, tx, withdrawn, c.Now()); err != nil {
		return err
	}
	return orders.CloseAttempts(ctx, tx, closed, c.Now())
}

// setTerms also withdraws the attempts that the new terms make wrong.
func (c Counter) setTerms(ctx context.Context, tx *pg.Tx, order rules.Order, terms rules.Terms) error {
	if err := c.withdraw(ctx, tx, order, terms); err != nil {
		return err
	}
	return orders.SetTerms(ctx, tx, order, terms)
}
