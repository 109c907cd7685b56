package jobs

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// Dispatch is a group of tasks that travels as one asynq task, named by its lease.
type Dispatch struct {
	Lane   string
	Lease  string
	JobIDs []int64 `bun:"job_ids,array"`
}

// Lane is a queue of tasks and how it is dispatched.
type Lane struct {
	Name string

	// Window is the most jobs in Redis at once. The rest of a backlog stays in
	// Postgres.
	Window int

	// Batch is the most jobs in one dispatch.
	Batch int
}

// dispatchTasks marks the lanes' jobs that are due now as queued, overlooking any that
// were due before the lane's time in since. leasePrefix must be new. It also
// returns, by lane, the due time of the oldest job that it saw and that has not started.
func dispatchTasks(ctx context.Context, q pg.DB, lanes []Lane, since map[string]time.Time, now time.Time, leasePrefix string) ([]Dispatch, map[string]time.Time, error) {
	type row struct {
		Dispatch
		Oldest time.Time
	}
	rows, err := pg.List[row](ctx, q.Hot(`
		SELECT lane, job_lease AS lease, job_ids, oldest
		FROM unnest(@names::text[], @windows::int[], @batches::int[], @sinces::timestamptz[]) WITH ORDINALITY AS lanes (lane, window_size, batch_size, since, position),
			payonce.dispatch_tasks(lane, since, @now, window_size, batch_size, @lease_prefix || '-' || position || '-')`, pg.Args{
		"names":   pg.Column(lanes, func(l Lane) string { return l.Name }),
		"windows": pg.Column(lanes, func(l Lane) int64 { return int64(l.Window) }),
		"batches": pg.Column(lanes, func(l Lane) int64 { return int64(l.Batch) }),
		"sinces":  pg.Column(lanes, func(l Lane) time.Time { return since[l.Name] }), "now": now, "lease_prefix": leasePrefix,
	}))
	var dispatches []Dispatch
	oldest := make(map[string]time.Time)
	for _, r := range rows {
		if r.Lease != "" {
			dispatches = append(dispatches, r.Dispatch)
		} else if !r.Oldest.IsZero() {
			oldest[r.Lane] = r.Oldest
		}
	}
	return dispatches, oldest, err
}

// queuedDispatches returns the lanes' dispatches that no worker has started within minAge.
func queuedDispatches(ctx context.Context, q pg.DB, lanes []Lane, minAge time.Duration) ([]Dispatch, error) {
	return pg.List[Dispatch](ctx, q.Query(`
		SELECT lane, lease, array_agg(id) AS job_ids FROM payonce.jobs
		WHERE state = 'queued' AND lane = ANY (@names) AND leased_at < now() - make_interval(secs => @min_age)
		GROUP BY 1, 2`, pg.Args{"names": pg.Column(lanes, func(l Lane) string { return l.Name }), "min_age": minAge.Seconds()}))
}

// recallDispatches returns jobs that are still queued under these dispatches to
// waiting. Should a dispatch arrive after all, it finds nothing to start.
func recallDispatches(ctx context.Context, q pg.DB, dispatches []Dispatch) error {
	var ids []int64
	for _, d := range dispatches {
		ids = append(ids, d.JobIDs...)
	}
	return q.Query(`
		UPDATE payonce.jobs SET state = 'waiting', lease = ''
		WHERE id IN (SELECT id FROM payonce.jobs WHERE id = ANY (@ids) AND lease = ANY (@leases) FOR UPDATE SKIP LOCKED)`,
		pg.Args{"ids": ids, "leases": pg.Column(dispatches, func(d Dispatch) string { return d.Lease })}).Run(ctx)
}

// startTasks moves a dispatch's jobs to a new lease and returns them. Only one
// lease can win them, and repeating the call after a lost reply is safe.
func startTasks(ctx context.Context, q pg.DB, d Dispatch, lease string) ([]Job, error) {
	return pg.List[Job](ctx, q.Hot(`
		UPDATE payonce.jobs SET state = 'running', lease = @lease, leased_at = now(), ran_alone = false
		WHERE id = ANY (@job_ids) AND lease IN (@old_lease, @lease)
		RETURNING `+jobColumns, pg.Args{"lease": lease, "job_ids": d.JobIDs, "old_lease": d.Lease}))
}
