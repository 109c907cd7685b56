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
	now := s.Now()
	locked, taken, err := tx.TakePaymentJob(ctx, tx.Job, tx.Timeout, store.Credit{At: now, Undeclared: !s.Policy.HoldUndeclared})
	if err != nil || !taken || locked.State != paytype.StateReceived {
		return engine.Step{}, err
	}
	p := WithDeclaration(locked)
	if reason := HoldReason(s.Policy, locked); reason != "" && !locked.JustCredited {
		p.State, p.Reason = paytype.StateHeld, reason
		if err := s.Queue(ctx, tx.Tx, store.JobHeld, p.ID, p.Subject); err != nil {
			return engine.Step{}, err
		}
		return s.needsPerson(ctx, tx, p, paytype.VerdictHeld)
	}

	p.State, p.CreditedAt = paytype.StateCredited, now
	next := s.OnSuccess.Step(tx, p.Subject, p)
	next.Committed = func() { s.Telemetry.Credited(ctx, p.Account, string(p.Source), s.Now().Sub(p.ClaimedAt)) }
	if locked.JustCredited {
		return next, nil
	}
	return next, tx.SavePayment(ctx, p)
}

// Failure tells the app of a failed attempt that still matters.
func (s *Settler) Failure(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	locked, taken, err := tx.TakePaymentJob(ctx, tx.Job, tx.Timeout, store.Credit{})
	if err != nil || !taken {
		return engine.Step{}, err
	}
	p := WithDeclaration(locked)
	if err := tx.SavePayment(ctx, p); err != nil || locked.HasSucceeded || locked.OrderPaid {
		return engine.Step{}, err
	}
	return s.OnFailure.Step(tx, p.Subject, p), nil
}

// Held tells the app of a payment that still waits for a person.
func (s *Settler) Held(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	locked, taken, err := tx.TakePaymentJob(ctx, tx.Job, tx.Timeout, store.Credit{})
	if err != nil || !taken {
		return engine.Step{}, err
	}
	if state := locked.State; state == paytype.StateHeld || (state == paytype.StateUnconfirmed && !locked.HasSucceeded) {
		return s.OnHeld.Step(tx, locked.Payment.Subject, locked.Payment), nil
	}
	return engine.Step{}, nil
}

// Reconsider looks again at a payment that was decided before it was declared.
func (s *Settler) Reconsider(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	locked, taken, err := tx.TakePaymentJob(ctx, tx.Job, tx.Timeout, store.Credit{})
	if err != nil || !taken {
		return engine.Step{}, err
	}
	p := WithDeclaration(locked)
	switch p.State {
	case paytype.StateHeld:
		// Another attempt, such as one for the balance, does not excuse this payment.
		if locked.Match != store.MatchID && locked.DeclaredCurrency != "" {
			return engine.Step{}, nil
		}
		if HoldReason(s.Policy, locked) != p.Reason {
			p.State, p.Reason = paytype.StateReceived, ""
			if err := s.Queue(ctx, tx.Tx, store.JobSuccess, p.ID, p.Subject); err != nil {
				return engine.Step{}, err
			}
		}
		return engine.Step{}, tx.SavePayment(ctx, p)

	case paytype.StateCredited:
		// A later attempt to pay the same order says nothing about this payment.
		declaredLate := locked.Match == store.MatchID || (locked.Match == store.MatchReference && locked.DeclaredCurrency == "")
		if !declaredLate || p == locked.Payment || p.Source == paytype.SourceImport {
			return engine.Step{}, nil
		}
		if p.Reason = flagReason(s.Policy, locked); p.Reason != "" {
			return s.needsPerson(ctx, tx, p, paytype.VerdictFlagged)
		}
		return engine.Step{}, tx.SavePayment(ctx, p)

	default:
		return engine.Step{}, nil
	}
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
	if expired, err := tx.ExpireOrder(ctx, store.Order{Merchant: d.Merchant, Reference: d.Reference}); err != nil || !expired {
		return engine.Step{}, err
	}
	return s.OnExpired.Step(tx, d.Subject, d), tx.Log(ctx, s.Entry(d.Subject, paytype.EventPayment, paytype.VerdictExpired, ""))
}
