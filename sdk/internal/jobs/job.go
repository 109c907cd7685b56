package jobs

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// KindFindAccount has a worker look up the account that the job names.
const KindFindAccount = "find_account"

// FindingAccount reports whether a [KindFindAccount] is still open.
func FindingAccount(ctx context.Context, q pg.DB, name string) (bool, error) {
	_, open, err := pg.First[int](ctx, q.Query(`
		SELECT 1 FROM payonce.jobs WHERE state IN ('waiting', 'queued', 'running') AND lane = @lane AND kind = @kind AND account = @name LIMIT 1`,
		pg.Args{"lane": LaneEvents, "kind": KindFindAccount, "name": name}))
	return open, err
}

// The kinds of job.
const (
	KindSuccess    = "success"
	KindFailure    = "failure"
	KindHeld       = "held"
	KindExpired    = "expired"
	KindReconsider = "reconcile"
	KindReprocess  = "reprocess"
	KindClose      = "close"
	KindRefund     = "refund"
	KindRefunded   = "refunded"
	KindVouched    = "vouched"
	KindAnnounced  = "announced"
	KindTask       = "task"
)

// LaneEvents carries every kind of job but tasks, which have a lane per type. A
// worker only receives work that it can run, because it serves only some lanes.
const LaneEvents = "events"

const taskLanePrefix = "task:"

// TaskLane returns the lane of a task type.
func TaskLane(taskType string) string { return taskLanePrefix + taskType }

// TaskType returns the task type of a lane, if it has one.
func TaskType(lane string) (string, bool) { return strings.CutPrefix(lane, taskLanePrefix) }

// Job is a row of open work. Its id alone does not name it, because ids are used
// again after a restore from backup: statements also match its lease or task key.
type Job struct {
	ID int64
	rules.Subject
	Kind     string
	Lane     string
	TargetID int64
	TaskKey  string
	Payload  []byte
	Trace    string
	DueAt    time.Time
	Lease    string
	Attempts int
	Losses   int
	Outages  int
}

const jobColumns = `id, account_key, account, transaction_id, reference, kind, lane, target_id, task_key, payload, trace,
	due_at, lease, attempts, losses, outages`

// Name is the task's type, or else the job's kind.
func (j Job) Name() string {
	if taskType, ok := TaskType(j.Lane); ok {
		return taskType
	}
	return j.Kind
}

// Add inserts a waiting job, by default in [LaneEvents].
func Add(ctx context.Context, q pg.DB, j Job) error {
	return q.Hot(`
		INSERT INTO payonce.jobs (kind, lane, target_id, account_key, account, transaction_id, reference, task_key, payload, trace, due_at)
		VALUES (@kind, @lane, @target_id, @account_key, @account, @transaction_id, @reference, @task_key, @payload, @trace, @due_at)`, pg.Args{"lane": cmp.Or(j.Lane, LaneEvents)}, pg.Fields(j)).Run(ctx)
}

// JobRequest asks for due jobs of [LaneEvents], an equal number from each account.
type JobRequest struct {
	// Calls selects the jobs that call a provider, or else the others.
	Calls bool
	Lease string

	// Since and By bound the due times.
	Since, By time.Time

	// Accounts are served in the order of their keys, beginning at From.
	From    string
	Skipped []string

	// Each account gets one job, even if that makes more than MostJobs.
	MostAccounts, MostJobs int
}

// startJobs leases jobs, and returns them oldest first.
func startJobs(ctx context.Context, q pg.DB, r JobRequest) ([]Job, error) {
	return pg.List[Job](ctx, q.Hot(`SELECT `+jobColumns+` FROM payonce.start_jobs(@calls, @lease, @since, @by, @from, @skipped, @most_accounts, @most_jobs) ORDER BY due_at, id`,
		pg.Args{"skipped": r.Skipped}, pg.Fields(r)))
}

// startedJobs returns what a call of [startJobs] leased, if its reply was lost.
func startedJobs(ctx context.Context, q pg.DB, lease string) ([]Job, error) {
	return pg.List[Job](ctx, q.Query(`
		SELECT `+jobColumns+` FROM payonce.jobs WHERE state = 'running' AND lane = @lane AND lease = @lease ORDER BY due_at, id`,
		pg.Args{"lane": LaneEvents, "lease": lease}))
}

// oldestWaiting returns the earliest due time in [LaneEvents], or else latest.
func oldestWaiting(ctx context.Context, q pg.DB, latest time.Time) (time.Time, error) {
	oldest, _, err := pg.First[time.Time](ctx, q.Hot(`
		SELECT least(min(due_at), @latest::timestamptz) FROM payonce.jobs WHERE state = 'waiting' AND lane = @lane`,
		pg.Args{"latest": latest, "lane": LaneEvents}))
	return oldest, err
}

// markAlone records that no other suspect runs beside the job, so that it takes
// the blame if its worker vanishes.
func markAlone(ctx context.Context, q pg.DB, j Job) error {
	return q.Query(`UPDATE payonce.jobs SET ran_alone = true WHERE id = @id AND lease = @lease`, pg.Args{"id": j.ID, "lease": j.Lease}).Run(ctx)
}

// takeJob completes a job inside its transaction, and bounds that transaction's
// statements and idle time. It reports false if the lease is lost.
func takeJob(ctx context.Context, tx *pg.Tx, j Job, timeout time.Duration) (bool, error) {
	taken, _, err := pg.First[bool](ctx, tx.Hot(`SELECT payonce.take_other_job(@id, @lease, @timeout)`,
		pg.Args{"id": j.ID, "lease": j.Lease, "timeout": pg.Milliseconds(timeout)}))
	return taken, err
}

// completeTask deletes a task that ran to its end, under whatever lease: done is done.
// detail goes to the audit log.
func completeTask(ctx context.Context, q pg.DB, j Job, now time.Time, detail string) error {
	return q.Hot(`
		WITH done AS (DELETE FROM payonce.jobs WHERE id = @id AND task_key = @task_key RETURNING *)
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
		SELECT @now, account_key, account, transaction_id, reference, 'task', 'done', @detail FROM done`,
		pg.Args{"id": j.ID, "task_key": j.TaskKey, "now": now, "detail": detail}).Run(ctx)
}
