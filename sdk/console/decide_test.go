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
	s.open(form.action() + "&why=x")
	require.Empty(t, s.credits("ORD-1"))

	assert.Regexp(t, "The payment was released.*Released by support-1.*Balance paid in cash", s.follow(s.submit(form, because("Balance paid in cash"))).text())
	for _, late := range []page{s.submit(form, because("again")), s.open(form.action())} {
		assert.Regexp(t, "already closed.*was released. By support-1, just now: “Balance paid in cash”", s.follow(late).text())
	}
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
	for _, amount := range []string{"25.000", "25,000", "0", "-5", "1e3", "12.5", "25 00", "25 EUR", "25.000 F", "25 mille", strings.Repeat("9", 30)} {
		refused := release(amount, "T-1")
		assert.Contains(t, refused.text(), "Enter an amount such as", amount)
		assert.Contains(t, refused.html, `value="Seen in the dashboard"`, "what was typed is kept")
	}
	assert.Contains(t, release("25000", "").text(), "Fill in this field")
	assert.Contains(t, release("25000", "a\x00").text(), "not ordinary text")

	s.follow(release("25\u202f000 F CFA", "T-1"))
	s.notify(wave, paid("T-1", "ORD-1", 25000))
	assert.Equal(t, []int64{25000}, s.credits("ORD-1"))
}

func TestAFormSentTwiceDoesNotReleaseASecondHold(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	form := s.formFor("ORD-1", "Release")
	s.expect(orange, "T-2", "ORD-1", 25000)
	s.notify(orange, paid("T-2", "ORD-1", 25000))
	s.follow(s.submit(form, because("Close enough")))
	s.Drain()

	assert.Contains(t, s.follow(s.submit(form, because("Close enough"))).text(), "already closed")
	assert.Equal(t, []int64{25000}, s.credits("ORD-1"))
}

func TestRetryReprocessAndCheckLeadToACredit(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	during(&s.appDown, func() { s.notify(wave, paid("T-1", "DEAD", 1000)) })
	during(&s.provider.misunderstand, func() { s.notify(wave, paid("T-2", "UNREAD", 2000)) })
	s.provider.paid.Store("T-3", paid("T-3", "LOST", 3000))

	s.follow(s.submit(s.formFor("DEAD", "Retry"), because("Stock is back")))
	s.follow(s.submit(s.formFor("UNREAD", "Read again"), because("Adapter fixed")))
	check := s.formFor("LOST", "Ask about a transaction")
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
	assert.Contains(t, s.open(one.find(`href="([^"]*)/dismiss`)).text(), "invalid character")

	form := s.open(one.link("Dismiss"))
	for range 2 {
		assert.Regexp(t, "Dismissed By support-1.*“A test”", s.follow(s.submit(form, because("A test"))).text())
	}
	assert.Contains(t, s.open(prefix+"/cases").text(), "No open case")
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

func TestAnOddReleaseIsConfirmed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.expect(wave, "T-1", "TYPED", 25000)
	s.leaveUnconfirmed(sdk.Ref{TransactionID: "T-1", Reference: "TYPED"})
	form := s.formFor("TYPED", "Release")
	release := func(amount, confirmed string) page {
		return s.submit(form, url.Values{"amount": {amount}, "currency": {"FCFA"}, "confirmed": {confirmed}, "why": {"Seen"}})
	}
	asked := release("250000 F", "")
	assert.Contains(t, asked.text(), "I confirm a credit of 250 000 FCFA, although the order is for 25 000 FCFA.")
	assert.NotRegexp(t, `name="confirmed"[^>]* required`, asked.html, "the amount may be corrected instead")
	tick := asked.find(`name="confirmed" value="([^"]*)"`)
	assert.Contains(t, release("2 500 000", tick).text(), "a credit of 2 500 000 FCFA", "a tick is for one amount")
	require.Empty(t, s.credits("TYPED"))
	s.follow(release("250 000 FCFA", tick))
	assert.Equal(t, []int64{250000}, s.credits("TYPED"))

	s.expect(wave, "T-2", "OVERPAID", 25000)
	s.notify(wave, paid("T-2", "OVERPAID", 250000))
	form = s.formFor("OVERPAID", "Release")
	assert.Equal(t, http.StatusUnprocessableEntity, release("", "").status)
	s.follow(release("", form.find(`name="confirmed" value="([^"]*)"`)))
	assert.Equal(t, []int64{250000}, s.credits("OVERPAID"))
}

func TestAReleaseIsWeighedAgainstAPriceDeclaredOnAnotherAccount(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.expect(orange, "T-1", "ORD-1", 25000)
	s.leaveUnconfirmed(sdk.Ref{TransactionID: "T-2", Reference: "ORD-1"})
	asked := s.submit(s.formFor("ORD-1", "Release"), url.Values{"amount": {"250000"}, "currency": {"XOF"}, "why": {"Seen"}})
	assert.Contains(t, asked.text(), "although the order is for 25 000 FCFA")
	assert.Empty(t, s.credits("ORD-1"))
}

func TestTheNoticeComesFromTheHistory(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "HELD")
	assert.NotContains(t, s.open(prefix+"/search?q=HELD&done=release&late=x").html, `role="status"`)

	s.die(wave, "DEAD")
	assert.Contains(t, s.follow(s.submit(s.formFor("DEAD", "Retry"), because("Fixed"))).html, `class="note good"`)
	during(&s.appDown, s.Drain)
	again := s.search("DEAD")
	assert.NotContains(t, again.html, `class="note good"`)
	assert.Regexp(t, "Last action: Retried. By support-1.*Credit the order, attempt 1 the stock service refused", again.text())
	assert.NotContains(t, again.text(), "success:")
}
