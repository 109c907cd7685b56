package sdk

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/decisions"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/settle"
	"github.com/payonce/payonce/sdk/internal/stage"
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
	w.announcer = decisions.Announcer{Env: w.client.env, Pool: w.control, OnCase: w.caseHook()}
	refunder := &refunds.Worker{Env: w.client.env, Pool: w.client.calls, OnRefund: hook(w, w.config.OnRefund, newRefund)}
	prober := w.client.prober(w.client.calls)
	prober.OnProbe = w.config.OnProbe
	preparations := map[string]jobs.Preparation{
		jobs.KindSuccess:     settler.Success,
		jobs.KindFailure:     settler.Failure,
		jobs.KindHeld:        settler.Held,
		jobs.KindReconsider:  settler.Reconsider,
		jobs.KindExpired:     settler.Expire,
		jobs.KindLinkDate:    settler.LinkDate,
		jobs.KindFindAccount: w.client.findAccount,
		cases.JobKind:        w.announcer.Announce,
		jobs.KindRefunded:    refunder.Tell,
		jobs.KindVouched:     w.client.keeper().Vouched,
		jobs.KindAnnounced:   w.client.keeper().Announced,
		jobs.KindReprocess:   w.client.receiver.Reprocess,
	}
	w.router = jobs.Router{
		Preparations: preparations, Pool: w.client.handlers,
		HandlerTimeout: w.config.HandlerTimeout, Telemetry: w.client.env.Telemetry,
		Calls: map[string]func(context.Context, jobs.Job) error{
			jobs.KindRefund: refunder.Advance,
			jobs.KindProbe:  prober.Run,
			jobs.KindClose: func(ctx context.Context, job jobs.Job) error {
				return w.client.counter(w.client.calls).Close(ctx, job, job.Attempts < min(2, len(w.client.config.RetrySchedule)))
			},
		},
	}
}

func (w *Worker) paymentHook(handler PaymentHandler) stage.Hook[rules.Payment] {
	return hook(w, handler, newPayment)
}

func (w *Worker) caseHook() stage.Hook[cases.Case] {
	if w.config.OnCase == nil {
		return nil
	}
	return hook(w, func(ctx context.Context, tx *Tx, c Case) error {
		tx.taskTarget = cases.SilentTask
		return w.config.OnCase(ctx, tx, c)
	}, newCase)
}

// hook gives an app's handler the public forms of its arguments.
func hook[Row, Public any](w *Worker, handler func(context.Context, *Tx, Public) error, convert func(Row) Public) stage.Hook[Row] {
	if handler == nil {
		return nil
	}
	return func(ctx context.Context, tx *pg.Tx, subject rules.Subject, row Row) error {
		return handler(ctx, &Tx{IDB: tx.Bun, tx: tx, subject: subject, now: w.client.config.Now}, convert(row))
	}
}

func newOrder(e settle.Expiry) Order {
	return Order{Merchant: e.Merchant, Reference: e.Reference, Account: e.Account, AccountKey: e.AccountKey, Amount: e.Amount, LinkExpiresAt: e.LinkDate}
}
