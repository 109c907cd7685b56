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
	headerJob          = "payonce-job"
	headerAccountKey   = "payonce-account-key"
	headerAccount      = "payonce-account"
	headerTransaction  = "payonce-transaction"
	headerTrace        = "traceparent"

	// headerAttempts counts those before this hand-over, and headerWaits lists the
	// pauses before the retries that are left.
	headerAttempts = "payonce-attempts"
	headerWaits    = "payonce-waits"
)

// asynqID is new at each hand-over, since an archived or half-lost task blocks its id.
func asynqID(job jobs.Job) string { return job.Lease + "-" + strconv.FormatInt(job.ID, 10) }

func (w *Worker) waitsLeft(job jobs.Job) []time.Duration {
	return w.RetrySchedule[min(job.Attempts, len(w.RetrySchedule)):]
}

func (w *Worker) newTask(job jobs.Job) *asynq.Task {
	var waits []string
	for _, wait := range w.waitsLeft(job) {
		waits = append(waits, wait.String())
	}
	headers := map[string]string{
		headerKey: job.TaskKey, headerInstallation: w.Installation, headerJob: strconv.FormatInt(job.ID, 10),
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
	// newTask wrote these numbers.
	id, _ := strconv.ParseInt(headers[headerJob], 10, 64)
	taskID, _ := asynq.GetTaskID(ctx)
	retried, _ := asynq.GetRetryCount(ctx)
	lease, _, _ := strings.Cut(taskID, "-")
	return jobs.Job{
		ID: id, Kind: jobs.KindTask, Lane: jobs.TaskLane(task.Type()), TaskKey: headers[headerKey], Trace: headers[headerTrace],
		Subject: rules.Subject{AccountKey: headers[headerAccountKey], Account: headers[headerAccount], TransactionID: headers[headerTransaction]},
		Lease:   lease, Attempts: earlierAttempts(headers) + retried,
	}
}

func earlierAttempts(headers map[string]string) int {
	attempts, _ := strconv.Atoi(headers[headerAttempts])
	return attempts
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
