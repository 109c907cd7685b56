package sdk

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/retention"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// PurgeOptions says what [Client.Purge] erases.
type PurgeOptions struct {
	// Before is the time up to which history is purged.
	Before time.Time `validate:"required"`

	// Progress, if set, is told the number of rows so far after each batch.
	Progress func(rows int64)
}

// Purge erases the payloads, headers, addresses and payer details of settled
// history, which it archives first, and returns the number of rows. Verdicts, amounts and claims stay.
// [WorkerConfig.PurgeAfter] does the same continually.
func (c *Client) Purge(ctx context.Context, opts PurgeOptions) (int64, error) {
	if err := valid.Struct(opts); err != nil {
		return 0, err
	}
	rows, err := retention.Purge(ctx, c.general, opts.Before, opts.Progress)
	if err != nil {
		return rows, fmt.Errorf("purge: %w", err)
	}
	return rows, nil
}
