package refunds

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// closeSettledCases closes the cases that a refund settles, in the name of whoever made
// it, as the payment becomes p and the refund goes from was to r.
func (l *Locked) closeSettledCases(ctx context.Context, p rules.Payment, was, r rules.Refund, now time.Time) error {
	done := r.State == paytype.RefundDone && was.State != r.State
	decision := audit.Entry{At: now, Verdict: paytype.VerdictRefundRequested, Actor: r.Actor, Detail: r.Why}
	if done || !r.RefundedAt.IsZero() {
		decision.Verdict = paytype.VerdictRefunded
	}
	var errs []error
	if done && l.Payment.State == paytype.StateRefunding {
		_, err := l.tx.Query(`
			UPDATE payonce.cases SET verdict = @verdict
			WHERE transaction_id = @transaction_id AND payment_id = @id AND closed_at >= @requested_at AND verdict = 'refund_requested'`,
			pg.Args{"verdict": decision.Verdict, "transaction_id": p.TransactionID, "id": p.ID, "requested_at": r.RequestedAt}).Exec(ctx)
		errs = append(errs, err)
	}
	if p.State != l.Payment.State || p.Reason != l.Payment.Reason {
		_, err := cases.CloseWhere(ctx, l.tx, decision, `payment_id = @id`, p.ID)
		errs = append(errs, err)
	}
	asked, found := l.Requested()
	goesOn := asked.Number == r.Number && r.State != was.State && r.State != paytype.RefundRefused
	if found && (goesOn || done && r.Kept == 0) {
		_, err := cases.CloseWhere(ctx, l.tx, decision, `refund_id = @id`, asked.ID)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// ShowRefund makes the case of a refund fit the provider's latest answer: a refusal, or none.
func (l *Locked) ShowRefund(ctx context.Context, r rules.Refund) error {
	c := cases.Case{Subject: r.Subject, Kind: paytype.CaseRefund, Detail: r.Detail, Amount: r.Amount, Currency: r.Currency, Since: r.RequestedAt, RefundID: r.ID}
	if r.State == paytype.RefundRefused {
		c.Reason = paytype.ReasonRefundRefused
	}
	kept, err := l.tx.Query(`
		WITH ended AS (DELETE FROM payonce.cases WHERE refund_id = @id AND closed_at IS NULL AND reason <> @reason)
		UPDATE payonce.cases SET detail = @detail WHERE refund_id = @id AND closed_at IS NULL AND reason = @reason`,
		pg.Args{"id": r.ID, "reason": c.Reason, "detail": c.Detail}).Exec(ctx)
	if err != nil || kept > 0 {
		return err
	}
	return cases.Open(ctx, l.tx, c)
}
