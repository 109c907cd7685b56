package sdk_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestATaskCanKeepItsOwnSchedule(t *testing.T) {
	t.Parallel()
	var attempts []int
	r := newRig(t, onReceipt(func(ctx context.Context, _ *asynq.Task) error {
		attempts = append(attempts, sdk.TaskAttempt(ctx))
		if sdk.TaskAttempt(ctx) == 8 {
			return sdk.Permanent(errors.New("giving up"))
		}
		return sdk.RetryIn(3*time.Hour, errors.New("busy"))
	}))
	r.settle(paid("T1", ""))
	r.Advance(3*time.Hour - time.Second)
	require.Equal(t, []int{1}, attempts)
	r.Advance(48 * time.Hour)
	require.Equal(t, []int{1, 2, 3, 4, 5, 6, 7, 8}, attempts)

	require.NoError(t, r.Client.Retry(t.Context(), r.onlyCase(sdk.CaseDead, "").ID, support))
	r.Drain()
	require.Equal(t, 1, attempts[8])
}

func TestAPaymentHandlerCannotPutOffItsCase(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error {
		return sdk.RetryIn(time.Hour, errors.New("busy"))
	}))
	r.deliver(paid("T1", ""))
	r.Advance(2 * time.Hour)
	r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed)
}

func TestASeparateTaskThatHangsDelaysNoOtherType(t *testing.T) {
	t.Parallel()
	hung, mailed := make(chan struct{}, 1), make(chan struct{}, 1)
	r := newRig(t, func(r *rig) {
		r.worker.SeparateTasks, r.worker.TaskConcurrency, r.worker.ShutdownTimeout = true, 1, time.Millisecond
		r.worker.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			return tx.Enqueue(ctx, sdk.Task{Type: p.TransactionID})
		}
		r.worker.Tasks = map[string]asynq.Handler{
			"sms": asynq.HandlerFunc(func(ctx context.Context, _ *asynq.Task) error {
				hung <- struct{}{}
				<-ctx.Done()
				return ctx.Err()
			}),
			"mail": asynq.HandlerFunc(func(context.Context, *asynq.Task) error {
				mailed <- struct{}{}
				return nil
			}),
		}
	})
	r.run(r.newWorker(r.Client, r.worker))
	r.deliver(paid("sms", ""))
	receive(t, hung)
	r.deliver(paid("mail", ""))
	receive(t, mailed)
}

func TestATimelineShowsATaskUntilItHasRun(t *testing.T) {
	t.Parallel()
	outcome := errors.New("busy")
	r := newRig(t, onReceipt(func(context.Context, *asynq.Task) error { return outcome }))
	r.settle(paid("T1", "ORD-1"), paid("T2", "ORD-2"))
	tasks := r.timeline("ORD-1").Tasks
	require.Len(t, tasks, 1)
	require.WithinDuration(t, r.Clock.Now().Add(10*time.Second), tasks[0].DueAt, 0)
	want := sdk.OpenTask{
		Type: "receipt", Payload: []byte("T1"), Account: "a", TransactionID: "T1", Reference: "ORD-1",
		Attempts: 1, LastError: "attempt 1: busy", DueAt: tasks[0].DueAt,
	}
	require.Equal(t, want, tasks[0])

	r.Advance(2 * time.Hour)
	timeline := r.timeline("ORD-1")
	require.Equal(t, timeline.Cases[0].ID, timeline.Tasks[0].CaseID)
	require.Zero(t, timeline.Tasks[0].DueAt)

	outcome = nil
	require.NoError(t, r.Client.Retry(t.Context(), timeline.Tasks[0].CaseID, support))
	r.Drain()
	require.Empty(t, r.timeline("ORD-1").Tasks)
}
