package jobs

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// KeepLeases renews this engine's leases and takes back the jobs of vanished
// workers, until ctx ends.
func (e *Engine) KeepLeases(ctx context.Context) {
	report := loop.ErrorLogger{Logger: e.Logger, Doing: "renew leases"}
	beat := e.Lease / beatsPerLease
	reaping := loop.Pace{Least: beat * 3 / 2}
	for {
		err := bounded(ctx, func(ctx context.Context) error {
			return heartbeat(ctx, e.Heartbeats, e.worker, e.held(), time.Now())
		})
		if err != nil {
			// After an outage every lease looks expired. Live workers get time to
			// renew theirs.
			reaping.Next = time.Now().Add(4 * beat)
		} else {
			e.lastBeat.Store(new(time.Now()))
			if reaping.Due() {
				err = reaping.Run(func() error { return bounded(ctx, e.Reap) })
			}
		}
		report.Observe(ctx, err)
		if !loop.Sleep(ctx, beat) {
			break
		}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	// Failing this, the worker is only listed until its lease runs out.
	_ = removeWorker(ctx, e.Heartbeats, e.worker.ID)
}

// Alive reports whether the engine has not been stopped, and others would count it as live.
func (e *Engine) Alive() bool {
	beat := e.lastBeat.Load()
	return beat != nil && time.Since(*beat) < e.Lease && e.stopping.Err() == nil
}

// Reap takes back running jobs whose lease has run out.
func (e *Engine) Reap(ctx context.Context) error {
	return e.Heartbeats.InTx(ctx, func(tx *pg.Tx) error {
		lost, err := lockLostJobs(ctx, tx, e.Lease)
		if err != nil {
			return err
		}
		for _, job := range lost {
			setback := e.loss(job, e.Now())
			if err := SetBack(ctx, tx, job.Job, setback); err != nil {
				return err
			}
			LogSetback(e.Logger, job.Job, setback, nil)
		}
		return nil
	})
}
