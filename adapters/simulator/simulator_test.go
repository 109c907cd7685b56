package simulator_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

func start(t *testing.T, protocol simulator.Protocol, options simulator.Options) *simulator.Simulator {
	sim, err := simulator.Start(protocol, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	return sim
}

func pay(t *testing.T, sim *simulator.Simulator, order simulator.Order) (simulator.Payment, simulator.Webhook) {
	payment, err := sim.Create(order)
	require.NoError(t, err)
	payment, err = sim.Pay(payment.ID)
	require.NoError(t, err)
	webhook, err := sim.Webhook(payment.ID, simulator.WebhookOptions{})
	require.NoError(t, err)
	return payment, webhook
}

func eachProtocol(t *testing.T, test func(*testing.T, *simulator.Simulator, func(time.Duration))) {
	for _, protocol := range []simulator.Protocol{wavetest.Signed(), wavetest.Bearer(), orangemoneytest.SonatelSigned(), orangemoneytest.SonatelStaticKey()} {
		t.Run(protocol.Name, func(t *testing.T) {
			var elapsed atomic.Int64
			now := func() time.Time { return time.Unix(1768469400, elapsed.Load()) }
			test(t, start(t, protocol, simulator.Options{Now: now}), func(d time.Duration) { elapsed.Add(int64(d)) })
		})
	}
}

func TestWebhooksReachTheAdapter(t *testing.T) {
	eachProtocol(t, func(t *testing.T, sim *simulator.Simulator, _ func(time.Duration)) {
		provider := sim.Provider()
		payment, webhook := pay(t, sim, simulator.Order{Reference: `ORD "1"?&\é`, Amount: paytype.XOF(7500)})
		request := sim.Request(webhook)
		require.NoError(t, provider.Verify(t.Context(), request))

		outcome, err := provider.(paytype.OutcomeReader).ReadOutcome(request)
		if sim.Protocol().SignsOutcome {
			require.NoError(t, err)
			require.Equal(t, paytype.StatusSucceeded, outcome.Status)
			require.Equal(t, payment.Receipt, outcome.Receipt)
			stale, err := sim.Webhook(payment.ID, simulator.WebhookOptions{Stale: true})
			require.NoError(t, err)
			require.ErrorIs(t, provider.Verify(t.Context(), sim.Request(stale)), paytype.ErrStale)
		} else {
			require.ErrorIs(t, err, paytype.ErrUnsupported)
		}

		provider.(paytype.Masker).Mask(request)
		require.NotContains(t, request.Header.Get("Authorization"), sim.Credentials().WebhookSecret)
		ref, err := provider.ParseTransactionID(request)
		require.NoError(t, err)
		require.Equal(t, paytype.Ref{TransactionID: payment.ID, Reference: payment.Reference}, ref)

		forged, err := sim.Webhook(payment.ID, simulator.WebhookOptions{Forged: true})
		require.NoError(t, err)
		require.ErrorIs(t, provider.Verify(t.Context(), sim.Request(sim.Sign(forged))), paytype.ErrNotAuthentic)

		_, other := pay(t, sim, simulator.Order{Amount: paytype.XOF(1), NotIncome: true})
		_, err = provider.ParseTransactionID(sim.Request(other))
		require.ErrorIs(t, err, paytype.ErrNotPayment)
		require.Equal(t, []simulator.Payment{payment}, sim.Ledger())
	})
}

func TestStatusByIDAndReference(t *testing.T) {
	eachProtocol(t, func(t *testing.T, sim *simulator.Simulator, advance func(time.Duration)) {
		order := simulator.Order{Reference: "a&b=c", Amount: paytype.XOF(7500)}
		byReference := paytype.StatusQuery{Ref: paytype.Ref{Reference: order.Reference}}
		_, err := sim.Provider().FetchStatus(t.Context(), byReference)
		require.ErrorIs(t, err, paytype.ErrNotFound)

		for _, id := range []string{"..", "a/b?c"} {
			order.ID = id
			_, err = sim.Create(order)
			require.NoError(t, err)
			_, err = sim.Fail(id)
			require.NoError(t, err)
			advance(time.Hour)
			latest, err := sim.Provider().FetchStatus(t.Context(), byReference)
			require.NoError(t, err)
			require.Equal(t, id, latest.TransactionID)
			require.Equal(t, paytype.StatusFailed, latest.Status)
		}
		paid, err := sim.Pay("..")
		require.NoError(t, err)
		for _, query := range []paytype.StatusQuery{byReference, {Ref: paytype.Ref{TransactionID: ".."}}} {
			got, err := sim.Provider().FetchStatus(t.Context(), query)
			require.NoError(t, err)
			require.Equal(t, paytype.StatusSucceeded, got.Status)
			require.Equal(t, &order.Amount, got.Amount)
			require.Equal(t, paid.SettledAt.UTC(), got.PaidAt)
		}
		list, err := sim.Provider().(paytype.TransactionLister).ListTransactions(t.Context(), byReference)
		require.NoError(t, err)
		require.Len(t, list, 2)

		_, err = sim.Create(order)
		require.ErrorContains(t, err, "taken")
		_, err = sim.Fail("..")
		require.ErrorContains(t, err, "already paid")
	})
}

func TestFaults(t *testing.T) {
	eachProtocol(t, func(t *testing.T, sim *simulator.Simulator, advance func(time.Duration)) {
		payment, _ := pay(t, sim, simulator.Order{Amount: paytype.XOF(7500)})
		fetch := func(faults simulator.Faults) (paytype.Status, error) {
			sim.SetFaults(faults)
			got, err := sim.Provider().FetchStatus(t.Context(), paytype.StatusQuery{Ref: paytype.Ref{TransactionID: payment.ID}})
			return got.Status, err
		}
		for faults, want := range map[simulator.Faults]error{
			{Down: true}: paytype.ErrUnavailable, {Garbage: true}: paytype.ErrUnavailable, {Disconnect: true}: paytype.ErrUnavailable,
			{RefuseCredentials: true}: paytype.ErrCredentials, {Delay: time.Millisecond}: nil,
		} {
			_, err := fetch(faults)
			require.ErrorIs(t, err, want, "%+v", faults)
		}
		_, err := fetch(simulator.Faults{RateLimited: true, RetryAfter: 3 * time.Second})
		limit, _ := errors.AsType[*paytype.RateLimitError](err)
		require.Equal(t, &paytype.RateLimitError{RetryAfter: 3 * time.Second}, limit)

		status, _ := fetch(simulator.Faults{UnknownStatus: true})
		require.Equal(t, paytype.StatusPending, status)
		status, _ = fetch(simulator.Faults{Lag: time.Minute})
		require.NotEqual(t, paytype.StatusSucceeded, status)
		advance(time.Minute)
		sim.RevokeTokens()
		status, _ = fetch(simulator.Faults{Lag: time.Minute})
		require.Equal(t, paytype.StatusSucceeded, status)
	})
}

func TestDeliverFollowsThePlan(t *testing.T) {
	sim := start(t, wavetest.Signed(), simulator.Options{})
	var webhooks []simulator.Webhook
	var sent, received []string
	for range 50 {
		_, webhook := pay(t, sim, simulator.Order{Amount: paytype.XOF(1)})
		webhooks, sent = append(webhooks, webhook), append(sent, string(webhook.Body))
	}
	target := simulator.ToHandler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received = append(received, string(body))
	}), "/hook")
	deliver := func(plan simulator.Plan) []string {
		received = nil
		deliveries := sim.Deliver(t.Context(), target, plan, webhooks...)
		require.Len(t, deliveries, len(received))
		return received
	}
	require.Equal(t, sent, deliver(simulator.Plan{}))
	require.Empty(t, deliver(simulator.Plan{DropRate: 1}))
	require.ElementsMatch(t, slices.Repeat(sent, 2), deliver(simulator.Plan{Copies: 2, Delay: time.Millisecond}))
	require.GreaterOrEqual(t, len(deliver(simulator.Plan{RepeatRate: 1})), 100)
	shuffled := deliver(simulator.Plan{Reorder: true, Seed: 7})
	require.NotEqual(t, sent, shuffled)
	require.Equal(t, shuffled, deliver(simulator.Plan{Reorder: true, Seed: 7}))
}

func TestRedeliveryFollowsTheProvider(t *testing.T) {
	for _, c := range []struct {
		protocol simulator.Protocol
		want     []int
	}{{wavetest.Signed(), []int{503, 401, 200}}, {orangemoneytest.SonatelSigned(), []int{503, 401}}} {
		var attempts atomic.Int32
		app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader([]int{503, 401, 200}[attempts.Add(1)-1])
		}))
		t.Cleanup(app.Close)
		sim := start(t, c.protocol, simulator.Options{})
		_, webhook := pay(t, sim, simulator.Order{Amount: paytype.XOF(1)})
		delivery := sim.Deliver(t.Context(), simulator.ToURL(app.URL), simulator.Plan{Redeliver: true, MaxPause: time.Millisecond}, webhook)[0]
		require.Equal(t, c.want, delivery.StatusCodes)
		require.Equal(t, len(c.want) == 3, delivery.Acknowledged())
	}
}

func TestStartNeedsALoopbackAddress(t *testing.T) {
	_, err := simulator.Start(wavetest.Signed(), simulator.Options{Addr: "not an address"})
	require.ErrorContains(t, err, "loopback")
}

func TestReceiptsOfOneMinuteDiffer(t *testing.T) {
	sim := start(t, orangemoneytest.WebPay(), simulator.Options{Now: func() time.Time { return time.Unix(1768469400, 0) }})
	receipts := map[string]bool{}
	for i := range 2000 {
		payment, err := sim.Create(simulator.Order{Reference: fmt.Sprint("ORD-", i), Amount: paytype.XOF(5000)})
		require.NoError(t, err)
		receipts[payment.Receipt] = true
	}
	require.Len(t, receipts, 2000)
}
