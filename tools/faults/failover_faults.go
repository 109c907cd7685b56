//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/tools/faults/app"
	"github.com/payonce/payonce/tools/faults/checker"
)

const undonePerRestore = 24

// makeReadOnly takes effect when a request has been answered 503 by a receiver
// with new, read-only sessions. It fails if the app writes meanwhile, or is slow to
// write again.
func makeReadOnly(ctx context.Context, w *world, random *rand.Rand) error {
	// This session began before the change, so it can undo it.
	admin, err := w.db.Acquire(ctx)
	if err != nil {
		return err
	}
	defer w.db.Reset()
	defer admin.Release()
	webhooks := func() (count int, err error) {
		err = admin.QueryRow(ctx, `SELECT count(*) FROM payonce.audit_log WHERE kind = 'webhook'`).Scan(&count)
		return count, err
	}

	if _, err := admin.Exec(ctx, `ALTER DATABASE postgres SET default_transaction_read_only = on`); err != nil {
		return err
	}
	// A session that was starting during the first round may have missed the change.
	if err := errors.Join(w.endAppSessions(ctx), w.endAppSessions(ctx)); err != nil {
		return err
	}
	before, err := webhooks()
	if err != nil {
		return err
	}
	sleep(ctx, time.Second)
	if err := holdUntilRise(ctx, between(random, 0, 2), w.traffic.Unavailable); err != nil {
		return err
	}
	if during, err := webhooks(); err != nil || during != before {
		return errors.Join(err, errors.New("the app wrote to a read-only database"))
	}
	if _, err := admin.Exec(ctx, `ALTER DATABASE postgres RESET default_transaction_read_only`); err != nil {
		return err
	}
	return recovers(ctx, "store a webhook", func() bool {
		after, err := webhooks()
		return err == nil && after > before
	})
}

// restoreBackup restores a backup while a task from after it is running. It takes
// effect when that task's id has gone to another job. Between the backup and the
// restore only a few customers pay, whom a reconciliation must find again.
func restoreBackup(ctx context.Context, w *world, random *rand.Rand) error {
	if err := w.catchUp(ctx); err != nil {
		return err
	}
	// The orders are in the backup, and their credits and tasks are not.
	w.workerProxy.Refuse()
	defer w.workerProxy.Restore()
	var orders []string
	for range 3 {
		orders = append(orders, app.SlowTask.Reference(w.newOrder()))
		if err := w.traffic.OrderUnannounced(ctx, random, orders[len(orders)-1]); err != nil {
			return err
		}
	}
	resume := w.traffic.Pause()
	defer resume()
	if err := scratch.BackUp(ctx, w.postgres.URL()); err != nil {
		return err
	}
	w.workerProxy.Restore()
	undone := make([]string, undonePerRestore)
	for i := range undone {
		undone[i] = w.newOrder()
	}
	if err := w.traffic.OrderUndone(ctx, random, undone); err != nil {
		return err
	}

	var taskID int64
	var reference string
	err := until(ctx, glance, func() bool {
		return w.db.QueryRow(ctx, `SELECT id, reference FROM payonce.jobs WHERE lane = $1 AND state = 'queued' AND reference = ANY ($2)`,
			"task:"+string(app.SlowTask), orders).Scan(&taskID, &reference) == nil && w.journal().Culprit(reference) != 0
	})
	if err != nil {
		return err
	}
	w.workerProxy.Refuse()
	if err := w.restore(ctx); err != nil {
		return err
	}
	resume()

	// The workers are still cut off, so the job that gets the id stays open.
	for reused := false; !reused; {
		if err := w.traffic.OrderUnannounced(ctx, random, w.newOrder()); err != nil {
			return err
		}
		if err := w.db.QueryRow(ctx, `SELECT coalesce(max(id), 0) >= $1 FROM payonce.jobs`, taskID).Scan(&reused); err != nil {
			return err
		}
	}
	for _, order := range orders {
		if err := w.journal().EndSlowTask(order); err != nil {
			return err
		}
	}
	// The next backup must have this restore's case.
	err = recovers(ctx, "open a case about the restore", func() bool {
		var cases int
		return w.db.QueryRow(ctx, checker.RestoreCases).Scan(&cases) == nil && cases >= w.restores
	})
	if err != nil {
		return err
	}
	if errors.Is(syscall.Kill(w.journal().Culprit(reference), 0), syscall.ESRCH) {
		// Another fault has killed the task's worker.
		return errMissed
	}
	return nil
}

// catchUp holds customers back until few jobs are due. A restore undoes all the work
// on a backlog, so one that missed would otherwise face a larger backlog each time.
func (w *world) catchUp(ctx context.Context) error {
	defer w.traffic.Pause()()
	return until(ctx, 10*glance, func() (few bool) {
		return w.db.QueryRow(ctx, `SELECT count(*) < 100 FROM payonce.jobs WHERE state <> 'dead' AND due_at <= now()`).Scan(&few) == nil && few
	})
}

// restore notes the credits that it undoes. The workers must be cut off.
func (w *world) restore(ctx context.Context) error {
	credits := func() ([]string, error) {
		rows, _ := w.db.Query(ctx, `SELECT id FROM credits ORDER BY id COLLATE "C"`) // CollectRows has the error
		return pgx.CollectRows(rows, pgx.RowTo[string])
	}
	if err := w.endAppSessions(ctx); err != nil {
		return err
	}
	before, err := credits()
	if err != nil {
		return err
	}
	if err := scratch.Restore(ctx, w.postgres.URL()); err != nil {
		return err
	}
	w.restores++
	after, err := credits()
	for _, id := range before {
		if _, kept := slices.BinarySearch(after, id); !kept {
			w.undoneCredits[id] = true
		}
	}
	return err
}

// endAppSessions returns when the sessions that the app had are gone.
func (w *world) endAppSessions(ctx context.Context) error {
	var pids []int32
	err := w.db.QueryRow(ctx, `
		SELECT array_agg(pid) FILTER (WHERE pg_terminate_backend(pid) IS NOT NULL) FROM pg_stat_activity
		WHERE backend_type = 'client backend' AND application_name <> $1`, suiteSessions).Scan(&pids)
	if err != nil {
		return fmt.Errorf("end the app's sessions: %w", err)
	}
	return until(ctx, glance, func() (gone bool) {
		return w.db.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = ANY ($1))`, pids).Scan(&gone) == nil && gone
	})
}
