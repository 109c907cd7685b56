package sdk_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestAWorkerWithoutTasksNeedsNoRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.worker.RedisURL = ""
	require.ErrorContains(t, r.worker.Validate(), "RedisURL or Redis is required for Tasks")

	r.run(r.newWorker(r.open(), sdk.WorkerConfig{OnSuccess: credit}))
	r.deliver(paid("T1", ""))
	r.await(1, `credits`)
}

func TestOtherProcessesHearOfWorkOnceItIsCommitted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	listener, err := pgx.Connect(ctx, r.servers.DatabaseURL)
	require.NoError(t, err)
	defer listener.Close(ctx)
	_, err = listener.Exec(ctx, `LISTEN payonce`)
	require.NoError(t, err)
	hear := func(topic, work string) {
		t.Helper()
		notification, err := listener.WaitForNotification(ctx)
		require.NoError(t, err)
		require.Equal(t, topic, notification.Payload)
		require.Equal(t, 1, r.count(work))
	}

	r.expect("T2", "O", 5000)
	hear("checks", `payonce.check_requests`)
	r.deliver(paid("T1", ""))
	hear("jobs", `payonce.jobs WHERE state = 'waiting'`)
}

// hangingCloser is a till whose ClosePayment never answers.
type hangingCloser struct {
	*till
	called chan struct{}
}

func (p hangingCloser) ClosePayment(ctx context.Context, _ sdk.StatusQuery) error {
	p.called <- struct{}{}
	<-ctx.Done()
	return ctx.Err()
}

func TestHangingCallsToAProviderDelayNoCredit(t *testing.T) {
	t.Parallel()
	r, till := newTill(t, func(r *rig) { r.worker.Concurrency, r.worker.ShutdownTimeout = 2, time.Millisecond })
	provider := hangingCloser{till, make(chan struct{}, 100)}
	r.config.Accounts[0].Provider = provider
	client := r.open()
	for i := range 30 {
		order := checkoutOf(5000)
		order.Reference = fmt.Sprint("cancelled-", i)
		r.start(order)
		require.NoError(t, r.Client.Cancel(t.Context(), sdk.OrderRef{Reference: order.Reference}))
	}
	link := r.start(checkoutOf(5000))
	r.run(r.newWorker(client, r.worker))
	receive(t, provider.called)
	receive(t, provider.called)

	require.Equal(t, http.StatusOK, send(client, "a", paid(link.TransactionID, link.Reference)))
	r.await(1, `credits`)
	require.Equal(t, 30, r.count(`payonce.jobs WHERE kind = 'close' AND attempts = 0`), "no call has ended yet")
}

func TestAHandlerThatCommitsByItselfAndDiesIsCreditedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, postgres := r.openBehindProxy()
	died := make(chan struct{})
	dying := r.worker
	dying.ShutdownTimeout = time.Millisecond
	dying.OnSuccess = func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if err := credit(ctx, tx, p); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `COMMIT`); err != nil {
			return err
		}
		// To the database, a worker that is cut off for good is one that was killed.
		postgres.Refuse()
		close(died)
		<-ctx.Done()
		return ctx.Err()
	}
	stop := r.runWithShortLease(client, dying)
	r.deliver(paid("T1", ""))
	receive(t, died)
	stop()

	r.deliver(paid("T1", ""))
	r.runWithShortLease(r.Client, r.worker)
	r.await(0, `payonce.jobs`)
	require.Equal(t, []string{"T1"}, r.credited())
	require.Equal(t, sdk.StateCredited, r.payment("T1").State)
}
