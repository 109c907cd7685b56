// Package settle turns claims into credits or cases.
package settle

import (
	"context"
	"errors"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/paytype"
)

// Settler runs the jobs that decide about payments and orders.
type Settler struct {
	stage.Env
	Policy rules.Policy

	OnSuccess, OnFailure, OnHeld stage.Hook[rules.Payment]
	OnExpired                    stage.Hook[Expiry]
}

// Success credits a payment, or holds it.
func (s *Settler) Success(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	return s.settle(ctx, tx, "")
}

// HoldError is a success handler's wish to hold its payment.
type HoldError struct{ Reason string }

func (e HoldError) Error() string { return "only OnSuccess can hold a payment: " + e.Reason }

// holdInstead holds a payment whose handler has asked for that, and has been rolled back.
func (s *Settler) holdInstead(err error) jobs.Preparation {
	hold, asked := errors.AsType[HoldError](err)
	if !asked {
		return nil
	}
	return func(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) { return s.settle(ctx, tx, hold.Reason) }
}

func (s *Settler) settle(ctx context.Context, tx *jobs.Tx, handlerHold string) (jobs.Step, error) {
	locked, policy, taken, err := s.take(ctx, tx)
	if err != nil || !taken {
		return jobs.Step{}, err
	}
	if locked.UnconfirmedID != 0 {
		err = payments.DeleteUnconfirmed(ctx, tx.Tx, locked.UnconfirmedID)
	}
	if err != nil || locked.State != paytype.StateReceived {
		return jobs.Step{}, err
	}
	p, err := withTwin(ctx, tx.Tx, locked)
	if err != nil {
		return jobs.Step{}, err
	}
	if p = policy.Decide(locked.Order, p); handlerHold != "" {
		p = rules.HeldByHandler(p, handlerHold)
	}
	if p.State == paytype.StateHeld {
		if err := s.Queue(ctx, tx.Tx, jobs.KindHeld, p.ID, p.Subject); err != nil {
			return jobs.Step{}, err
		}
		return s.needsPerson(ctx, tx, p, paytype.VerdictHeld)
	}
	// The credit is saved before the handler's writes. Were it after, a handler that
	// commits by itself and then dies would credit twice.
	p.CreditedAt = s.Now()
	if err := payments.Update(tx, p).Defer(ctx); err != nil {
		return jobs.Step{}, err
	}
	if locked.Order.ClosedByNow() {
		if err := orders.FitUnfinished(ctx, tx.Tx, locked.Order.With(p)); err != nil {
			return jobs.Step{}, err
		}
	}
	return s.credit(ctx, tx, p), orders.CloseAttempts(ctx, tx.Tx, locked.Order.Needless(p), p.CreditedAt)
}

func (s *Settler) credit(ctx context.Context, tx *jobs.Tx, p rules.Payment) jobs.Step {
	next := s.OnSuccess.Step(tx, p.Subject, rules.ToCredit(p))
	next.Instead = s.holdInstead
	next.Committed = func() { s.Telemetry.Credited(ctx, p.Account, string(p.Source), s.Now().Sub(p.ClaimedAt)) }
	return next
}

// take locks a job's payment, and returns the policy that applies to it.
func (s *Settler) take(ctx context.Context, tx *jobs.Tx) (locked orders.LockedPayment, policy rules.Policy, taken bool, err error) {
	if locked, taken, err = orders.TakePaymentJob(ctx, tx.Tx, tx.Job, tx.Timeout); taken {
		policy, err = s.policyFor(ctx, locked)
	}
	return locked, policy, taken, err
}

// Failure tells the app of a failed attempt that still matters.
func (s *Settler) Failure(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	locked, policy, taken, err := s.take(ctx, tx)
	if err != nil || !taken {
		return jobs.Step{}, err
	}
	p := locked.Order.Complete(locked.Payment)
	if err := payments.Update(tx, p).Run(ctx); err != nil || !policy.Minds(locked.Order, p) {
		return jobs.Step{}, err
	}
	if succeeded, err := payments.Succeeded(ctx, tx, p.Subject); err != nil || succeeded {
		return jobs.Step{}, err
	}
	return s.OnFailure.Step(tx, p.Subject, p), nil
}

// Held tells the app of a payment that still waits for a person.
func (s *Settler) Held(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	locked, taken, err := orders.TakePaymentJob(ctx, tx.Tx, tx.Job, tx.Timeout)
	if err != nil || !taken {
		return jobs.Step{}, err
	}
	waits := locked.State == paytype.StateHeld
	if locked.State == paytype.StateUnconfirmed {
		var succeeded bool
		succeeded, err = payments.Succeeded(ctx, tx, locked.Subject)
		waits = !succeeded
	}
	if err != nil || !waits {
		return jobs.Step{}, err
	}
	p := locked.Payment
	p.Reference = locked.Order.Reference
	return s.OnHeld.Step(tx, p.Subject, p), nil
}

// Reconsider looks again at a payment that was decided before it was declared.
func (s *Settler) Reconsider(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	locked, policy, taken, err := s.take(ctx, tx)
	if err != nil || !taken {
		return jobs.Step{}, err
	}
	p := policy.Reconsider(locked.Order, locked.Payment)
	switch {
	case p == locked.Payment:
		return jobs.Step{}, nil
	case p.State == paytype.StateCredited && p.Reason != "":
		return s.needsPerson(ctx, tx, p, paytype.VerdictFlagged)
	case p.State == paytype.StateReceived:
		if err := s.Queue(ctx, tx.Tx, jobs.KindSuccess, p.ID, p.Subject); err != nil {
			return jobs.Step{}, err
		}
	}
	return jobs.Step{}, payments.Save(ctx, tx.Tx, p)
}

func (s *Settler) needsPerson(ctx context.Context, tx *jobs.Tx, p rules.Payment, verdict paytype.Verdict) (jobs.Step, error) {
	if err := payments.Save(ctx, tx.Tx, p); err != nil {
		return jobs.Step{}, err
	}
	warn := func() {
		s.Logger.Warn("a payment needs a person", "account", p.Account, "transaction_id", p.TransactionID,
			"reference", p.Reference, "state", p.State, "reason", p.Reason)
	}
	detail := string(p.Reason)
	if p.Reason == paytype.ReasonHandlerHeld {
		detail = p.HandlerHold
	}
	return jobs.Step{Committed: warn}, audit.Log(ctx, tx, s.Entry(p.Subject, paytype.EventPayment, verdict, detail))
}
