package checks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// WithinAllowance makes a call that is no status check, such as reading a page
// of a ledger, within the account's ChecksPerSecond. It takes the next turn, ahead
// of the checks that wait. While a Retry-After lasts it returns a
// [paytype.RateLimitError], and one that call returns pauses the account.
func (c *Checker) WithinAllowance(ctx context.Context, account accounts.Account, call func(context.Context) error) error {
	wait, err := c.reserve(ctx, account)
	if err != nil {
		return err
	}
	if !engine.Sleep(ctx, wait) {
		return ctx.Err()
	}
	err = call(ctx)
	if until := pauseUntil(err, c.Now()); !until.IsZero() {
		err = errors.Join(err, c.Pool.ReportCall(ctx, account.Key, store.CallReport{Error: err.Error(), PauseUntil: until}))
	}
	return err
}

func (c *Checker) reserve(ctx context.Context, account accounts.Account) (wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	err = c.Pool.InTx(ctx, func(tx *store.Tx) error {
		gate, err := tx.LockGate(ctx, account.Key)
		if err != nil {
			return err
		}
		if pausedFor := gate.PausedUntil.Sub(c.Now()); pausedFor > 0 {
			return &paytype.RateLimitError{RetryAfter: pausedFor}
		}
		if wait = max(gate.NextCallAt.Sub(gate.DatabaseNow), 0); wait > Patience {
			return fmt.Errorf("%w: the account's ChecksPerSecond is used up", paytype.ErrUnavailable)
		}
		return tx.SpendGate(ctx, account.Key, schedule.Rate{PerSecond: account.ChecksPerSecond}.Spend(gate.NextCallAt, gate.DatabaseNow, 1))
	})
	return wait, err
}
