package sdk

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/reports"
)

// SetLease shortens a worker's lease, so that a test need not wait out the real one.
func (w *Worker) SetLease(lease time.Duration) { w.lease = lease }

// CountTotals does once what a running worker does to keep totals and the search quick, a day from now.
func (w *Worker) CountTotals(ctx context.Context) error {
	return reports.Refresh(ctx, w.control, w.client.env.Now().Add(day))
}
