package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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

// finish records how a run ended.
func (e *Engine) finish(job Job, err error) {
	defer e.letGo(job)
	now := e.Now()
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
		setback.DueAt, setback.Detail = now.Add(postponeDelay), Describe(job, err)
	case job.Outages < freeOutages && (is[interrupted](err) || e.databaseDown()):
		setback = unchanged(job, now)
		setback.Interrupted = true
		setback.DueAt, setback.Verdict, setback.Detail = now.Add(postponeDelay), paytype.VerdictInterrupted, Describe(job, err)
	default:
		setback = e.failure(job, now, err)
	}
	LogSetback(e.Logger, job, setback, err)
	e.persist(e.aborted, "record a failed job", func(ctx context.Context) error {
		return SetBack(ctx, e.Control, job, setback)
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
	return Setback{At: now, DueAt: job.DueAt, Attempts: job.Attempts}
}

// failure uses an attempt. A handler cannot revoke itself or put its case off, as a task can.
func (e *Engine) failure(job Job, now time.Time, err error) Setback {
	skips := IsPermanent(err) || errors.Is(err, asynq.RevokeTask) || (errors.Is(err, asynq.SkipRetry) && !is[retryIn](err))
	if skips || job.Attempts >= len(e.RetrySchedule) {
		return Failure(job, now, err, 0, false)
	}
	return Failure(job, now, err, e.RetrySchedule[job.Attempts], true)
}

// Failure returns a used attempt, after which the job runs again or is dead.
func Failure(job Job, now time.Time, err error, wait time.Duration, again bool) Setback {
	setback := Setback{At: now, DueAt: now.Add(wait), Attempts: job.Attempts + 1, Verdict: paytype.VerdictFailed}
	setback.Detail = Describe(job, fmt.Errorf("attempt %d: %w", setback.Attempts, err))
	if !again {
		setback.DueAt, setback.Dead, setback.Verdict = now, true, paytype.VerdictDead
	}
	return setback
}

// loss blames a job for its worker's death only if no other suspect ran beside it.
func (e *Engine) loss(job LostJob, now time.Time) Setback {
	setback := unchanged(job.Job, now)
	setback.Verdict, setback.Detail = paytype.VerdictInterrupted, Describe(job.Job, errors.New("its worker vanished"))
	if job.RanAlone {
		setback = e.failure(job.Job, now, errors.New("its worker vanished again while running it"))
	}
	setback.Lost = true
	return setback
}

// Describe words an error for the audit log.
func Describe(job Job, err error) string {
	return text.Clean(job.Name()+": "+askedWait.ReplaceAllString(err.Error(), ""), maxErrorLength)
}

// LogSetback logs one that has a cause to tell.
func LogSetback(logger *slog.Logger, job Job, setback Setback, err error) {
	if setback.Detail == "" {
		return
	}
	logger = logger.With("account", job.Account, "transaction_id", job.TransactionID, "reference", job.Reference, "error", setback.Detail)
	if stack := guard.Stack(err); stack != "" {
		logger = logger.With("stack", stack)
	}
	if setback.Dead {
		logger.Error("work is dead and needs a person")
		return
	}
	logger.Warn("work will be tried again", "due_at", setback.DueAt)
}
