package claim

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// WithoutOrder claims a success and holds it, in one commit, so that no worker
// sees it as received. It reports false if the transaction was claimed before.
func WithoutOrder(ctx context.Context, tx *pg.Tx, e audit.Entry, p rules.Payment) (int64, bool, error) {
	verdicts, err := Record(ctx, tx, []*Notice{{Entry: e, Unlogged: true, Claim: &Claim{
		Stamp: StampOf(p), Status: paytype.StatusSucceeded, State: paytype.StateHeld, Amount: p.Amount, Currency: p.Currency,
		Receipt: p.Receipt, Personal: p.Personal, Source: p.Source, PaidAt: p.PaidAt,
	}}})
	if err != nil || verdicts[0] != paytype.VerdictAccepted {
		return 0, false, err
	}
	held, _, err := pg.First[rules.Payment](ctx, tx.Query(`
		UPDATE payonce.payments SET reason = @reason, fee = @fee, same_as = @same_as
		WHERE transaction_id = @transaction_id AND account_key || '' = @account_key AND status = 'succeeded' RETURNING `+tables.PaymentColumns,
		pg.Args{"transaction_id": e.TransactionID, "account_key": e.AccountKey}, pg.Fields(p)))
	if err != nil {
		return 0, false, err
	}
	return held.ID, true, cases.FitPayment(ctx, tx, held)
}
