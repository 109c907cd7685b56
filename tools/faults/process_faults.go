//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/payonce/payonce/tools/faults/app"
	"github.com/payonce/payonce/tools/faults/checker"
	"github.com/payonce/payonce/tools/faults/supervisor"
)

func killReceiver(ctx context.Context, w *world, random *rand.Rand) error {
	return w.kill(ctx, w.receivers[random.IntN(len(w.receivers))])
}

func killWorker(ctx context.Context, w *world, random *rand.Rand) error {
	return w.kill(ctx, w.workers[random.IntN(len(w.workers))])
}

func killMailer(ctx context.Context, w *world, _ *rand.Rand) error { return w.kill(ctx, w.mailer) }

// kill counts only a process that was up and running.
func (w *world) kill(ctx context.Context, process *supervisor.Process) error {
	pid := process.PID()
	if int64(pid) == w.frozen.Load() || !process.Signal(pid, syscall.SIGKILL) {
		return errMissed
	}
	return until(ctx, glance, func() bool { return process.PID() != pid })
}

// freezeWorker has a worker stop between a handler's writes and their commit. It
// is woken only when another worker has credited that payment, which proves that
// the lease ran out.
func freezeWorker(ctx context.Context, w *world, random *rand.Rand) error {
	reference, pid, err := w.provoke(ctx, random, app.Freeze)
	if err != nil {
		return err
	}
	w.frozen.Store(int64(pid))
	defer w.frozen.Store(0)

	err = until(ctx, time.Second, func() (credited bool) {
		// While Postgres is down the answer stays no.
		_ = w.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM credits WHERE reference = $1)`, reference).Scan(&credited)
		return credited
	})
	for _, worker := range w.workers {
		if worker.Signal(pid, syscall.SIGCONT) {
			return err
		}
	}
	return errMissed
}

func provoke(mischief app.Mischief) injection {
	return func(ctx context.Context, w *world, random *rand.Rand) error {
		_, _, err := w.provoke(ctx, random, mischief)
		return err
	}
}

// provoke places an order that makes its handler misbehave, and returns the
// worker in which it did.
func (w *world) provoke(ctx context.Context, random *rand.Rand, mischief app.Mischief) (reference string, pid int, err error) {
	reference = mischief.Reference(w.newOrder())
	var wait string
	if mischief.Incurable() {
		wait = checker.WaitDead
	}
	if err := w.traffic.Order(ctx, random, reference, wait); err != nil {
		return "", 0, err
	}
	err = until(ctx, glance, func() bool {
		pid = w.journal().Culprit(reference)
		return pid != 0
	})
	return reference, pid, err
}

// newOrder has a fixed width, so that no reference is the start of another.
func (w *world) newOrder() string { return fmt.Sprintf("FAULT-%06d", w.orders.Add(1)) }
