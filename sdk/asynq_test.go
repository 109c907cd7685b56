package sdk_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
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
