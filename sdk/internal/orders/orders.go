// Package orders locks and reads an order with its attempts and payments.
package orders

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"

	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// ReferenceOf returns the reference of the order that a transaction belongs to.
func ReferenceOf(ctx context.Context, q pg.DB, merchant string, s rules.Subject) (string, error) {
	reference, _, err := pg.First[string](ctx, q.Query(`SELECT reference
		FROM payonce.order_of(@account_key, @transaction_id, @merchant, @reference)`, pg.Args{"merchant": merchant}, pg.Fields(s)))
	return reference, err
}

// encodedSnapshot is what the function order_snapshot returns.
type encodedSnapshot struct {
	Order                rules.Order
	Locked, Unreadable   bool
	Declares             bool
	HoldUndeclared       bool `json:"hold_undeclared"`
	AllowSeveralPayments bool `json:"allow_several_payments"`
}

// decode returns all that says whether money came for an order, as the workers will find it.
func decode(ctx context.Context, q pg.DB, encoded string) (snapshot Snapshot, locked bool, err error) {
	var s encodedSnapshot
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return snapshot, false, fmt.Errorf("read an order: %w", err)
	}
	orderInUTC(&s.Order)
	snapshot.Order, snapshot.Unreadable, snapshot.Policy = s.Order, s.Unreadable, rules.Policy{Declares: s.Declares, AllowSeveralPayments: s.AllowSeveralPayments}
	if s.HoldUndeclared {
		snapshot.Policy.Undeclared = rules.HoldUndeclared
	}
	return snapshot, s.Locked, foreseeTwins(ctx, q, snapshot.Payments)
}

func foreseeTwins(ctx context.Context, q pg.DB, rows []rules.Payment) (err error) {
	for i, p := range rows {
		if err == nil && p.State == paytype.StateReceived {
			rows[i], err = payments.WithTwin(ctx, q, p)
		}
	}
	return err
}

func lockOrder(ctx context.Context, tx pg.DB, merchant, reference, lock string) (Snapshot, bool, error) {
	encoded, _, err := pg.First[string](ctx, tx.Hot(`SELECT payonce.order_snapshot(@merchant, @reference, @lock)::text`,
		pg.Args{"merchant": merchant, "reference": reference, "lock": lock}))
	if err != nil {
		return Snapshot{}, false, err
	}
	return decode(ctx, tx, encoded)
}

// Lock waits for the order's lock, and then reads it. Only new claims and
// declarations can change the result.
func Lock(ctx context.Context, tx *pg.Tx, merchant, reference string) (rules.Order, error) {
	snapshot, _, err := lockOrder(ctx, tx, merchant, reference, "wait")
	return snapshot.Order, err
}

// LockSnapshot is [Lock] for all that says whether money came. It leaves out
// checks, answers and cases.
//
// A handler holds its order's lock for as long as it runs. So if the lock is taken,
// refuse first sees the order as it stands, and its error saves the wait.
func LockSnapshot(ctx context.Context, tx *pg.Tx, merchant, reference string, refuse func(Snapshot) error) (Snapshot, error) {
	snapshot, locked, err := lockOrder(ctx, tx, merchant, reference, "try")
	if err == nil {
		err = refuse(snapshot)
	}
	if err != nil || locked {
		return snapshot, err
	}
	if snapshot, _, err = lockOrder(ctx, tx, merchant, reference, "wait"); err != nil {
		return snapshot, err
	}
	return snapshot, refuse(snapshot)
}

// SetTerms writes how a locked order is to be paid. One that was cancelled stays so
// until a buyer is offered a way to pay.
func SetTerms(ctx context.Context, tx *pg.Tx, o rules.Order, terms rules.Terms) error {
	if o.Has(terms) {
		return nil
	}
	var total paytype.Money
	if terms.InParts {
		total = terms.Price
	}
	return tx.Query(`
		UPDATE payonce.orders SET total = @minor, currency = @currency, link_id = @link_id, cancelled = @cancelled
		WHERE reference = @reference AND merchant = @merchant`, pg.Args{
		"reference": o.Reference, "merchant": o.Merchant, "link_id": terms.LinkID, "cancelled": o.Cancelled() && terms.InParts && terms.LinkID == 0,
	}, pg.Fields(total)).Run(ctx)
}

// MarkCancelled ends a locked order in parts, unless it has a link to say so.
func MarkCancelled(ctx context.Context, tx *pg.Tx, o rules.Order) error {
	return tx.Query(`UPDATE payonce.orders SET cancelled = true WHERE reference = @reference AND merchant = @merchant AND link_id = 0`,
		pg.Args{"reference": o.Reference, "merchant": o.Merchant}).Run(ctx)
}

// FitUnfinished makes the case of a locked order's parts, if it needs one, fit what is kept of them.
func FitUnfinished(ctx context.Context, tx *pg.Tx, o rules.Order) error {
	first, kept := o.Unfinished()
	finding := "partly_paid:" + o.Reference
	switch {
	case first.ID == 0:
		return nil
	case kept.Minor == 0:
		return cases.EndFinding(ctx, tx, first.AccountKey, finding)
	}
	return cases.Open(ctx, tx, cases.Case{
		Subject: rules.Subject{AccountKey: first.AccountKey, Account: first.Account, Reference: o.Reference},
		Finding: finding, Kind: paytype.CaseFlagged, Reason: paytype.ReasonPartlyPaid, Since: tx.Now(),
		Amount: kept.Minor, Currency: kept.Currency, DeclaredAmount: o.Total, DeclaredCurrency: o.Currency,
		Detail: "the order ended with only some parts paid: refund them, or dismiss this case to keep them",
	})
}

// Peek reads an order without its lock, and without checks, answers and cases.
func Peek(ctx context.Context, q pg.DB, merchant, reference string) (Snapshot, error) {
	snapshot, _, err := lockOrder(ctx, q, merchant, reference, "none")
	return snapshot, err
}

// MarkExpired records that a locked order has ended without being paid.
func MarkExpired(ctx context.Context, tx *pg.Tx, o rules.Order) error {
	return tx.Query(`UPDATE payonce.orders SET expired = true WHERE reference = @reference AND merchant = @merchant`,
		pg.Args{"reference": o.Reference, "merchant": o.Merchant}).Run(ctx)
}

// orderInUTC makes times from JSON equal to those from columns.
func orderInUTC(o *rules.Order) {
	inUTC(&o.Link.CreatedAt, &o.Link.ExpiresAt, &o.Link.CancelledAt)
	for i := range o.Attempts {
		a := &o.Attempts[i]
		inUTC(&a.DeclaredAt, &a.ExpiresAt, &a.LapsedAt, &a.WithdrawnAt, &a.ClosedAt)
	}
	for i := range o.Payments {
		paymentInUTC(&o.Payments[i])
	}
}

func paymentInUTC(p *rules.Payment) { inUTC(&p.PaidAt, &p.ClaimedAt, &p.CreditedAt) }

func inUTC(times ...*time.Time) {
	for _, t := range times {
		*t = t.UTC()
	}
}
