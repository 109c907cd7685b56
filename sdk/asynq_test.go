package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func TestWorkGoesOnWhicheverKeysRedisLoses(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"asynq:*:pending", "asynq:*:t:*", "asynq:queues"} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			piling := r.newWorker(r.Client, r.worker)
			piling.MountTasks(asynq.NewServeMux())
			stop := r.run(piling)
			for i := range 5 {
				r.deliver(paid(fmt.Sprint("T", i), ""))
			}
			r.await(5, `payonce.jobs WHERE kind = 'task' AND state = 'queued'`)
			stop()

			rdb := r.redis()
			keys, err := rdb.Keys(t.Context(), pattern).Result()
			require.NoError(t, err)
			require.NotEmpty(t, keys)
			require.NoError(t, rdb.Del(t.Context(), keys...).Err())

			r.runWithShortLease(r.Client, r.worker)
			r.await(0, `payonce.jobs`)
			require.Len(t, r.tasksRun(), 5)
		})
	}
}

func TestARevokedTaskEndsWithoutARetryOrACase(t *testing.T) {
	t.Parallel()
	r := newRig(t, onReceipt(func(context.Context, *asynq.Task) error { return fmt.Errorf("unsubscribed: %w", asynq.RevokeTask) }))
	r.settle(paid("T1", ""))

	require.Empty(t, r.cases())
	require.Zero(t, r.count(`payonce.jobs`))
	require.Equal(t, []string{"receipt: revoked: unsubscribed: revoke task"}, r.strings(`SELECT detail FROM payonce.audit_log WHERE kind = 'task'`))
}

func TestAHandlerCannotRevokeItsPayment(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error { return asynq.RevokeTask }))
	r.settle(paid("T1", ""))
	r.jump(time.Hour)
	r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed)
}

// quickRetries has asynq retry twice, as soon as it looks.
func quickRetries(r *rig) {
	r.config.RetrySchedule = []time.Duration{time.Millisecond, 2 * time.Millisecond}
}

// keepClockRunning moves the app's clock on, since asynq keeps to real time.
func (r *rig) keepClockRunning() {
	var running sync.WaitGroup
	r.t.Cleanup(running.Wait)
	running.Go(func() {
		for tick := time.Tick(10 * time.Millisecond); r.t.Context().Err() == nil; <-tick {
			r.Clock.Add(10 * time.Millisecond)
		}
	})
}

func (r *rig) serveAsynq(queues map[string]int, handler asynq.Handler) {
	server := asynq.NewServerFromRedisClient(r.redis(), asynq.Config{
		Queues: queues, RetryDelayFunc: sdk.TaskRetryDelay, LogLevel: asynq.FatalLevel,
		TaskCheckInterval: 20 * time.Millisecond, DelayedTaskCheckInterval: 20 * time.Millisecond,
	})
	require.NoError(r.t, server.Start(handler))
	r.t.Cleanup(server.Shutdown)
}

// waysToRunTasks are those of docs/workers.md. Each starts a worker, and returns the queue of its receipts.
var waysToRunTasks = map[string]func(r *rig, handler asynq.HandlerFunc) (queue string){
	"in the worker": func(r *rig, handler asynq.HandlerFunc) string {
		r.worker.Tasks["receipt"] = handler
		r.runWithShortLease(r.Client, r.worker)
		return slices.Collect(maps.Keys(r.newWorker(r.Client, r.worker).MountTasks(asynq.NewServeMux())))[0]
	},
	"on the app's server": func(r *rig, handler asynq.HandlerFunc) string {
		r.worker.Tasks["receipt"] = handler
		mux, worker := asynq.NewServeMux(), r.newWorker(r.Client, r.worker)
		worker.SetLease(shortLease)
		queues := worker.MountTasks(mux)
		r.serveAsynq(queues, mux)
		r.run(worker)
		return slices.Collect(maps.Keys(queues))[0]
	},
	"on a plain server": func(r *rig, handler asynq.HandlerFunc) string {
		r.serveAsynq(map[string]int{"mail": 1}, handler)
		r.runWithShortLease(r.Client, sdk.WorkerConfig{RedisURL: r.servers.RedisURL, OnSuccess: mailReceipt})
		return "mail"
	},
}

func mailReceipt(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	return tx.Enqueue(ctx, sdk.Task{Type: "receipt", Queue: "mail", Payload: []byte(p.TransactionID)})
}

func inEachWay(t *testing.T, test func(t *testing.T, r *rig, start func(asynq.HandlerFunc) (queue string))) {
	for name, way := range waysToRunTasks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, quickRetries)
			r.keepClockRunning()
			test(t, r, func(handler asynq.HandlerFunc) string { return way(r, handler) })
		})
	}
}

func TestAsynqSeesATaskFailAndAPersonSendsItAgain(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, r *rig, start func(asynq.HandlerFunc) string) {
		runs, keys := make(chan string, 4), make(chan string, 4)
		var mended atomic.Bool
		queue := start(func(ctx context.Context, task *asynq.Task) error {
			retried, _ := asynq.GetRetryCount(ctx)
			runs <- fmt.Sprint(task.Type(), " ", string(task.Payload()), " ", retried)
			if keys <- task.Headers()["payonce-key"]; mended.Load() {
				return nil
			}
			return errors.New("the gateway is down")
		})
		r.deliver(paid("T1", ""))
		r.await(1, `payonce.cases`)
		dead := r.onlyCase(sdk.CaseDead, "")
		require.Equal(t, "receipt: attempt 3: the gateway is down", dead.Detail)
		inspector := asynq.NewInspectorFromRedisClient(r.redis())
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			info, err := inspector.GetQueueInfo(queue)
			require.NoError(t, err)
			require.Equal(t, [2]int{3, 0}, [2]int{info.FailedTotal, info.Size}, "three failures, and no copy")
		}, patience, 20*time.Millisecond)

		mended.Store(true)
		require.NoError(t, r.Client.Retry(t.Context(), dead.ID, support))
		r.await(0, `payonce.jobs`)
		require.Equal(t, []string{"receipt T1 0", "receipt T1 1", "receipt T1 2", "receipt T1 0"}, []string{<-runs, <-runs, <-runs, <-runs})
		key := <-keys
		require.NotEmpty(t, key)
		require.Equal(t, []string{key, key, key}, []string{<-keys, <-keys, <-keys})
	})
}

func TestRetryInAndPermanentMeanTheSameOnAnyServer(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, r *rig, start func(asynq.HandlerFunc) string) {
		var runs atomic.Int32
		start(func(ctx context.Context, task *asynq.Task) error {
			assert.Equal(t, task.Headers()["payonce-key"], sdk.IdempotencyKey(ctx))
			if runs.Add(1); sdk.TaskAttempt(ctx) <= 3 {
				return sdk.RetryIn(3*time.Hour, errors.New("busy"))
			}
			return sdk.Permanent(errors.New("gone"))
		})
		r.deliver(paid("T1", ""))
		for attempts := 1; attempts <= 3; attempts++ {
			r.await(1, fmt.Sprintf(`payonce.jobs WHERE state = 'waiting' AND attempts = %d AND last_error LIKE '%%: busy'`, attempts))
			require.EqualValues(t, attempts, runs.Load())
			r.Clock.Add(3 * time.Hour)
		}
		r.await(1, `payonce.cases`)
		require.Equal(t, "receipt: attempt 4: gone", r.onlyCase(sdk.CaseDead, "").Detail)
	})
}

func TestATaskThatKeepsVanishingIsACase(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var runs atomic.Int32
	waysToRunTasks["on a plain server"](r, func(context.Context, *asynq.Task) error {
		runs.Add(1)
		return asynq.RevokeTask
	})
	r.deliver(paid("T1", ""))
	r.await(1, `payonce.cases`)
	require.Contains(t, r.onlyCase(sdk.CaseDead, "").Detail, "revoked or deleted")
	require.EqualValues(t, 5, runs.Load())
}

func TestTheAppsMiddlewareAndItsOwnTasksShareAMountedServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, onReceipt(func(_ context.Context, task *asynq.Task) error {
		return fmt.Errorf("no mail for %s \xff", task.Payload())
	}))
	seen := make(chan string, 3)
	mux := asynq.NewServeMux()
	mux.Use(func(next asynq.Handler) asynq.Handler {
		return asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
			err := next.ProcessTask(ctx, task)
			seen <- fmt.Sprintf("%s: %.16s", task.Type(), err)
			return err
		})
	})
	worker := r.newWorker(r.Client, r.worker)
	queues := worker.MountTasks(mux)
	queue := slices.Collect(maps.Keys(queues))[0]
	queues["default"] = 1
	r.serveAsynq(queues, mux)
	r.run(worker)

	r.deliver(paid("T1", ""))
	require.Contains(t, receive(t, seen), "receipt: no mail for T1")
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		retrying, err := asynq.NewInspectorFromRedisClient(r.redis()).ListRetryTasks(queue)
		require.NoError(t, err)
		require.Len(t, retrying, 1)
		require.WithinDuration(t, retrying[0].LastFailedAt.Add(10*time.Second), retrying[0].NextProcessAt, time.Second)
		require.Equal(t, 5, retrying[0].MaxRetry)
	}, patience, 20*time.Millisecond)
	require.Equal(t, 1, r.timeline("T1").Tasks[0].Attempts)

	for _, own := range []struct{ taskType, outcome string }{{"receipt", "receipt: no mail for own"}, {"receipt:v2", "receipt:v2: handler not"}} {
		_, err := asynq.NewClientFromRedisClient(r.redis()).Enqueue(asynq.NewTask(own.taskType, []byte("own")), asynq.MaxRetry(0))
		require.NoError(t, err)
		require.Contains(t, receive(t, seen), own.outcome)
	}
}

func TestATaskThatOutlastsRunOnTheAppsServerIsRecordedBeforeItsShutdownEnds(t *testing.T) {
	t.Parallel()
	entered, release := make(chan struct{}), make(chan struct{})
	r := newRig(t, onReceipt(func(context.Context, *asynq.Task) error {
		close(entered)
		<-release
		return nil
	}))
	client := r.open()
	mux, worker := asynq.NewServeMux(), r.newWorker(client, r.worker)
	server := asynq.NewServerFromRedisClient(r.redis(), asynq.Config{Queues: worker.MountTasks(mux), TaskCheckInterval: 20 * time.Millisecond, LogLevel: asynq.FatalLevel})
	require.NoError(t, server.Start(mux))
	stop := r.run(worker)
	r.deliver(paid("T1", ""))
	receive(t, entered)

	stop()
	close(release)
	server.Shutdown()
	require.NoError(t, client.Close())
	require.Zero(t, r.count(`payonce.jobs`))
}

func TestAnAccountWhoseTasksHangLeavesPlacesToTheOthers(t *testing.T) {
	t.Parallel()
	const places = 4
	hung, timeOut, other := make(chan struct{}, 100), make(chan struct{}), make(chan struct{}, 1)
	r := newRig(t, onReceipt(func(ctx context.Context, task *asynq.Task) error {
		if string(task.Payload()) == "other" {
			other <- struct{}{}
			return nil
		}
		hung <- struct{}{}
		select {
		case <-timeOut:
		case <-ctx.Done():
		}
		return sdk.RetryIn(time.Hour, fmt.Errorf("call the shop: %w", context.DeadlineExceeded))
	}), func(r *rig) { r.worker.TaskConcurrency, r.worker.ShutdownTimeout = places, time.Millisecond })
	atOnce(80, func(i int) int { return send(r.Client, "a", paid(fmt.Sprint(i), "")) })
	r.run(r.newWorker(r.Client, r.worker))
	for range places {
		receive(t, hung)
	}
	require.Equal(t, 200, send(r.Client, "b", paid("other", "")))
	r.await(81, `credits`)

	// Only the first calls time out: the next ones hang for good.
	for range places {
		timeOut <- struct{}{}
	}
	receive(t, other)
	require.Equal(t, 80, r.count(`payonce.jobs WHERE account_key = 'a'`))
	require.LessOrEqual(t, r.count(`payonce.jobs WHERE attempts > 0`), places, "making way uses no attempt")
}

func TestATaskTypeThatNothingHandlesFailsAnAppsTest(t *testing.T) {
	t.Parallel()
	failing := &fatalRecorder{TB: t}
	app := sdktest.NewApp(failing, sdk.Config{}, sdk.WorkerConfig{OnSuccess: func(ctx context.Context, tx *sdk.Tx, _ sdk.Payment) error {
		return tx.Enqueue(ctx, sdk.Task{Type: "reciept", Delay: time.Hour}) //nolint:misspell // It is the mistake under test.
	}})
	app.Pay("ORD-1", sdk.XOF(5000))
	require.Contains(t, failing.message, `no handler for the task types ["rec`)
}

type fatalRecorder struct {
	testing.TB
	message string
}

func (f *fatalRecorder) Fatalf(format string, args ...any) { f.message = fmt.Sprintf(format, args...) }
