package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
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
		assert.Contains(t, s.follow(s.submit(form, because("Too little"))).text(), "By treasurer-1")
		s.Drain()
	}
	assert.EqualValues(t, 1, s.provider.refunds.Load())
	order := s.follow(s.open(form.action()))
	assert.Contains(t, order.text(), "Refund of 20 000 FCFA Done")
	assert.Equal(t, "The customer paid 20 000 FCFA, and all of it has been given back.", order.answer())
	assert.NotRegexp(t, "/refund|/record-refund|/release", order.html)
}

func inCash(amount, repeat string) url.Values {
	form := url.Values{"refunded": {amount}, "channel": {"outside"}, "why": {"One item was missing"}}
	if repeat != "" {
		form.Set("repeat", repeat)
	}
	return form
}

// refunded returns what has gone back of ORD-1.
func (s *shop) refunded() int64 {
	s.t.Helper()
	status, err := s.Client.OrderStatus(s.t.Context(), sdk.OrderRef{Merchant: "boutique", Reference: "ORD-1"})
	require.NoError(s.t, err)
	return status.Refunded.Minor
}

func TestARecordedRefundCountsOnceForEachForm(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 25000))
	s.signIn(treasurer)
	form := s.formFor("ORD-1", "Record a refund")
	assert.Contains(t, s.submit(form, because("x")).text(), "Fill in this field")
	assert.Regexp(t, "Nothing was done.*25000 XOF is left", s.submit(form, inCash("30 000 F", "")).text())
	assert.Contains(t, s.follow(s.submit(form, inCash("5 000 F", ""))).text(), "The refund was recorded.")
	assert.Contains(t, s.follow(s.submit(form, inCash("5 000 F", ""))).text(), "already on record, and counts once")
	reloaded := s.open(form.action())
	assert.Contains(t, s.submit(reloaded, inCash("5 000 F", "")).text(), "Is yours the same refund?")
	require.EqualValues(t, 5000, s.refunded())

	order := s.follow(s.submit(s.formFor("ORD-1", "Record a refund"), inCash("3000", "")))
	assert.Contains(t, order.text(), "In cash or another way · treasurer-1")
	assert.Contains(t, order.answer(), "8 000 FCFA has been given back")
	require.NotContains(t, order.html, `/refund?`, "the provider refunds only whole payments")
	assert.Contains(t, s.open(prefix).text(), "Refunded 8 000 FCFA")
}

func TestTheSecondToRecordARefundSeesTheFirstAndChooses(t *testing.T) {
	t.Parallel()
	colleague := treasurer
	colleague.User = "treasurer-2"
	for name, c := range map[string]struct {
		openedBefore bool
		amount       string
		total        int64
	}{"opened before": {true, "5000", 10000}, "opened after": {false, "5000", 10000}, "another amount": {true, "3000", 8000}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			s.notify(wave, paid("T-1", "ORD-1", 25000))
			s.signIn(treasurer)
			form := s.formFor("ORD-1", "Record a refund")
			s.follow(s.submit(form, inCash("5000", "")))

			s.signIn(colleague)
			if !c.openedBefore {
				form = s.formFor("ORD-1", "Record a refund")
			}
			asked := s.submit(s.submit(form, because("A slip")), inCash(c.amount, ""))
			assert.Contains(t, asked.text(), "A refund of 5 000 FCFA, by treasurer-1 on 14 Mar 2026 at 10:30")
			assert.NotContains(t, asked.text(), "key")
			assert.Regexp(t, "already on record.*by treasurer-1", s.follow(s.submit(asked, inCash(c.amount, "same"))).text())
			require.EqualValues(t, 5000, s.refunded())

			for range 2 {
				s.follow(s.submit(asked, inCash(c.amount, "another")))
			}
			assert.Equal(t, c.total, s.refunded())

			s.signIn(treasurer)
			assert.Contains(t, s.submit(asked, inCash(c.amount, "another")).text(), "by treasurer-2 on", "an answer is for the refunds that were shown")
			assert.Equal(t, c.total, s.refunded())
		})
	}
}

func TestOfRefundsRecordedAtOnceOneIsToldThatItIsRecorded(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 25000))
	s.signIn(treasurer)
	form := s.formFor("ORD-1", "Record a refund")
	answers := make([]page, 6)
	var posts sync.WaitGroup
	for i := range answers {
		word := inCash(fmt.Sprint(5000+i%2), "")
		word.Set("why", fmt.Sprint("At counter ", i))
		posts.Go(func() { answers[i] = s.submit(form, word) })
	}
	posts.Wait()
	asked := slices.DeleteFunc(answers, func(p page) bool { return p.status == http.StatusSeeOther })
	require.Len(t, asked, 5)
	for _, p := range asked {
		assert.Contains(t, p.text(), "Is yours the same refund?")
		assert.NotContains(t, p.text(), "key")
	}
	assert.InDelta(t, 5000, s.refunded(), 1)
}
