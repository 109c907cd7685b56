package checks

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// compareSettled opens a case if the provider contradicts a payment that is settled,
// and closes it once the provider agrees. Nothing undoes the payment.
func (c *Checker) compareSettled(ctx context.Context, check store.Check, call statusCall) error {
	if !check.Settled || call.Answer <= schedule.Unreadable {
		return nil
	}
	p, found, err := c.Pool.FindPayment(ctx, check.Subject)
	if !found {
		return err
	}
	key := "contradicted:" + p.TransactionID
	detail := rules.Contradiction(p, call.transactions, call.summary())
	if detail == "" {
		return c.Pool.EndFinding(ctx, p.AccountKey, key)
	}
	return c.Pool.OpenCase(ctx, store.Case{
		Finding: key, Subject: p.Subject, Kind: paytype.CaseDifference, Reason: paytype.ReasonContradicted,
		Detail: detail, Amount: p.Amount, Currency: p.Currency, Since: call.EndedAt,
	})
}
