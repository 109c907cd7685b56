package store

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// The kinds of job.
const (
	JobSuccess   = "success"
	JobFailure   = "failure"
	JobHeld      = "held"
	JobExpired   = "expired"
	JobReconcile = "reconcile"
	JobReprocess = "reprocess"
	JobClose     = "close"
	JobRefund    = "refund"
	JobRefunded  = "refunded"
	JobVouched   = "vouched"
	JobAnnounced = "announced"
	JobTask      = "task"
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
	Subject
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

// AddJob inserts a waiting job, by default in [LaneEvents].
func (q Queries) AddJob(ctx context.Context, j Job) error {
	return q.Hot(`
		INSERT INTO payonce.jobs (kind, lane, target_id, account_key, account, transaction_id, reference, task_key, payload, trace, due_at)
		VALUES (@kind, @lane, @target_id, @account_key, @account, @transaction_id, @reference, @task_key, @payload, @trace, @due_at)`, Args{"lane": cmp.Or(j.Lane, LaneEvents)}, Fields(j)).Run(ctx)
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

// StartJobs leases jobs, and returns them oldest first.
func (q Queries) StartJobs(ctx context.Context, r JobRequest) ([]Job, error) {
	return List[Job](ctx, q.Hot(`SELECT `+jobColumns+` FROM payonce.start_jobs(@calls, @lease, @since, @by, @from, @skipped, @most_accounts, @most_jobs) ORDER BY due_at, id`,
		Args{"skipped": r.Skipped}, Fields(r)))
}

// StartedJobs returns what a call of [Queries.StartJobs] leased, if its reply was lost.
func (q Queries) StartedJobs(ctx context.Context, lease string) ([]Job, error) {
	return List[Job](ctx, q.Query(`
		SELECT `+jobColumns+` FROM payonce.jobs WHERE state = 'running' AND lane = @lane AND lease = @lease ORDER BY due_at, id`,
		Args{"lane": LaneEvents, "lease": lease}))
}

// OldestWaiting returns the earliest due time in [LaneEvents], or else latest.
func (q Queries) OldestWaiting(ctx context.Context, latest time.Time) (time.Time, error) {
	oldest, _, err := First[time.Time](ctx, q.Hot(`
		SELECT least(min(due_at), @latest::timestamptz) FROM payonce.jobs WHERE state = 'waiting' AND lane = @lane`,
		Args{"latest": latest, "lane": LaneEvents}))
	return oldest, err
}

// MarkAlone records that no other suspect runs beside the job, so that it takes
// the blame if its worker vanishes.
func (q Queries) MarkAlone(ctx context.Context, j Job) error {
	return q.Query(`UPDATE payonce.jobs SET ran_alone = true WHERE id = @id AND lease = @lease`, Args{"id": j.ID, "lease": j.Lease}).Run(ctx)
}

// TakeJob completes a job inside its transaction, and bounds that transaction's
// statements and idle time. It reports false if the lease is lost.
func (tx *Tx) TakeJob(ctx context.Context, j Job, timeout time.Duration) (bool, error) {
	taken, _, err := First[bool](ctx, tx.Hot(`SELECT payonce.take_other_job(@id, @lease, @timeout)`,
		Args{"id": j.ID, "lease": j.Lease, "timeout": Milliseconds(timeout)}))
	return taken, err
}

// CompleteTask deletes a task that ran to its end, under whatever lease: done is done.
// detail goes to the audit log.
func (q Queries) CompleteTask(ctx context.Context, j Job, now time.Time, detail string) error {
	return q.Hot(`
		WITH done AS (DELETE FROM payonce.jobs WHERE id = @id AND task_key = @task_key RETURNING *)
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
		SELECT @now, account_key, account, transaction_id, reference, 'task', 'done', @detail FROM done`,
		Args{"id": j.ID, "task_key": j.TaskKey, "now": now, "detail": detail}).Run(ctx)
}

// Setback is why a started job is not done, and what becomes of it.
type Setback struct {
	At    time.Time
	DueAt time.Time
	Dead  bool

	// The job's counters from now on.
	Attempts, Losses, Outages int

	// Verdict and Detail go to the audit log, unless Verdict is empty.
	Verdict paytype.Verdict
	Detail  string
}

// SetBack ends a job's lease. It does nothing if the lease is already over, so a
// late error never overwrites done.
func (q Queries) SetBack(ctx context.Context, j Job, s Setback) error {
	return q.Query(`
		WITH job AS (
			UPDATE payonce.jobs
			SET state = CASE WHEN @dead THEN 'dead' ELSE 'waiting' END, lease = '', ran_alone = false, due_at = @due_at,
				attempts = @attempts, losses = @losses, outages = @outages, last_error = coalesce(nullif(@detail, ''), last_error)
			WHERE id = @id AND lease = @lease
			RETURNING *
		), payment AS (
			UPDATE payonce.payments SET state = 'dead', reason = 'handler_failed'
			WHERE @dead AND state = 'received' AND id = (SELECT target_id FROM job WHERE kind = 'success')
		), `+openingDeadWork("job")+`
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail)
		SELECT @now, account_key, account, transaction_id, reference,
			CASE kind WHEN 'task' THEN 'task' ELSE 'attempt' END, @verdict, @detail
		FROM job WHERE @verdict <> ''`, Args{"id": j.ID, "lease": j.Lease}, Args{"now": s.At}, Fields(s)).Run(ctx)
}

// LostJob is a running job that no live worker lists.
type LostJob struct {
	Job
	RanAlone bool
}

// LockLostJobs returns jobs whose lease has run out. It skips one whose
// transaction is still open: that may yet commit.
func (tx *Tx) LockLostJobs(ctx context.Context, lease time.Duration) ([]LostJob, error) {
	return List[LostJob](ctx, tx.Query(`
		SELECT `+jobColumns+`, ran_alone FROM payonce.jobs
		WHERE state = 'running' AND leased_at < now() - make_interval(secs => @lease)
			AND id NOT IN (SELECT unnest(held_jobs) FROM payonce.workers WHERE seen_at > now() - make_interval(secs => @lease))
		LIMIT 500 FOR UPDATE SKIP LOCKED`, Args{"lease": lease.Seconds()}))
}

// NextDue returns when the next job or status check after a time is due.
func (q Queries) NextDue(ctx context.Context, after time.Time) (time.Time, bool, error) {
	return First[time.Time](ctx, q.Query(`
		SELECT due_at FROM (
			SELECT min(due_at) AS due_at FROM payonce.jobs WHERE state = 'waiting' AND due_at > @now
			UNION ALL SELECT min(due_at) FROM payonce.checks WHERE due_at > @now
			UNION ALL SELECT min(paused_until) FROM payonce.check_gates WHERE paused_until > @now
			UNION ALL `+nextBooksDue+`
			UNION ALL SELECT min(probe_at) FROM payonce.check_gates WHERE probe_at > @now
			UNION ALL `+nextLedgerLag+`
		) times WHERE due_at IS NOT NULL ORDER BY 1 LIMIT 1`, Args{"now": after}))
}
