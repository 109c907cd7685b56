package ownpage_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/examples/ownpage"
	"github.com/payonce/payonce/internal/buyer"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

func TestSellsOnceAtOnePriceAndShowsNoRawError(t *testing.T) {
	wave, err := simulator.Start(wavetest.Signed(), simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, wave.Close()) })
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	client, err := sdk.Open(t.Context(), sdk.Config{
		DatabaseURL: sdktest.NewServers(t).DatabaseURL, PublicURL: site.URL + "/webhooks", Accounts: []sdk.Account{{Name: "wave", Provider: wave.Provider()}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	mux.Handle("/", ownpage.Pages(client, "wave", site.URL))

	form := buyer.Open(t, site.URL)
	provider := form.Post(nil)
	require.Equal(t, provider.URL, form.Post(nil).URL, "after a second click")
	require.Equal(t, provider.URL, form.Reload().Post(nil).URL, "after Back or a reload")
	require.Equal(t, "Your order is paid.", provider.Pay("0").Body)
	require.Equal(t, "Your order is paid.", form.Post(nil).Body)
	require.Equal(t, 1, wave.Creations())

	dearer, err := client.Start(t.Context(), sdk.Checkout{Account: "wave", Reference: "ORD-1", Amount: sdk.XOF(25_000), ReturnURL: site.URL})
	require.NoError(t, err)
	form = buyer.Open(t, site.URL+"/orders/ORD-1")
	require.Equal(t, dearer.URL, form.Post(nil).URL, "an order keeps its price")
	require.NoError(t, client.Cancel(t.Context(), sdk.OrderRef{Reference: "ORD-1"}))
	require.Equal(t, "Your order is cancelled.", form.Post(nil).Body)

	wave.SetFaults(simulator.Faults{RefuseCreations: "over its ceiling"})
	require.Equal(t, "We cannot go on with this order now. Please try again later.\n", buyer.Open(t, site.URL).Post(nil).Body)
}
