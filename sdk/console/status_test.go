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

func (s *shop) ask(order string) page {
	s.t.Helper()
	p := s.search(order)
	require.Contains(s.t, p.text(), "Ask the provider")
	return s.submit(p, nil)
}

func TestOneButtonAsksAboutEveryAttemptOfACreditedOrder(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.expect(orange, "T-1", "ORD-1", 5000)
	s.expect(wave, "T-2", "ORD-1", 5000)
	s.expect(wave, "T-3", "ORD-1", 5000)
	s.notify(wave, paid("T-3", "ORD-1", 5000))
	s.provider.paid.Store("T-1", paid("T-1", "ORD-1", 5000))
	s.provider.paid.Store("T-3", paid("T-3", "ORD-1", 5000))

	assert.Regexp(t, "T-1 Being asked.*T-2 Being asked", s.follow(s.ask("ORD-1")).text())
	s.Drain()
	p := s.search("ORD-1")
	assert.Regexp(t, "orange-money-sn · 5 000 FCFA Paid T-1 The provider says: paid Answer of 14 Mar 2026 at 10:30.*T-2 Not found Answer of", p.text())
	assert.Contains(t, p.text(), "Give back 5 000 FCFA through orange-money-sn (transaction T-1)")
	assert.NotContains(t, p.text(), "Being asked")

	s.signIn(console.Access{User: "reader", AllMerchants: true})
	assert.Equal(t, http.StatusForbidden, s.submit(p, nil).status)
	s.signIn(console.Access{User: "other-1", Merchants: []string{"rival"}, Actions: console.AllActions()})
	assert.Equal(t, http.StatusNotFound, s.submit(p, nil).status)
}

func TestAskingPromisesOnlyAnswersThatCome(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	_, err := s.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: wave, TransactionID: "T-0", Reference: "IMPORTED"}})
	require.NoError(t, err)
	assert.Contains(t, s.ask("IMPORTED").answer(), "nothing to ask")

	s.leaveUnconfirmed(sdk.Ref{TransactionID: "NO-ORDER"})
	s.submit(s.formFor("NO-ORDER", "Dismiss"), because("Not in the dashboard"))
	s.provider.paid.Store("NO-ORDER", paid("NO-ORDER", "", 700))
	s.follow(s.ask("NO-ORDER"))
	assert.Equal(t, []int64{700}, s.credits(""))

	s.submit(s.open(prefix+"/check"), url.Values{"account": {wave}, "transaction_id": {"MISTYPED"}, "why": {"x"}})
	s.Drain()
	assert.Equal(t, "No order or payment is on record under this name.", s.search("MISTYPED").answer())
	assert.Contains(t, s.search("MISTYPED").text(), "Status check Not found")
}

func TestAnOrderIsNotCalledUnpaidWhileItsProviderIsUnheard(t *testing.T) {
	t.Parallel()
	for cause, want := range map[*error]string{&sdk.ErrUnavailable: "the provider is not answering", &sdk.ErrCredentials: "refuses the account’s credentials"} {
		s := newShop(t)
		s.provider.outage.Store(cause)
		s.expect(orange, "T-1", "ORD-1", 5000)
		s.notify(wave, sdk.Transaction{Ref: sdk.Ref{TransactionID: "T-2", Reference: "ORD-1"}, Status: sdk.StatusFailed})
		s.Advance(30 * time.Second)
		assert.Contains(t, s.search("ORD-1").answer(), want)
		for _, path := range []string{"/", "/search?q=ORD-1"} {
			assert.NotContains(t, s.open(prefix+path, "Accept-Language", "fr").text(), (*cause).Error())
		}
	}
}

func TestAnOrderPaidInPartsSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.underpay(wave, "ORD-1")
	s.expect(orange, "T-2", "ORD-1", 25000)
	s.notify(orange, paid("T-2", "ORD-1", 5000))
	assert.Contains(t, s.search("ORD-1").answer(), "paid the 25 000 FCFA due in 2 parts")

	s.underpay(wave, "ORD-2")
	s.submit(s.formFor("ORD-2", "Release"), because("A good customer"))
	s.Drain()
	assert.Contains(t, s.search("ORD-2").answer(), "That is 5 000 FCFA short of the 25 000 FCFA due.")
}

func TestAnEndedAttemptIsNotCalledUnpaidUntilTheQuestionIsAnswered(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.expect(wave, "T-1", "EXPIRED", 5000)
	s.Advance(3 * time.Minute)
	s.expect(wave, "T-2", "FAILED", 5000)
	s.notify(wave, sdk.Transaction{Ref: sdk.Ref{TransactionID: "T-2", Reference: "FAILED"}, Status: sdk.StatusFailed})
	s.provider.outage.Store(&sdk.ErrUnavailable)
	orders := map[string]string{"T-1": "EXPIRED", "T-2": "FAILED"}
	for id, order := range orders {
		require.Contains(t, s.search(order).answer(), "The order is unpaid")
		s.provider.paid.Store(id, paid(id, order, 5000))
		assert.Contains(t, s.follow(s.ask(order)).answer(), "the question got no answer", order)
		s.Drain()
		assert.Contains(t, s.search(order).answer(), "the question got no answer: the provider is not answering", order)
	}
	s.provider.outage.Store(nil)
	s.Advance(10 * time.Minute)
	for _, order := range orders {
		assert.Contains(t, s.search(order).answer(), "was credited", order)
	}
}

func TestTheAnswerAddsUpAnOrdersMoney(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for order, c := range map[string]struct {
		refundOf string
		francs   int64
		says     string
	}{
		"A": {"2", 25000, "The customer paid 50 000 FCFA.*25 000 FCFA has been given back, and 25 000 FCFA is kept"},
		"B": {"2", 10000, "paid more than once.*40 000 FCFA is kept.*Give back 15 000 FCFA of transaction B2"},
		"C": {"1", 25000, "In all, the customer paid 50 000 FCFA.*Keep it, and release it"},
	} {
		s.expect(wave, order+"1", order, 25000)
		s.expect(wave, order+"2", order, 25000)
		s.notify(wave, paid(order+"1", order, 25000))
		s.notify(wave, paid(order+"2", order, 25000))
		_, err := s.Client.RecordRefund(t.Context(), sdk.RefundRecord{
			Decision: sdk.Decision{By: "treasurer", Why: "Paid twice"}, Account: wave, TransactionID: order + c.refundOf, Amount: new(sdk.XOF(c.francs)),
		})
		require.NoError(t, err)
		s.Drain()
		assert.Regexp(t, c.says, s.search(order).text(), order)
	}

	s.expect(orange, "OPEN", "D", 25000)
	s.underpay(wave, "D")
	s.submit(s.formFor("D", "Dismiss"), because("Too little"))
	assert.Contains(t, s.search("D").answer(), "The customer paid 20 000 FCFA, but the payment was dismissed")
}

func TestAProviderIsAskedByTheTransactionOfAReceipt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, sdk.Transaction{Ref: sdk.Ref{TransactionID: "T-1", Reference: "ORD-1"}, Status: sdk.StatusFailed, Receipt: "MP2603.A1"})
	s.provider.paid.Store("T-1", paid("T-1", "ORD-1", 5000))
	s.follow(s.submit(s.open(prefix+"/check"), url.Values{"account": {wave}, "transaction_id": {"mp2603.a1"}, "why": {"The customer has an SMS"}}))
	assert.Equal(t, []int64{5000}, s.credits("ORD-1"))
}
