package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/faultproxy"
	"github.com/payonce/payonce/sdk"
)

func TestWithRedisDownAndThenEmptyEverythingCompletesAndAttemptsStand(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if p.TransactionID == "broken" {
			return errors.New("no stock")
		}
		return credit(ctx, tx, p)
	}))
	r.deliver(paid("broken", ""))
	r.Advance(10 * time.Second)
	redis := faultproxy.New(t, r.servers.RedisURL)
	r.worker.RedisURL = redis.URL()

	// Nobody serves this worker's tasks, so they pile up in Redis.
	piling := r.newWorker(r.Client, r.worker)
	piling.MountTasks(asynq.NewServeMux())
	stop := r.run(piling)
	for i := range 10 {
		r.deliver(paid(fmt.Sprint("before-", i), ""))
	}
	r.await(10, `payonce.jobs WHERE kind = 'task' AND state = 'queued'`)
	stop()

	redis.Refuse()
	r.runWithShortLease(r.Client, r.worker)
	for i := range 10 {
		r.deliver(paid(fmt.Sprint("during-", i), ""))
	}
	r.Clock.Add(30 * time.Second)
	r.await(20, `credits`)
	require.Empty(t, r.tasksRun())
	require.NoError(t, r.redis().FlushDB(t.Context()).Err())
	redis.Restore()

	r.await(1, `payonce.jobs`)
	r.await(1, `payonce.jobs WHERE transaction_id = 'broken' AND attempts = 3`)
	require.Len(t, r.credited(), 20)
	require.Len(t, r.tasksRun(), 20)
}

func TestAWorkerStopsWhileRedisHangs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	redis := faultproxy.New(t, r.servers.RedisURL)
	redis.Hang()
	// Without a read timeout every call hangs as asynq's subscription can.
	r.worker.RedisURL = redis.URL() + "?read_timeout=-1&dial_timeout=1h"
	stop := r.run(r.newWorker(r.Client, r.worker))
	r.await(1, `payonce.workers`)

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		stop()
	}()
	receive(t, stopped)
}

func TestABacklogIsSentOnceAndMostOfItStaysInPostgres(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	atOnce(300, func(i int) int { return send(r.Client, "a", paid(fmt.Sprint(i), "")) })
	require.NoError(t, r.newWorker(r.Client, sdk.WorkerConfig{OnSuccess: credit}).Drain(t.Context()))
	worker := r.newWorker(r.Client, r.worker)
	worker.SetLease(shortLease)
	queues := worker.MountTasks(asynq.NewServeMux())
	r.run(worker)

	// By then Redis has been asked about them several times.
	r.await(1, `(SELECT FROM payonce.jobs WHERE state = 'queued' HAVING max(leased_at) < now() - interval '2 seconds') sent`)
	queued := r.count(`payonce.jobs WHERE state = 'queued' AND losses = 0`)
	require.Positive(t, queued)
	require.Less(t, queued, 100)
	for queue := range queues {
		pending, err := asynq.NewInspectorFromRedisClient(r.redis()).ListPendingTasks(queue, asynq.PageSize(1000))
		require.NoError(t, err)
		require.Len(t, pending, queued)
	}
}

func TestAnOutageOfPostgresUsesNoAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, postgres := r.openBehindProxy()
	var cut, down atomic.Bool
	var lastAttempt atomic.Int32
	config := r.worker
	config.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if !cut.Swap(true) {
			postgres.Cut()
		}
		return credit(ctx, tx, p)
	}
	config.Tasks = map[string]asynq.Handler{"receipt": asynq.HandlerFunc(func(ctx context.Context, _ *asynq.Task) error {
		if down.Swap(true) {
			lastAttempt.Store(int32(sdk.TaskAttempt(ctx)))
			return nil
		}
		postgres.Refuse()
		time.AfterFunc(time.Second, postgres.Restore)
		return errors.New("cannot read the order")
	})}
	r.runWithShortLease(client, config)
	r.deliver(paid("T1", ""))

	r.await(1, `payonce.jobs WHERE state = 'waiting' AND attempts = 0 AND outages = 1`)
	r.Clock.Add(time.Second)
	r.await(0, `payonce.jobs`)
	require.Equal(t, []string{"T1"}, r.credited())
	require.EqualValues(t, 1, lastAttempt.Load())
}

func TestAHandlerThatAlwaysBreaksItsConnectionEndsDead(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, _ sdk.Payment) error {
		_, err := tx.ExecContext(ctx, `SELECT pg_terminate_backend(pg_backend_pid())`)
		return err
	}))
	r.deliver(paid("T1", ""))
	r.Advance(2 * time.Hour)

	r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed)
}

func TestACreditWhoseCommitReplyIsLostIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, postgres := r.openBehindProxy()
	lost := postgres.LoseReply("commit\x00")
	r.deliver(paid("T1", ""))

	require.NoError(t, r.newWorker(client, r.worker).Drain(t.Context()))
	receive(t, lost)
	r.Advance(2 * time.Hour)

	require.Equal(t, []string{"T1"}, r.credited())
	require.Len(t, r.tasksRun(), 1)
}

func TestLiveWorkKeepsItsLeaseAndSilentWorkLosesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, postgres := r.openBehindProxy()
	entered, release := make(chan struct{}), make(chan struct{})
	slow := sdk.WorkerConfig{OnSuccess: func(context.Context, *sdk.Tx, sdk.Payment) error {
		close(entered)
		<-release
		return errors.New("late error")
	}}
	stopSlow := r.runWithShortLease(client, slow)
	r.deliver(paid("T1", ""))
	receive(t, entered)
	r.runWithShortLease(r.Client, r.worker)

	r.await(1, `payonce.jobs WHERE state = 'running' AND leased_at < now() - interval '3 seconds'`)
	require.Empty(t, r.credited())
	postgres.Refuse()
	r.await(0, `payonce.jobs`)

	postgres.Restore()
	close(release)
	stopSlow()
	require.Equal(t, []string{"T1"}, r.credited())
	require.Zero(t, r.count(`payonce.jobs`), "a late error must not overwrite done")
}

// To the database, a worker that is cut off for good is one that was killed.
func TestAHandlerThatKillsItsWorkerEndsDeadAndItsNeighboursDoNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.RetrySchedule = []time.Duration{time.Second} })
	r.deliver(paid("poison", ""), paid("T1", ""), paid("T2", ""))

	for life := 1; life <= 4; life++ {
		client, postgres := r.openBehindProxy()
		killed := make(chan struct{})
		config := r.worker
		config.ShutdownTimeout = time.Millisecond
		config.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			if p.TransactionID == "poison" {
				postgres.Refuse()
				close(killed)
			}
			if p.TransactionID == "poison" || life <= 2 {
				<-ctx.Done()
			}
			return credit(ctx, tx, p)
		}
		stop := r.runWithShortLease(client, config)
		if life == 4 {
			r.await(1, `payonce.jobs WHERE transaction_id = 'poison' AND attempts = 1`)
			r.Clock.Add(time.Second)
		}
		receive(t, killed)
		stop()
	}
	r.runWithShortLease(r.Client, r.worker)

	r.await(1, `payonce.jobs WHERE state = 'dead'`)
	r.await(1, `payonce.jobs`)
	require.Equal(t, "poison", r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed).TransactionID)
	require.ElementsMatch(t, []string{"T1", "T2"}, r.credited())
	require.Zero(t, r.count(`payonce.audit_log WHERE transaction_id <> 'poison' AND verdict = 'failed'`))
}
