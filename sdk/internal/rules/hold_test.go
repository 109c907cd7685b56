package rules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestHoldOrCredit(t *testing.T) {
	decide := func(o Order, p Payment) string { return standing(shop.Decide(o.with(p), p)) }
	paid := order(try(1), try(2)).with(pay(1, credited))
	partPaid := order(try(1), try(2, asking(5_000))).with(pay(1, of(20_000), credited))
	several := Policy{AllowSeveralPayments: true}
	check(t, []row[string]{
		{"as declared", decide(order(try(1)), pay(1)), "credited"},
		{"after its order expired", decide(edited(order(try(1, lapsed)), expired), pay(1)), "credited"},
		{"after a failure", decide(order(try(1)).with(pay(1, failure)), pay(1)), "credited"},
		{"one franc short", decide(order(try(1)), pay(1, of(price-1))), "held amount_differs"},
		{"one franc over", decide(order(try(1)), pay(1, of(price+1))), "held amount_differs"},
		{"in another currency", decide(order(try(1)), pay(1, inEuros)), "held amount_differs"},
		{"compared with its own attempt, not the latest", decide(order(try(1), try(2, asking(9))), pay(1)), "credited"},
		{"another site's, with our reference and price", decide(order(try(1)), pay(2)), "held undeclared"},
		{"another site's, on a paid order", decide(paid, pay(3)), "held undeclared"},
		{"on a withdrawn attempt", decide(order(try(1, withdrawn)), pay(1)), "held withdrawn"},
		{"no amount, and its id was declared", decide(order(try(1)), pay(1, noAmount)), "credited"},
		{"no amount, and only its reference was declared", decide(order(try(1, withoutID)), pay(1, noAmount)), "held no_amount"},
		{"the order is paid", decide(paid, pay(2)), "held order_already_paid"},
		{"the order was paid before adoption", decide(edited(order(try(1)), adopted), pay(1)), "held order_already_paid"},
		{"several payments are allowed", standing(several.Decide(paid, pay(2))), "credited"},
		{"the first payment went back whole", decide(order(try(1), try(2)).with(pay(1, credited, refunded(price))), pay(2)), "credited"},
		{"the first payment went back in part", decide(order(try(1), try(2)).with(pay(1, credited, refunded(1))), pay(2)), "held order_already_paid"},
		{"the balance", decide(partPaid, pay(2, of(5_000))), "held balance"},
		{"more than the balance", decide(partPaid, pay(2, of(5_001))), "held order_already_paid"},
		{"the balance, released", decide(partPaid, pay(2, of(5_000), releasedFrom(paytype.ReasonBalance))), "credited"},
		{"a wrong amount, released", decide(order(try(1)), pay(1, of(100), releasedFrom(paytype.ReasonAmountDiffers))), "credited"},
		{"released, but the order was paid meanwhile", decide(paid, pay(2, of(100), releasedFrom(paytype.ReasonAmountDiffers))), "held order_already_paid"},
		{"a second payment, released", decide(paid, pay(2, releasedFrom(paytype.ReasonOrderAlreadyPaid))), "credited"},
		{"assigned to an order never declared", decide(order(), pay(2, assigned)), "credited"},
		{"assigned to an order of another price", decide(order(try(1)), pay(2, of(100), assigned)), "held amount_differs"},
		{"assigned to a paid order", decide(paid, pay(3, assigned)), "held order_already_paid"},
		{"assigned to a cancelled order", decide(order(try(1, withdrawn)), pay(2, assigned)), "held withdrawn"},
		{"assigned anew after a release", decide(order(try(1)), pay(2, of(100), releasedFrom(paytype.ReasonUndeclared), assigned)), "held amount_differs"},
		{"another site's, confirmed by a person", decide(order(try(1)), pay(2, releasedFrom(paytype.ReasonNeverConfirmed))), "held undeclared"},
		{"on a withdrawn attempt, confirmed by a person", decide(order(try(1, withdrawn)), pay(1, releasedFrom(paytype.ReasonNeverConfirmed))), "held withdrawn"},
		{"partly refunded, then declared", standing(Policy{}.Reconsider(order(try(1)), pay(1, held(paytype.ReasonUndeclared), refunded(1)))), "held undeclared"},
		{"a copy, though declared", decide(order(try(2)), pay(2, aCopy)), "held same_money"},
		{"a copy, though assigned", decide(order(), pay(2, aCopy, assigned)), "held same_money"},
		{"a copy, though several payments are allowed", standing(several.Decide(paid, pay(2, aCopy))), "held same_money"},
		{"other money", decide(order(try(2)), pay(2, aCopy, releasedFrom(paytype.ReasonSameMoney))), "credited"},
		{"other money meets the usual rules", decide(paid, pay(2, aCopy, releasedFrom(paytype.ReasonSameMoney))), "held order_already_paid"},
	})
}

func TestAStartedPaymentGetsItsOrdersReferenceAndAmount(t *testing.T) {
	p := order(try(1, started)).Complete(pay(1, noAmount, named(orderRef+"-A1")))
	require.Equal(t, pay(1, priceKnown, func(p *Payment) { p.AttemptReference, p.AmountUnverified = orderRef+"-A1", true }), p)
}

func TestALateDeclaration(t *testing.T) {
	after := func(o Order, p Payment) string { return standing(shop.Reconsider(o.with(p), p)) }
	undeclared, short := held(paytype.ReasonUndeclared), pay(1, of(100), priceKnown, held(paytype.ReasonAmountDiffers))
	check(t, []row[string]{
		{"of its id lifts the hold", after(order(try(1)), pay(1, undeclared)), "received"},
		{"of its reference lifts the hold", after(order(try(1, withoutID)), pay(2, undeclared)), "received"},
		{"of another id does not", after(order(try(1)), pay(2, undeclared)), "held undeclared"},
		{"gives the missing amount", after(order(try(1)), pay(1, noAmount, held(paytype.ReasonNoAmount))), "received"},
		{"of a balance leaves the first part held", after(order(try(1), try(2, asking(100))), short), "held amount_differs"},
		{"of a row's own id lifts it", after(order(try(1)), pay(1, orderless)), "received"},
		{"of another id leaves a row without an order", after(order(try(1)), pay(2, orderless)), "held no_order"},
		{"does not lift a copy", after(order(try(2)), pay(2, aCopy)), "held same_money"},
		{"does not undo a dismissal", after(order(try(1)), pay(1, undeclared, dismissed)), "dismissed undeclared"},
		{"that agrees with a credit flags nothing", after(order(try(1)), pay(1, credited)), "credited"},
		{"of another amount flags a credit", after(order(try(1)), pay(1, of(100), credited)), "credited amount_differs"},
		{"flags a credit that was released unseen", after(order(try(1)), pay(1, of(100), releasedFrom(paytype.ReasonUndeclared), credited)), "credited amount_differs"},
		{"does not flag an amount that a person accepted", after(order(try(1)), edited(Released(short), credited)), "credited"},
		{"for another order flags a credit", after(order(try(1)), pay(1, named("ORD-7"), credited)), "credited reference_differs"},
		{"for a paid order flags a credit", after(order(try(1), try(2)).with(pay(1, credited)), pay(2, named("ORD-7"), credited)), "credited order_already_paid"},
		{"leaves an adopted payment alone", after(order(try(1)), pay(1, of(100), imported)), "credited"},
	})
}

func TestOutlookForeseesHoldsButNoCredit(t *testing.T) {
	both := order(try(1), try(2)).with(pay(1), pay(2))
	check(t, []row[string]{
		{"the first of two", standing(shop.Outlook(both, pay(1))), "received"},
		{"the second of two", standing(shop.Outlook(both, pay(2))), "held order_already_paid"},
		{"one that the order does not list yet", standing(shop.Outlook(both, pay(3))), "held undeclared"},
		{"what is stored stays as it is", standing(both.Payments[1]), "received"},
	})
}
