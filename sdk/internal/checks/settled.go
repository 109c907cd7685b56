package checks

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// compareSettled opens a case if the provider contradicts a payment that is settled,
// and closes it once the provider agrees. Nothing undoes the payment.
func (c *Checker) compareSettled(ctx context.Context, check schedule.Check, call statusCall) error {
	if !check.Settled || !call.Answer.Usable() {
		return nil
	}
	p, found, err := payments.Find(ctx, c.Pool, check.Subject)
	if !found {
		return err
	}
	key := "contradicted:" + p.TransactionID
	detail := rules.Contradiction(p, call.transactions, call.summary())
	if detail == "" {
		return cases.EndFinding(ctx, c.Pool, p.AccountKey, key)
	}
	return cases.Open(ctx, c.Pool, cases.Case{
		Finding: key, Subject: p.Subject, Kind: paytype.CaseDifference, Reason: paytype.ReasonContradicted,
		Detail: detail, Amount: p.Amount, Currency: p.Currency, Since: call.EndedAt,
	})
}
