//go:build unix

package shop_test

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/buyer"
	"github.com/payonce/payonce/internal/faultproxy"
)

const savedOrders = `SELECT reference || ' ' || amount FROM public.shop_orders`

// storefront is a server whose public address a buyer can reach.
func (m market) storefront(t *testing.T) *process {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	server := start(t, "server", append(m.env, "LISTEN_ADDR="+free.Addr().String(), "PUBLIC_URL=http://"+free.Addr().String())...)
	server.awaitReady()
	return server
}

func TestBackReloadAndADoubleClickMakeOneOrder(t *testing.T) {
	t.Parallel()
	m := newMarket(t)
	server := m.storefront(t)
	form := buyer.Open(t, server.url())
	_, reference, _ := strings.Cut(form.URL, "order=")

	require.Equal(t, "paid", form.RequireOneOrder().Choose("cinetpay").Pay("1").State())
	require.Equal(t, "paid", form.Reload().Post(nil).State(), "a paid order is not offered again")
	awaitRows(t, m.databaseURL, savedOrders, reference+" 2500")
}

func TestABuyerNeitherRepricesNorReopensAnOrder(t *testing.T) {
	t.Parallel()
	m := newMarket(t)
	server := m.storefront(t)
	returned := buyer.Open(t, server.checkout(purchase("wave", "ORD-1", 25_000))).Post(url.Values{"action": {"fail"}, "webhooks": {"0"}})
	require.Contains(t, returned.Body, `<a href="/?order=ORD-1">Back to the payment</a>`)

	form := buyer.Open(t, server.url()+"/?order=ORD-1")
	require.Contains(t, form.Body, "25000 XOF")
	require.Contains(t, form.Post(nil).Choose("paydunya").Body, "25000 XOF")
	awaitRows(t, m.databaseURL, savedOrders, "ORD-1 25000")

	code, _ := call(t, http.MethodDelete, server.url()+"/orders/ORD-1", "")
	require.Equal(t, http.StatusNoContent, code)
	require.Contains(t, form.Post(nil).Body, "This order is cancelled.")
	server.requireState("ORD-1", http.StatusOK, "cancelled")

	buyer.Open(t, server.checkout(purchase("wave", "ORD-1", 20_000))).Pay("0")
	require.Contains(t, form.Post(nil).Body, "Paid. Thank you!")
	awaitRows(t, m.databaseURL, savedOrders, "ORD-1 20000")
}

func TestABuyerSeesNoRawError(t *testing.T) {
	t.Parallel()
	m := newMarket(t)
	database := faultproxy.New(t, m.databaseURL)
	m.env = append(m.env, "DATABASE_URL="+database.URL())
	server := m.storefront(t)
	requireApology := func(wantStatus int, page buyer.Page) {
		t.Helper()
		require.Equal(t, wantStatus, page.Status)
		require.Contains(t, page.Body, "We cannot show this order now.")
	}
	form := buyer.Open(t, server.url())
	requireApology(http.StatusBadRequest, form.Post(url.Values{"order": {"\x00"}}))
	requireApology(http.StatusBadRequest, buyer.Open(t, server.url()+"/return/%00"))

	database.Refuse()
	requireApology(http.StatusServiceUnavailable, form.Post(nil))
	requireApology(http.StatusServiceUnavailable, buyer.Open(t, server.url()+"/return/ORD-1"))
	server.awaitLog("cannot serve a buyer")
}
