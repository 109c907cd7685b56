package sdk

import (
	"context"
	"errors"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/settle"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/text"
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
	w.refunds = &refunds.Worker{Env: w.client.env, Pool: w.handlers, OnRefund: hook(w, w.config.OnRefund, newRefund)}
	w.preparations = map[string]engine.Preparation{
		store.JobSuccess:     settler.Success,
		store.JobFailure:     settler.Failure,
		store.JobHeld:        settler.Held,
		store.JobReconcile:   settler.Reconsider,
		store.JobExpired:     settler.Expire,
		store.JobFindAccount: w.client.findAccount,
		store.JobCase:        w.announcer.Announce,
		store.JobRefunded:    w.refunds.Tell,
		store.JobVouched:     w.client.keeper().Vouched,
		store.JobAnnounced:   w.client.keeper().Announced,
		store.JobReprocess:   w.client.receiver.Reprocess,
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

func (w *Worker) execute(ctx context.Context, job store.Job) error {
	ctx, span := w.client.env.Telemetry.Start(ctx, "payonce."+job.Kind, job.Trace)
	var err error
	if prepare, known := w.preparations[job.Kind]; known {
		err = engine.Transact(ctx, w.handlers, job, w.config.HandlerTimeout, prepare)
	} else if job.Kind == store.JobRefund {
		err = w.refunds.Advance(ctx, job)
	} else if job.Kind == store.JobTask {
		err = w.runTask(ctx, job)
	} else if job.Kind == store.JobClose {
		err = w.client.counter(w.checks).Close(ctx, job, job.Attempts < min(2, len(w.client.config.RetrySchedule)))
	} else {
		err = engine.Postpone(errors.New("only a newer release can run this work"))
	}

	var failure string
	if err != nil {
		failure = text.Clean(err.Error(), text.MaxDetailLength)
	}
	w.client.env.Telemetry.Ran(ctx, job.Name(), err)
	span.End(job.Account, job.TransactionID, "", failure)
	return err
}

func (w *Worker) runTask(ctx context.Context, job store.Job) error {
	handler, ok := w.config.Tasks[job.Name()]
	if !ok {
		return engine.Postpone(errors.New("this worker has no handler for it"))
	}
	ctx = context.WithValue(ctx, taskRunKey{}, taskRun{key: job.TaskKey, attempt: job.Attempts + 1})
	return engine.CallApp(ctx, w.config.TaskTimeout, func(ctx context.Context) error {
		return handler.ProcessTask(ctx, asynq.NewTask(job.Name(), job.Payload))
	})
}
