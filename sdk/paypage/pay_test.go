package paypage_test

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

const aPayer = "&first_name=Prénomtest&last_name=Nomtest&email=parent@school.example"

func (s *school) amountAt(account, at string) sdk.Money {
	s.t.Helper()
	payment, err := s.providers[account].PaymentAt(at)
	require.NoError(s.t, err)
	return payment.Amount
}

func TestADoubleClickMakesOneAttempt(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	replies := make([]reply, 4)
	var clicks sync.WaitGroup
	for i := range replies {
		clicks.Go(func() { replies[i] = s.sendNow(http.MethodPost, link, "account=wave") })
	}
	clicks.Wait()
	at := s.start(link, "account=wave")
	for _, r := range replies {
		require.Equal(t, http.StatusSeeOther, r.Status)
		require.Equal(t, at, r.Location)
	}
	require.Equal(t, sdk.XOF(150_000), s.amountAt(wave, at))

	s.act(wave, at, simulator.ActionPay, 0)
	require.Equal(t, "paid", s.open(s.start(link, "account=paydunya")).state(), "Back, and another way")
	require.Equal(t, 1, s.creations())
}

func TestBackAfterAPartDoesNotPayItAgain(t *testing.T) {
	s := newSchool(t)
	link, form := s.link(inParts), "remaining=150000&account=wave&amount=50000"
	s.act(wave, s.start(link, form), simulator.ActionPay, 0)
	page := s.send(http.MethodPost, link, form)
	require.Equal(t, http.StatusConflict, page.Status)
	require.Contains(t, page.text(), "A payment has come since you opened this page")
	require.Contains(t, page.HTML, `name="remaining" value="100000"`)
	require.Equal(t, 1, s.creations())
}

func TestAmountsAsPeopleTypeThem(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts)
	for _, typed := range []string{"50000", "50 000", "50\u202f000", "50\u00a0000", " 50 000 FCFA ", "50000F"} {
		require.Equal(t, sdk.XOF(50_000), s.amountAt(wave, s.start(link, "account=wave&amount="+url.QueryEscape(typed))), typed)
	}
	const figures = "Write the amount in figures, such as 10 000."
	for typed, cause := range map[string]string{
		"": figures, "fifty": figures, "50.000": figures, "-50000": figures, "0": figures, "50000 EUR": figures, `"><b>`: figures, strings.Repeat("9", 30): figures,
		"9 999": "at least 10 000 FCFA", "150 001": "at most 150 000 FCFA",
	} {
		page := s.send(http.MethodPost, link, "account=paydunya&amount="+url.QueryEscape(typed))
		assert.Equal(t, http.StatusUnprocessableEntity, page.Status, typed)
		assert.Contains(t, page.text(), cause, typed)
		assert.Contains(t, page.HTML, `value="paydunya" required checked`, "the choice is kept")
		assert.NotContains(t, page.HTML, "<b>")
	}
	require.Contains(t, s.send(http.MethodPost, link, "account=test").text(), "Choose a way to pay.", "it is another merchant's")
	require.Equal(t, 1, s.creations())
}

func TestTheProvidersOwnBoundsAreExplained(t *testing.T) {
	s := newSchool(t)
	link := s.link(func(r *sdk.LinkRequest) { r.MinimumPart, r.Accounts = sdk.XOF(1), []string{cinetpay} })
	for amount, cause := range map[string]string{"50": "CinetPay takes at least 100 FCFA", "149950": "That would leave 50 FCFA"} {
		assert.Contains(t, s.send(http.MethodPost, link, "account=cinetpay&amount="+amount+aPayer).text(), cause)
	}
}

func TestThePriceNeverComesFromTheBrowser(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	require.NotContains(t, s.open(link).HTML, `name="amount"`)
	require.Equal(t, sdk.XOF(150_000), s.amountAt(wave, s.start(link, "account=wave&amount=100")))
}

func TestOnlyCinetPayAsksForAPayer(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts)
	require.NotContains(t, s.open(link).HTML, "email")
	const form = "account=cinetpay&amount=50+000"
	for language, words := range map[string]string{"en": "CinetPay needs to know who is paying. First name Last name Email Pay 50 000", "fr": "Prénom Nom E-mail Payer 50 000"} {
		page := s.send(http.MethodPost, link+"?lang="+language, form)
		require.Equal(t, "payer", page.state())
		require.Contains(t, page.text(), words)
	}
	for fields, cause := range map[string]string{
		"&first_name=&last_name=Nomtest&email=parent@school.example":   "Écrivez votre prénom",
		"&first_name=Nomtest&last_name=N&email=parent@school.example":  "Écrivez votre nom",
		"&first_name=Prénomtest&last_name=Nomtest&email=parent+school": "Écrivez une adresse",
	} {
		page := s.send(http.MethodPost, link+"?lang=fr", form+fields)
		assert.Equal(t, http.StatusUnprocessableEntity, page.Status, fields)
		assert.Contains(t, page.text(), cause)
		assert.Contains(t, page.HTML, `value="Nomtest"`, "what was typed is kept")
	}
	require.Zero(t, s.creations())

	page := s.open(s.act(cinetpay, s.start(link, form+aPayer), simulator.ActionPay, 1))
	require.Contains(t, page.text(), "100 000 FCFA is left")
	require.NotRegexp(t, "Prénomtest|Nomtest|parent@", page.HTML)
}

func TestAnAccountWhoseCheckoutsFailIsOfferedLast(t *testing.T) {
	s := newSchool(t)
	link := s.link()
	s.providers[wave].SetFaults(simulator.Faults{RefuseCreations: "the wallet is blocked"})
	for _, reference := range []string{"A", "A", "A", "B", "C"} {
		link := s.link(func(r *sdk.LinkRequest) { r.Reference = reference })
		require.Equal(t, wave, groups(accounts, s.open(link).HTML)[0], "one buyer's bad luck is no outage")
		page := s.send(http.MethodPost, link, "account=wave")
		require.Equal(t, http.StatusServiceUnavailable, page.Status)
		require.Contains(t, page.text(), "Wave could not start the payment, and nothing was taken")
		require.NotContains(t, page.HTML, "blocked")
	}
	require.Equal(t, []string{sonatel, cinetpay, paydunya, wave}, groups(accounts, s.open(link).HTML))

	s.providers[wave].SetFaults(simulator.Faults{})
	s.start(link, "account=wave")
	require.Equal(t, wave, groups(accounts, s.open(link).HTML)[0])
}

func TestAVisitorCannotUseUpAnAccountsAllowance(t *testing.T) {
	s := newSchool(t)
	link := s.link(inParts)
	for i := range 10 {
		s.start(link, "account=wave&amount="+strconv.Itoa(20_000+i))
	}
	page := s.send(http.MethodPost, link, "account=wave&amount=30000")
	require.Equal(t, http.StatusTooManyRequests, page.Status)
	require.Contains(t, page.text(), "too many tries with Wave")
	require.Equal(t, 10, s.creations())

	s.Clock.Add(time.Minute)
	before := s.providers[wave].Calls()
	for range 20 {
		s.open(link)
	}
	calls := s.providers[wave].Calls() - before
	require.Positive(t, calls)
	require.LessOrEqual(t, calls, 12+20/3)

	s.start(link, "account=paydunya")
	s.Clock.Add(30 * time.Minute)
	s.start(link, "account=wave&amount=30000")
}
