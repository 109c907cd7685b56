package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// OpenTask is a task that has not run to its end.
type OpenTask struct {
	ID int64
	rules.Subject
	Kind, Lane string
	Payload    []byte
	Attempts   int
	LastError  string
	DueAt      time.Time
	Dead       bool
}

// CaseID finds a dead task's case among those that were read with it.
func (t OpenTask) CaseID(open []cases.Case) string {
	if i := slices.IndexFunc(open, func(c cases.Case) bool { return c.JobID == t.ID }); i >= 0 {
		return open[i].ID
	}
	return ""
}

// OpenTasks also reports whether any other job under the names is still to run.
func OpenTasks(ctx context.Context, q pg.DB, keys, names []string, limit int) (tasks []OpenTask, others bool, err error) {
	jobs, err := pg.List[OpenTask](ctx, q.Query(`
		SELECT id, account_key, account, transaction_id, reference, kind, lane, payload, attempts, last_error, due_at, state = 'dead' AS dead
		FROM payonce.jobs
		WHERE account_key = ANY (@keys) AND (transaction_id = ANY (@names) OR reference = ANY (@names))
		ORDER BY id LIMIT @limit`, pg.Args{"keys": keys, "names": names, "limit": limit}))
	for _, job := range jobs {
		if job.Kind == KindTask {
			tasks = append(tasks, job)
		}
		others = others || (job.Kind != KindTask && job.Kind != KindLinkDate && !job.Dead)
	}
	return tasks, others, err
}
