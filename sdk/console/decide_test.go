package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

// follow returns the page that a successful action leads to.
func (s *shop) follow(p page) page {
	s.t.Helper()
	require.Equal(s.t, http.StatusSeeOther, p.status, p.text())
	return s.open(p.header.Get("Location"))
}

func TestAReleaseCreditsOnceAndIsRecorded(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	form := s.formFor("ORD-1", "Release")
	for why, complaint := range map[string]string{" ": "Fill in this field", strings.Repeat("é", 1001): "at most 1 000 characters"} {
		refused := s.submit(form, because(why))
		assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
		assert.Contains(t, refused.text(), complaint)
	}
	s.open(form.find(`method="post" action="([^"]*)"`) + "?why=x")
	require.Empty(t, s.credits("ORD-1"))

	assert.Regexp(t, "The payment was released.*Released by support-1.*Balance paid in cash", s.follow(s.submit(form, because("Balance paid in cash"))).text())
	assert.Contains(t, s.submit(form, because("again")).text(), "This case is not open")
	assert.Equal(t, []int64{20000}, s.credits("ORD-1"))
}

func TestAReleaseAsksForWhatTheCaseLacks(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.leaveUnconfirmed(sdk.Ref{Reference: "ORD-1"})
	form := s.formFor("ORD-1", "Release")
	release := func(amount, id string) page {
		return s.submit(form, url.Values{"amount": {amount}, "currency": {"XOF"}, "transaction_id": {id}, "why": {"Seen in the dashboard"}})
	}
	for _, amount := range []string{"25.000", "25,000", "0", "-5", "1e3", "12.5", strings.Repeat("9", 30)} {
		refused := release(amount, "T-1")
		assert.Contains(t, refused.text(), "Enter an amount such as", amount)
		assert.Contains(t, refused.html, `value="Seen in the dashboard"`, "what was typed is kept")
	}
	assert.Contains(t, release("25000", "").text(), "Fill in this field")
	assert.Contains(t, release("25000", "a\x00").text(), "contains a NUL byte")

	s.follow(release("25\u202f000", "T-1"))
	s.notify(wave, paid("T-1", "ORD-1", 25000))
	assert.Equal(t, []int64{25000}, s.credits("ORD-1"))
}

func TestAFormSentTwiceDoesNotReleaseASecondHold(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	form := s.formFor("ORD-1", "Release")
	s.notify(orange, paid("T-2", "ORD-1", 25000))
	s.follow(s.submit(form, because("Close enough")))
	s.Drain()

	assert.Contains(t, s.submit(form, because("Close enough")).text(), "This case is not open")
	assert.Equal(t, []int64{25000}, s.credits("ORD-1"))
}

func TestDismissingSaysThatItIsFinal(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	form := s.formFor("ORD-1", "Dismiss")
	assert.Contains(t, form.text(), "This is final")
	assert.Contains(t, s.follow(s.submit(form, because("Refunded"))).answer(), "was dismissed")
	assert.Empty(t, s.credits("ORD-1"))
}

func TestRetryReprocessAndCheckLeadToACredit(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	during(&s.appDown, func() { s.notify(wave, paid("T-1", "DEAD", 1000)) })
	during(&s.provider.misunderstand, func() { s.notify(wave, paid("T-2", "UNREAD", 2000)) })
	s.provider.paid.Store("T-3", paid("T-3", "LOST", 3000))

	s.follow(s.submit(s.formFor("DEAD", "Retry"), because("Stock is back")))
	s.follow(s.submit(s.formFor("UNREAD", "Read again"), because("Adapter fixed")))
	check := s.formFor("LOST", "Ask the provider")
	assert.Contains(t, s.submit(check, url.Values{"account": {wave}, "why": {"x"}}).text(), "Give an order number or a transaction id")
	s.follow(s.submit(check, url.Values{"account": {wave}, "transaction_id": {"T-3"}, "why": {"The customer has a receipt"}}))

	for order, francs := range map[string]int64{"DEAD": 1000, "UNREAD": 2000, "LOST": 3000} {
		assert.Equal(t, []int64{francs}, s.credits(order), order)
		assert.Contains(t, s.search(order).text(), "by support-1")
	}
}

func TestACaseThatNamesNoPaymentCanBeClosed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.send(wave, secret, "not JSON")
	one := s.open(s.open(prefix + "/cases").find(`class="name"><a href="([^"]*)"`))
	assert.Contains(t, one.answer(), "could not be read")
	assert.Contains(t, one.text(), "invalid character")
	assert.Contains(t, one.text(), "not JSON")
	assert.Contains(t, s.open(strings.TrimSuffix(one.link("Dismiss"), "/dismiss")).text(), "invalid character")

	list := s.follow(s.submit(s.open(one.link("Dismiss")), because("A test")))
	assert.Contains(t, list.text(), "The case was dismissed")
	assert.Contains(t, list.text(), "No payment is waiting for you")
	assert.NotContains(t, s.open(list.link("EN")).text(), "The case was dismissed")
}

func TestActionsAreCheckedOnTheServer(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	release, check := s.formFor("ORD-1", "Release"), s.open(prefix+"/check")

	assert.Equal(t, http.StatusForbidden, s.submit(release, because("x"), "Sec-Fetch-Site", "cross-site").status)
	assert.Equal(t, http.StatusForbidden, s.submit(release, because("x"), "Origin", "https://other.example").status)
	assert.Equal(t, http.StatusBadRequest, s.submit(release, because(strings.Repeat("x", 1<<20))).status)
	for _, access := range []console.Access{
		{User: "reader", AllMerchants: true},
		{User: "closer", AllMerchants: true, Actions: []console.Action{console.ActionDismiss}},
		{AllMerchants: true, Actions: console.AllActions()},
	} {
		s.signIn(access)
		assert.NotContains(t, s.search("ORD-1").html, "/release")
		assert.Equal(t, http.StatusForbidden, s.submit(release, because("x")).status)
		assert.Equal(t, http.StatusForbidden, s.submit(check, url.Values{"account": {wave}, "reference": {"ORD-1"}, "why": {"x"}}).status)
	}
	assert.Empty(t, s.credits("ORD-1"))
}
