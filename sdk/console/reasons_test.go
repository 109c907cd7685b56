package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

const greenTick = `class="card answer good"`

func TestAnUndeclaredPaymentIsToldBesideTheOrderThatItNames(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "shared", Merchant: "boutique", Provider: &provider{}})
	s.expect(wave, "OURS", "ORD-1", 25000)
	s.notify("shared", paid("THEIRS", "ORD-1", 100))

	order := s.search("ORD-1")
	assert.Regexp(t, "^No payment is confirmed yet.*A payment of 100 FCFA through shared names this order but does not pay it", order.answer())
	assert.Regexp(t, "compare their receipt.*Also to review.*Expected 25 000 FCFA.*For the developer.*CreditUndeclared", order.text())
	assert.NotContains(t, s.search("ORD-1", "Accept-Language", "fr").text(), "never declared")

	s.notify(wave, paid("OURS", "ORD-1", 25000))
	assert.Regexp(t, "^The customer paid 25 000 FCFA, and the order was credited.*does not pay it", s.search("ORD-1").answer())
	s.follow(s.submit(s.formFor("ORD-1", "Dismiss"), because("The other site’s")))
	assert.Contains(t, s.search("ORD-1").html, greenTick)

	s.notify("shared", paid("T-2", "NEVER-DECLARED", 100))
	assert.NotContains(t, s.search("NEVER-DECLARED").answer(), "The customer paid")
}

func TestTheSameMoneyIsInNoSumUntilAPersonSaysOtherwise(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first, second := paid("T-1", "ORD-1", 5000), paid("T-2", "ORD-2", 5000)
	first.Receipt, second.Receipt = "R-1", "R-1"
	s.notify(wave, first)
	s.notify(wave, second)

	order := s.search("ORD-2")
	assert.Contains(t, order.answer(), "reported twice")
	assert.Contains(t, order.text(), "the id or the receipt of transaction T-1")
	assert.Contains(t, s.open(prefix+"/payments").text(), "Received 5 000 FCFA")
	assert.Equal(t, 1, strings.Count(s.open(prefix+"/payments.csv").html, ",5000,XOF,"))
	assert.Contains(t, s.open(prefix+"/group/release").text(), "No open case fits")
	s.signIn(treasurer)
	assert.NotRegexp(t, "/refund|/record-refund", s.search("ORD-2").html)

	s.signIn(support)
	form := s.formFor("ORD-2", "It is other money")
	assert.Contains(t, s.submit(form, because("x")).text(), "shows two payments: this one, and transaction T-1")
	require.Empty(t, s.credits("ORD-2"))
	s.follow(s.submit(form, url.Values{"why": {"Two rows"}, "confirmed": {form.find(`name="confirmed" value="([^"]*)"`)}}))
	assert.Equal(t, []int64{5000}, s.credits("ORD-2"))
}

func TestAskingAboutACreditedPaymentCanContradictIt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.provider.paid.Store("T-1", paid("T-1", "ORD-1", 50))
	s.follow(s.ask("ORD-1"))
	s.Drain()
	assert.Regexp(t, "does not confirm it as it stands. Deliver nothing more.*the provider says 50 XOF", s.search("ORD-1").text())

	s.provider.paid.Store("T-1", paid("T-1", "ORD-1", 5000))
	s.follow(s.ask("ORD-1"))
	s.Advance(time.Minute)
	assert.Contains(t, s.search("ORD-1").html, greenTick)
}

func TestAnUnknownStatusWordIsSaidToBeUnknown(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.expect(wave, "T-1", "ORD-1", 5000)
	s.provider.paid.Store("T-1", sdk.Transaction{Ref: sdk.Ref{TransactionID: "T-1"}, Status: sdk.StatusPending, ProviderStatus: "SETTLED", UnknownStatus: true})
	s.Advance(10 * time.Minute)
	assert.Regexp(t, "a status that is not understood.*Look the payment up.*SETTLED", s.search("ORD-1").text())
}

func TestARequestedRefundHasNoGreenTickUntilItIsDone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.signIn(treasurer)
	stands := func(said string) {
		t.Helper()
		order := s.search("ORD-1")
		assert.Contains(t, order.answer(), said)
		assert.NotRegexp(t, greenTick+`|class="note good"`, order.html)
	}
	sent, unsent := s.formFor("ORD-1", "Refund"), s.formFor("ORD-1", "Refund")
	s.follow(s.submit(sent, because("Cancelled")))
	stands("has not confirmed it yet")
	s.provider.outage.Store(&sdk.ErrUnavailable)
	s.Drain()
	stands("it is not known whether the money went back")
	s.provider.outage.Store(&sdk.ErrRefused)
	s.Advance(time.Minute)
	stands("was refused: no money went back")

	retry := s.formFor("ORD-1", "Ask for it again")
	s.follow(s.submit(retry, because("The wallet was topped up")))
	stands("has not confirmed it yet")
	s.Drain()
	s.follow(s.submit(s.formFor("ORD-1", "Give the refund up"), because("The customer keeps the goods")))
	s.provider.outage.Store(nil)
	for _, old := range []page{sent, unsent, retry} {
		s.follow(s.submit(old, because("Cancelled")))
		s.Drain()
	}
	require.Zero(t, s.provider.refunds.Load())

	s.follow(s.submit(s.formFor("ORD-1", "Refund"), because("The goods came back")))
	s.Drain()
	assert.EqualValues(t, 1, s.provider.refunds.Load())
	// The shop has no OnRefund.
	assert.Regexp(t, "was requested, and is done.*still has that credit. Take the credit back in your app", s.search("ORD-1").text())
}

func TestARestoreIsToldOnTheFormsThatMoveMoney(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "strict", Merchant: "boutique", Provider: &provider{}, HoldUndeclared: true})
	s.underpay(wave, "ORD-1")
	_, err := s.DB.ExecContext(t.Context(), `UPDATE payonce.installation SET fingerprint = 'of another database', alive_at = '2026-03-01 08:00Z'`)
	require.NoError(t, err)
	restarted, err := sdk.Open(t.Context(), sdk.Config{DatabaseURL: s.databaseURL})
	require.NoError(t, err)
	require.NoError(t, restarted.Close())

	const told = "what happened from 1 Mar 2026 at 08:00 to .* may be missing.*record its refunds again, oldest first"
	assert.Regexp(t, told, s.formFor("ORD-1", "Release").text())
	assert.Contains(t, s.open(prefix+"/").text(), "may be missing")
	assert.Equal(t, http.StatusUnprocessableEntity, s.submit(s.formFor("ORD-1", "Release"), because("x")).status)
	assert.Empty(t, s.credits("ORD-1"))
	form, answers := s.formFor("ORD-1", "Release"), because("It was not refunded")
	answers.Set("despite_restore", form.find(`name="despite_restore" value="([0-9]+)"`))
	s.follow(s.submit(form, answers))
	assert.Len(t, s.credits("ORD-1"), 1)
	s.underpay(wave, "ORD-2")
	s.signIn(treasurer)
	assert.Regexp(t, told, s.formFor("ORD-1", "Record a refund").text())

	s.signIn(admin)
	assert.Len(t, ticked(s.open(prefix + "/group/dismiss"))["case"], 1)
	one := s.open(s.open(prefix + "/cases").link("The database"))
	assert.Regexp(t, told, one.text())
	assert.Equal(t, http.StatusOK, s.follow(s.submit(s.open(one.link("Dismiss")), because("Reconciled"))).status)
	assert.NotContains(t, s.formFor("ORD-2", "Release").text(), "may be missing")

	s.notify("strict", paid("T-LOST", "ORD-3-GBTJ5M44TP", 5000))
	assert.Contains(t, s.search("T-LOST").text(), "Assign it to its order")
	assert.Contains(t, s.formFor("T-LOST", "Release").text(), "assign the payment instead")
}

func TestAnIDThatWasDeclaredOnAnotherAccountIsNotToBeGivenBack(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.expect(orange, "T-1", "ORD-1", 5000)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	page := s.search("ORD-1").text()
	assert.Regexp(t, "expecting it, but on another account.*declared on the account "+orange, page)
	assert.NotRegexp(t, "does not pay it|give the money back", page)
}

type sandbox struct{ *provider }

func (sandbox) Describe() paytype.Description { return paytype.Description{Mode: paytype.ModeTest} }

func TestTestMoneyIsMarkedWhereverItIsShown(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "sandbox", Merchant: "boutique", Provider: sandbox{&provider{}}})
	s.underpay("sandbox", "PLAY")
	s.underpay(wave, "REAL")

	for path, said := range map[string]string{
		"/":                         "On hold Test .*counted apart. It comes from 1 account: sandbox.*sandbox Test",
		"/cases":                    "PLAY [^R]* On hold Test ",
		"/payments":                 "It comes from 1 account: sandbox.*PLAY [^R]* On hold Test ",
		"/payments?account=sandbox": "none of these sums is real",
		"/books?account=sandbox":    "none of these sums is real",
		"/search?q=PLAY":            "Test money.*20 000 FCFA Test",
	} {
		assert.Regexp(t, said, s.open(prefix+path).text(), path)
	}
	for _, path := range []string{"/search?q=REAL", "/payments?account=" + wave, "/cases?account=" + wave} {
		assert.NotContains(t, s.open(prefix+path).text(), "Test", path)
	}
	assert.Regexp(t, `,returned_fee,test\n.*REAL.*,false\n.*PLAY.*,true\n$`, s.open(prefix+"/payments.csv").html)
}
