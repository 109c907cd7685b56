package acceptance_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/sdk"
)

// Whoever has seen one IPN knows the hash, and can write any other.
func TestPayDunyaIPNAboutAnUnpaidInvoiceCreditsNothingAndBlocksNothing(t *testing.T) {
	t.Parallel()
	s := openShop(t, paydunyatest.Live())
	a := s.accounts[0]
	p := a.checkout("ORD-1")
	lie := a.webhook(p, simulator.WebhookOptions{Status: sdk.StatusSucceeded})
	require.Contains(t, string(lie.Body), paydunyatest.Hash(a.Credentials()))
	require.Contains(t, string(lie.Body), "completed")

	require.Equal(t, http.StatusOK, a.post(lie))
	s.skip(2 * time.Hour)
	require.Positive(t, a.Calls())
	s.requireCredits()

	a.pay(p)
	a.notify(p)
	s.requireCredits(p)
	s.requireSettled(p)
}

func TestPayDunyaSandboxInvoiceCountsOnlyOnATestAccount(t *testing.T) {
	t.Parallel()
	s := openShop(t, paydunyatest.Live(), paydunyatest.Sandbox())
	live, test := s.accounts[0], s.accounts[1]
	playMoney := live.create(simulator.Order{Reference: "ORD-1", Amount: price, NotIncome: true})
	live.declare(playMoney)
	live.pay(playMoney)
	live.notify(playMoney)
	seen, err := s.Client.Check(t.Context(), live.name, sdk.Ref{TransactionID: playMoney.ID})
	require.NoError(t, err)
	require.Equal(t, sdk.StateUnpaid, seen.State)

	rehearsal := test.checkout("ORD-2")
	test.pay(rehearsal)
	test.notify(rehearsal)
	s.requireSettled(rehearsal)
}

func TestPayDunyaTestsOfTheURLAreAnswered(t *testing.T) {
	t.Parallel()
	a := openShop(t, paydunyatest.Live()).accounts[0]
	for _, probe := range a.Protocol().Probes {
		require.Equal(t, http.StatusOK, a.post(probe), probe)
	}
	require.Equal(t, http.StatusUnauthorized, a.post(simulator.Webhook{Method: http.MethodPost, Body: []byte("data=&data[invoice][token]=x")}))
}
