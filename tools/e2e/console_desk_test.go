//go:build browser

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/tools/e2e/browser"
)

func search(b browser.Tab, text string) {
	b.Fill("q", text)
	b.Submit("[role=search]")
}

// decide follows a button, and sends its form with a reason.
func decide(b browser.Tab, button, why string) {
	b.Press(button)
	b.Fill("why", why)
	b.Submit("[method=post]")
}

func TestBrowserFindsWhatTheCustomerSays(t *testing.T) {
	s := newShop(t, credit)
	p := s.pay(orange, "ORD-1042", 25000)
	s.notify(orange, p)
	s.expect(wave, s.create(wave, "WEB-1042", 7000), 7000)
	b := s.browse()

	b.Open(prefix)
	for _, said := range []string{"ord-1042", "ORD 1042", strings.ToLower(p.ID), "+221 77 000 00 00", "77 000 00 00 25 000 F", "#1042"} {
		search(b, said)
		assert.Regexp(t, "ORD-1042 25 000 FCFA Credited .*770000000.* 14 Mar 2026 at 10:30", b.Text(), said)
	}
	assert.Regexp(t, "Orders with no matching payment.*WEB-1042 7 000 FCFA", b.Text())

	for range 2 {
		search(b, "ORD-1O42")
		assert.Contains(t, b.Text(), "Nothing is known under this name.")
	}
}

func TestBrowserAsksAboutASecondChargeAndRefundsIt(t *testing.T) {
	s := newShop(t, credit)
	first, second := s.pay(orange, "ORD-1", 5000), s.create(wave, "ORD-1", 5000)
	s.expect(orange, first, 5000)
	s.expect(wave, second, 5000)
	s.notify(orange, first)
	_, err := s.providers[wave].Pay(second.ID)
	require.NoError(t, err)
	b := s.browse()

	b.Open(prefix + "/search?lang=fr&q=ORD-1")
	b.Press("Interroger le prestataire")
	s.Drain()
	search(b, "ORD-1")
	assert.Contains(t, b.Text(), "Remboursez celui de 5 000 FCFA par wave-sn (transaction "+second.ID+")")
	assert.Regexp(t, "wave-sn · 5 000 FCFA Payée.*Selon le prestataire : payé.*Réponse du 14 mars 2026 à 10:30", b.Text())

	decide(b, "Rembourser", "Débité deux fois")
	assert.Contains(t, b.Text(), "Le remboursement a été demandé, et n’est pas encore effectué. Par support-1")
	assert.Equal(t, []int64{5000}, s.credits("ORD-1"))
	assert.Len(t, s.providers[wave].Refunds(second.ID), 1)
	b.Press("À traiter")
	assert.Contains(t, b.Text(), "Aucun dossier ouvert")
}

func TestBrowserUndoesADismissalUnlessTheMoneyWentBack(t *testing.T) {
	s := newShop(t, credit)
	s.underpay("ORD-1")
	s.underpay("ORD-2")
	b := s.browse()

	b.Open(prefix + "/cases")
	b.Press("ORD-1")
	decide(b, "Dismiss", "Looks like a test")
	b.Press("Next case")
	decide(b, "Dismiss", "Will be given back")
	b.Press("Record a refund")
	b.Fill("refunded", "20 000 FCFA")
	b.Fill("channel", "outside")
	b.Fill("why", "In cash, at the counter")
	b.Press("Record the refund")
	assert.Contains(t, b.Text(), "all of it has been given back")
	assert.Contains(t, b.Text(), "It cannot be reopened: the payment has been given back.")

	b.Press("To review")
	b.Press("Closed cases")
	b.Press("ORD-1")
	b.Press("Reopen")
	assert.Contains(t, b.Text(), "“Looks like a test”")
	b.Fill("why", "A real customer")
	b.Press("Reopen the case")
	require.Empty(t, s.credits("ORD-1"))

	decide(b, "Release", "The balance was waived")
	assert.Equal(t, []int64{20000}, s.credits("ORD-1"))
	search(b, "ORD-1")
	assert.Contains(t, b.Text(), "That is 5 000 FCFA short of the 25 000 FCFA due.")
}

func TestBrowserClearsAnOutageWithOneReason(t *testing.T) {
	var down atomic.Bool
	s := newShop(t, func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
		if down.Load() {
			return sdk.Permanent(errors.New("the stock service is down"))
		}
		return credit(ctx, tx, p)
	})
	down.Store(true)
	const orders = 155
	for i := range orders {
		s.notify(wave, s.pay(wave, fmt.Sprint("ORD-", i), 1000))
	}
	s.underpay("SHORT")
	b := s.browse()

	b.Open(prefix + "/search?q=ORD-7")
	decide(b, "Retry", "Too early")
	s.Drain()
	search(b, "ORD-7")
	assert.NotContains(t, b.Text(), "queued again", "the notice must not outlive the retry")

	down.Store(false)
	b.Press("To review")
	b.Press("Needs a retry 155")
	assert.Contains(t, b.Text(), "the stock service is down")
	decide(b, "Retry…", "The stock service is back")
	assert.Contains(t, b.Text(), "Done for 155 cases.")
	assert.Equal(t, []int64{1000}, s.credits("ORD-154"))
	b.Press("To review")
	assert.Contains(t, b.Text(), "All 1 On hold 1")
}
