package acceptance_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// longReference has 36 characters, and some that no provider is known to take.
const longReference = "ord_5f0c2b1e_a7d4_4e19_b3c8_91de07fa"

func forEachCreator(t *testing.T, test func(*testing.T, *shop, *account)) {
	t.Parallel()
	for _, protocol := range protocols() {
		provider, err := protocol.NewProvider("http://127.0.0.1:1", protocol.Credentials)
		require.NoError(t, err)
		if _, creates := provider.(paytype.Creator); creates {
			t.Run(protocol.Name, func(t *testing.T) {
				t.Parallel()
				s := openShop(t, protocol)
				test(t, s, s.accounts[0])
			})
		}
	}
}

func (a *account) tryStart(reference string) (sdk.Link, error) {
	return a.shop.Client.Start(a.shop.t.Context(), sdk.Checkout{
		Account: a.name, Reference: reference, Amount: price, ReturnURL: "https://shop.example/return/" + reference,
		Payer: sdk.Buyer{FirstName: "Test", LastName: "Buyer", Email: "buyer@shop.example"},
	})
}

// startAndPay sends no webhook. The payment has the order's reference, as the shop should see it.
func (a *account) startAndPay(reference string) simulator.Payment {
	a.shop.t.Helper()
	link, err := a.tryStart(reference)
	require.NoError(a.shop.t, err)
	visited, err := a.Visit(a.shop.t.Context(), link.URL, simulator.Visit{Action: simulator.ActionPay})
	require.NoError(a.shop.t, err)
	require.Regexp(a.shop.t, `^[A-Z0-9-]{10,30}$`, visited.Payment.Reference)
	visited.Payment.Reference = reference
	return visited.Payment
}

func (s *shop) requireOrder(reference string, want sdk.OrderState) {
	s.t.Helper()
	order, err := s.Client.CheckOrder(s.t.Context(), sdk.OrderRef{Reference: reference})
	require.NoError(s.t, err)
	require.Equal(s.t, want, order.State)
}

func TestStartedOrderKeepsItsReferenceHoweverItsPaymentIsFound(t *testing.T) {
	forEachCreator(t, func(t *testing.T, s *shop, a *account) {
		// The three differ only beyond what a provider is told.
		references := []string{longReference[:35] + "a", longReference[:35] + "b", longReference[:35] + "A"}

		announced := a.startAndPay(references[0])
		a.notify(announced)
		s.requireCredits(announced)

		returned := a.startAndPay(references[1])
		s.requireOrder(references[1], sdk.OrderPaid)
		s.Drain()
		s.requireCredits(announced, returned)

		polled := a.startAndPay(references[2])
		s.Advance(10 * time.Second)
		s.requireCredits(announced, returned, polled)

		for _, p := range []simulator.Payment{announced, returned, polled} {
			require.Equal(t, http.StatusOK, a.post(a.webhook(p, simulator.WebhookOptions{})))
			_, err := a.tryStart(p.Reference)
			require.ErrorIs(t, err, sdk.ErrAlreadyPaid)
		}
		s.requireSettled(announced, returned, polled)
		require.Empty(t, s.column(`SELECT reference FROM expiries`))
	})
}

func TestAttemptWhoseAnswerWasLostEndsQuietly(t *testing.T) {
	forEachCreator(t, func(t *testing.T, s *shop, a *account) {
		a.SetFaults(simulator.Faults{LoseCreationAnswers: true})
		for _, reference := range []string{longReference, "given-up"} {
			_, err := a.tryStart(reference)
			require.ErrorIs(t, err, sdk.ErrUnavailable)
		}
		a.SetFaults(simulator.Faults{})

		p := a.startAndPay(longReference)

		s.requireSettled(p)
		require.Equal(t, 3, a.Creations())
		require.Empty(t, s.column(`SELECT reference FROM payonce.checks UNION ALL SELECT reference FROM expiries`))
	})
}

func TestAbandonedLinkExpiresUnderItsOrdersName(t *testing.T) {
	forEachCreator(t, func(t *testing.T, s *shop, a *account) {
		_, err := a.tryStart(longReference)
		require.NoError(t, err)
		s.requireOrder(longReference, sdk.OrderPending)

		s.requireSettled()

		require.Equal(t, []string{longReference}, s.column(`SELECT reference FROM expiries`))

		// An attempt that its provider has not closed is asked about for 30 days, and no longer.
		s.skip(30 * 24 * time.Hour)
		require.Empty(t, s.column(`SELECT reference FROM payonce.checks`))
		require.Equal(t, []string{longReference}, s.column(`SELECT reference FROM expiries`))
		s.requireSettled(a.startAndPay(longReference))
	})
}

func TestCancelledLinkIsClosedOrItsMoneyIsHeld(t *testing.T) {
	forEachCreator(t, func(t *testing.T, s *shop, a *account) {
		link, err := a.tryStart(longReference)
		require.NoError(t, err)
		require.NoError(t, s.Client.Cancel(t.Context(), sdk.OrderRef{Reference: longReference}))
		s.Drain()

		_, err = a.Visit(t.Context(), link.URL, simulator.Visit{Action: simulator.ActionPay})

		if _, closes := a.Provider().(paytype.Closer); closes {
			require.ErrorIs(t, err, simulator.ErrClosed)
			s.requireSettled()
			s.requireOrder(longReference, sdk.OrderCancelled)
			return
		}
		require.NoError(t, err)
		s.skip(48 * time.Hour)
		s.requireCredits()
		require.Equal(t, []string{string(sdk.ReasonWithdrawn)}, s.column(`SELECT reason FROM holds`))
		s.requireOrder(longReference, sdk.OrderAttention)
	})
}

func TestALinkThatLapsesIsNoFailure(t *testing.T) {
	forEachCreator(t, func(t *testing.T, s *shop, a *account) {
		_, err := a.tryStart("LOOKED-AT")
		require.NoError(t, err)
		link, err := a.tryStart("REFUSED")
		require.NoError(t, err)
		refused, err := a.Visit(t.Context(), link.URL, simulator.Visit{Action: simulator.ActionFail})
		require.NoError(t, err)
		a.notify(refused.Payment)
		s.skip(time.Minute)
		s.skip(48 * time.Hour)

		require.Contains(t, s.column(`SELECT reference FROM expiries`), "LOOKED-AT")
		want := []string{"REFUSED"}
		if a.name == "wave-bearer" {
			want = nil // it believes only the status API, where the session stays open
		}
		require.ElementsMatch(t, want, s.column(`SELECT reference FROM failures`))
	})
}
