package sdk_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk"
)

var schedule = []time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour}

func TestFailedThenSucceededCreditsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(failed("T1", "ORD-1"), failed("T1", "ORD-1"), paid("T1", "ORD-1"), failed("T1", "ORD-1"), paid("T1", "ORD-1"))

	require.Equal(t, []string{"T1"}, r.credited())
	require.Equal(t, []string{"failure T1"}, r.told())
	require.Len(t, r.timeline("ORD-1").Payments, 1)
}

func TestSucceededThenFailedStaysPaid(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(paid("T1", "ORD-1"), failed("T1", ""), failed("T2", "ORD-1"))

	require.Equal(t, sdk.StateCredited, r.payment("T1").State)
	require.Empty(t, r.told(), "no failure is reported after a success, or for a paid order")
}

func TestTheSameIDOnTwoAccountsIsTwoPayments(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.Equal(t, 200, send(r.Client, "b", paid("T1", "ORD-2")))
	r.settle(paid("T1", "ORD-1"))

	require.Equal(t, []string{"a", "b"}, r.strings(`SELECT account FROM credits ORDER BY 1`))
}

func TestTheHandlerRunsWithThePaymentLocked(t *testing.T) {
	t.Parallel()
	var r *rig
	var lockErr error
	r = newRig(t, onSuccess(func(ctx context.Context, _ *sdk.Tx, _ sdk.Payment) error {
		_, lockErr = r.DB.ExecContext(ctx, `SELECT FROM payonce.payments FOR KEY SHARE NOWAIT`)
		return nil
	}))
	r.settle(paid("T1", ""))

	require.ErrorContains(t, lockErr, "could not obtain lock")
}

func TestABrokenHandlerLeavesNothingAndIsRetriedOnSchedule(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		misbehave func(ctx context.Context, tx *sdk.Tx) error
		recorded  string
	}{
		"fails":  {func(context.Context, *sdk.Tx) error { return errors.New("no stock \xff\x00") }, "no stock"},
		"panics": {func(context.Context, *sdk.Tx) error { panic("nil map") }, "panic: nil map"},
		"times out": {func(ctx context.Context, _ *sdk.Tx) error {
			<-ctx.Done()
			return ctx.Err()
		}, "timed out"},
		"hangs in SQL": {func(_ context.Context, tx *sdk.Tx) error {
			_, err := tx.ExecContext(context.Background(), `SELECT pg_sleep(3600)`)
			return err
		}, "timed out"},
		"swallows a SQL error": {func(ctx context.Context, tx *sdk.Tx) error {
			_, _ = tx.ExecContext(ctx, `SELECT 1/0`)
			return nil
		}, "ignore a failed statement"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var attempts atomic.Int32
			var mended atomic.Bool
			r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
				attempts.Add(1)
				if err := credit(ctx, tx, p); err != nil || mended.Load() {
					return err
				}
				return test.misbehave(ctx, tx)
			}), func(r *rig) { r.worker.HandlerTimeout = time.Second })

			r.settle(paid("T1", "ORD-1"))
			for i, wait := range schedule {
				r.jump(wait - time.Millisecond)
				require.EqualValues(t, i+1, attempts.Load(), "retry %d came early", i+1)
				r.jump(time.Millisecond)
				require.EqualValues(t, i+2, attempts.Load(), "retry %d came late", i+1)
			}
			r.jump(1000 * time.Hour)

			require.EqualValues(t, 6, attempts.Load())
			require.Empty(t, r.credited())
			require.Empty(t, r.tasksRun())
			require.Zero(t, r.count(`payonce.orders WHERE paid`))
			require.Equal(t, sdk.StateDead, r.payment("T1").State)
			require.Equal(t, 6, r.count(`payonce.audit_log WHERE kind = 'attempt'`))
			dead := r.onlyCase(sdk.CaseDead, sdk.ReasonHandlerFailed)
			require.Contains(t, dead.Detail, test.recorded)

			mended.Store(true)
			require.NoError(t, r.Client.Retry(t.Context(), dead.ID, support))
			r.Drain()
			require.ErrorIs(t, r.Client.Retry(t.Context(), dead.ID, support), sdk.ErrCaseNotFound)
			require.Equal(t, []string{"T1"}, r.credited())
			require.Len(t, r.tasksRun(), 1)
		})
	}
}

func TestARunningWorkerRetriesWithinTwoSecondsOfTheTime(t *testing.T) {
	t.Parallel()
	attempts := make(chan struct{}, 1)
	r := newRig(t, onSuccess(func(context.Context, *sdk.Tx, sdk.Payment) error {
		attempts <- struct{}{}
		return errors.New("not yet")
	}))
	r.run(r.newWorker(r.Client, r.worker))
	r.deliver(paid("T1", ""))
	receive(t, attempts)

	for i, wait := range schedule {
		r.await(1, fmt.Sprintf(`payonce.jobs WHERE state = 'waiting' AND attempts = %d`, i+1))
		r.Clock.Add(wait)
		select {
		case <-attempts:
		case <-time.After(2 * time.Second):
			require.FailNow(t, "the retry is late")
		}
	}
	r.await(1, `payonce.jobs WHERE state = 'dead'`)
}

func TestAHandlerThatCommitsByItselfStillCreditsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		return errors.Join(credit(ctx, tx, p), tx.SQL().Commit(), errors.New("late error"))
	}))
	r.deliver(paid("T1", ""))
	r.Advance(2 * time.Hour)

	require.Equal(t, []string{"T1"}, r.credited())
	require.Equal(t, sdk.StateCredited, r.payment("T1").State)
}

func TestAHandlerThatOutlivesItsTimeoutCannotWrite(t *testing.T) {
	t.Parallel()
	resume, late := make(chan struct{}), make(chan error, 1)
	r := newRig(t, onSuccess(func(_ context.Context, tx *sdk.Tx, p sdk.Payment) error {
		<-resume
		late <- credit(context.Background(), tx, p)
		return nil
	}), func(r *rig) { r.worker.HandlerTimeout = 50 * time.Millisecond })
	r.settle(paid("T1", ""))
	close(resume)

	require.ErrorIs(t, receive(t, late), sql.ErrTxDone)
	require.Empty(t, r.credited())
}

func TestPermanentErrorsAreDeadAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if p.Reference == "gone" {
			return fmt.Errorf("credit: %w", sdk.Permanent(errors.New("no such order")))
		}
		return sdk.Permanent(credit(ctx, tx, p))
	}), onReceipt(func(context.Context, *asynq.Task) error { return fmt.Errorf("bad address: %w", asynq.SkipRetry) }))
	r.settle(paid("T1", "gone"), paid("T2", "ORD-2"))

	cases := r.cases()
	require.Len(t, cases, 2)
	require.Equal(t, "success: attempt 1: credit: no such order", cases[0].Detail)
	require.Contains(t, cases[1].Detail, "receipt: attempt 1: bad address")
	require.Equal(t, sdk.StateCredited, r.payment("T2").State, "a dead task does not undo its credit")

	for _, open := range cases {
		require.NoError(t, r.Client.Dismiss(t.Context(), open.ID, support))
	}
	r.settle(paid("T1", "gone"))
	require.Empty(t, r.cases())
	require.Equal(t, sdk.StateDismissed, r.payment("T1").State)
	require.Equal(t, sdk.StateCredited, r.payment("T2").State)
}

func TestTheTransactionServesDatabaseSQLAndSavepoints(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		inner, cancel := context.WithCancel(ctx)
		defer cancel()
		_ = tx.RunInTx(inner, nil, func(inner context.Context, _ bun.Tx) error {
			defer cancel()
			return errors.Join(credit(inner, tx, sdk.Payment{TransactionID: "undone"}), errors.New("undo"))
		})
		_, err := tx.SQL().ExecContext(ctx, `INSERT INTO credits (transaction_id) VALUES ($1)`, p.TransactionID)
		return err
	}))
	r.settle(paid("T1", ""))

	require.Equal(t, []string{"T1"}, r.credited())
	require.Empty(t, r.tasksRun())
}

func TestATaskKeepsItsKeyAcrossRetries(t *testing.T) {
	t.Parallel()
	keys := map[string][]string{}
	r := newRig(t, onReceipt(func(ctx context.Context, task *asynq.Task) error {
		id := string(task.Payload())
		if keys[id] = append(keys[id], sdk.IdempotencyKey(ctx)); len(keys[id]) == 1 {
			panic("first run")
		}
		return nil
	}))
	r.deliver(paid("T1", ""), paid("T2", ""))
	r.Advance(time.Hour)

	require.Len(t, keys["T1"], 2)
	require.Equal(t, keys["T1"][0], keys["T1"][1])
	require.NotEqual(t, keys["T1"][0], keys["T2"][0])
}

func TestATaskWaitsForItsDelayAndForAWorkerWithItsExactType(t *testing.T) {
	t.Parallel()
	r := newRig(t, onSuccess(func(ctx context.Context, tx *sdk.Tx, _ sdk.Payment) error {
		if err := tx.Enqueue(ctx, sdk.Task{Type: "no spaces"}); !errors.Is(err, sdk.ErrInvalid) {
			return errors.New("a bad type was taken")
		}
		return errors.Join(tx.Enqueue(ctx, sdk.Task{Type: "receipt:v2"}), tx.Enqueue(ctx, sdk.Task{Type: "receipt", Delay: time.Minute}))
	}))
	r.deliver(paid("T1", ""))
	worker := r.newWorker(r.Client, r.worker)
	for _, step := range []time.Duration{0, 59 * time.Second, 100 * time.Hour} {
		require.Empty(t, r.tasksRun())
		r.Clock.Add(step)
		require.NoError(t, worker.Drain(t.Context()))
	}
	require.Len(t, r.tasksRun(), 1)
	require.Equal(t, 1, r.count(`payonce.jobs WHERE state = 'waiting' AND attempts = 0`))

	r.deliver(paid("T2", ""))
	tasksOnly := sdk.WorkerConfig{RedisURL: r.servers.RedisURL, Tasks: map[string]asynq.Handler{"receipt:v2": r.worker.Tasks["receipt"]}}
	require.NoError(t, r.newWorker(r.Client, tasksOnly).Drain(t.Context()))
	require.Len(t, r.tasksRun(), 2)
	require.Equal(t, sdk.StateReceived, r.payment("T2").State, "a worker without OnSuccess takes no payment")
}

func (r *rig) redis() *redis.Client {
	options, err := redis.ParseURL(r.servers.RedisURL)
	require.NoError(r.t, err)
	client := redis.NewClient(options)
	r.t.Cleanup(func() { require.NoError(r.t, client.Close()) })
	return client
}

func TestTwoInstallationsShareADatabaseAndARedis(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := r.open(func(c *sdk.Config) { c.Schema = "order" })
	r.run(r.newWorker(r.Client, r.worker))
	r.run(r.newWorker(other, r.worker))
	for i := range 20 {
		r.deliver(paid(fmt.Sprint(i), fmt.Sprint(i)))
		require.Equal(t, 200, send(other, "a", paid(fmt.Sprint(i), fmt.Sprint(i))))
	}

	r.await(0, `payonce.jobs`)
	r.await(0, `"order".jobs`)
	require.Len(t, r.credited(), 40)
}

func TestStoppingLetsWorkFinishAndCancelsTheRestWithoutAnAttempt(t *testing.T) {
	t.Parallel()
	entered, stopping := make(chan struct{}, 2), make(chan struct{})
	r := newRig(t)
	config := r.worker
	config.Concurrency, config.ShutdownTimeout = 2, 2*time.Second
	config.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		entered <- struct{}{}
		if <-stopping; p.TransactionID == "stuck" {
			<-ctx.Done()
		}
		return credit(ctx, tx, p)
	}
	r.deliver(paid("quick", ""), paid("stuck", ""))
	ctx, stop := context.WithCancel(t.Context())
	worker := r.newWorker(r.Client, config)
	var running sync.WaitGroup
	var runErr error
	running.Go(func() { runErr = worker.Run(ctx) })
	receive(t, entered)
	receive(t, entered)
	require.ErrorContains(t, worker.Run(ctx), "already running")

	stop()
	close(stopping)
	running.Wait()

	require.NoError(t, runErr)
	require.Equal(t, []string{"quick"}, r.credited())
	require.Equal(t, 1, r.count(`payonce.jobs WHERE kind = 'success' AND state = 'waiting' AND attempts = 0`))
	require.Zero(t, r.count(`payonce.workers`))
	r.Drain()
	require.Equal(t, []string{"quick", "stuck"}, r.credited())
}
