//go:build unix

package shop_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/sdktest"
)

const somePayer = `"payer": {"first_name": "Test", "last_name": "Buyer", "email": "buyer@shop.example"}`

// market is the environment of a shop with every account, and their simulators.
type market struct {
	databaseURL string
	env         []string
	sims        map[string]*simulator.Simulator
}

func newMarket(t *testing.T) market {
	servers := sdktest.NewServers(t)
	m := market{servers.DatabaseURL, []string{"DATABASE_URL=" + servers.DatabaseURL, "REDIS_URL=" + servers.RedisURL}, map[string]*simulator.Simulator{}}
	for account, protocol := range mainModes {
		m.sims[account] = simulate(t, protocol)
		m.env = append(m.env, m.sims[account].Env()...)
	}
	return m
}

func (m market) server(t *testing.T) *process {
	server := start(t, "server", append(slices.Clone(m.env), "PUBLIC_URL=https://shop.example/")...)
	server.awaitReady()
	return server
}

func purchase(account, reference string, francs int) string {
	return fmt.Sprintf(`{"account": %q, "reference": %q, "amount": %d, "currency": "XOF", %s}`, account, reference, francs, somePayer)
}

// checkout may be called from any goroutine.
func (p *process) checkout(body string) string {
	response, err := http.Post(p.url()+"/checkout", "application/json", strings.NewReader(body))
	if !assert.NoError(p.t, err) {
		return ""
	}
	defer response.Body.Close()
	var link struct{ URL string }
	assert.Equal(p.t, http.StatusCreated, response.StatusCode, body)
	assert.NoError(p.t, json.NewDecoder(response.Body).Decode(&link))
	return link.URL
}

func (p *process) requireState(reference string, wantCode int, state string) {
	p.t.Helper()
	code, answer := call(p.t, http.MethodGet, p.url()+"/orders/"+url.PathEscape(reference), "")
	require.Equal(p.t, wantCode, code)
	require.JSONEq(p.t, `{"state": "`+state+`"}`, answer)
}

func TestTwentyCheckoutsFromTwoProcessesMakeOnePaymentAndOneLogin(t *testing.T) {
	t.Parallel()
	m := newMarket(t)
	servers := []*process{m.server(t), m.server(t)}
	start(t, "worker", m.env...).awaitLog("working")

	var want []string
	for _, account := range []string{"wave", "sonatel", "webpay", "cinetpay", "paydunya"} {
		sim, reference := m.sims[account], "order_"+account
		// The provider is slow enough for every request to come while it is being called.
		sim.SetFaults(simulator.Faults{Delay: 200 * time.Millisecond})
		links := make([]string, 20)
		var clicks sync.WaitGroup
		for i := range links {
			clicks.Go(func() { links[i] = servers[i%2].checkout(purchase(account, reference, 25_000)) })
		}
		clicks.Wait()
		sim.SetFaults(simulator.Faults{})
		require.Len(t, slices.Compact(links), 1, account)
		require.Equal(t, 1, sim.Creations(), account)

		// Each server calls the provider for an order of its own, and the worker polls.
		for i, server := range servers {
			server.checkout(purchase(account, fmt.Sprint(reference, i), 25_000))
		}
		visited, err := sim.Visit(t.Context(), links[0], simulator.Visit{Action: simulator.ActionPay})
		require.NoError(t, err)
		visited.Payment.Reference = reference
		want = append(want, credit(account, visited.Payment))
	}

	awaitRows(t, m.databaseURL, credits, want...)
	for _, account := range []string{"sonatel", "webpay", "cinetpay"} {
		require.Equal(t, 1, m.sims[account].Logins(), account)
	}
}

func TestAnOrderFromCheckoutToPaidOrCancelled(t *testing.T) {
	t.Parallel()
	m := newMarket(t)
	server, sim := m.server(t), m.sims["wave"]
	const reference = "n° 12/été"
	answers := func(method, path, body string, wantCode int, says string) {
		t.Helper()
		code, answer := call(t, method, server.url()+path, body)
		require.Equal(t, wantCode, code, answer)
		require.Contains(t, answer, says)
	}
	order := "/orders/" + url.PathEscape(reference)
	server.requireState(reference, 404, "unknown")
	answers("DELETE", order, "", 404, "unknown order")

	first := server.checkout(purchase("wave", reference, 25_000))
	server.requireState(reference, 200, "pending")
	answers("DELETE", order, "", 204, "")
	answers("DELETE", order, "", 204, "")
	server.requireState(reference, 200, "cancelled")

	second := server.checkout(purchase("wave", reference, 20_000))
	require.NotEqual(t, first, second)
	awaitRows(t, m.databaseURL, `SELECT reference || ' ' || amount FROM public.shop_orders`, reference+" 20000")
	visited, err := sim.Visit(t.Context(), second, simulator.Visit{Action: simulator.ActionPay})
	require.NoError(t, err)
	answers("POST", strings.TrimPrefix(visited.RedirectURL, "https://shop.example"), "", 200, "Paid. Thank you!")
	server.requireState(reference, 200, "paid")
	answers("DELETE", order, "", 409, "already paid")
	answers("POST", "/checkout", purchase("paydunya", reference, 20_000), 409, "already paid")

	for says, body := range map[string]string{
		"cannot read":         `{"amount": 25.5}`,
		"unknown account":     purchase("other", "ORD-2", 25_000),
		"Reference":           purchase("wave", "", 25_000),
		"Amount":              purchase("wave", "ORD-2", -1),
		"at least 200 XOF":    purchase("paydunya", "ORD-2", 199),
		"Payer.FirstName":     `{"account": "cinetpay", "reference": "ORD-2", "amount": 25000, "currency": "XOF"}`,
		"declare each with E": purchase("cinetpay-v2", "ORD-2", 25_000),
	} {
		answers("POST", "/checkout", body, 400, says)
	}
	for says, faults := range map[string]simulator.Faults{
		"over its ceiling":     {RefuseCreations: "over its ceiling"},
		"credentials refused":  {RefuseCredentials: true},
		"provider unavailable": {LoseCreationAnswers: true},
		"rate limited":         {RateLimited: true},
	} {
		sim.SetFaults(faults)
		answers("POST", "/checkout", purchase("wave", "ORD-2", 25_000), 502, says)
	}
	server.requireState("ORD-2", 404, "unknown")
}

func TestCheckoutNeedsAPublicURL(t *testing.T) {
	t.Parallel()
	m := newMarket(t)
	server := start(t, "server", m.env...)
	server.awaitReady()
	code, answer := call(t, http.MethodPost, server.url()+"/checkout", purchase("wave", "ORD-1", 25_000))
	require.Equal(t, http.StatusServiceUnavailable, code)
	require.Contains(t, answer, "PUBLIC_URL is not set")

	server = start(t, "server", append(m.env, "PUBLIC_URL=shop.example")...)
	require.Equal(t, 1, server.exitCode())
	require.Contains(t, server.log(), "PUBLIC_URL must be an address")
}
