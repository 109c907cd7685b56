package acceptance_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk"
)

func TestPaymentsToAnotherMerchantCodeAreOneCase(t *testing.T) {
	t.Parallel()
	mistyped := orangemoneytest.SonatelStaticKey()
	mistyped.NewProvider = func(baseURL string, c simulator.Credentials) (sdk.Provider, error) {
		return orangemoney.NewSonatel(orangemoney.SonatelConfig{
			CallbackKey: c.WebhookSecret, ClientID: c.ClientID, ClientSecret: c.APISecret, BaseURL: baseURL, MerchantCode: "123465",
		})
	}
	s := openShopLogging(t, slog.DiscardHandler, mistyped)
	a := s.accounts[0]
	payUndeclared := func(reference string) {
		p := a.create(simulator.Order{Reference: reference, Amount: price})
		a.pay(p)
		a.notify(p)
	}
	payUndeclared("ORD-1")
	payUndeclared("ORD-2")

	cases := s.cases()
	require.Len(t, cases, 1)
	require.Equal(t, sdk.ReasonOtherPayee, cases[0].Reason)
	require.Contains(t, cases[0].Detail, `paid to "123456", and this account is set to "123465"`)
	timeline, err := s.Client.Timeline(t.Context(), sdk.TimelineQuery{Search: "ORD-2"})
	require.NoError(t, err)
	require.Len(t, timeline.Events, 1)
	require.Equal(t, cases[0].Detail, timeline.Events[0].Detail)

	require.NoError(t, s.Client.Dismiss(t.Context(), cases[0].ID, sdk.Decision{By: "support", Why: "it is the other shop's code"}))
	payUndeclared("ORD-3")
	require.Empty(t, s.cases())
	s.requireCredits()
}
