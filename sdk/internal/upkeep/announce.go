package upkeep

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
)

const announceInterval = 30 * time.Second

// Announcer tells the app of each case that opens.
type Announcer struct {
	stage.Env
	Pool   *store.Pool
	OnCase stage.Hook[store.Case]
}

// Run looks for the cases that were left to it, until ctx ends.
func (a Announcer) Run(ctx context.Context) {
	repeat(ctx, a.Logger, "look for new cases", announceInterval, func(ctx context.Context) error {
		_, err := a.QueueNew(ctx)
		return err
	})
}

// QueueNew gives a job to each case that a worker without the handler came to, and reports whether there were any.
func (a Announcer) QueueNew(ctx context.Context) (bool, error) {
	if a.OnCase == nil {
		return false, nil
	}
	queued, err := InBatches(ctx, a.Pool.AnnounceCases, a.Now(), nil)
	return queued > 0, err
}

// Announce runs a case's job.
func (a Announcer) Announce(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return engine.Step{}, err
	}
	open, found, err := tx.AnnouncedCase(ctx, tx.Job.TargetID)
	if err != nil || !found {
		return engine.Step{}, err
	}
	// During the deploy that adds the handler, the case is left to a worker that has it.
	if a.OnCase == nil {
		return engine.Step{}, tx.MarkUnheard(ctx, open)
	}
	return a.OnCase.Step(tx, open.Subject, open), nil
}
