package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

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
	KindProbe      = "probe"
	KindTask       = "task"

	// KindLinkDate looks whether a link's order has expired. Its payload is the merchant.
	KindLinkDate = "link_date"

	// KindFindAccount has a worker look up the account that the job names.
	KindFindAccount = "find_account"
)

// Job is a row of open work. Its id alone does not name it, because ids are used
// again after a restore from backup: statements also match its lease or task key.
type Job struct {
	ID int64
	rules.Subject
	Kind     string
	Lane     string
	TargetID int64
	TaskKey  string
	Queue    string
	Payload  []byte
	Trace    string
	DueAt    time.Time
	Lease    string
	Attempts int
	Losses   int
	Outages  int
}

// Columns are the fields of a leased [Job].
const Columns = `id, account_key, account, transaction_id, reference, kind, lane, target_id, task_key, payload, trace,
	due_at, lease, attempts, losses, outages`

// Name is the task's type, or else the job's kind.
func (j Job) Name() string {
	if taskType, ok := TaskType(j.Lane); ok {
		return taskType
	}
	return j.Kind
}

// Add inserts a waiting job, by default in [LaneEvents].
func Add(ctx context.Context, q pg.DB, j Job) error { return Insert(q, j).Run(ctx) }

// Insert is the statement of [Add].
func Insert(q pg.DB, j Job) pg.Statement {
	j.Lane = cmp.Or(j.Lane, LaneEvents)
	return q.Hot(`
		INSERT INTO payonce.jobs (kind, lane, queue, target_id, account_key, account, transaction_id, reference, task_key, payload, trace, due_at)
		VALUES (@kind, @lane, @queue, @target_id, @account_key, @account, @transaction_id, @reference, @task_key, @payload, @trace, @due_at)`, pg.Fields(j))
}

// Request asks for due jobs of a line, an equal number from each account.
type Request struct {
	Line, Lease string

	// Since and By bound the due times.
	Since, By time.Time

	// Accounts are served in the order of their keys, beginning at From.
	From    string
	Skipped []string

	// Each account gets one job, even if that makes more than MostJobs.
	MostAccounts, MostJobs int
}

// Next returns the From of the round after one that leased some jobs.
func (r Request) Next(leased []Job) string {
	keys := pg.Column(leased, func(j Job) string { return j.AccountKey })
	slices.Sort(keys)
	if keys = slices.Compact(keys); len(keys) < max(r.MostAccounts, 1) {
		return ""
	}
	return keys[len(keys)-1] + "\x01"
}

// Lease marks jobs as running, or tasks as queued, and returns them oldest first.
func Lease(ctx context.Context, q pg.DB, r Request) ([]Job, error) {
	return pg.List[Job](ctx, q.Hot(`
		SELECT `+Columns+` FROM payonce.lease_jobs(@line, @lease, @since, @by, @from, @skipped, @most_accounts, @most_jobs)
		ORDER BY due_at, id`, pg.Fields(r)))
}

// startedJobs returns what a call of [Lease] leased, if its reply was lost.
func startedJobs(ctx context.Context, q pg.DB, lease string) ([]Job, error) {
	return pg.List[Job](ctx, q.Query(`
		SELECT `+Columns+` FROM payonce.jobs WHERE state = 'running' AND lane = @lane AND lease = @lease ORDER BY due_at, id`,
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

// FindingAccount reports whether a [KindFindAccount] is still open.
func FindingAccount(ctx context.Context, q pg.DB, name string) (bool, error) {
	_, open, err := pg.First[int](ctx, q.Query(`
		SELECT 1 FROM payonce.jobs WHERE state IN ('waiting', 'running') AND lane = @lane AND kind = @kind AND account = @name LIMIT 1`,
		pg.Args{"lane": LaneEvents, "kind": KindFindAccount, "name": name}))
	return open, err
}
