package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/console"
)

func TestAWrongDismissalIsReopenedAndCreditsNothingByItself(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	order := s.follow(s.submit(s.formFor("ORD-1", "Dismiss"), because("Looks like a test")))
	assert.Contains(t, order.answer(), "was dismissed")
	form := s.open(order.link("Reopen"))
	assert.Regexp(t, "By support-1.*“Looks like a test”.*may have been given back", form.text())

	s.signIn(console.Access{User: "closer", AllMerchants: true, Actions: []console.Action{console.ActionDismiss}})
	assert.Equal(t, http.StatusForbidden, s.submit(form, because("x")).status)
	s.signIn(console.Access{User: "other-1", Merchants: []string{"rival"}, Actions: console.AllActions()})
	assert.Equal(t, http.StatusNotFound, s.submit(form, because("x")).status)
	assert.NotContains(t, s.open(prefix+"/closed").text(), "ORD-1")

	s.signIn(support)
	for range 2 {
		assert.Regexp(t, "The case was reopened.*on hold", s.follow(s.submit(form, because("It was real"))).text())
	}
	require.Empty(t, s.credits("ORD-1"))
	s.submit(s.formFor("ORD-1", "Release"), because("Balance paid in cash"))
	assert.Equal(t, []int64{20000}, s.credits("ORD-1"))
	assert.Regexp(t, "Released .*Balance paid in cash.*Reopened .*Looks like a test", s.open(prefix+"/closed").text())
}

func TestClosedCasesListADismissedTaskAndRefuseARefundedPayment(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	during(&s.smsDown, func() { s.notify(wave, paid("T-1", "NO-SMS", 5000)) })
	s.submit(s.formFor("NO-SMS", "Dismiss"), because("Called instead"))
	s.underpay(wave, "REFUNDED")
	s.submit(s.formFor("REFUNDED", "Dismiss"), because("Given back"))
	form := s.formFor("REFUNDED", "Reopen")
	s.signIn(treasurer)
	s.follow(s.submit(s.formFor("REFUNDED", "Record a refund"), url.Values{"refunded": {"20000"}, "channel": {"outside"}, "why": {"In cash"}}))

	s.signIn(support)
	assert.Contains(t, s.follow(s.submit(form, because("x"))).text(), "cannot be reopened: the payment has been given back")
	task := s.open(s.open(s.open(prefix + "/cases").link("Closed cases")).link("NO-SMS"))
	assert.Contains(t, task.text(), "the SMS gateway has no credit")
	assert.Contains(t, s.follow(s.submit(s.open(task.link("Reopen")), because("It was not called"))).answer(), "another step failed")
}
