package settle

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Expiry is an order that went unpaid.
type Expiry struct {
	rules.Subject
	Merchant string
	Amount   paytype.Money

	// LinkDate is zero unless the order has a link.
	LinkDate time.Time
}

// Expire looks at an order one of whose attempts has lapsed.
func (s *Settler) Expire(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return jobs.Step{}, err
	}
	lapsed, err := orders.Attempt(ctx, tx, tx.Job.TargetID)
	if err != nil {
		return jobs.Step{}, err
	}
	order, err := orders.Lock(ctx, tx.Tx, lapsed.Merchant, lapsed.Order())
	if err != nil || !order.Expires(s.Now()) {
		return jobs.Step{}, err
	}
	return s.expire(ctx, tx, order, lapsed.Subject)
}

// LinkDate looks at an order whose link has reached its date, until the order has ended.
func (s *Settler) LinkDate(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return jobs.Step{}, err
	}
	order, err := orders.Lock(ctx, tx.Tx, string(tx.Job.Payload), tx.Job.Reference)
	if err != nil {
		return jobs.Step{}, err
	}
	if order.Expires(s.Now()) {
		return s.expire(ctx, tx, order, tx.Job.Subject)
	}
	return jobs.Step{}, orders.LookAtLink(ctx, tx.Tx, order.Merchant, tx.Job.Subject, order.NextLookAtLink(s.Now()))
}

// expire tells the app, unless parts were paid: those are a case.
func (s *Settler) expire(ctx context.Context, tx *jobs.Tx, order rules.Order, subject rules.Subject) (jobs.Step, error) {
	subject.Reference, order.MarkedExpired = order.Reference, true
	err := errors.Join(
		orders.MarkExpired(ctx, tx.Tx, order),
		orders.CloseAttempts(ctx, tx.Tx, order.CutShort(), s.Now()),
		orders.FitUnfinished(ctx, tx.Tx, order),
		audit.Log(ctx, tx, s.Entry(subject, paytype.EventPayment, paytype.VerdictExpired, "")),
	)
	if err != nil || order.KeepsMoney() {
		return jobs.Step{}, err
	}
	return s.OnExpired.Step(tx, subject, Expiry{Subject: subject, Merchant: order.Merchant, Amount: order.Due(), LinkDate: order.Link.ExpiresAt}), nil
}
