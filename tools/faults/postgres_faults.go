//go:build unix

package main

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"time"

	"github.com/payonce/payonce/internal/scratch"
)

// stopPostgres takes effect when a request has been answered 503.
func stopPostgres(ctx context.Context, w *world, random *rand.Rand) error {
	if err := w.postgres.Stop(scratch.Immediate); err != nil {
		return err
	}
	if err := holdUntilRise(ctx, between(random, 0, 2), w.traffic.Unavailable); err != nil {
		return err
	}
	defer w.db.Reset()
	return w.postgres.Start(ctx)
}

// cutConnections resets every connection, and new ones until a request has been answered 503.
func cutConnections(ctx context.Context, w *world, random *rand.Rand) error {
	w.receiverProxy.Refuse()
	w.workerProxy.Refuse()
	defer w.receiverProxy.Restore()
	defer w.workerProxy.Restore()
	return holdUntilRise(ctx, between(random, 0, 0.3), w.traffic.Unavailable)
}

// loseClaimReply matches on the claim's data: it is one prepared statement, with no
// COMMIT to look for.
func loseClaimReply(ctx context.Context, w *world, random *rand.Rand) error {
	reference := w.newOrder()
	lost := w.receiverProxy.LoseReply(reference)
	if err := w.traffic.OrderUnannounced(ctx, random, reference); err != nil {
		return err
	}
	return await(ctx, lost)
}

// loseCommitReply cannot aim, since every COMMIT looks the same on the wire. It
// counts only when a worker logs that the one it hit was a success handler's.
func loseCommitReply(ctx context.Context, w *world, _ *rand.Rand) error {
	before, err := w.doubtfulCommits()
	if err != nil {
		return err
	}
	if err := await(ctx, w.workerProxy.LoseReply("commit\x00")); err != nil {
		return err
	}
	sleep(ctx, 300*time.Millisecond)
	if after, err := w.doubtfulCommits(); err != nil || after > before {
		return err
	}
	return errMissed
}

func (w *world) doubtfulCommits() (count int, err error) {
	for _, worker := range w.workers {
		log, err := os.ReadFile(worker.LogPath())
		if err != nil {
			return 0, err
		}
		count += bytes.Count(log, []byte("success: commit: "))
	}
	return count, nil
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
