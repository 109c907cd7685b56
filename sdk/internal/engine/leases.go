package engine

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
)

// KeepLeases renews this engine's leases and takes back the jobs of vanished
// workers, until ctx ends.
func (e *Engine) KeepLeases(ctx context.Context) {
	report := Trouble{Logger: e.Logger, Doing: "renew leases"}
	beat := e.Lease / beatsPerLease
	var reaping pace
	for {
		err := bounded(ctx, func(ctx context.Context) error {
			return e.Pulse.Heartbeat(ctx, e.worker, e.held(), time.Now())
		})
		if err != nil {
			// After an outage every lease looks expired. Live workers get time to
			// renew theirs.
			reaping.next = time.Now().Add(4 * beat)
		} else if reaping.due() {
			err = reaping.run(func() error { return bounded(ctx, e.Reap) })
		}
		report.Observe(ctx, err)
		if !Sleep(ctx, beat) {
			break
		}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	// Failing this, the worker is only listed until its lease runs out.
	_ = e.Pulse.RemoveWorker(ctx, e.worker.ID)
}

// Reap takes back running jobs whose lease has run out.
func (e *Engine) Reap(ctx context.Context) error {
	return e.Pulse.InTx(ctx, func(tx *store.Tx) error {
		lost, err := tx.LockLostJobs(ctx, e.Lease)
		if err != nil {
			return err
		}
		for _, job := range lost {
			setback := e.loss(job, e.Now())
			if err := tx.SetBack(ctx, job.Job, setback); err != nil {
				return err
			}
			e.log(job.Job, setback, nil)
		}
		return nil
	})
}
