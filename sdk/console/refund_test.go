package console_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

var treasurer = console.Access{User: "treasurer-1", Merchants: []string{"boutique"}, Actions: []console.Action{console.ActionRefund, console.ActionRecordRefund}}

func TestAllActionsMovesNoMoney(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	s.signIn(treasurer)
	refund, record := s.formFor("ORD-1", "Refund"), s.formFor("ORD-1", "Record a refund")
	word := url.Values{"refunded": {"20000"}, "channel": {"outside"}, "why": {"x"}}

	s.signIn(admin)
	assert.NotRegexp(t, "/refund|/record-refund", s.search("ORD-1").html)
	stranger := treasurer
	stranger.Merchants = []string{"rival"}
	for _, form := range []page{refund, record} {
		s.signIn(admin)
		assert.Equal(t, http.StatusForbidden, s.submit(form, word).status)
		s.signIn(stranger)
		assert.Equal(t, http.StatusNotFound, s.submit(form, word).status)
	}
	s.Drain()
	assert.Zero(t, s.provider.refunds.Load())

	s.provider.outage.Store(&sdk.ErrUnavailable)
	s.signIn(treasurer)
	s.follow(s.submit(refund, because("Too little")))
	s.Advance(20 * time.Minute)
	again, notMade := s.formFor("ORD-1", "Ask for it again"), s.formFor("ORD-1", "It did not go back")
	s.signIn(admin)
	for _, form := range []page{again, notMade} {
		assert.Equal(t, http.StatusForbidden, s.submit(form, because("x")).status)
	}
	assert.Contains(t, s.open(prefix+"/group/retry").text(), "No open case fits")

	s.provider.outage.Store(nil)
	s.signIn(treasurer)
	s.follow(s.submit(again, because("The provider is back")))
	s.Drain()
	assert.EqualValues(t, 1, s.provider.refunds.Load())
}

func TestARefundGoesBackOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	s.signIn(treasurer)
	form := s.formFor("ORD-1", "Refund")
	assert.Contains(t, form.text(), "Send back 20 000 FCFA")
	for range 2 {
		assert.Contains(t, s.follow(s.submit(form, because("Too little"))).text(), "The refund was requested. By treasurer-1")
		s.Drain()
	}
	assert.EqualValues(t, 1, s.provider.refunds.Load())
	order := s.follow(s.open(form.action()))
	assert.Contains(t, order.text(), "Refund of 20 000 FCFA Done")
	assert.Equal(t, "The customer paid 20 000 FCFA, and all of it has been given back.", order.answer())
	assert.NotRegexp(t, "/refund|/record-refund|/release", order.html)
}

func TestARecordedRefundCountsOnceForEachForm(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 25000))
	s.signIn(treasurer)
	record := func(form page, amount, channel string) page {
		return s.submit(form, url.Values{"refunded": {amount}, "channel": {channel}, "why": {"One item was missing"}})
	}
	first := s.formFor("ORD-1", "Record a refund")
	assert.Contains(t, record(first, "5000", "").text(), "Fill in this field")
	assert.Regexp(t, "Nothing was done.*25000 XOF is left", record(first, "30 000 F", "outside").text())
	s.follow(record(first, "5 000 F", "outside"))
	s.follow(record(first, "5 000 F", "outside"))
	s.follow(s.open(first.action()))
	order := s.follow(record(s.formFor("ORD-1", "Record a refund"), "5000", "outside"))

	assert.Contains(t, order.text(), "In cash or another way · treasurer-1")
	assert.Contains(t, order.answer(), "10 000 FCFA has been given back")
	require.NotContains(t, order.html, `/refund?`, "the provider refunds only whole payments")
	assert.Contains(t, s.open(prefix).text(), "Refunded 10 000 FCFA")
}
