package sdk

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/text"
)

const (
	// serverGrace lets the SDK's own timeout come before the server's.
	serverGrace = 2 * time.Second

	// transactionGrace covers the locks before a handler and the commit after it.
	transactionGrace = 10 * time.Second
)

var errTimedOut = errors.New("timed out")

// step is what remains of a job once the SDK has made its own writes.
type step struct {
	subject store.Subject

	// handler is nil if the app has nothing to do.
	handler func(ctx context.Context, tx *Tx) error

	// committed, if set, runs after the commit.
	committed func()
}

// preparation takes a job, locks what it is about, and makes the SDK's writes.
type preparation func(ctx context.Context, tx *store.Tx, job store.Job) (step, error)

func (w *Worker) execute(ctx context.Context, job store.Job) error {
	ctx, span := w.client.telemetry.Start(ctx, "payonce."+job.Kind, job.Trace)
	var err error
	switch job.Kind {
	case store.JobTask:
		err = w.runTask(ctx, job)
	case store.JobSuccess:
		err = w.transact(ctx, job, w.prepareSuccess)
	case store.JobFailure:
		err = w.transact(ctx, job, w.onPayment(w.prepareFailure))
	case store.JobHeld:
		err = w.transact(ctx, job, w.onPayment(w.prepareHeld))
	case store.JobReconcile:
		err = w.transact(ctx, job, w.onPayment(w.reconcile))
	case store.JobExpired:
		err = w.transact(ctx, job, w.prepareExpiry)
	case store.JobReprocess:
		err = w.transact(ctx, job, w.reprocess)
	default:
		err = engine.Postpone(errors.New("only a newer release can run this work"))
	}

	var failure string
	if err != nil {
		failure = text.Clean(err.Error(), maxDetailLength)
	}
	w.client.telemetry.Ran(ctx, job.Name(), err)
	span.End(job.Account, job.TransactionID, "", failure)
	return err
}

func (w *Worker) runTask(ctx context.Context, job store.Job) error {
	handler, ok := w.config.Tasks[job.Name()]
	if !ok {
		return engine.Postpone(errors.New("this worker has no handler for it"))
	}
	ctx = context.WithValue(ctx, idempotencyKey{}, job.TaskKey)
	return callApp(ctx, w.config.TaskTimeout, func(ctx context.Context) error {
		return handler.ProcessTask(ctx, asynq.NewTask(job.Name(), job.Payload))
	})
}

func callApp(ctx context.Context, timeout time.Duration, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimedOut)
	defer cancel()
	return guard.Run(ctx, func() error { return fn(ctx) })
}

func (w *Worker) serverTimeout() time.Duration { return w.config.HandlerTimeout + serverGrace }

// transact commits a job's completion and the app's writes together, or neither.
func (w *Worker) transact(ctx context.Context, job store.Job, prepare preparation) error {
	// Cancelling rolls back, without waiting for a handler that is stuck.
	ctx, rollBack := context.WithTimeout(ctx, w.config.HandlerTimeout+transactionGrace)
	defer rollBack()

	tx, err := w.handlers.Begin(ctx)
	if err != nil {
		return engine.Postpone(err)
	}
	next, err := prepare(ctx, tx, job)
	// What waiting will not cure uses attempts, so that it ends before a person.
	if errors.Is(err, ErrUnknownAccount) || (store.Refused(err) && !store.Contended(err)) {
		return err
	}
	if err != nil {
		return engine.Postpone(err)
	}

	if next.handler != nil {
		appTx := &Tx{IDB: tx.Bun, tx: tx, subject: next.subject, now: w.client.config.Now}
		err := callApp(ctx, w.config.HandlerTimeout, func(ctx context.Context) error { return next.handler(ctx, appTx) })
		if err != nil {
			return blame(tx, err)
		}
	}

	switch err := tx.Bun.Commit(); {
	case errors.Is(err, sql.ErrTxDone):
		return errors.New("the handler ended the transaction that the SDK owns")
	case store.Refused(err):
		return fmt.Errorf("the commit was refused; did the handler ignore a failed statement? %w", err)
	case err != nil:
		// If the commit went through after all, the job is gone and this is ignored.
		return engine.Interrupt(fmt.Errorf("commit: %w", err))
	}
	if next.committed != nil {
		next.committed()
	}
	return nil
}

// blame tells a handler's own failure from the loss of its connection.
func blame(tx *store.Tx, err error) error {
	// An expired context also breaks the connection, through the handler's doing.
	if errors.Is(err, errTimedOut) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return err
	}
	if rollbackErr := tx.Bun.Rollback(); rollbackErr != nil && !errors.Is(rollbackErr, sql.ErrTxDone) {
		return engine.Interrupt(err)
	}
	return err
}
