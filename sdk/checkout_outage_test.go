package sdk_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func TestLostReplyToAnAttemptsCommitDoesNotHoldUpTheNextStart(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	client, proxy := r.openBehindProxy()
	lost := proxy.LoseReplyAfter("INSERT INTO \"payonce\".declarations", "commit\x00")

	_, err := client.Start(t.Context(), checkoutOf(5000))

	require.Error(t, err)
	receive(t, lost)
	require.Empty(t, p.created)
	require.Equal(t, 1, r.count(`payonce.declarations WHERE leased_until IS NULL`))
}

func TestCallerWhoStopsWaitingIsToldOfTheProvider(t *testing.T) {
	t.Parallel()
	r, p := newTill(t)
	ctx, leave := context.WithCancel(t.Context())
	answer := make(chan struct{})
	p.during = func() error {
		leave()
		<-answer
		return nil
	}

	_, err := r.Client.Start(ctx, checkoutOf(5000))
	close(answer)

	require.ErrorIs(t, err, sdk.ErrUnavailable)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, "T1", r.start(checkoutOf(5000)).TransactionID)
}

func TestUnreadableWebhookStopsOnlyItsOwnOrderFromStarting(t *testing.T) {
	t.Parallel()
	r, _ := newTill(t)
	link := r.start(checkoutOf(5000))
	r.settle(hook{id: link.TransactionID, ref: link.Reference, amount: "five thousand", status: sdk.StatusSucceeded})

	_, err := r.Client.Start(t.Context(), checkoutOf(5000))

	require.ErrorIs(t, err, sdk.ErrAlreadyPaid)
	other := checkoutOf(5000)
	other.Reference = "P"
	r.start(other)
}

// silent is a provider whose status calls never end.
type silent struct{ *till }

func (silent) FetchStatus(ctx context.Context, _ sdk.StatusQuery) (sdk.Transaction, error) {
	<-ctx.Done()
	return sdk.Transaction{}, ctx.Err()
}

func TestReturnPageWithADeadlineOutlastsASilentProvider(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[0].Provider = silent{&till{stub: r.a}} })
	r.start(checkoutOf(5000))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()

	status, err := r.Client.CheckOrder(ctx, orderO)

	require.NoError(t, err)
	require.Equal(t, sdk.OrderPending, status.State)
	require.Equal(t, sdk.WaitingForProvider, status.Waiting)
}
