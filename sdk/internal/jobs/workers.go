package jobs

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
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

// heartbeat announces a worker and renews the leases that it still has. clock is
// the worker's time, kept as its difference from the database's.
func heartbeat(ctx context.Context, q pg.DB, w Worker, jobs []HeldJob, clock time.Time) error {
	return q.Hot(`
		WITH forgotten AS (DELETE FROM payonce.workers WHERE seen_at < now() - interval '1 day' AND id <> @id)
		INSERT INTO payonce.workers (id, host, lanes, held_jobs, clock_skew, seen_at)
		VALUES (@id, @host, @lanes, ARRAY(SELECT id FROM payonce.jobs WHERE id = ANY (@ids) AND lease = ANY (@leases)),
			extract(epoch FROM @clock::timestamptz - now()) * 1e9, now())
		ON CONFLICT (id) DO UPDATE SET held_jobs = excluded.held_jobs, clock_skew = excluded.clock_skew, seen_at = now()`, pg.Args{
		"id": w.ID, "host": w.Host, "lanes": w.Lanes, "ids": pg.Column(jobs, func(j HeldJob) int64 { return j.ID }), "clock": clock,
		"leases": pg.Column(jobs, func(j HeldJob) string { return j.Lease }),
	}).Run(ctx)
}

// removeWorker forgets a worker that stopped.
func removeWorker(ctx context.Context, q pg.DB, id string) error {
	return q.Query(`DELETE FROM payonce.workers WHERE id = @id`, pg.Args{"id": id}).Run(ctx)
}

// LiveWorkers returns the workers that were heard from within a lease.
func LiveWorkers(ctx context.Context, q pg.DB, lease time.Duration) ([]Worker, error) {
	return pg.List[Worker](ctx, q.Hot(`
		SELECT id, host, lanes, clock_skew, seen_at FROM payonce.workers
		WHERE seen_at > now() - make_interval(secs => @lease) ORDER BY host, id`, pg.Args{"lease": lease.Seconds()}))
}
