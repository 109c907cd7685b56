// Package settle turns claims into credits or cases, and carries out what people decide about those.
package settle

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// Settler runs the jobs that decide about payments and orders.
type Settler struct {
	stage.Env
	Policy rules.Policy

	OnSuccess, OnFailure, OnHeld stage.Hook[store.Payment]
	OnExpired                    stage.Hook[store.Declaration]
}

// Success credits a payment, or holds it.
func (s *Settler) Success(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	locked, policy, taken, err := s.take(ctx, tx)
	if err != nil || !taken {
		return engine.Step{}, err
	}
	if locked.UnconfirmedID != 0 {
		err = tx.DeletePayment(ctx, locked.UnconfirmedID)
	}
	if err != nil || locked.State != paytype.StateReceived {
		return engine.Step{}, err
	}
	p, err := withTwin(ctx, tx.Tx, locked)
	if err != nil {
		return engine.Step{}, err
	}
	p = policy.Decide(locked.Order, p)
	if p.State == paytype.StateHeld {
		if err := s.Queue(ctx, tx.Tx, store.JobHeld, p.ID, p.Subject); err != nil {
			return engine.Step{}, err
		}
		return s.needsPerson(ctx, tx, p, paytype.VerdictHeld)
	}
	// The credit is saved before the handler's writes. Were it after, a handler that
	// commits by itself and then dies would credit twice.
	p.CreditedAt = s.Now()
	if err := tx.SaveOutcome(ctx, p); err != nil {
		return engine.Step{}, err
	}
	return s.credit(ctx, tx, p), tx.CloseAttempts(ctx, locked.Order.Needless(p), p.CreditedAt)
}

func (s *Settler) credit(ctx context.Context, tx *engine.Tx, p store.Payment) engine.Step {
	next := s.OnSuccess.Step(tx, p.Subject, rules.ToCredit(p))
	next.Committed = func() { s.Telemetry.Credited(ctx, p.Account, string(p.Source), s.Now().Sub(p.ClaimedAt)) }
	return next
}

// take locks a job's payment, and returns the policy that applies to it.
func (s *Settler) take(ctx context.Context, tx *engine.Tx) (locked store.LockedPayment, policy rules.Policy, taken bool, err error) {
	if locked, taken, err = tx.TakePaymentJob(ctx, tx.Job, tx.Timeout); taken {
		policy, err = s.policyFor(ctx, locked)
	}
	return locked, policy, taken, err
}

// Failure tells the app of a failed attempt that still matters.
func (s *Settler) Failure(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	locked, policy, taken, err := s.take(ctx, tx)
	if err != nil || !taken {
		return engine.Step{}, err
	}
	p := locked.Order.Complete(locked.Payment)
	if err := tx.SaveOutcome(ctx, p); err != nil || !policy.Minds(locked.Order, p) {
		return engine.Step{}, err
	}
	if succeeded, err := tx.Succeeded(ctx, p.Subject); err != nil || succeeded {
		return engine.Step{}, err
	}
	return s.OnFailure.Step(tx, p.Subject, p), nil
}

// Held tells the app of a payment that still waits for a person.
func (s *Settler) Held(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	locked, taken, err := tx.TakePaymentJob(ctx, tx.Job, tx.Timeout)
	if err != nil || !taken {
		return engine.Step{}, err
	}
	waits := locked.State == paytype.StateHeld
	if locked.State == paytype.StateUnconfirmed {
		var succeeded bool
		succeeded, err = tx.Succeeded(ctx, locked.Subject)
		waits = !succeeded
	}
	if err != nil || !waits {
		return engine.Step{}, err
	}
	p := locked.Payment
	p.Reference = locked.Order.Reference
	return s.OnHeld.Step(tx, p.Subject, p), nil
}

// Reconsider looks again at a payment that was decided before it was declared.
func (s *Settler) Reconsider(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	locked, policy, taken, err := s.take(ctx, tx)
	if err != nil || !taken {
		return engine.Step{}, err
	}
	p := policy.Reconsider(locked.Order, locked.Payment)
	switch {
	case p == locked.Payment:
		return engine.Step{}, nil
	case p.State == paytype.StateCredited && p.Reason != "":
		return s.needsPerson(ctx, tx, p, paytype.VerdictFlagged)
	case p.State == paytype.StateReceived:
		if err := s.Queue(ctx, tx.Tx, store.JobSuccess, p.ID, p.Subject); err != nil {
			return engine.Step{}, err
		}
	}
	return engine.Step{}, tx.SavePayment(ctx, p)
}

func (s *Settler) needsPerson(ctx context.Context, tx *engine.Tx, p store.Payment, verdict paytype.Verdict) (engine.Step, error) {
	if err := tx.SavePayment(ctx, p); err != nil {
		return engine.Step{}, err
	}
	warn := func() {
		s.Logger.Warn("a payment needs a person", "account", p.Account, "transaction_id", p.TransactionID,
			"reference", p.Reference, "state", p.State, "reason", p.Reason)
	}
	return engine.Step{Committed: warn}, tx.Log(ctx, s.Entry(p.Subject, paytype.EventPayment, verdict, string(p.Reason)))
}

// Expire tells the app of an order whose last attempt has lapsed.
func (s *Settler) Expire(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return engine.Step{}, err
	}
	d, err := tx.Declaration(ctx, tx.Job.TargetID)
	if err != nil {
		return engine.Step{}, err
	}
	order, err := tx.LockOrder(ctx, d.Merchant, d.Order())
	if err != nil || !order.Expires() {
		return engine.Step{}, err
	}
	if err := tx.MarkExpired(ctx, order); err != nil {
		return engine.Step{}, err
	}
	d.Reference = order.Reference
	return s.OnExpired.Step(tx, d.Subject, d), tx.Log(ctx, s.Entry(d.Subject, paytype.EventPayment, paytype.VerdictExpired, ""))
}
