package upkeep

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
)

const (
	countBatch    = 10_000
	countInterval = 10 * time.Second
)

// Totals adds new payments and webhooks to the stored sums. That only makes them
// quick to read: they are right without it.
type Totals struct {
	stage.Env
	Pool *store.Pool
}

// Run works until ctx ends.
func (t Totals) Run(ctx context.Context) {
	report := engine.Trouble{Logger: t.Logger, Doing: "add up payments"}
	for {
		report.Observe(ctx, t.CatchUp(ctx))
		if !engine.Sleep(ctx, countInterval) {
			return
		}
	}
}

// CatchUp counts what it can without waiting for another transaction.
func (t Totals) CatchUp(ctx context.Context) error {
	// The first round finishes what had to wait last time, which frees the horizon.
	if err := t.count(ctx); err != nil {
		return err
	}
	raiseCtx, cancel := context.WithTimeout(ctx, retentionTimeout)
	defer cancel()
	if err := t.Pool.RaiseHorizon(raiseCtx); err != nil {
		return err
	}
	return t.count(ctx)
}

func (t Totals) count(ctx context.Context) error {
	for {
		batchCtx, cancel := context.WithTimeout(ctx, retentionTimeout)
		more, err := t.Pool.Count(batchCtx, countBatch)
		cancel()
		if err != nil || !more || !engine.Sleep(ctx, retentionPause) {
			return err
		}
	}
}
