package sdk

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/reports"
)

// SetLease shortens a worker's lease, so that a test need not wait out the real one.
func (w *Worker) SetLease(lease time.Duration) { w.lease = lease }

// SetAnnounceInterval shortens the pause between a worker's looks for cases that OnCase has not heard of.
func (w *Worker) SetAnnounceInterval(interval time.Duration) { w.announcer.Interval = interval }

// CountTotals does once what a running worker does to keep totals and the search quick, a day from now.
func (w *Worker) CountTotals(ctx context.Context) error {
	return reports.Refresh(ctx, w.control, w.client.env.Now().Add(day))
}
