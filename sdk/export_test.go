package sdk

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/upkeep"
)

// SetLease shortens a worker's lease, so that a test need not wait out the real one.
func (w *Worker) SetLease(lease time.Duration) { w.lease = lease }

// CountTotals does once what a running worker does to keep totals quick.
func (w *Worker) CountTotals(ctx context.Context) error {
	return upkeep.Totals{Env: w.client.env, Pool: w.control}.CatchUp(ctx)
}
