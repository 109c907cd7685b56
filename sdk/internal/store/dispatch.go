package store

import (
	"context"
	"time"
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

// DispatchTasks marks the lanes' jobs that are due now as queued, overlooking any that
// were due before the lane's time in since. leasePrefix must be new. It also
// returns, by lane, the due time of the oldest job that it saw and that has not started.
func (q Queries) DispatchTasks(ctx context.Context, lanes []Lane, since map[string]time.Time, now time.Time, leasePrefix string) ([]Dispatch, map[string]time.Time, error) {
	type row struct {
		Dispatch
		Oldest time.Time
	}
	rows, err := list[row](ctx, q.hot(`
		SELECT lane, job_lease AS lease, job_ids, oldest
		FROM unnest(?::text[], ?::int[], ?::int[], ?::timestamptz[]) WITH ORDINALITY AS lanes (lane, window_size, batch_size, since, position),
			payonce.dispatch_tasks(lane, since, ?, window_size, batch_size, ? || '-' || position || '-')`,
		array(column(lanes, func(l Lane) string { return l.Name })),
		array(column(lanes, func(l Lane) int64 { return int64(l.Window) })),
		array(column(lanes, func(l Lane) int64 { return int64(l.Batch) })),
		times(column(lanes, func(l Lane) time.Time { return since[l.Name] })),
		now, leasePrefix))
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

// QueuedDispatches returns the lanes' dispatches that no worker has started within minAge.
func (q Queries) QueuedDispatches(ctx context.Context, lanes []Lane, minAge time.Duration) ([]Dispatch, error) {
	return list[Dispatch](ctx, q.raw(`
		SELECT lane, lease, array_agg(id) AS job_ids FROM payonce.jobs
		WHERE state = 'queued' AND lane = ANY (?) AND leased_at < now() - make_interval(secs => ?)
		GROUP BY 1, 2`,
		array(column(lanes, func(l Lane) string { return l.Name })), minAge.Seconds()))
}

// RecallDispatches returns jobs that are still queued under these dispatches to
// waiting. Should a dispatch arrive after all, it finds nothing to start.
func (q Queries) RecallDispatches(ctx context.Context, dispatches []Dispatch) error {
	var ids []int64
	for _, d := range dispatches {
		ids = append(ids, d.JobIDs...)
	}
	_, err := q.exec(ctx, `
		UPDATE payonce.jobs SET state = 'waiting', lease = ''
		WHERE id IN (SELECT id FROM payonce.jobs WHERE id = ANY (?) AND lease = ANY (?) FOR UPDATE SKIP LOCKED)`,
		array(ids), array(column(dispatches, func(d Dispatch) string { return d.Lease })))
	return err
}

// StartTasks moves a dispatch's jobs to a new lease and returns them. Only one
// lease can win them, and repeating the call after a lost reply is safe.
func (q Queries) StartTasks(ctx context.Context, d Dispatch, lease string) ([]Job, error) {
	return list[Job](ctx, q.hot(`
		UPDATE payonce.jobs SET state = 'running', lease = ?0, leased_at = now(), ran_alone = false
		WHERE id = ANY (?1) AND lease IN (?2, ?0)
		RETURNING `+jobColumns,
		lease, array(d.JobIDs), d.Lease))
}
