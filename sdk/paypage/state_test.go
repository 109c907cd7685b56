package paypage_test

import (
	"encoding/base64"
	"image/png"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

const refreshes = `http-equiv="refresh"`

var (
	theOrder = sdk.OrderRef{Merchant: merchant, Reference: "TERM"}
	support  = sdk.Decision{By: "support", Why: "a test"}
	buttons  = regexp.MustCompile(`<a class="button" href="([^"]*)"`)
)

func TestALinkIsPaidInPartsAndRefunded(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts, func(r *sdk.LinkRequest) { r.ReturnURL = "school://paid" })
	page := s.says(link, "choose", "First term Order TERM Total 150 000 FCFA", "Demande de paiement")
	require.Contains(t, page.text(), "Pay with Wave Orange Money CinetPay Several ways to pay PayDunya")
	require.Contains(t, page.HTML, "<meta property=\"og:title\" content=\"École Les Manguiers · 150\u00a0000\u00a0FCFA\">")
	require.NotContains(t, page.HTML, refreshes)

	s.says(s.pay(link, "50 000"), "choose", "Partly paid Thank you. 100 000 FCFA is left", "Il reste 100 000 FCFA à payer")

	// With no webhook and no worker, the page itself asks.
	back := s.act(paydunya, s.start(link, "account=paydunya"), simulator.ActionPay, 0)
	page = s.says(back, "paid", "Nothing is left to pay", "Il ne reste rien à payer")
	require.NotContains(t, page.HTML, "<form")
	require.Equal(t, []string{"school://paid"}, groups(buttons, page.HTML))
	s.Drain()
	payments := s.order().Payments
	require.Len(t, payments, 2)
	for _, payment := range payments {
		require.Contains(t, page.text(), "Receipt "+payment.Receipt+" ")
		_, err := s.Client.RecordRefund(t.Context(), sdk.RefundRecord{Decision: support, Account: payment.Account, TransactionID: payment.TransactionID})
		require.NoError(t, err)
	}
	s.Drain()
	s.says(link, "refunded", "50 000 FCFA refunded", "payée, puis remboursée")
}

func TestAPaymentIsNotConfirmedYet(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	s.providers[wave].SetFaults(simulator.Faults{Lag: time.Minute})
	back := s.act(wave, s.start(link, "account=wave"), simulator.ActionPay, 0)
	page := s.says(back, "waiting", "150 000 FCFA is not confirmed yet. If you paid, do not pay again", "Pas encore confirmé")
	require.NotContains(t, page.HTML, "<form")
	refresh := groups(regexp.MustCompile(refreshes+` content="\d+; url=([^"]*)"`), page.HTML)
	require.Len(t, refresh, 1)
	s.says(link, "choose", "was started and is not confirmed", "a été commencé")

	s.Clock.Add(time.Minute)
	require.Equal(t, "paid", s.open(s.url+"/pay/"+refresh[0]).state())
}

func TestAPartIsInDoubtThoughAnotherHasCome(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts)
	first, second := s.start(link, "account=wave&amount=20000"), s.start(link, "account=paydunya&amount=30000")
	s.act(wave, first, simulator.ActionPay, 1)
	s.providers[paydunya].SetFaults(simulator.Faults{Lag: time.Minute})
	s.says(s.act(paydunya, second, simulator.ActionPay, 0), "waiting", "30 000 FCFA is not confirmed", "30 000 FCFA n’est pas encore")
	s.says(link, "choose", "A payment of 30 000 FCFA was started", "Payé en partie")
}

func TestAFailedPaymentMayBeTriedAgain(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	s.act(paydunya, s.start(link, "account=paydunya"), simulator.ActionFail, 1)
	s.says(link+"/return", "choose", "did not go through", "n’a pas abouti")
}

func TestTheProviderIsNotAnswering(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	back := s.act(wave, s.start(link, "account=wave"), simulator.ActionPay, 0)
	s.providers[wave].SetFaults(simulator.Faults{Down: true})
	for _, address := range []string{back, link} {
		page := s.says(address, "no_answer", "do not pay again", "ne répond pas")
		require.Contains(t, page.HTML, refreshes)
		require.NotContains(t, page.HTML, "<form")
	}
	page := s.says(link+"?choose=1", "choose", "If you have paid, do not pay again", "ne payez pas une seconde fois")
	require.Equal(t, []string{sonatel, cinetpay, paydunya, wave}, groups(accounts, page.HTML))
	require.Contains(t, page.text(), "Wave May not work at the moment")

	s.providers[wave].SetFaults(simulator.Faults{})
	s.Clock.Add(5 * time.Minute)
	require.Equal(t, "paid", s.open(back).state())
}

func TestASecondPaymentIsBeingLookedAt(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	second := s.start(link, "account=paydunya")
	s.pay(link, "")
	s.says(s.act(paydunya, second, simulator.ActionPay, 1), "paid_twice", "A second payment came", "Un second paiement est arrivé")
}

func TestACancelledLinkTakesNoMore(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts)
	s.pay(link, "50000")
	late := s.start(link, "account=paydunya")
	require.NoError(t, s.Client.Cancel(t.Context(), theOrder))
	page := s.says(link, "cancelled", "about what you have already paid", "a annulé ce lien")
	require.NotContains(t, page.text(), "Left to pay")
	require.Equal(t, link+"?lang=en", s.start(link, "account=wave"))
	require.Equal(t, 2, s.creations())

	s.says(s.act(paydunya, late, simulator.ActionPay, 1), "looked_at", "Do not pay again", "en cours de vérification")
}

func TestALinkIsPastItsDate(t *testing.T) {
	s := newSchool(t)
	link := s.link(func(r *sdk.LinkRequest) { r.ExpiresAt = s.Clock.Now().Add(time.Hour) })
	s.says(link, "choose", "Pay by", "À payer avant le")
	s.Clock.Add(time.Hour)
	s.says(link, "expired", "past its date", "Ce lien a expiré")
	require.Equal(t, link+"?lang=en", s.start(link, "account=wave"))
	require.Zero(t, s.creations())
}

func TestALinkWithNoWayToPay(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	_, err := s.DB.ExecContext(t.Context(), `UPDATE payonce.payment_links SET account_keys = '{gone}'`)
	require.NoError(t, err)
	s.says(link, "no_way", "No way to pay", "Aucun moyen de paiement")
}

func TestAnUnknownLinkAndADatabaseThatIsDown(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	for _, wrong := range []string{s.url + "/pay/", link[:len(link)-1], s.url + "/pay/" + strings.Repeat("A", 26)} {
		require.Equal(t, http.StatusNotFound, s.says(wrong, "unknown", "Link not found", "Lien introuvable").Status)
	}
	_, err := s.DB.ExecContext(t.Context(), `ALTER TABLE payonce.payment_links RENAME TO lost`)
	require.NoError(t, err)
	page := s.says(link, "down", "If you paid, do not pay again", "indisponible")
	require.Equal(t, http.StatusServiceUnavailable, page.Status)
	require.NotContains(t, page.text(), "payment_links")
	require.Contains(t, s.logs.String(), "payment_links")
}

func TestSonatelIsPaidByScanning(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts)
	scan := s.start(link, "account=sonatel&amount=50000")
	page := s.says(scan, "scan", "Scan this code to pay 50 000 FCFA", "Ouvrir Orange Money")
	require.Contains(t, page.HTML, refreshes)
	sources := groups(loaded, page.HTML)
	encoded := strings.TrimPrefix(sources[len(sources)-1], "data:image/png;base64,")
	image, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	require.NoError(t, err)
	require.Greater(t, image.Bounds().Dx(), 200)

	s.act(sonatel, groups(buttons, page.HTML)[0], simulator.ActionPay, 0)
	s.says(scan, "choose", "100 000 FCFA is left", "Payé en partie")

	scan = s.start(link, "account=sonatel")
	s.providers[sonatel].SetFaults(simulator.Faults{Down: true})
	s.says(scan, "scan", "If you have paid, do not pay again", "ne répond pas")
	s.Clock.Add(24 * time.Hour)
	require.Equal(t, "no_answer", s.open(scan).state(), "a code that has run out is not shown")
}

func TestAPaymentAtTheLastMinuteIsWaitedFor(t *testing.T) {
	s := newSchool(t)
	link := s.link(func(r *sdk.LinkRequest) { r.ExpiresAt = s.Clock.Now().Add(5 * time.Minute) })
	s.providers[wave].SetFaults(simulator.Faults{Lag: time.Hour})
	s.act(wave, s.start(link, "account=wave"), simulator.ActionPay, 0)
	s.Clock.Add(5 * time.Minute)
	// The link's status calls are used up for a minute, so the provider is not asked yet.
	_, err := s.DB.ExecContext(t.Context(), `UPDATE payonce.payment_links SET asked_until = $1`, s.Clock.Now().Add(time.Minute))
	require.NoError(t, err)
	page := s.says(link+"?choose=1", "waiting", "do not pay again", "Pas encore confirmé")
	require.NotContains(t, page.text(), "choose a way")

	s.Clock.Add(time.Minute)
	s.says(link, "expired", "If you have just paid, do not pay again", "ne payez pas une seconde fois")
}
