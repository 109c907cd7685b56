package checkout

import (
	"context"
	"errors"
	"log/slog"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// recordCall tells the metrics and the account's health how a call to create an attempt
// went. A failure also goes to the log and the order's timeline.
func (c Counter) recordCall(ctx context.Context, attempt rules.Attempt, failure error) {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	outcome := accounts.NewOutcome(attempt.AccountKey, accounts.TopicCheckouts, c.Now(), failure)
	if failure != nil {
		outcome.Reference = attempt.OrderReference
	}
	c.Telemetry.Checkout(ctx, attempt.Account, string(outcome.Verdict))
	err := accounts.SaveOutcome(ctx, c.Pool, outcome)
	if failure != nil {
		level := slog.LevelWarn
		if outcome.Verdict == paytype.VerdictCredentialsRefused {
			level = slog.LevelError
		}
		c.Logger.Log(ctx, level, "a checkout failed", "account", attempt.Account, "reference", attempt.OrderReference, "verdict", outcome.Verdict, "error", outcome.Error)
		order := rules.Subject{AccountKey: attempt.AccountKey, Account: attempt.Account, Reference: attempt.OrderReference}
		err = errors.Join(err, audit.Log(ctx, c.Pool, c.Entry(order, paytype.EventCheckout, outcome.Verdict, outcome.Error)))
	}
	if err != nil {
		c.Logger.Warn("could not record how a checkout went", "account", attempt.Account, "error", err)
	}
}
