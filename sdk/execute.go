package sdk

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/settle"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/upkeep"
)

// wire gives each kind of job to its stage, and each stage the app's handlers.
func (w *Worker) wire() {
	settler := &settle.Settler{
		Env:       w.client.env,
		Policy:    w.config.policy(),
		OnSuccess: w.paymentHook(w.config.OnSuccess),
		OnFailure: w.paymentHook(w.config.OnFailure),
		OnHeld:    w.paymentHook(w.config.OnHeld),
		OnExpired: hook(w, w.config.OnExpired, newOrder),
	}
	w.announcer = upkeep.Announcer{Env: w.client.env, Pool: w.control, OnCase: w.caseHook()}
	refunder := &refunds.Worker{Env: w.client.env, Pool: w.client.calls, OnRefund: hook(w, w.config.OnRefund, newRefund)}
	preparations := map[string]engine.Preparation{
		store.JobSuccess:     settler.Success,
		store.JobFailure:     settler.Failure,
		store.JobHeld:        settler.Held,
		store.JobReconcile:   settler.Reconsider,
		store.JobExpired:     settler.Expire,
		store.JobFindAccount: w.client.findAccount,
		store.JobCase:        w.announcer.Announce,
		store.JobRefunded:    refunder.Tell,
		store.JobVouched:     w.client.keeper().Vouched,
		store.JobAnnounced:   w.client.keeper().Announced,
		store.JobReprocess:   w.client.receiver.Reprocess,
	}
	w.router = engine.Router{
		Preparations: preparations, Pool: w.client.handlers, Tasks: w.config.Tasks,
		HandlerTimeout: w.config.HandlerTimeout, TaskTimeout: w.config.TaskTimeout, Telemetry: w.client.env.Telemetry,
		Calls: map[string]func(context.Context, store.Job) error{
			store.JobRefund: refunder.Advance,
			store.JobClose: func(ctx context.Context, job store.Job) error {
				return w.client.counter(w.client.calls).Close(ctx, job, job.Attempts < min(2, len(w.client.config.RetrySchedule)))
			},
		},
	}
}

func (w *Worker) paymentHook(handler PaymentHandler) stage.Hook[store.Payment] {
	return hook(w, handler, newPayment)
}

func (w *Worker) caseHook() stage.Hook[store.Case] {
	if w.config.OnCase == nil {
		return nil
	}
	return hook(w, func(ctx context.Context, tx *Tx, c Case) error {
		tx.taskTarget = store.SilentTask
		return w.config.OnCase(ctx, tx, c)
	}, newCase)
}

// hook gives an app's handler the public forms of its arguments.
func hook[Row, Public any](w *Worker, handler func(context.Context, *Tx, Public) error, convert func(Row) Public) stage.Hook[Row] {
	if handler == nil {
		return nil
	}
	return func(ctx context.Context, tx *store.Tx, subject store.Subject, row Row) error {
		return handler(ctx, &Tx{IDB: tx.Bun, tx: tx, subject: subject, now: w.client.config.Now}, convert(row))
	}
}

func newOrder(d store.Declaration) Order {
	return Order{Merchant: d.Merchant, Reference: d.Reference, Account: d.Account, Amount: Money{Minor: d.Amount, Currency: d.Currency}}
}
