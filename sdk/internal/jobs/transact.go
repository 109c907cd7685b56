package jobs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// serverGrace lets the SDK's own timeout come before the server's.
	serverGrace = 2 * time.Second

	// transactionGrace covers the locks before a handler and the commit after it.
	transactionGrace = 10 * time.Second
)

// ErrTimedOut is the error of the app's code that outlasts its timeout.
var ErrTimedOut = errors.New("timed out")

// Step is what remains of a job once the SDK has made its own writes.
type Step struct {
	// Handler is nil if the app has nothing to do.
	Handler func(ctx context.Context) error

	// Instead, if set, may answer the handler's error with another way to complete the
	// job, in a new transaction.
	Instead func(err error) Preparation

	// Committed, if set, runs after the commit.
	Committed func()
}

// Preparation takes a job, locks what it is about, and makes the SDK's writes.
type Preparation func(ctx context.Context, tx *Tx) (Step, error)

// Tx is the transaction that completes a job.
type Tx struct {
	*pg.Tx
	Job Job

	// Timeout is how long the server lets a statement run, or the transaction idle.
	Timeout time.Duration
}

// Take completes the job, if the transaction commits. It reports false if the lease is lost.
func (tx *Tx) Take(ctx context.Context) (bool, error) { return takeJob(ctx, tx.Tx, tx.Job, tx.Timeout) }

// CallApp runs the app's code, which may panic or hang.
func CallApp(ctx context.Context, timeout time.Duration, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrTimedOut)
	defer cancel()
	return guard.Run(ctx, func() error {
		growStack()
		return fn(ctx)
	})
}

// Transact commits a job's completion and the app's writes together, or neither.
func Transact(parent context.Context, pool *pg.Pool, job Job, timeout time.Duration, prepare Preparation) error {
	// Cancelling rolls back, without waiting for a handler that is stuck.
	ctx, rollBack := context.WithTimeout(parent, timeout+transactionGrace)
	defer rollBack()

	tx, watch, err := pool.BeginWatched(ctx)
	if err != nil {
		return Postpone(err)
	}
	next, err := prepare(ctx, &Tx{Tx: tx, Job: job, Timeout: timeout + serverGrace})
	// What waiting will not cure uses attempts, so that it ends before a person.
	if errors.Is(err, paytype.ErrUnknownAccount) || (pg.Refused(err) && !pg.Contended(err)) {
		return err
	}
	if err != nil {
		return Postpone(err)
	}

	if next.Handler != nil {
		if err := CallApp(ctx, timeout, next.Handler); err != nil {
			blamed := blame(tx, watch, err)
			if watch.Ended() {
				return escaped{returned: err}
			}
			if next.Instead == nil || next.Instead(err) == nil {
				return blamed
			}
			rollBack()
			return Transact(parent, pool, job, timeout, next.Instead(err))
		}
	}

	switch err := watch.Commit(tx); {
	case watch.Ended():
		return escaped{}
	case errors.Is(err, sql.ErrTxDone) && ctx.Err() == nil:
		return Permanent(errors.New("the handler rolled back the transaction that the SDK owns, and returned no error. Nothing was written"))
	case err != nil && watch.LeftOpen():
		return fmt.Errorf("commit: %w", pg.ErrBusy)
	case pg.Refused(err):
		return fmt.Errorf("the commit was refused; did the handler ignore a failed statement? %w", err)
	case err != nil:
		// If the commit went through after all, the job is gone and this is ignored.
		return Interrupt(fmt.Errorf("commit: %w", err))
	}
	if next.Committed != nil {
		next.Committed()
	}
	return nil
}

// blame tells a handler's own failure from the loss of its connection.
func blame(tx *pg.Tx, watch *pg.Watch, err error) error {
	// An expired context also breaks the connection, through the handler's doing.
	if errors.Is(err, ErrTimedOut) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return err
	}
	if rollbackErr := tx.Bun.Rollback(); rollbackErr != nil && !errors.Is(rollbackErr, sql.ErrTxDone) && !watch.LeftOpen() {
		return Interrupt(err)
	}
	return err
}
