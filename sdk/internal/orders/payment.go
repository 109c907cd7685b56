package orders

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// LockedPayment is a payment and what is known while it and its order are locked.
type LockedPayment struct {
	rules.Payment `json:"payment"`

	// Order's Reference is empty if the payment names no order.
	Order rules.Order

	// Declares is [rules.Policy.Declares].
	Declares bool

	// HasNamesakes is false if the payment can have no [payments.Twins].
	HasNamesakes bool `json:"has_namesakes"`

	// UnconfirmedID is another outcome of its transaction that waits to be confirmed, or zero.
	UnconfirmedID int64 `json:"unconfirmed_id"`
}

const lockStatement = `SELECT payonce.lock_payment(@id, @account_key, @transaction_id, @job_id, @lease, @timeout)::text`

// LockPayment locks a payment FOR UPDATE, and then its order.
func LockPayment(ctx context.Context, tx *pg.Tx, id int64, s rules.Subject) (LockedPayment, bool, error) {
	return readLocked(ctx, tx.Bound(lockStatement, pg.Args{"id": id, "job_id": nil, "lease": nil, "timeout": nil}, pg.Fields(s)))
}

// TakePaymentJob is [jobs.Tx.Take] and [LockPayment] in one round trip. It reports
// false if the lease is lost or the payment is gone.
func TakePaymentJob(ctx context.Context, tx *pg.Tx, j jobs.Job, timeout time.Duration) (LockedPayment, bool, error) {
	return readLocked(ctx, tx.Bound(lockStatement, pg.Args{"id": j.TargetID, "job_id": j.ID, "timeout": pg.Milliseconds(timeout)}, pg.Fields(j)))
}

func readLocked(ctx context.Context, lock pg.Statement) (p LockedPayment, found bool, err error) {
	encoded, _, err := pg.First[string](ctx, lock)
	if err != nil || encoded == "" {
		return p, false, err
	}
	if err := json.Unmarshal([]byte(encoded), &p); err != nil {
		return p, false, fmt.Errorf("read a locked payment: %w", err)
	}
	paymentInUTC(&p.Payment)
	orderInUTC(&p.Order)
	return p, true, nil
}
