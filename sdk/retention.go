package sdk

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/engine"
)

const (
	retentionBatch    = 500
	retentionInterval = 10 * time.Minute
	retentionTimeout  = time.Minute

	// retentionPause leaves the database to payments between two batches.
	retentionPause = 50 * time.Millisecond
)

// PurgeOptions says what [Client.Purge] erases.
type PurgeOptions struct {
	// Before is the time up to which archived rows are purged.
	Before time.Time `validate:"required"`

	// Progress, if set, is told the number of rows so far after each batch.
	Progress func(rows int64)
}

// Purge erases the payloads, headers, addresses and payer details of archived
// history, and returns the number of rows. Verdicts, amounts and claims stay.
// [WorkerConfig.PurgeAfter] does the same continually.
func (c *Client) Purge(ctx context.Context, opts PurgeOptions) (int64, error) {
	if err := validate(opts); err != nil {
		return 0, err
	}
	rows, err := inBatches(ctx, c.general.Purge, opts.Before, opts.Progress)
	if err != nil {
		return rows, fmt.Errorf("purge: %w", err)
	}
	return rows, nil
}

func (w *Worker) retainForever(ctx context.Context) {
	report := engine.Trouble{Logger: w.client.config.Logger, Doing: "archive old history"}
	for {
		report.Observe(ctx, w.retain(ctx))
		if !engine.Sleep(ctx, retentionInterval) {
			return
		}
	}
}

func (w *Worker) retain(ctx context.Context) error {
	now := w.client.config.Now()
	archived, err := inBatches(ctx, w.control.Archive, now.Add(-w.config.ArchiveAfter), nil)
	var purged int64
	if err == nil && w.config.PurgeAfter > 0 {
		purged, err = inBatches(ctx, w.control.Purge, now.Add(-w.config.PurgeAfter), nil)
	}
	if archived+purged > 0 {
		w.client.config.Logger.Info("old history was put away", "archived_rows", archived, "purged_rows", purged)
	}
	return err
}

func inBatches(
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
