package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// One loss is an ordinary deploy or crash. After the second, the job may be
	// what kills its worker.
	suspectAfterLosses = 2

	// An outage interrupts a job once. A job that keeps losing its connection is
	// the cause, and starts to use attempts.
	freeOutages = 5

	postponeDelay  = time.Second
	maxErrorLength = 2000
)

func isSuspect(job Job) bool { return job.Losses >= suspectAfterLosses }

type postponed struct{ error }

func (e postponed) Unwrap() error { return e.error }

// Postpone marks an error that came before the app's code ran. It costs no attempt.
func Postpone(err error) error {
	if err == nil {
		return nil
	}
	return postponed{err}
}

type interrupted struct{ error }

func (e interrupted) Unwrap() error { return e.error }

// Interrupt marks an error that came with the loss of the job's connection.
func Interrupt(err error) error { return interrupted{err} }

type permanent struct{ error }

func (e permanent) Unwrap() error { return e.error }

// Permanent marks an error that no retry will cure.
func Permanent(err error) error { return permanent{err} }

type retryIn struct {
	error
	wait time.Duration
}

func (e retryIn) Unwrap() error { return e.error }

// RetryIn marks an error that sets its own wait, in place of the schedule.
func RetryIn(wait time.Duration, err error) error { return retryIn{err, wait} }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// finish records how a run ended.
func (e *Engine) finish(job Job, err error) {
	defer e.letGo(job)
	now := e.Now()
	// Only a task can revoke itself. A handler that tries is dead, so that its payment is seen.
	if job.Kind == KindTask && (err == nil || errors.Is(err, asynq.RevokeTask)) {
		detail := job.Name()
		if err != nil {
			detail = describe(job, fmt.Errorf("revoked: %w", err))
		}
		e.persist(e.aborted, "record a finished task", func(ctx context.Context) error {
			return completeTask(ctx, e.Control, job, now, detail)
		})
		return
	}
	if err == nil {
		return
	}

	if run, ok := errors.AsType[escaped](err); ok {
		e.recordEscape(job, now, run)
		return
	}

	var setback Setback
	switch {
	case errors.Is(err, errAborted):
		setback = unchanged(job, now)
	case is[postponed](err):
		setback = unchanged(job, now)
		setback.DueAt, setback.Detail = now.Add(postponeDelay), describe(job, err)
	case job.Outages < freeOutages && (is[interrupted](err) || e.databaseDown()):
		setback = unchanged(job, now)
		setback.Outages++
		setback.DueAt, setback.Verdict, setback.Detail = now.Add(postponeDelay), paytype.VerdictInterrupted, describe(job, err)
	default:
		setback = e.failure(job, now, err)
	}
	e.log(job, setback, err)
	e.persist(e.aborted, "record a failed job", func(ctx context.Context) error {
		return saveSetback(ctx, e.Control, job, setback)
	})
}

// databaseDown counts a read-only database as down.
func (e *Engine) databaseDown() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if e.Heartbeats.Writable(ctx) {
		return false
	}
	// The first try may only have found a connection from before an outage.
	return !e.Heartbeats.Writable(ctx)
}

func unchanged(job Job, now time.Time) Setback {
	return Setback{At: now, DueAt: job.DueAt, Attempts: job.Attempts, Losses: job.Losses, Outages: job.Outages}
}

// failure uses an attempt.
func (e *Engine) failure(job Job, now time.Time, err error) Setback {
	setback := unchanged(job, now)
	setback.Attempts++
	setback.Detail = describe(job, fmt.Errorf("attempt %d: %w", setback.Attempts, err))
	wait, again := e.retryWait(job, err)
	setback.DueAt, setback.Verdict = now.Add(wait), paytype.VerdictFailed
	if !again {
		setback.Dead, setback.Verdict = true, paytype.VerdictDead
	}
	return setback
}

func (e *Engine) retryWait(job Job, err error) (wait time.Duration, again bool) {
	own, ownWait := errors.AsType[retryIn](err)
	switch {
	case is[permanent](err), errors.Is(err, asynq.SkipRetry), errors.Is(err, asynq.RevokeTask):
		return 0, false
	case ownWait && job.Kind == KindTask:
		return own.wait, true
	case job.Attempts < len(e.RetrySchedule):
		return e.RetrySchedule[job.Attempts], true
	default:
		return 0, false
	}
}

// loss blames a job for its worker's death only if no other suspect ran beside it.
func (e *Engine) loss(job LostJob, now time.Time) Setback {
	setback := unchanged(job.Job, now)
	setback.Verdict, setback.Detail = paytype.VerdictInterrupted, describe(job.Job, errors.New("its worker vanished"))
	if job.RanAlone {
		setback = e.failure(job.Job, now, errors.New("its worker vanished again while running it"))
	}
	setback.Losses++
	return setback
}

func describe(job Job, err error) string {
	return text.Clean(job.Name()+": "+err.Error(), maxErrorLength)
}

func (e *Engine) log(job Job, setback Setback, err error) {
	if setback.Detail == "" {
		return
	}
	logger := e.Logger.With("account", job.Account, "transaction_id", job.TransactionID, "reference", job.Reference, "error", setback.Detail)
	if stack := guard.Stack(err); stack != "" {
		logger = logger.With("stack", stack)
	}
	if setback.Dead {
		logger.Error("work is dead and needs a person")
		return
	}
	logger.Warn("work will be tried again", "due_at", setback.DueAt)
}
