package decisions

import (
	"cmp"
	"context"

	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// countParts takes adopted payments off what remains of their orders, where those are paid in parts.
func (d Desk) countParts(ctx context.Context, adopted []paidOrder) error {
	parts, err := pg.List[rules.Payment](ctx, d.Pool.Query(`
		SELECT p.id, p.account_key, p.transaction_id
		FROM unnest(@account_keys::text[], @transaction_ids::text[]) AS a (account_key, transaction_id)
		JOIN payonce.payments p ON p.transaction_id = a.transaction_id AND p.account_key = a.account_key AND p.source = 'import' AND NOT p.part
		JOIN payonce.orders o ON o.reference = p.reference AND o.merchant = p.merchant AND o.total > 0 AND NOT o.paid
		ORDER BY p.id + 0`, pg.Args{
		"account_keys":    pg.Column(adopted, func(o paidOrder) string { return o.AccountKey }),
		"transaction_ids": pg.Column(adopted, func(o paidOrder) string { return o.TransactionID }),
	}))
	if err != nil {
		return err
	}
	for _, p := range parts {
		if err := d.Pool.InTx(ctx, func(tx *pg.Tx) error { return d.countPart(ctx, tx, p) }); err != nil {
			return err
		}
	}
	return nil
}

func (d Desk) countPart(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	locked, found, err := orders.LockPayment(ctx, tx, p.ID, p.Subject)
	if err != nil || !found {
		return err
	}
	part, counts := locked.Order.ImportedPart(locked.Payment)
	if !counts {
		return nil
	}
	return cmp.Or(
		payments.Update(tx, part).Run(ctx),
		orders.FitUnfinished(ctx, tx, locked.Order.With(part)),
		orders.CloseAttempts(ctx, tx, locked.Order.Needless(part), d.Now()),
	)
}
