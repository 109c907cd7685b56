package sdk

import "time"

// SetLease shortens a worker's lease, so that a test need not wait out the real one.
func (w *Worker) SetLease(lease time.Duration) { w.lease = lease }
