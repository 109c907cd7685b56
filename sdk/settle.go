package sdk

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/store"
)

func (w *Worker) onPayment(prepare func(context.Context, *store.Tx, store.LockedPayment) (step, error)) preparation {
	return func(ctx context.Context, tx *store.Tx, job store.Job) (step, error) {
		locked, taken, err := tx.TakePaymentJob(ctx, job, w.serverTimeout(), store.Credit{})
		if err != nil || !taken {
			return step{}, err
		}
		return prepare(ctx, tx, locked)
	}
}

func handle(handler PaymentHandler, p store.Payment) step {
	if handler == nil {
		return step{}
	}
	return step{subject: p.Subject, handler: func(ctx context.Context, tx *Tx) error { return handler(ctx, tx, newPayment(p)) }}
}

func (w *Worker) prepareSuccess(ctx context.Context, tx *store.Tx, job store.Job) (step, error) {
	now := w.client.config.Now()
	locked, taken, err := tx.TakePaymentJob(ctx, job, w.serverTimeout(), store.Credit{At: now, Undeclared: !w.config.HoldUndeclared})
	if err != nil || !taken || State(locked.State) != StateReceived {
		return step{}, err
	}
	p := withDeclaration(locked)
	if reason := w.config.holdReason(locked); reason != "" && !locked.JustCredited {
		p.State, p.Reason = string(StateHeld), string(reason)
		if err := w.client.queue(ctx, tx, store.JobHeld, p.ID, p.Subject); err != nil {
			return step{}, err
		}
		return w.needsPerson(ctx, tx, p, VerdictHeld)
	}

	p.State, p.CreditedAt = string(StateCredited), now
	next := handle(w.config.OnSuccess, p)
	next.committed = func() { w.client.telemetry.Credited(ctx, p.Account, p.Source, w.client.config.Now().Sub(p.ClaimedAt)) }
	if locked.JustCredited {
		return next, nil
	}
	return next, tx.SavePayment(ctx, p)
}

func (w *Worker) prepareFailure(ctx context.Context, tx *store.Tx, locked store.LockedPayment) (step, error) {
	p := withDeclaration(locked)
	if err := tx.SavePayment(ctx, p); err != nil || locked.HasSucceeded || locked.OrderPaid {
		return step{}, err
	}
	return handle(w.config.OnFailure, p), nil
}

func (w *Worker) prepareHeld(_ context.Context, _ *store.Tx, locked store.LockedPayment) (step, error) {
	if state := State(locked.State); state == StateHeld || (state == StateUnconfirmed && !locked.HasSucceeded) {
		return handle(w.config.OnHeld, locked.Payment), nil
	}
	return step{}, nil
}

// reconcile looks again at a payment that was decided before it was declared.
func (w *Worker) reconcile(ctx context.Context, tx *store.Tx, locked store.LockedPayment) (step, error) {
	p := withDeclaration(locked)
	switch State(p.State) {
	case StateHeld:
		// Another attempt, such as one for the balance, does not excuse this payment.
		if locked.Match != store.MatchID && locked.DeclaredCurrency != "" {
			return step{}, nil
		}
		if w.config.holdReason(locked) != Reason(p.Reason) {
			p.State, p.Reason = string(StateReceived), ""
			if err := w.client.queue(ctx, tx, store.JobSuccess, p.ID, p.Subject); err != nil {
				return step{}, err
			}
		}
		return step{}, tx.SavePayment(ctx, p)

	case StateCredited:
		// A later attempt to pay the same order says nothing about this payment.
		declaredLate := locked.Match == store.MatchID || (locked.Match == store.MatchReference && locked.DeclaredCurrency == "")
		if !declaredLate || p == locked.Payment || Source(p.Source) == SourceImport {
			return step{}, nil
		}
		if p.Reason = string(w.config.flagReason(locked)); p.Reason != "" {
			return w.needsPerson(ctx, tx, p, VerdictFlagged)
		}
		return step{}, tx.SavePayment(ctx, p)

	default:
		return step{}, nil
	}
}

func (w *Worker) needsPerson(ctx context.Context, tx *store.Tx, p store.Payment, verdict Verdict) (step, error) {
	if err := tx.SavePayment(ctx, p); err != nil {
		return step{}, err
	}
	warn := func() {
		w.client.config.Logger.Warn("a payment needs a person", "account", p.Account, "transaction_id", p.TransactionID,
			"reference", p.Reference, "state", p.State, "reason", p.Reason)
	}
	return step{committed: warn}, tx.Log(ctx, w.client.entry(p.Subject, EventPayment, verdict, p.Reason))
}

func (w *Worker) prepareExpiry(ctx context.Context, tx *store.Tx, job store.Job) (step, error) {
	if taken, err := tx.TakeJob(ctx, job, w.serverTimeout()); err != nil || !taken {
		return step{}, err
	}
	d, err := tx.Declaration(ctx, job.TargetID)
	if err != nil {
		return step{}, err
	}
	if expired, err := tx.ExpireOrder(ctx, store.Order{Merchant: d.Merchant, Reference: d.Reference}); err != nil || !expired {
		return step{}, err
	}
	next := step{subject: d.Subject}
	if w.config.OnExpired != nil {
		order := Order{Merchant: d.Merchant, Reference: d.Reference, Account: d.Account, Amount: Money{Minor: d.Amount, Currency: d.Currency}}
		next.handler = func(ctx context.Context, tx *Tx) error { return w.config.OnExpired(ctx, tx, order) }
	}
	return next, tx.Log(ctx, w.client.entry(d.Subject, EventPayment, VerdictExpired, ""))
}

// reprocess reads a stored webhook again. It was verified when it came.
func (w *Worker) reprocess(ctx context.Context, tx *store.Tx, job store.Job) (step, error) {
	account, err := w.client.accounts.named(ctx, job.Account)
	if err != nil || account.Key != job.AccountKey {
		if account, err = w.client.accounts.keyed(ctx, job.AccountKey); err != nil {
			return step{}, err
		}
	}
	if taken, err := tx.TakeJob(ctx, job, w.serverTimeout()); err != nil || !taken {
		return step{}, err
	}
	stored, err := tx.Webhook(ctx, job.TargetID)
	if err != nil {
		return step{}, err
	}

	d := &delivery{account: account, request: restoreRequest(stored)}
	d.notice.Entry = w.client.entry(stored.Subject, EventReprocess, "", "")
	d.interpret()
	if Verdict(d.notice.Verdict) == VerdictUnreadable {
		if _, err := tx.SetWebhookOpen(ctx, job.TargetID, true); err != nil {
			return step{}, err
		}
	}
	_, err = tx.Record(ctx, []*store.Notice{&d.notice})
	return step{}, err
}
