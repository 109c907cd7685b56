package checks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// WithinAllowance makes a call that is no status check, such as reading a page
// of a ledger, within the account's ChecksPerSecond. It takes the next slot, ahead
// of the checks that wait. While a Retry-After lasts it returns a
// [paytype.RateLimitError], and one that call returns pauses the account.
func (c *Checker) WithinAllowance(ctx context.Context, account accounts.Account, call func(context.Context) error) error {
	startAt, err := c.reserve(ctx, account)
	if err != nil {
		return err
	}
	if !loop.Sleep(ctx, time.Until(startAt)) {
		return ctx.Err()
	}
	err = call(ctx)
	if until := pauseUntil(err, c.Now()); !until.IsZero() {
		err = errors.Join(err, reportCall(ctx, c.Pool, account.Key, callReport{
			Failures: schedule.Failures{LastError: text.Clean(err.Error(), text.MaxDetailLength), Count: 1}, PauseUntil: until,
		}))
	}
	return err
}

// reserve takes the account's next slot, and returns its time.
func (c *Checker) reserve(ctx context.Context, account accounts.Account) (startAt time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	err = c.Pool.InTx(ctx, func(tx *pg.Tx) error {
		limit, err := lockLimit(ctx, tx, account.Key)
		if err != nil {
			return err
		}
		rate := schedule.Rate{PerSecond: account.ChecksPerSecond}
		if pausedFor := limit.PausedUntil.Sub(c.Now()); pausedFor > 0 {
			return &paytype.RateLimitError{RetryAfter: pausedFor}
		}
		c.clock.observe(limit.DatabaseNow)
		slot, _ := rate.Slots(limit.NextCallAt, limit.DatabaseNow, 0)
		startAt = c.clock.local(slot)
		if time.Until(startAt) > defaultPatience {
			return fmt.Errorf("%w: the account's ChecksPerSecond is used up", paytype.ErrUnavailable)
		}
		return spendLimit(ctx, tx, account.Key, slot.Add(rate.Interval()))
	})
	return startAt, err
}
