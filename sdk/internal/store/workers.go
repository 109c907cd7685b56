package store

import (
	"context"
	"time"
)

// Worker is a process that runs jobs.
type Worker struct {
	ID        string
	Host      string
	Lanes     []string `bun:",array"`
	ClockSkew time.Duration
	SeenAt    time.Time
}

// HeldJob is a job that a worker has started.
type HeldJob struct {
	ID    int64
	Lease string
}

// Heartbeat announces a worker and renews the leases that it still has. clock is
// the worker's time, kept as its difference from the database's.
func (q Queries) Heartbeat(ctx context.Context, w Worker, jobs []HeldJob, clock time.Time) error {
	return q.Hot(`
		WITH forgotten AS (DELETE FROM payonce.workers WHERE seen_at < now() - interval '1 day' AND id <> @id)
		INSERT INTO payonce.workers (id, host, lanes, held_jobs, clock_skew, seen_at)
		VALUES (@id, @host, @lanes, ARRAY(SELECT id FROM payonce.jobs WHERE id = ANY (@ids) AND lease = ANY (@leases)),
			extract(epoch FROM @clock::timestamptz - now()) * 1e9, now())
		ON CONFLICT (id) DO UPDATE SET held_jobs = excluded.held_jobs, clock_skew = excluded.clock_skew, seen_at = now()`, Args{
		"id": w.ID, "host": w.Host, "lanes": w.Lanes, "ids": Column(jobs, func(j HeldJob) int64 { return j.ID }), "clock": clock,
		"leases": Column(jobs, func(j HeldJob) string { return j.Lease }),
	}).Run(ctx)
}

// RemoveWorker forgets a worker that stopped.
func (q Queries) RemoveWorker(ctx context.Context, id string) error {
	return q.Query(`DELETE FROM payonce.workers WHERE id = @id`, Args{"id": id}).Run(ctx)
}

// LiveWorkers returns the workers that were heard from within a lease.
func (q Queries) LiveWorkers(ctx context.Context, lease time.Duration) ([]Worker, error) {
	return List[Worker](ctx, q.Hot(`
		SELECT id, host, lanes, clock_skew, seen_at FROM payonce.workers
		WHERE seen_at > now() - make_interval(secs => @lease) ORDER BY host, id`, Args{"lease": lease.Seconds()}))
}
