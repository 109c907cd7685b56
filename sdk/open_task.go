package sdk

import (
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
)

// OpenTask is a [Task] that has not run to its end.
type OpenTask struct {
	Type    string
	Payload []byte

	Account       string
	TransactionID string
	Reference     string

	// Attempts counts those that failed, and LastError is the last one's.
	Attempts  int
	LastError string

	// DueAt is when it runs next. It is zero once the task is dead.
	DueAt time.Time

	// CaseID is set once the task is dead. [Client.Retry] runs it again.
	CaseID string
}

func newOpenTask(row jobs.OpenTask, cases []cases.Case) OpenTask {
	taskType, _ := jobs.TaskType(row.Lane)
	task := OpenTask{
		Type: taskType, Payload: row.Payload, Account: row.Account, TransactionID: row.TransactionID, Reference: row.Reference,
		Attempts: row.Attempts, LastError: strings.TrimPrefix(row.LastError, taskType+": "), CaseID: row.CaseID(cases),
	}
	if !row.Dead {
		task.DueAt = row.DueAt
	}
	return task
}
