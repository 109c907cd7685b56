package tasks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// waitingLines returns the lines in which a task waits, due or not. It reads one
// entry of the index for each.
func waitingLines(ctx context.Context, db pg.DB) ([]string, error) {
	const next = `SELECT line FROM payonce.jobs WHERE state || '' = 'waiting' AND line > `
	return pg.List[string](ctx, db.Hot(`
		WITH RECURSIVE lines (name) AS (
			(`+next+`@after ORDER BY line LIMIT 1)
			UNION ALL SELECT (`+next+`name ORDER BY line LIMIT 1) FROM lines WHERE name IS NOT NULL
		) SELECT name FROM lines WHERE name IS NOT NULL`, pg.Args{"after": jobs.LaneEvents}))
}

const queued = `state = 'queued', lease = payonce.task_id(@lease, id, attempts, task_key), leased_at = now()`

// inFlight is true of a task that waits or runs in asynq, as opposed to one that awaits its retry there.
const inFlight = `state = 'queued' AND lane > 'task:' AND due_at <= @now`

func countInFlight(ctx context.Context, db pg.DB, line string, now time.Time) (int, error) {
	count, _, err := pg.First[int](ctx, db.Query(`SELECT count(*) FROM payonce.jobs WHERE `+inFlight+` AND line = @line`, pg.Args{"line": line, "now": now}))
	return count, err
}

// leaseWithin leases the due tasks of some accounts, in turns, until so many of theirs are in flight.
func leaseWithin(ctx context.Context, db pg.DB, r jobs.Request, accountKeys []string, most int) ([]jobs.Job, error) {
	return pg.List[jobs.Job](ctx, db.Query(`
		UPDATE payonce.jobs SET `+queued+` WHERE id = ANY (ARRAY(
			SELECT id FROM unnest(@keys::text[]) key, LATERAL (
				SELECT id FROM payonce.jobs WHERE state || '' = 'waiting' AND line = @line AND account_key = key AND due_at <= @now
				ORDER BY due_at LIMIT @most FOR UPDATE SKIP LOCKED
			) head ORDER BY random()
			LIMIT greatest(0, @most - (SELECT count(*) FROM payonce.jobs WHERE `+inFlight+` AND line = @line AND account_key = ANY (@keys)))))
		RETURNING `+jobs.Columns, pg.Args{"keys": accountKeys, "most": most, "now": r.By}, pg.Fields(r)))
}

// release takes back tasks that asynq was not given.
func release(ctx context.Context, db pg.DB, unsent []jobs.Job) error {
	return db.Query(`UPDATE payonce.jobs SET state = 'waiting', lease = '' WHERE id = ANY (@ids) AND lease = ANY (@leases)`, pg.Args{
		"ids": pg.Column(unsent, func(j jobs.Job) int64 { return j.ID }), "leases": pg.Column(unsent, func(j jobs.Job) string { return j.Lease }),
	}).Run(ctx)
}

// handedOver is a task that asynq should have.
type handedOver struct {
	jobs.Job
	Line string

	// Settled means that its hand-over has had time to end.
	Settled bool
}

// unreported returns tasks after an id whose outcome is due: those in named queues,
// and those of some lanes on which no worker has reported for a while.
func unreported(ctx context.Context, db pg.DB, lanes []string, now time.Time, patience time.Duration, afterID int64, limit int) ([]handedOver, error) {
	return pg.List[handedOver](ctx, db.Query(`
		SELECT id, account_key, account, transaction_id, reference, kind, lane, line, task_key, due_at, lease, attempts, losses, settled
		FROM payonce.jobs, LATERAL (SELECT leased_at < now() - make_interval(secs => @patience) AS settled) age
		WHERE `+inFlight+` AND (queue <> '' OR settled AND lane = ANY (@lanes)) AND id + 0 > @after_id ORDER BY id + 0 LIMIT @limit`,
		pg.Args{"lanes": lanes, "now": now, "patience": patience.Seconds(), "after_id": afterID, "limit": limit}))
}

// completion is a task that ran to its end. detail goes to the audit log.
type completion struct {
	id          int64
	key, detail string
	at          time.Time
}

// complete deletes tasks under whatever lease: done is done.
func complete(ctx context.Context, db pg.DB, done []completion) error {
	return db.Hot(`
		WITH done AS (
			DELETE FROM payonce.jobs j USING unnest(@ids::bigint[], @keys::text[], @details::text[], @times::timestamptz[]) c (id, key, detail, at)
			WHERE j.id = ANY (ARRAY[c.id]) AND task_key = key
			RETURNING account_key, account, transaction_id, reference, detail, at
		)
		INSERT INTO payonce.audit_log (account_key, account, transaction_id, reference, detail, at, kind, verdict)
		SELECT *, 'task', 'done' FROM done`, pg.Args{
		"ids": pg.Column(done, func(c completion) int64 { return c.id }), "keys": pg.Column(done, func(c completion) string { return c.key }),
		"details": pg.Column(done, func(c completion) string { return c.detail }), "times": pg.Column(done, func(c completion) time.Time { return c.at }),
	}).Run(ctx)
}

// leaseOfTypes leases the oldest due tasks of some lanes, whatever their queue.
func leaseOfTypes(ctx context.Context, db pg.DB, lanes []string, lease string, now time.Time, most int) ([]jobs.Job, error) {
	return pg.List[jobs.Job](ctx, db.Query(`
		WITH leased AS (
			UPDATE payonce.jobs SET `+queued+` WHERE id = ANY (ARRAY(
				SELECT id FROM payonce.jobs WHERE state = 'waiting' AND lane = ANY (@lanes) AND due_at <= @now
				ORDER BY due_at, id LIMIT @most FOR UPDATE SKIP LOCKED))
			RETURNING `+jobs.Columns+`
		) SELECT * FROM leased ORDER BY due_at, id`, pg.Args{"lanes": lanes, "lease": lease, "now": now, "most": most}))
}

// Unhandled returns the types of the open tasks that are in none of some types.
func Unhandled(ctx context.Context, db pg.DB, types []string) ([]string, error) {
	return pg.List[string](ctx, db.Query(`
		SELECT DISTINCT substr(lane, 6) FROM payonce.jobs WHERE state = 'waiting' AND lane > 'task:' AND lane <> ALL (@lanes) ORDER BY 1`,
		pg.Args{"lanes": pg.Column(types, jobs.TaskLane)}))
}
