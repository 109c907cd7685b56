package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// listClosedCases keeps, for the list of closed ones, the cases that end when the
// payment becomes p and its refund goes from was to r. Call it before either is written.
func (l *LockedRefunds) listClosedCases(ctx context.Context, p Payment, was, r Refund, now time.Time) error {
	done := r.State == paytype.RefundDone && was.State != r.State
	decision := Entry{At: now, Verdict: paytype.VerdictRefundRequested, Actor: r.Actor, Detail: r.Why}
	if done {
		decision.Verdict = paytype.VerdictRefunded
	}
	if done && l.Payment.State == paytype.StateRefunding {
		_, err := l.tx.exec(ctx, `
			UPDATE payonce.closed_cases SET verdict = ?
			WHERE account_key = ? AND closed_at >= ? AND payment_id = ? AND verdict = 'refund_requested'`,
			decision.Verdict, r.AccountKey, r.RequestedAt, p.ID)
		if err != nil {
			return err
		}
	}

	waited := rules.CaseOf(l.Payment) != "" || l.Payment.State == paytype.StateDead
	payment := waited && (p.State != l.Payment.State || p.Reason != l.Payment.Reason)
	asked, _ := l.Requested()
	refund := done && was.State == paytype.RefundUnanswered || was.RefusalOpen && !r.RefusalOpen || asked.RefusalOpen && done && r.Kept == 0
	if !payment && !refund {
		return nil
	}
	const most = 100
	cases, err := l.tx.Cases(ctx, CaseFilter{AccountKeys: []string{p.AccountKey}, Names: []string{p.TransactionID}, Limit: most})
	for _, c := range cases {
		if payment && c.PaymentID == p.ID || refund && c.Origin == CaseRefund && c.RowID == asked.ID {
			if err := l.tx.addClosed(ctx, c.ID(), c, decision, 0); err != nil {
				return err
			}
		}
	}
	return err
}
