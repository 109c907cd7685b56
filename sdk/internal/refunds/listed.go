package refunds

import (
	"context"
	"slices"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Listed completes or creates the refund that a row stands for, once for each row.
// If it returns a reason, the row needs a person and nothing has changed.
func Listed(ctx context.Context, tx *pg.Tx, payment rules.Subject, row rules.ListedRefund) (rules.Refund, paytype.Reason, error) {
	locked, err := Lock(ctx, tx, payment)
	if err != nil {
		return rules.Refund{}, "", err
	}
	r, reason := locked.Listed(row)
	if reason != "" || slices.Contains(locked.Refunds, r) {
		return r, reason, nil
	}
	if r, err = locked.Save(ctx, r, row.Now, row.Now); err != nil {
		return r, "", err
	}
	return r, "", locked.writeListing(ctx, r)
}

// Unlist takes from a payment's refund what a row has said of it. The refund stands.
func Unlist(ctx context.Context, tx *pg.Tx, payment rules.Subject, rowID string) error {
	locked, err := Lock(ctx, tx, payment)
	if err != nil {
		return err
	}
	r, found := locked.Find(func(r rules.Refund) bool { return r.LedgerID == rowID })
	if !found {
		return nil
	}
	r = r.Unlisted()
	locked.Keep(r)
	return locked.writeListing(ctx, r)
}

// writeListing saves what a row says of a refund, and the fees that its payment got back.
func (l *Locked) writeListing(ctx context.Context, r rules.Refund) error {
	var returned int64
	for _, each := range l.Refunds {
		returned += each.ReturnedFee
	}
	return l.tx.Query(`
		WITH refund AS (UPDATE payonce.refunds SET ledger_id = @ledger_id, listed_at = @listed_at, returned_fee = @returned_fee WHERE id = @id),
			live AS (UPDATE payonce.payments SET returned_fee = @returned WHERE id = @payment_id)
		UPDATE payonce.archived_payments SET returned_fee = @returned WHERE id = @payment_id`,
		pg.Args{"listed_at": pg.OrNull(r.ListedAt), "returned": returned}, pg.Fields(r)).Run(ctx)
}
