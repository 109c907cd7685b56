//go:build browser

package e2e_test

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paypage"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/tools/e2e/browser"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	cinetpay   = "cinetpay-sn"
	phoneWidth = 320
)

// school serves the buyer's page to a phone that runs no JavaScript.
type school struct {
	*sdktest.App
	browser.Tab
	t         *testing.T
	url       string
	providers map[string]*simulator.Simulator
	credits   []int64

	// refreshes lets a page refresh itself, which would disturb its inspection.
	refreshes atomic.Bool
}

func newSchool(t *testing.T) *school {
	s, mux := &school{t: t, providers: map[string]*simulator.Simulator{}}, http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	config := sdk.Config{Logger: slog.New(slog.DiscardHandler), PublicURL: server.URL + "/webhooks", Links: sdk.LinkSettings{URL: server.URL + "/pay"}}
	for name, protocol := range map[string]simulator.Protocol{wave: wavetest.Signed(), orange: orangemoneytest.SonatelStaticKey(), cinetpay: cinetpaytest.V1()} {
		sim, err := simulator.Start(protocol, simulator.Options{Now: func() time.Time { return s.Clock.Now() }})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, sim.Close()) })
		sim.SetWebhookURL(config.PublicURL + "/" + name)
		s.providers[name] = sim
		config.Accounts = append(config.Accounts, sdk.Account{Name: name, Provider: sim.Provider(), ChecksPerSecond: 1e6})
	}
	s.App = sdktest.NewApp(t, config, sdk.WorkerConfig{OnSuccess: func(_ context.Context, _ *sdk.Tx, p sdk.Payment) error {
		s.credits = append(s.credits, p.Amount.Minor)
		return nil
	}})
	s.Clock.Add(time.Date(2026, time.October, 5, 10, 30, 0, 0, time.UTC).Sub(s.Clock.Now()))
	for name := range s.providers {
		mux.Handle("/webhooks/"+name, s.Client.AccountHandler(name))
	}
	page, err := paypage.New(s.Client, paypage.Config{Shop: paypage.Shop{Name: "École Les Manguiers"}, Logger: config.Logger})
	require.NoError(t, err)
	mux.HandleFunc("/pay/", func(w http.ResponseWriter, r *http.Request) {
		s.Clock.Add(3 * time.Second)
		answer := httptest.NewRecorder()
		page.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		body := answer.Body.Bytes()
		if !s.refreshes.Load() {
			body = bytes.ReplaceAll(body, []byte("http-equiv="), []byte("name="))
		}
		_, _ = w.Write(body)
	})
	s.Tab = browser.New(t, server.URL)
	s.DisableScripts()
	s.Do(chromedp.EmulateViewport(phoneWidth, 740))
	return s
}

// link returns the path of a link for 150,000 XOF in parts.
func (s *school) link(reference, description string) string {
	link, err := s.Client.CreateLink(s.t.Context(), sdk.LinkRequest{
		Reference: reference, Amount: sdk.XOF(150_000), MinimumPart: sdk.XOF(10_000), Description: description,
		Accounts: []string{wave, orange, cinetpay}, ExpiresAt: s.Clock.Now().Add(30 * 24 * time.Hour).Truncate(24 * time.Hour).Add(18 * time.Hour),
	})
	require.NoError(s.t, err)
	return "/pay/" + path.Base(link.URL)
}

func (s *school) click(selector string) int { return s.Load(chromedp.Click(chromedp.CSS(selector))) }

// choose sends the form, and returns the status of the page that it leads to.
func (s *school) choose(account, amount string) int {
	s.Fill("amount", amount)
	s.Do(chromedp.Click(chromedp.CSS(`input[value="` + account + `"]`)))
	return s.click("button")
}

// inspect checks the state and the layout of the page that is open.
func (s *school) inspect(name, state string) {
	s.t.Helper()
	require.Equal(s.t, state, browser.Evaluate[string](s.Tab, `document.body.dataset.state ?? ""`), s.Text())
	assert.Equal(s.t, "6px", browser.Evaluate[string](s.Tab, "getComputedStyle(document.body).borderTopWidth"), "the policy must let the style through")
	assert.Empty(s.t, s.LayoutFaults(phoneWidth, 0), name)
	if *gallery != "" {
		s.Photograph(filepath.Join(*gallery, "pay-"+name+".png"), phoneWidth)
	}
}

func TestBrowserPaysALinkInThreeParts(t *testing.T) {
	s := newSchool(t)
	s.Open(s.link("SCO-2041", "Scolarité, premier trimestre") + "?lang=fr")
	s.inspect("choose", "choose")

	// By keyboard alone. Tab selects the amount, so typing replaces it.
	s.TabTo("#amount")
	s.Do(chromedp.KeyEvent("50 000"))
	s.TabTo("[type=radio]")
	s.Do(chromedp.KeyEvent(" "))
	s.TabTo("button")
	require.Equal(t, http.StatusOK, s.Load(chromedp.KeyEvent(kb.Enter)))
	require.Contains(t, s.Text(), "Simulator of wave. No money moves. 50000 XOF")
	require.Empty(t, browser.Evaluate[string](s.Tab, "document.referrer"))
	s.click("#pay")
	s.inspect("partly", "choose")
	require.Contains(t, s.Text(), "Il reste 100 000 FCFA à payer")
	if *updateScreenshot {
		s.Photograph("../../docs/images/pay-page.png", 375, chromedp.EmulateScale(2))
	}

	require.Equal(t, http.StatusUnprocessableEntity, s.choose(orange, "600 000"))
	s.inspect("wrong-amount", "choose")
	s.choose(orange, "60 000")
	s.inspect("scan", "scan")
	require.Positive(t, browser.Evaluate[int](s.Tab, "document.images[0].naturalWidth"), "the QR code must show")
	s.click("a.button")
	s.click("#pay")
	require.Contains(t, s.Text(), "Il reste 40 000 FCFA à payer")

	// The last part has no webhook, and its provider is slow to tell.
	s.choose(cinetpay, "40 000")
	s.inspect("payer", "payer")
	for field, text := range map[string]string{"first_name": "Test", "last_name": "Buyer", "email": "buyer@shop.example"} {
		s.Fill(field, text)
	}
	s.click("button")
	s.providers[cinetpay].SetFaults(simulator.Faults{Lag: time.Minute})
	s.Do(chromedp.Click(chromedp.CSS("#never")))
	s.click("#pay")
	s.inspect("waiting", "waiting")

	s.refreshes.Store(true)
	s.Load(chromedp.Reload())
	s.Clock.Add(time.Minute)
	s.Do(chromedp.WaitVisible(chromedp.CSS("[data-state=paid]")))
	s.inspect("paid", "paid")
	s.Drain()
	require.ElementsMatch(t, []int64{50_000, 60_000, 40_000}, s.credits)
}

func TestBrowserLaysOutALinkThatGoesWrong(t *testing.T) {
	s := newSchool(t)
	ctx := t.Context()
	start := func(link, account string, francs int64) string {
		attempt, err := s.Client.PayLink(ctx, path.Base(link), sdk.LinkPayment{Account: account, Amount: sdk.XOF(francs)})
		require.NoError(t, err)
		return attempt.URL
	}
	pay := func(account, at string) simulator.Payment {
		visited, err := s.providers[account].Visit(ctx, at, simulator.Visit{Action: simulator.ActionPay, Webhooks: 1})
		require.NoError(t, err)
		s.Drain()
		return visited.Payment
	}
	inspect := func(link, name, state string) {
		t.Helper()
		for _, language := range []string{"en", "fr"} {
			s.Load(chromedp.Navigate(s.url + link + "lang=" + language))
			s.inspect(name+"-"+language, state)
		}
	}

	twice := s.link("TWICE", "First term")
	first, second := start(twice, wave, 150_000), start(twice, orange, 150_000)
	pay(wave, first)
	pay(orange, second)
	inspect(twice+"?", "paid-twice", "paid_twice")

	cancelled := s.link(strings.Repeat("LONG", 20), strings.Repeat("W", 100))
	pay(wave, start(cancelled, wave, 50_000))
	late := start(cancelled, orange, 100_000)
	require.NoError(t, s.Client.Cancel(ctx, sdk.OrderRef{Reference: strings.Repeat("LONG", 20)}))
	inspect(cancelled+"?", "cancelled", "cancelled")
	pay(orange, late)
	inspect(cancelled+"?", "looked-at", "looked_at")

	refunded := s.link("REFUNDED", "First term")
	_, err := s.Client.RecordRefund(ctx, sdk.RefundRecord{
		Decision: sdk.Decision{By: "support", Why: "left the school"}, Account: wave, TransactionID: pay(wave, start(refunded, wave, 150_000)).ID,
	})
	require.NoError(t, err)
	s.Drain()
	inspect(refunded+"?", "refunded", "refunded")

	silent, unpaid := s.link("SILENT", "First term"), s.link("UNPAID", "First term")
	start(silent, wave, 150_000)
	s.providers[wave].SetFaults(simulator.Faults{Down: true})
	inspect(silent+"?", "no-answer", "no_answer")
	inspect(silent+"?choose=1&", "failing", "choose")

	_, err = s.DB.ExecContext(ctx, `UPDATE payonce.payment_links SET account_keys = '{gone}' WHERE reference = 'UNPAID'`)
	require.NoError(t, err)
	inspect(unpaid+"?", "no-way", "no_way")
	s.Clock.Add(40 * 24 * time.Hour)
	inspect(unpaid+"?", "expired", "expired")
	inspect("/pay/?", "unknown", "unknown")
	_, err = s.DB.ExecContext(ctx, `ALTER TABLE payonce.payment_links RENAME TO lost`)
	require.NoError(t, err)
	inspect(unpaid+"?", "down", "down")
}
