package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
)

const (
	retentionBatch    = 500
	retentionInterval = 10 * time.Minute
	retentionTimeout  = time.Minute

	// linkGrace keeps an expired link for a server whose clock is behind.
	linkGrace = time.Hour

	// retentionPause leaves the database to payments between two batches.
	retentionPause = 50 * time.Millisecond
)

// Retention archives and purges old history, and forgets expired links.
type Retention struct {
	stage.Env
	Pool *store.Pool

	// PurgeAfter is zero for never.
	ArchiveAfter, PurgeAfter time.Duration
}

// Run works until ctx ends.
func (r Retention) Run(ctx context.Context) {
	repeat(ctx, r.Logger, "archive old history", retentionInterval, func(ctx context.Context) error {
		_, linksErr := InBatches(ctx, r.Pool.ForgetLinks, r.Now().Add(-linkGrace), nil)
		return errors.Join(linksErr, r.retain(ctx))
	})
}

func (r Retention) retain(ctx context.Context) error {
	now := r.Now()
	archived, err := InBatches(ctx, r.Pool.Archive, now.Add(-r.ArchiveAfter), nil)
	var purged int64
	if err == nil && r.PurgeAfter > 0 {
		purged, err = Purge(ctx, r.Pool, now.Add(-r.PurgeAfter), nil)
	}
	if archived+purged > 0 {
		r.Logger.Info("old history was put away", "archived_rows", archived, "purged_rows", purged)
	}
	return err
}

// Purge erases the payloads and payers of the settled history before a time, and
// returns the number of rows. It archives that history first, whatever ArchiveAfter is.
func Purge(ctx context.Context, pool *store.Pool, before time.Time, progress func(int64)) (int64, error) {
	if _, err := InBatches(ctx, pool.Archive, before, nil); err != nil {
		return 0, err
	}
	return InBatches(ctx, pool.Purge, before, progress)
}

// InBatches repeats a batch until one comes back short, and returns the number of rows.
func InBatches(
	ctx context.Context, batch func(context.Context, time.Time, int) (int64, error), before time.Time, progress func(int64),
) (int64, error) {
	var total int64
	for {
		batchCtx, cancel := context.WithTimeout(ctx, retentionTimeout)
		rows, err := batch(batchCtx, before, retentionBatch)
		cancel()
		if total += rows; err == nil && progress != nil {
			progress(total)
		}
		if err != nil || rows < retentionBatch {
			return total, err
		}
		if !engine.Sleep(ctx, retentionPause) {
			return total, ctx.Err()
		}
	}
}
