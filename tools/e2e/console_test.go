//go:build browser

package e2e_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/e2e/browser"
)

const prefix = "/admin/payonce"

// browse opens a browser on the shop's console.
func (s *shop) browse() browser.Tab {
	server := httptest.NewServer(s.console(prefix))
	s.t.Cleanup(server.Close)
	return browser.New(s.t, server.URL)
}

// button returns where a button on an order's page leads.
func button(b browser.Tab, order, label string) string {
	b.Open(prefix + "/search?lang=en&q=" + order)
	return b.Link(label)
}

// seemToWork stands for the heartbeat of a worker, which a test app has none of.
func (s *shop) seemToWork() {
	s.t.Helper()
	_, err := s.DB.ExecContext(s.t.Context(), `
		INSERT INTO payonce.workers (id, host, lanes, held_jobs, clock_skew, seen_at) VALUES ('w', 'worker-1', '{events}', '{}', 0, now() + interval '1 hour')`)
	require.NoError(s.t, err)
}

func (s *shop) notify(account string, p simulator.Payment) {
	s.t.Helper()
	s.send(account, p, simulator.WebhookOptions{}, s.Client.AccountHandler(account), "/")
	s.Drain()
}

func (s *shop) expect(account string, p simulator.Payment, francs int64) {
	s.t.Helper()
	require.NoError(s.t, s.Client.Expect(s.t.Context(), sdk.Declaration{
		Account: account, TransactionID: p.Creation.TransactionID, Reference: p.Reference, Amount: sdk.XOF(francs),
	}))
}

// underpay leaves an order of 25 000 francs held, with 20 000 paid.
func (s *shop) underpay(reference string) {
	s.t.Helper()
	p := s.pay(wave, reference, 20000)
	s.expect(wave, p, 25000)
	s.notify(wave, p)
}

// leaveUnconfirmed has a webhook announce a success that the status API never finds.
func (s *shop) leaveUnconfirmed(reference string) {
	s.t.Helper()
	// Another simulator has the same keys and its own ledger.
	stranger, err := simulator.Start(s.providers[orange].Protocol(), simulator.Options{Now: s.Clock.Now})
	require.NoError(s.t, err)
	defer stranger.Close()
	p, err := stranger.Create(simulator.Order{Reference: reference, Amount: sdk.XOF(5000)})
	require.NoError(s.t, err)
	webhook, err := stranger.Webhook(p.ID, simulator.WebhookOptions{Status: sdk.StatusSucceeded})
	require.NoError(s.t, err)
	stranger.Deliver(s.t.Context(), simulator.ToHandler(s.Client.AccountHandler(orange), "/"), simulator.Plan{}, webhook)
	s.Advance(5 * time.Minute)
}

func TestBrowserSearchesAndReleasesByKeyboardAlone(t *testing.T) {
	s := newShop(t, credit)
	s.underpay("ORD-1")
	b := s.browse()

	b.Open(prefix)
	b.TabTo("input[type=search]")
	b.Load(chromedp.KeyEvent("ORD-1" + kb.Enter))
	assert.Contains(t, b.Text(), "The customer paid 20 000 FCFA, but the payment is on hold")

	b.TabTo("a[href*='/release']")
	b.Load(chromedp.KeyEvent(kb.Enter))
	require.Equal(t, "why", b.FocusedField())
	b.Load(chromedp.KeyEvent("Balance paid in cash" + kb.Enter))

	assert.Contains(t, b.Text(), "The payment was released.")
	assert.Contains(t, b.Text(), "by support-1")
	assert.Equal(t, []int64{20000}, s.credits("ORD-1"))
}

func TestBrowserShowsAHostilePayloadAsText(t *testing.T) {
	const hostile = `</pre><img src=x onerror=document.title=1><script>document.title=1</script>`
	s := newShop(t, credit)
	webhook, err := s.providers[wave].Webhook(s.pay(wave, "REFERENCE", 5000).ID, simulator.WebhookOptions{})
	require.NoError(t, err)
	webhook.Body = bytes.ReplaceAll(webhook.Body, []byte("REFERENCE"), []byte(hostile))
	s.providers[wave].Deliver(t.Context(), simulator.ToHandler(s.Client.AccountHandler(wave), "/"), simulator.Plan{}, s.providers[wave].Sign(webhook))
	s.Drain()
	b := s.browse()

	b.Open(prefix + "/search?q=" + webhook.TransactionID)
	b.Do(chromedp.Click(chromedp.CSS(".events summary")))
	assert.Contains(t, b.Text(), `"client_reference": "`+hostile+`"`)
	assert.Zero(t, browser.Evaluate[int](b, `document.querySelectorAll("img, script").length`))
	assert.Equal(t, hostile+" · payonce", browser.Evaluate[string](b, "document.title"))
}

func TestBrowserCannotPostFromAnotherSite(t *testing.T) {
	s := newShop(t, credit)
	s.underpay("ORD-1")
	b := s.browse()
	b.Open(button(b, "ORD-1", "Release"))
	action := browser.Evaluate[string](b, `document.querySelector("form[method=post]").action`)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action=%q><input name="why" value="x"><button>Go</button></form>`, action)
	}))
	t.Cleanup(other.Close)

	// The first differs only by its port; the second is another site.
	for _, origin := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		b.Load(chromedp.Navigate(origin))
		assert.Equal(t, http.StatusForbidden, b.Load(chromedp.Click(chromedp.CSS("button"))))
		assert.Contains(t, b.Text(), "came from another site")
	}
	assert.Empty(t, s.credits("ORD-1"))
}

func TestBrowserSurvivesADoubleClickAndBack(t *testing.T) {
	s := newShop(t, credit)
	p := s.pay(wave, "ORD-1042", 250_000)
	s.expect(wave, p, 25000)
	s.notify(wave, p)
	b := s.browse()

	b.Open(prefix + "/search?q=%231042")
	b.Load(chromedp.Click(chromedp.CSS(".name a")))
	b.Load(chromedp.Click(chromedp.CSS("a[href*='/release']")))
	require.Equal(t, "why", b.FocusedField())
	b.Do(chromedp.KeyEvent("Ten orders in one"))
	assert.False(t, browser.Evaluate[bool](b, `why.form.checkValidity()`), "the amount must be confirmed")
	b.Do(chromedp.Click(chromedp.CSS(".tick span")))

	b.Load(chromedp.Click(chromedp.CSS("button.primary")))
	assert.Contains(t, b.Text(), "The payment was released. By support-1")
	assert.Equal(t, http.StatusOK, b.Load(chromedp.NavigateBack()))
	assert.Regexp(t, "already closed.*By support-1, just now: “Ten orders in one”", b.Text())

	s.underpay("ORD-2")
	b.Open(button(b, "ORD-2", "Release"))
	require.Equal(t, "why", b.FocusedField())
	b.Do(chromedp.KeyEvent("Close enough"))
	// The first click of two has reached the server when the second is sent. A form
	// that Back brings from the browser's memory is sent as late.
	first, err := http.PostForm(browser.Evaluate[string](b, `why.form.action`), url.Values{"why": {"Close enough"}})
	require.NoError(t, err)
	require.NoError(t, first.Body.Close())
	assert.Equal(t, http.StatusOK, b.Load(chromedp.Click(chromedp.CSS("button.primary"))))
	assert.Regexp(t, "already closed.*By support-1", b.Text())
	assert.Equal(t, [][]int64{{250_000}, {20000}}, [][]int64{s.credits("ORD-1042"), s.credits("ORD-2")})
}

func TestBrowserActsOnTheTickedCasesOfAGroup(t *testing.T) {
	s := newShop(t, credit)
	for _, order := range []string{"ORD-1", "ORD-2", "ORD-3"} {
		s.underpay(order)
	}
	b := s.browse()

	b.Open(prefix + "/cases")
	b.Open(b.Link("Release…"))
	b.Do(chromedp.Click(chromedp.CSS(".members .tick:first-child strong")), chromedp.Click(chromedp.CSS("#why")))
	b.Load(chromedp.KeyEvent("The price was lowered" + kb.Enter))
	assert.Contains(t, b.Text(), "Done for 2 cases.")
	assert.Empty(t, s.credits("ORD-1"))
	assert.Len(t, s.credits("ORD-3"), 1)
}

func TestBrowserGoesBackToTheAnswerOfAForm(t *testing.T) {
	s := newShop(t, credit)
	s.underpay("ORD-1")
	s.underpay("ORD-2")
	b := s.browse()

	b.Open(prefix + "/group/dismiss")
	b.Open(b.Link("Untick all"))
	b.Fill("why", "Too little")
	require.Equal(t, http.StatusUnprocessableEntity, b.Load(chromedp.Click(chromedp.CSS("button.danger"))))
	b.Do(chromedp.Click(chromedp.CSS(".members .tick:first-child strong")))
	b.Load(chromedp.Click(chromedp.CSS("button.danger")))
	b.Press("Back to the list")
	for _, shown := range []string{"Done for 1 case", "Tick at least one case"} {
		b.Load(chromedp.NavigateBack())
		assert.Contains(t, b.Text(), shown)
	}
}
