package engine

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
)

const (
	// The relay's pause after it has sent something, and after it has not.
	relayBusyPause = 50 * time.Millisecond
	relayIdlePause = 150 * time.Millisecond

	relayBackoff = time.Second
)

// Queue carries dispatches to the engines that serve their lane.
type Queue interface {
	Send(ctx context.Context, d store.Dispatch) error

	// Lost returns those of the dispatches that it will not deliver.
	Lost(ctx context.Context, dispatches []store.Dispatch) ([]store.Dispatch, error)
}

// Relay moves due jobs to the queue, and recalls those that it loses, until ctx ends.
func (e *Engine) Relay(ctx context.Context, queue Queue) {
	report := Trouble{Logger: e.Logger, Doing: "dispatch work"}
	var nextAudit time.Time
	for ctx.Err() == nil {
		sent, err := e.relayDue(ctx, queue)
		if err == nil && time.Now().After(nextAudit) {
			nextAudit = time.Now().Add(e.Lease / beatsPerLease)
			err = e.recallLost(ctx, queue)
		}
		switch report.Observe(ctx, err); {
		case err != nil:
			Sleep(ctx, relayBackoff)
		case sent:
			Sleep(ctx, relayBusyPause)
		default:
			Sleep(ctx, relayIdlePause)
		}
	}
}

func (e *Engine) relayDue(ctx context.Context, queue Queue) (sent bool, err error) {
	// A stop must not cut in between marking jobs queued and sending them.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
	defer cancel()
	dispatches, err := e.Control.DispatchJobs(ctx, e.Lanes, e.Now(), rand.Text())
	if err != nil {
		return false, err
	}
	for i, d := range dispatches {
		if err := queue.Send(ctx, d); err != nil {
			e.recall(dispatches[i:]...)
			return false, err
		}
	}
	return len(dispatches) > 0, nil
}

// recallLost asks the queue about dispatches that are slow to start, so that a
// backlog is not sent over and over.
func (e *Engine) recallLost(ctx context.Context, queue Queue) error {
	var queued []store.Dispatch
	err := bounded(ctx, func(ctx context.Context) (err error) {
		queued, err = e.Control.QueuedDispatches(ctx, e.Lanes, e.Lease/3)
		return err
	})
	if err != nil {
		return err
	}
	lost, err := queue.Lost(ctx, queued)
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		e.Logger.Info("sending lost dispatches again", "dispatches", len(lost))
		e.recall(lost...)
	}
	return nil
}

// recall is best effort: recallLost finds what it misses.
func (e *Engine) recall(dispatches ...store.Dispatch) {
	err := bounded(context.Background(), func(ctx context.Context) error {
		return e.Control.RecallDispatches(ctx, dispatches)
	})
	if err != nil {
		e.Logger.Warn("could not recall dispatches", "error", err)
	}
}

// RunDue runs the jobs that are due now without a queue, and reports whether
// there were any.
func (e *Engine) RunDue(ctx context.Context) (bool, error) {
	dispatches, err := e.Control.DispatchJobs(ctx, e.Lanes, e.Now(), rand.Text())
	if err != nil {
		return false, err
	}
	defer context.AfterFunc(ctx, func() { e.Stop(0) })()
	for _, d := range dispatches {
		e.Process(ctx, d)
	}
	e.running.Wait()
	return len(dispatches) > 0, ctx.Err()
}
