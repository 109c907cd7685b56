package tasks

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/hibiken/asynq"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// The headers of a task. Tasks outlive a deploy, and other programs read them: only add.
const (
	headerKey          = "payonce-key"
	headerInstallation = "payonce-installation"
	headerAccountKey   = "payonce-account-key"
	headerAccount      = "payonce-account"
	headerTransaction  = "payonce-transaction"
	headerTrace        = "traceparent"

	// headerAttempts counts those before this hand-over, and headerWaits lists the
	// pauses before the retries that are left.
	headerAttempts = "payonce-attempts"
	headerWaits    = "payonce-waits"
)

// taskID is what the function task_id puts in a task's id.
type taskID struct {
	job int64

	// attempts counts those before this hand-over.
	attempts int
	key      string
}

// parseID reports false for a task that is not payonce's.
func parseID(id string) (taskID, bool) {
	parts := strings.SplitN(id, "-", 5)
	if len(parts) != 5 || parts[0] != "payonce" {
		return taskID{}, false
	}
	job, jobErr := strconv.ParseInt(parts[2], 10, 64)
	attempts, attemptsErr := strconv.Atoi(parts[3])
	return taskID{job, attempts, parts[4]}, jobErr == nil && attemptsErr == nil
}

func (w *Worker) waitsLeft(job jobs.Job) []time.Duration {
	return w.RetrySchedule[min(job.Attempts, len(w.RetrySchedule)):]
}

func (w *Worker) newTask(job jobs.Job) *asynq.Task {
	var waits []string
	for _, wait := range w.waitsLeft(job) {
		waits = append(waits, wait.String())
	}
	headers := map[string]string{
		headerKey: job.TaskKey, headerInstallation: w.Installation,
		headerAccountKey: job.AccountKey, headerAccount: job.Account, headerTransaction: job.TransactionID,
		headerAttempts: strconv.Itoa(job.Attempts), headerWaits: strings.Join(waits, " "),
	}
	if job.Trace != "" {
		headers[headerTrace] = job.Trace
	}
	return asynq.NewTaskWithHeaders(job.Name(), job.Payload, headers)
}

// jobOf returns the row that a running task stands for, with the attempts before this one.
func jobOf(ctx context.Context, task *asynq.Task) jobs.Job {
	headers := task.Headers()
	lease, _ := asynq.GetTaskID(ctx)
	id, _ := parseID(lease)
	retried, _ := asynq.GetRetryCount(ctx)
	return jobs.Job{
		ID: id.job, Kind: jobs.KindTask, Lane: jobs.TaskLane(task.Type()), TaskKey: headers[headerKey], Trace: headers[headerTrace],
		Subject: rules.Subject{AccountKey: headers[headerAccountKey], Account: headers[headerAccount], TransactionID: headers[headerTransaction]},
		Lease:   lease, Attempts: id.attempts + retried,
	}
}

// waitAfter returns the pause that a task's headers give for a retry, counted from 0.
func waitAfter(task *asynq.Task, retried int) (time.Duration, bool) {
	waits := strings.Fields(task.Headers()[headerWaits])
	if retried >= len(waits) {
		return 0, false
	}
	wait, err := time.ParseDuration(waits[retried])
	return wait, err == nil
}

// RetryDelay is an [asynq.RetryDelayFunc]. It leaves other tasks to asynq's default.
func RetryDelay(retried int, err error, task *asynq.Task) time.Duration {
	if wait, found := waitAfter(task, retried); found {
		return wait
	}
	return asynq.DefaultRetryDelayFunc(retried, err, task)
}
