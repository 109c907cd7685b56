package settle

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// settleRefund changes the unanswered or refused refund that a case stands for. It
// reports false if that has moved on since the case was read.
func (d Desk) settleRefund(
	ctx context.Context, tx *store.Tx, open store.Case, change func(rules.Refundable, store.Refund) (store.Refund, error),
) (bool, error) {
	locked, err := tx.LockRefunds(ctx, open.Subject)
	if err != nil {
		return false, err
	}
	r, _ := locked.Requested()
	if (r.State != paytype.RefundUnanswered && !r.RefusalOpen) || r.Cases != open.Holds {
		return false, nil
	}
	if err := locked.CloseRefusal(ctx); err != nil {
		return false, err
	}
	r, _ = locked.Requested()
	if r, err = change(locked.Refundable, r); err != nil {
		return false, err
	}
	now := d.Now()
	_, err = locked.Save(ctx, r, now, now)
	return true, err
}
