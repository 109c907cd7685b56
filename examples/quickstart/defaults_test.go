package main

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/buyer"
	"github.com/payonce/payonce/sdk"
)

// start presses the shop's button, and returns the payment that the provider then has.
func (s site) start(reference string) simulator.Payment {
	s.t.Helper()
	provider := buyer.Open(s.t, s.url+"/orders/"+reference).Post(nil).Choose("wave")
	p, err := s.sandbox.Simulator("wave").PaymentAt(provider.URL)
	require.NoError(s.t, err)
	return p
}

func (s site) webhook(p simulator.Payment, options simulator.WebhookOptions) simulator.Webhook {
	s.t.Helper()
	w, err := s.sandbox.Simulator("wave").Webhook(p.ID, options)
	require.NoError(s.t, err)
	return w
}

func (s site) pay(p simulator.Payment) {
	s.t.Helper()
	_, err := s.sandbox.Simulator("wave").Pay(p.ID)
	require.NoError(s.t, err)
	code, err := simulator.ToURL(s.url+"/webhooks/wave")(s.t.Context(), s.webhook(p, simulator.WebhookOptions{}))
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, code)
}

// operator is a client like the command line's, which has no accounts.
func (s site) operator() *sdk.Client {
	client, err := sdk.Open(s.t.Context(), sdk.Config{DatabaseURL: s.dbURL})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, client.Close()) })
	return client
}

// requireCases waits until the open cases are these, by transaction.
func (s site) requireCases(operator *sdk.Client, want map[string]sdk.Reason) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		page, err := operator.Cases(s.t.Context(), sdk.CaseQuery{})
		require.NoError(c, err)
		got := map[string]sdk.Reason{}
		for _, open := range page.Items {
			got[open.TransactionID] = open.Reason
		}
		require.Equal(c, want, got)
		require.Len(c, page.Items, len(want))
	}, time.Minute, 20*time.Millisecond)
}

func TestAnotherSitesMoneyIsHeldAndBlocksNoOrder(t *testing.T) {
	s := openSite(t, os.Args[0], "wave")
	s.start("1041")
	held := map[string]sdk.Reason{}
	// The last is the reference of an attempt that a restore has erased.
	for _, reference := range []string{"1041", "1042", "ORD-1-53S67VYYML"} {
		theirs, err := s.sandbox.Simulator("wave").Create(simulator.Order{Reference: reference, Amount: sdk.XOF(100)})
		require.NoError(t, err)
		s.pay(theirs)
		held[theirs.ID] = sdk.ReasonUndeclared
	}
	operator := s.operator()
	s.requireCases(operator, held)

	s.pay(s.start("1042"))
	s.requireCredits("1042 2500")
	s.requireCases(operator, held)
}

func TestARefundOfCreditedMoneyIsACase(t *testing.T) {
	s := openSite(t, os.Args[0], "wave")
	p := s.start("ORD-1")
	s.pay(p)
	s.requireCredits("ORD-1 2500")

	operator := s.operator()
	_, err := operator.Refund(t.Context(), sdk.RefundRequest{
		Decision: sdk.Decision{By: "support", Why: "out of stock"}, Account: "wave", TransactionID: p.ID,
	})
	require.NoError(t, err)
	s.requireCases(operator, map[string]sdk.Reason{p.ID: sdk.ReasonRefundUnhandled})
}
