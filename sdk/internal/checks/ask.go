package checks

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/paytype"
)

// checkTurnTimeout is how long Check waits for the account's limits to allow a call.
const checkTurnTimeout = 5 * time.Second

// Ask makes the call itself, or waits for a worker that got to it first.
func (c *Checker) Ask(ctx context.Context, account accounts.Account, subject store.Subject) error {
	if err := c.Pool.AskForCheck(ctx, subject, c.Now(), telemetry.Parent(ctx)); err != nil {
		return err
	}
	for deadline := time.Now().Add(checkTurnTimeout); time.Now().Before(deadline); {
		if _, err := c.Pool.FoldCheckRequests(ctx, c.Now()); err != nil {
			return err
		}
		grant, err := c.lease(ctx, account, &subject)
		switch {
		case err != nil:
			return err
		case len(grant.checks) > 0:
			return c.check(ctx, account, grant.checks[0])
		case grant.pausedFor > 0:
			return &paytype.RateLimitError{RetryAfter: grant.pausedFor}
		}

		status, err := c.Pool.AskStatus(ctx, subject, c.Now())
		switch {
		case err != nil || !status.Waiting:
			return err
		case status.Error != "":
			return fmt.Errorf("%w: %s", paytype.ErrUnavailable, status.Error)
		case !engine.Sleep(ctx, 5*checkPace):
			return ctx.Err()
		}
	}
	return fmt.Errorf("%w: the account's status calls are all in use, or slow", paytype.ErrUnavailable)
}

// Withdraw keeps ids that anyone can type from piling up ahead of polls. If it
// fails, a worker makes one call too many.
func (c *Checker) Withdraw(ctx context.Context, subject store.Subject) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = c.Pool.WithdrawAsk(ctx, subject)
}
