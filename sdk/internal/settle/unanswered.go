package settle

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// settleRefund changes the unanswered refund that a case stands for. It reports
// false if that has moved on since the case was read.
func (d Desk) settleRefund(ctx context.Context, tx *store.Tx, open store.Case, change func(store.Refund) store.Refund) (bool, error) {
	locked, err := tx.LockRefunds(ctx, open.Subject)
	if err != nil {
		return false, err
	}
	r, _ := locked.Requested()
	if r.State != paytype.RefundUnanswered || r.Cases != open.Holds {
		return false, nil
	}
	now := d.Now()
	_, err = locked.Save(ctx, change(r), now, now)
	return true, err
}
