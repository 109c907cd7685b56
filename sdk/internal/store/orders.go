package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/paytype"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// Order is what is stored about one order.
type Order = rules.Order

// OrderOf returns the reference of the order that a transaction belongs to.
func (q Queries) OrderOf(ctx context.Context, merchant string, s Subject) (string, error) {
	reference, _, err := First[string](ctx, q.Query(`SELECT reference FROM payonce.order_of(@account_key, @transaction_id, @merchant, @reference)`, Args{"merchant": merchant}, Fields(s)))
	return reference, err
}

// snapshot is what the function order_snapshot returns.
type snapshot struct {
	Order                Order
	Locked, Unreadable   bool
	Declares             bool
	HoldUndeclared       bool `json:"hold_undeclared"`
	AllowSeveralPayments bool `json:"allow_several_payments"`
}

// dossier returns all that says whether money came for an order, as the workers will find it.
func (q Queries) dossier(ctx context.Context, encoded string) (d Dossier, locked bool, err error) {
	var s snapshot
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return d, false, fmt.Errorf("read an order: %w", err)
	}
	orderInUTC(&s.Order)
	d.Order, d.Unreadable, d.Policy = s.Order, s.Unreadable, rules.Policy{Declares: s.Declares, AllowSeveralPayments: s.AllowSeveralPayments}
	if s.HoldUndeclared {
		d.Policy.Undeclared = rules.HoldUndeclared
	}
	return d, s.Locked, q.foreseeTwins(ctx, d.Payments)
}

func (q Queries) foreseeTwins(ctx context.Context, payments []Payment) (err error) {
	for i, p := range payments {
		if err == nil && p.State == paytype.StateReceived {
			payments[i], err = q.WithTwin(ctx, p)
		}
	}
	return err
}

func (tx *Tx) lockOrder(ctx context.Context, merchant, reference, lock string) (Dossier, bool, error) {
	encoded, _, err := First[string](ctx, tx.Hot(`SELECT payonce.order_snapshot(@merchant, @reference, @lock)::text`,
		Args{"merchant": merchant, "reference": reference, "lock": lock}))
	if err != nil {
		return Dossier{}, false, err
	}
	return tx.dossier(ctx, encoded)
}

// LockOrder waits for the order's lock, and then reads it. Only new claims and
// declarations can change the result.
func (tx *Tx) LockOrder(ctx context.Context, merchant, reference string) (Order, error) {
	d, _, err := tx.lockOrder(ctx, merchant, reference, "wait")
	return d.Order, err
}

// LockDossier is [Tx.LockOrder] for all that says whether money came. It leaves out
// checks, answers and cases.
//
// A handler holds its order's lock for as long as it runs. So if the lock is taken,
// refuse first sees the order as it stands, and its error saves the wait.
func (tx *Tx) LockDossier(ctx context.Context, merchant, reference string, refuse func(Dossier) error) (Dossier, error) {
	d, locked, err := tx.lockOrder(ctx, merchant, reference, "try")
	if err == nil {
		err = refuse(d)
	}
	if err != nil || locked {
		return d, err
	}
	if d, _, err = tx.lockOrder(ctx, merchant, reference, "wait"); err != nil {
		return d, err
	}
	return d, refuse(d)
}

// MarkExpired records that the app was told of a locked order's expiry.
func (tx *Tx) MarkExpired(ctx context.Context, o Order) error {
	return tx.Query(`UPDATE payonce.orders SET expired = true WHERE reference = @reference AND merchant = @merchant`,
		Args{"reference": o.Reference, "merchant": o.Merchant}).Run(ctx)
}

// orderInUTC makes times from JSON equal to those from columns.
func orderInUTC(o *Order) {
	for i := range o.Attempts {
		a := &o.Attempts[i]
		inUTC(&a.DeclaredAt, &a.ExpiresAt, &a.LapsedAt, &a.WithdrawnAt, &a.ClosedAt)
	}
	for i := range o.Payments {
		paymentInUTC(&o.Payments[i])
	}
}

func paymentInUTC(p *Payment) { inUTC(&p.PaidAt, &p.ClaimedAt, &p.CreditedAt) }

func inUTC(times ...*time.Time) {
	for _, t := range times {
		*t = t.UTC()
	}
}
