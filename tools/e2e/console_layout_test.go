//go:build browser

package e2e_test

import (
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/e2e/browser"
)

var gallery = flag.String("gallery", "", "a directory to fill with a screenshot of each page")

// sendStatement fills in the upload form that is open, and sends it.
func sendStatement(t *testing.T, b browser.Tab, rows string) {
	t.Helper()
	attach(t, b, "Id;Date;Montant;Frais\r\n"+rows)
	b.Fill("zone", "UTC")
	b.Fill("columns", "id=Id, transaction=Id, time=Date, gross=Montant, fee=Frais")
	b.Submit("[method=post]")
}

func TestBrowserLaysOutEveryPage(t *testing.T) {
	s := newShop(t, creditUnlessOutOfStock)
	long := strings.Repeat("W", 200)
	s.notify(orange, s.pay(orange, "CMD-10001", 10_750_607))
	s.Clock.Add(26 * time.Hour)
	s.underpay(long)
	large := s.pay(wave, "CMD-10002", 987_654_321)
	s.notify(wave, large)
	s.leaveUnconfirmed("CMD-10003")
	s.notify(wave, s.pay(wave, "CMD-10452", 12500))
	s.notify(orange, s.pay(orange, "CMD-10452", 12500))
	s.notify(orange, s.pay(orange, outOfStock, 42000))
	overpaid := s.pay(wave, "CMD-10004", 250_000)
	s.expect(wave, overpaid, 25000)
	s.notify(wave, overpaid)
	s.underpay("CMD-10005")
	cases, err := s.Client.Cases(t.Context(), sdk.CaseQuery{Search: "CMD-10005"})
	require.NoError(t, err)
	require.NoError(t, s.Client.Dismiss(t.Context(), cases.Items[0].ID, sdk.Decision{By: "support-2", Why: "Looks like a test"}))
	s.expect(orange, s.create(orange, "WEB-10452", 7000), 7000)
	for i := range 25 {
		s.send(wave, s.pay(wave, fmt.Sprint("REFUSED-", i), 500), simulator.WebhookOptions{Forged: true}, s.Client.AccountHandler(wave), "/")
		s.Advance(30 * time.Second)
	}
	s.expect(orange, s.create(orange, "CMD-10006", 5000), 5000)
	s.notify(wave, s.pay(wave, "CMD-10006", 500_000))
	s.admin.Store(true)
	b := s.browse()

	inspect := func(name, language string) {
		require.Equal(t, "flex", browser.Evaluate[string](b, `getComputedStyle(document.querySelector("main")).display`), "the policy must let the style sheet in")
		for width, smallestTarget := range map[int64]int{320: 44, 360: 44, 1366: 0} {
			if *gallery != "" {
				browser.Evaluate[int](b, `document.querySelectorAll("details").forEach(d => d.open = false); 0`)
				b.Photograph(filepath.Join(*gallery, fmt.Sprintf("%s-%d-%s.png", name, width, language)), width)
			}
			assert.Empty(t, b.LayoutFaults(width, smallestTarget), "%s at %d px in %s", name, width, language)
		}
	}
	for _, language := range []string{"en", "fr"} {
		b.Open(prefix + "/reconcile?account=" + orange + "&from=2026-03-14&until=2026-03-15&lang=" + language)
		sendStatement(t, b, "STRAY-1;2026-03-14 09:00:00;1250000;12500\r\nSTRAY-2;2026-03-15 09:00:00;300;3\r\n")
		require.Contains(t, b.Text(), "STRAY-1 ")
		inspect("preview", language)
		b.Submit("[method=post]")
		inspect("report", language)
	}
	for _, language := range []string{"en", "fr"} {
		b.Open(button(b, "CMD-10002", "Record a refund") + "&lang=" + language)
		_, err = s.Client.RecordRefund(t.Context(), sdk.RefundRecord{
			Decision: sdk.Decision{By: "support-2", Why: "At the counter"}, Account: wave, TransactionID: large.Creation.TransactionID,
			Amount: new(sdk.XOF(5000)), OutsideProvider: true, Key: language,
		})
		require.NoError(t, err)
		b.Fill("refunded", "5000")
		b.Fill("channel", "outside")
		b.Fill("why", "One item was missing")
		require.Equal(t, http.StatusUnprocessableEntity, b.Load(chromedp.Click(chromedp.CSS("button.primary"))))
		require.Contains(t, b.Text(), "support-2")
		inspect("record-again", language)
	}
	statements, err := s.Client.Statements(t.Context(), sdk.StatementQuery{})
	require.NoError(t, err)
	for name, path := range map[string]string{
		"home": "/?days=90", "cases": "/cases?", "closed": "/closed?", "payments": "/payments?", "refunds": "/refunds?", "refused": "/refused?", "check": "/check?", "probe": "/probe?",
		"search": "/search?q=10452", "nothing": "/search?q=nobody", "group": "/group/dismiss?", "books": "/books?", "reconcile": "/reconcile?",
		"order-long": "/search?q=" + long, "order-twice": "/search?q=CMD-10452", "order-dead": "/search?q=" + outOfStock, "order-dismissed": "/search?q=CMD-10005",
		"order-named": "/search?q=CMD-10006", "order-refunded": "/search?q=CMD-10002",
		"release": button(b, "CMD-10003", "Release"), "confirm": button(b, "CMD-10004", "Release"), "dismiss": button(b, long, "Dismiss"),
		"refund": button(b, "CMD-10004", "Refund"), "record": button(b, "CMD-10452", "Record a refund"), "assign": button(b, "STRAY-1", "Assign to an order"),
		"statements": "/books?account=" + orange, "remove": "/statements/" + statements[0].ID + "/remove?",
		"reopen": button(b, "CMD-10005", "Reopen") + "?", "case": "/cases/" + cases.Items[0].ID + "?",
	} {
		for _, language := range []string{"en", "fr"} {
			b.Open(prefix + strings.TrimPrefix(path, prefix) + "&lang=" + language)
			inspect(name, language)
		}
	}
}
