package store

import (
	"context"
	"time"
)

// OpenTask is a task that has not run to its end.
type OpenTask struct {
	ID int64
	Subject
	Lane      string
	Payload   []byte
	Attempts  int
	LastError string
	DueAt     time.Time
	Dead      bool
}

// CaseID names the case of a dead task.
func (t OpenTask) CaseID() string {
	if !t.Dead {
		return ""
	}
	return Case{Origin: CaseWork, RowID: t.ID}.ID()
}

func (q Queries) openTasks(ctx context.Context, keys, names []string, limit int) ([]OpenTask, error) {
	return list[OpenTask](ctx, q.raw(`
		SELECT id, account_key, account, transaction_id, reference, lane, payload, attempts, last_error, due_at, state = 'dead' AS dead
		FROM payonce.jobs
		WHERE kind = 'task' AND account_key = ANY (?0) AND (transaction_id = ANY (?1) OR reference = ANY (?1))
		ORDER BY id LIMIT ?2`,
		array(keys), array(names), limit))
}
