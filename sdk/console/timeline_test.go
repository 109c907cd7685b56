package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
)

func TestAnOrderOpensWithAPlainAnswerAndTheFittingAction(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, c := range []struct {
		order           string
		arrange         func(order string)
		english, french string
		button          string
	}{
		{"credited", func(o string) { s.notify(wave, paid("T-"+o, o, 25000)) },
			"The customer paid 25 000 FCFA, and the order was credited on 14 Mar 2026 at 10:30.",
			"Le client a payé 25 000 FCFA et la commande a été créditée le 14 mars 2026 à 10:30.", ""},
		{"underpaid", func(o string) { s.underpay(wave, o) },
			"paid 20 000 FCFA, but the payment is on hold: the expected amount was 25 000 FCFA.", "bloqué : le montant attendu était de 25 000 FCFA.", "Release"},
		{"twice", func(o string) { s.notify(wave, paid("T1", o, 5000)); s.notify(orange, paid("T2", o, 6000)) },
			"5 000 FCFA through wave-sn was credited, and 6 000 FCFA through orange-money-sn is on hold", "payée plusieurs fois", "Dismiss"},
		{"dead", func(o string) { during(&s.appDown, func() { s.notify(wave, paid("T-"+o, o, 5000)) }) },
			"your app failed to credit the order", "n’a pas réussi à créditer", "Retry"},
		{"no-sms", func(o string) { during(&s.smsDown, func() { s.notify(wave, paid("T-"+o, o, 5000)) }) },
			"was credited, but another step failed", "une autre étape a échoué", "Retry"},
		{"flagged", func(o string) { s.notify(wave, paid("T-"+o, o, 5000)); s.expect(wave, "T-"+o, o, 9000); s.Drain() },
			"was credited, but the expected amount was 9 000 FCFA", "a été crédité, mais", "Dismiss"},
		{"failed", func(o string) {
			s.notify(wave, sdk.Transaction{Ref: sdk.Ref{TransactionID: "T-" + o, Reference: o}, Status: sdk.StatusFailed})
		}, "every attempt failed or lapsed", "ont échoué ou expiré", ""},
		{"received", func(o string) { s.send(wave, secret, s.encode(paid("T-"+o, o, 5000))) },
			"is waiting to be credited", "attend d’être crédité", "Refresh"},
		{"pending", func(o string) { s.expect(wave, "T-"+o, o, 5000) },
			"No payment is confirmed yet", "n’est encore confirmé", "Refresh"},
		{"expired", func(o string) { s.expect(wave, "T-"+o, o, 5000); s.Advance(3 * time.Minute) },
			"it has expired", "elle a expiré", ""},
		{"unconfirmed", func(o string) { s.leaveUnconfirmed(sdk.Ref{TransactionID: "T-" + o, Reference: o}) },
			"never confirmed it", "ne l’a jamais confirmé", "Release"},
		{"unreadable", func(o string) { during(&s.provider.misunderstand, func() { s.notify(wave, paid("T-"+o, o, 5000)) }) },
			"could not be read", "notification illisible", "Read again"},
		{"forged", func(o string) { s.send(wave, "guess", s.encode(paid("T-"+o, o, 5000))) },
			"No order or payment is on record", "Aucune commande", "Ask about a transaction"},
		{"unknown", func(string) {}, "Nothing is known", "Aucun résultat", "Ask about a transaction"},
	} {
		c.arrange(c.order)
		p := s.search(c.order)
		assert.Contains(t, p.answer(), c.english, c.order)
		assert.Contains(t, s.search(c.order, "Accept-Language", "fr").answer(), c.french, c.order)
		if c.button != "" {
			assert.Equal(t, http.StatusOK, s.open(p.link(c.button)).status, c.order)
		}
	}
}

func TestAnOrderIsFoundByAnyOfItsNames(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	payment := paid("T-1", "A&B/é #1", 5000)
	payment.Receipt = "MP2603.1030"
	s.notify(wave, payment)
	s.notify(wave, paid("T-2", " spaced ", 7000))

	for _, name := range []string{"A&B/é #1", "T-1", "MP2603.1030", " T-1\t"} {
		assert.Contains(t, s.search(name).answer(), "paid 5 000 FCFA", name)
	}
	list := s.open(prefix + "/payments")
	assert.Contains(t, s.open(list.link("A&amp;B/é #1")).answer(), "paid 5 000 FCFA")
	assert.Contains(t, s.open(list.link(" spaced ")).answer(), "paid 7 000 FCFA")
}

func TestAForgedWebhookCannotMakeAnOrderLookPaid(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "PAID", 5000))
	s.expect(wave, "T-2", "UNPAID", 5000)
	s.send(wave, "guess", s.encode(paid("T-1", "UNPAID", 5000)))

	p := s.search("UNPAID")
	require.Contains(t, p.text(), "Not authentic")
	assert.Contains(t, p.answer(), "No payment is confirmed yet")
}

func TestOneReferenceAtTwoMerchantsIsNotAnsweredAsOne(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(rival, paid("T-1", "1001", 5000))
	s.expect(wave, "T-2", "1001", 7000)
	s.signIn(admin)

	p := s.search("1001")
	assert.Contains(t, p.answer(), "Several merchants")
	assert.Contains(t, s.open(p.link("rival")).answer(), "was credited")
	assert.Contains(t, s.open(p.link("boutique")).answer(), "No payment is confirmed yet")
}

func TestPayloadsAreMaskedText(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.send(wave, secret, `{"TransactionID":"<i>T</i>","Reference":"ORD-1","Status":"succeeded","Payer":{"Name":"</pre><script>alert(1)</script>"}}`)
	s.Drain()

	p := s.search("ORD-1")
	assert.Contains(t, p.text(), `"Name": "</pre><script>alert(1)</script>"`)
	assert.Contains(t, p.text(), "X-Secret: [masked]")
	for _, p := range []page{p, s.search("<i>T</i>"), s.open(prefix + "/payments"), s.formFor("ORD-1", "Release")} {
		assert.Contains(t, p.text(), "<i>T</i>")
		assert.NotRegexp(t, "<script|<i>|"+secret, p.html)
	}
}

func TestADeeplyNestedPayloadDoesNotSwellThePage(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.send(wave, secret, `{"TransactionID":"T-1","Status":"failed","x":`+strings.Repeat("[", 3000)+strings.Repeat("]", 3000)+`}`)

	p := s.search("T-1")
	assert.Contains(t, p.html, "[[[]]]")
	assert.Less(t, len(p.html), 50_000)
}

func TestInvalidSearchTextIsExplained(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, text := range []string{"a\x00b", "\xff", strings.Repeat("x", 256)} {
		p := s.search(text)
		assert.Equal(t, http.StatusBadRequest, p.status)
		assert.Contains(t, p.text(), "at most 255 characters")
	}
	assert.Equal(t, prefix+"/payments", s.search("  ").header.Get("Location"))
}

func TestAnotherOrdersPaymentCannotMakeAnOrderLookPaid(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	payment := paid("77", "PAID", 900)
	payment.Receipt = "1001"
	s.notify(orange, payment)
	s.expect(wave, "77", "SAME-ID", 5000)
	s.expect(wave, "T-2", "1001", 5000)

	for _, order := range []string{"SAME-ID", "1001"} {
		p := s.search(order)
		assert.Contains(t, p.answer(), "No payment is confirmed yet", order)
		assert.NotContains(t, p.text(), "900 FCFA", order)
	}
	p := s.search("77")
	assert.Contains(t, p.answer(), "Several orders")
	assert.Contains(t, s.open(p.link("PAID")).answer(), "was credited")
	assert.Contains(t, s.open(p.link("SAME-ID")).answer(), "No payment is confirmed yet")
}

func TestACreditDoesNotHideASecondPaymentThatIsNotCredited(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.notify(wave, paid("T-2", "ORD-1", 700))

	released := s.follow(s.submit(s.formFor("ORD-1", "Release"), because("A second ticket")))
	assert.Equal(t, "5 000 FCFA through wave-sn was credited, and 700 FCFA through wave-sn is waiting to be handled.", released.answer())
	during(&s.appDown, s.Drain)
	assert.Equal(t, "5 000 FCFA through wave-sn was credited, but your app failed to credit 700 FCFA through wave-sn.", s.search("ORD-1").answer())
	s.submit(s.formFor("ORD-1", "Retry"), because("Fixed"))
	assert.ElementsMatch(t, []int64{5000, 700}, s.credits("ORD-1"))
}

func TestAnUnreadableWebhooksCaseIDLeadsToItsOrder(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	during(&s.provider.misunderstand, func() { s.notify(wave, paid("T-1", "ORD-1", 5000)) })
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	caseID := s.search("ORD-1").find(`/cases/(case-[^/]+)/`)

	assert.Contains(t, s.follow(s.search(caseID)).answer(), "was credited")
	s.signIn(console.Access{User: "other-1", Merchants: []string{"rival"}})
	assert.Contains(t, s.search(caseID).answer(), "Nothing is known")
	assert.Equal(t, http.StatusNotFound, s.open(prefix+"/cases/"+caseID).status)
}

func TestACaseIsWithinReachUnderAnotherOrdersReference(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.expect(wave, "T-1", "ORD-1", 5000)
	s.expect(wave, "T-2", "ORD-2", 5000)
	during(&s.appDown, func() { s.notify(wave, paid("T-1", "ORD-2", 5000)) })

	p := s.open(s.open(prefix + "/cases").find(`class="name"><a href="([^"]*)"`))
	s.submit(s.open(p.link("Retry")), because("Fixed"))
	assert.Equal(t, []int64{5000}, s.credits("ORD-1"))
}

func TestAFlagQuotesTheFlaggedPayment(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.notify(wave, paid("T-1", "ORD-1", 5000))
	s.notify(wave, paid("T-2", "ORD-1", 700))
	s.submit(s.formFor("ORD-1", "Release"), because("A second ticket"))
	s.expect(wave, "T-1", "ORD-1", 9000)
	s.Drain()

	assert.Contains(t, s.search("ORD-1").answer(), "The customer paid 5 000 FCFA and was credited, but the expected amount was 9 000 FCFA.")
}
