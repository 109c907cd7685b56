package refunds

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/paytype"
)

const callTimeout = 15 * time.Second

// Worker runs the jobs of refunds.
type Worker struct {
	stage.Env
	Pool     *pg.Pool
	OnRefund stage.Hook[rules.Refund]
}

// Advance takes an open refund one step on. A call to the provider stands between
// two commits, with no transaction open: that it may pay, and what it answered.
func (w *Worker) Advance(ctx context.Context, job jobs.Job) error {
	r, calling, err := w.announceCall(ctx, job)
	if err != nil {
		return jobs.Postpone(err)
	}
	if !calling {
		return jobs.Transact(ctx, w.Pool, job, pg.Timeout, w.follow)
	}
	answer := w.call(ctx, r)
	if answer != nil && ctx.Err() != nil {
		return answer
	}
	// An answer is worth committing even if the worker is stopping, or has lost the job.
	return jobs.Transact(context.WithoutCancel(ctx), w.Pool, job, pg.Timeout, func(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
		return jobs.Step{}, w.commitAnswer(ctx, tx, answer)
	})
}

func (w *Worker) announceCall(ctx context.Context, job jobs.Job) (r rules.Refund, calling bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	err = w.Pool.InTx(ctx, func(tx *pg.Tx) error {
		locked, err := Lock(ctx, tx, job.Subject)
		if err != nil {
			return err
		}
		r, _ = locked.Requested()
		if calling = r.ID == job.TargetID && r.NeedsCall() && locked.Payment.State != paytype.StateReceived; calling {
			r, err = locked.Write(ctx, r.Calling(), w.Now())
		}
		return err
	})
	return r, calling, err
}

func (w *Worker) call(ctx context.Context, r rules.Refund) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	account, err := w.Accounts.ForWork(ctx, r.AccountKey)
	if err != nil {
		return fmt.Errorf("%w: %w", rules.ErrNotCalled, err)
	}
	refunder, able := account.Provider.(paytype.Refunder)
	if !able {
		return errNoCall
	}
	return guard.Run(ctx, func() error {
		return refunder.RefundPayment(w.ForProvider(ctx), paytype.Ref{TransactionID: r.TransactionID, Reference: r.Reference})
	})
}

func (w *Worker) commitAnswer(ctx context.Context, tx *jobs.Tx, answer error) error {
	// Only a success outlives its lease: by now another call may have paid.
	if taken, err := tx.Take(ctx); err != nil || !taken && answer != nil {
		return err
	}
	locked, err := Lock(ctx, tx.Tx, tx.Job.Subject)
	if errors.Is(err, paytype.ErrPaymentNotFound) {
		return nil // the database was restored meanwhile, and only the ledger can tell
	}
	if err != nil {
		return err
	}
	was, found := locked.Requested()
	if !found {
		return nil
	}
	now := w.Now()
	r, again := locked.Answered(was, answer, now)
	if answer == nil && r.State == paytype.RefundRefused {
		return cases.Open(ctx, tx, cases.Case{
			Finding: "late:" + r.PublicID, Subject: r.Subject, Kind: paytype.CaseDifference, Reason: paytype.ReasonRefundExceeds,
			Amount: r.Amount, Currency: r.Currency, Since: now, Detail: "the provider sent this refund after all, when money had gone back another way",
		})
	}
	if answer != nil && was.NeedsCall() {
		verdict := paytype.VerdictUnanswered
		if r.State == paytype.RefundRefused {
			verdict = paytype.VerdictRefused
		}
		w.Logger.Warn("a refund has not gone through", "account", r.Account, "transaction_id", r.TransactionID, "state", r.State, "error", r.Detail)
		if err := audit.Log(ctx, tx, w.Entry(r.Subject, paytype.EventRefund, verdict, r.Detail)); err != nil {
			return err
		}
	}
	if r, err = locked.Save(ctx, r, now, again); err != nil || !was.NeedsCall() {
		return err
	}
	if r.State == paytype.RefundUnanswered || r.State == paytype.RefundRefused {
		return locked.ShowRefund(ctx, r)
	}
	return nil
}

// follow applies a refund that needs no call now, or lets it wait on for its payment.
func (w *Worker) follow(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	locked, r, found, err := take(ctx, tx)
	if found && r.Open() {
		now := w.Now()
		_, err = locked.Save(ctx, r, now, r.LookAgain(now))
	}
	return jobs.Step{}, err
}

// Tell runs the app's handler for a refund of a payment that it has credited.
// An app that has none keeps the credit, which a person must then take back.
func (w *Worker) Tell(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	_, r, found, err := take(ctx, tx)
	if !found {
		return jobs.Step{}, err
	}
	if w.OnRefund == nil {
		return jobs.Step{}, cases.Open(ctx, tx, cases.Case{
			Finding: "unhandled:" + r.PublicID, Subject: r.Subject, Kind: paytype.CaseFlagged, Reason: paytype.ReasonRefundUnhandled,
			Amount: r.Amount, Currency: r.Currency, Since: w.Now(),
			Detail: r.Money().String() + " went back to the payer, and the app has no OnRefund, so it keeps the credit: take that back, then dismiss this case",
		})
	}
	return w.OnRefund.Step(tx, r.Subject, r), nil
}

func take(ctx context.Context, tx *jobs.Tx) (locked *Locked, r rules.Refund, found bool, err error) {
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return nil, r, false, err
	}
	if locked, err = Lock(ctx, tx.Tx, tx.Job.Subject); err != nil {
		return nil, r, false, err
	}
	r, found = locked.Find(func(r rules.Refund) bool { return r.ID == tx.Job.TargetID })
	return locked, r, found, nil
}
