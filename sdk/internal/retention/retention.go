// Package retention archives old history, and purges what may identify a payer.
package retention

import (
	"context"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/stage"
)

const (
	batchSize    = 500
	interval     = 10 * time.Minute
	batchTimeout = time.Minute

	// linkGrace keeps an expired link for a server whose clock is behind.
	linkGrace = time.Hour

	// batchPause leaves the database to payments between two batches.
	batchPause = 50 * time.Millisecond
)

// Retention archives and purges old history, and forgets expired links.
type Retention struct {
	stage.Env
	Pool *pg.Pool

	// PurgeAfter is zero for never.
	ArchiveAfter, PurgeAfter time.Duration
}

// Run works until ctx ends.
func (r Retention) Run(ctx context.Context) {
	loop.Repeat(ctx, r.Logger, "archive old history", interval, func(ctx context.Context) error {
		_, linksErr := inBatches(ctx, r.Pool, forgetLinks, r.Now().Add(-linkGrace), nil)
		return errors.Join(linksErr, r.retain(ctx))
	})
}

func (r Retention) retain(ctx context.Context) error {
	now := r.Now()
	archived, err := Archive(ctx, r.Pool, now.Add(-r.ArchiveAfter), nil)
	var purged int64
	if err == nil && r.PurgeAfter > 0 {
		purged, err = Purge(ctx, r.Pool, now.Add(-r.PurgeAfter), nil)
	}
	if archived+purged > 0 {
		r.Logger.Info("old history was put away", "archived_rows", archived, "purged_rows", purged)
	}
	return err
}

// Archive moves the settled history before a time to the archive, and returns the number of rows.
func Archive(ctx context.Context, pool *pg.Pool, before time.Time, progress func(int64)) (int64, error) {
	return inBatches(ctx, pool, archiveBatch, before, progress)
}

// Purge erases the payloads and payers of the settled history before a time, and
// returns the number of rows. It archives that history first, whatever ArchiveAfter is.
func Purge(ctx context.Context, pool *pg.Pool, before time.Time, progress func(int64)) (int64, error) {
	if _, err := Archive(ctx, pool, before, nil); err != nil {
		return 0, err
	}
	return inBatches(ctx, pool, purgeBatch, before, progress)
}

// inBatches repeats a batch until one comes back short, and returns the number of rows.
func inBatches(
	ctx context.Context, db pg.DB, batch func(context.Context, pg.DB, time.Time, int) (int64, error), before time.Time, progress func(int64),
) (int64, error) {
	var total int64
	for {
		batchCtx, cancel := context.WithTimeout(ctx, batchTimeout)
		rows, err := batch(batchCtx, db, before, batchSize)
		cancel()
		total += rows
		if err == nil && progress != nil {
			progress(total)
		}
		if err != nil || rows < batchSize {
			return total, err
		}
		if !loop.Sleep(ctx, batchPause) {
			return total, ctx.Err()
		}
	}
}
