package rules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func snapshot(o Order, edits ...func(*OrderSnapshot)) OrderSnapshot {
	return edited(OrderSnapshot{Order: o, Policy: shop, WorkerAlive: true}, edits...)
}

func unreadableWebhook(d *OrderSnapshot) { d.Unreadable = true }

func TestAnOrdersState(t *testing.T) {
	state := func(o Order, edits ...func(*OrderSnapshot)) paytype.OrderState {
		return snapshot(o, edits...).Status().State
	}
	undeclared, back := held(paytype.ReasonUndeclared), pay(1, credited, refunded(price))
	check(t, []row[paytype.OrderState]{
		{"nothing on record", state(order()), paytype.OrderUnknown},
		{"no buyer ever had the link", state(order(try(1, started, linkless))), paytype.OrderUnknown},
		{"an open attempt", state(order(try(1))), paytype.OrderPending},
		{"credited", state(order(try(1), try(2)).with(pay(1, credited))), paytype.OrderPaid},
		{"about to be credited", state(order(try(1)).with(pay(1))), paytype.OrderPaid},
		{"paid twice", state(order(try(1), try(2)).with(pay(1), pay(2))), paytype.OrderPaid},
		{"paid before adoption", state(edited(order(), adopted)), paytype.OrderPaid},
		{"paid after it expired", state(edited(order(try(1, lapsed)), expired).with(pay(1))), paytype.OrderPaid},
		{"refunded in part", state(order(try(1)).with(pay(1, credited, refunded(1)))), paytype.OrderPaid},
		{"about to be held", state(order(try(1)).with(pay(1, of(100)))), paytype.OrderAttention},
		{"its handler is dead", state(order(try(1)).with(pay(1, in(paytype.StateDead)))), paytype.OrderAttention},
		{"unconfirmed", state(order(try(1)).with(pay(1, unconfirmed))), paytype.OrderAttention},
		{"an unreadable webhook", state(order(try(1)), unreadableWebhook), paytype.OrderAttention},
		{"refunded whole", state(order(try(1)).with(back)), paytype.OrderRefunded},
		{"refunded, with a copy still held", state(order(try(1)).with(back, pay(2, aCopy))), paytype.OrderRefunded},
		{"refunded and started again", state(order(try(1), try(2, started, later)).with(back)), paytype.OrderPending},
		{"refunded, started again and not paid", state(order(try(1), try(2, started, later, lapsed)).with(back)), paytype.OrderUnpaid},
		{"withdrawn", state(order(try(1, withdrawn))), paytype.OrderCancelled},
		{"its money was dismissed", state(order(try(1)).with(pay(1, dismissed))), paytype.OrderCancelled},
		{"expired", state(edited(order(try(1, lapsed)), expired)), paytype.OrderExpired},
		{"every attempt failed or lapsed", state(order(try(1), try(2, lapsed)).with(pay(1, failure))), paytype.OrderUnpaid},
		{"one failed and one is open", state(order(try(1), try(2)).with(pay(1, failure))), paytype.OrderPending},
		{"another site's money has just come", state(order(try(1)).with(pay(2))), paytype.OrderPending},
		{"another site's money is held", state(order(try(1, lapsed)).with(pay(2, undeclared))), paytype.OrderUnpaid},
		{"another site's money was dismissed", state(order(try(1, lapsed)).with(pay(2, undeclared, dismissed))), paytype.OrderUnpaid},
		{"another site's money was refunded", state(order(try(1, lapsed)).with(pay(2, undeclared, in(paytype.StateRefunded), refunded(price)))), paytype.OrderUnpaid},
		{"another site's payment failed", state(order(try(1)).with(pay(2, failure))), paytype.OrderPending},
		{"held money on a reference never declared", state(order().with(pay(1, undeclared))), paytype.OrderAttention},
	})
}

func TestAnOrdersSums(t *testing.T) {
	// Due, received, credited and refunded.
	sums := func(o Order, refunds ...Refund) [4]int64 {
		s := snapshot(o, func(d *OrderSnapshot) { d.Refunds = refunds }).Status()
		return [4]int64{s.Due.Minor, s.Received.Minor, s.Credited.Minor, s.Refunded.Minor}
	}
	part := order(try(1)).with(pay(1, credited, refunded(5_000)))
	before := Refund{PaymentID: 1, State: paytype.RefundDone, Amount: 5_000}
	after := edited(before, func(r *Refund) { r.AfterCredit = true })
	check(t, []row[[4]int64]{
		{"not credited yet", sums(order(try(1)).with(pay(1))), [4]int64{price, price, 0, 0}},
		{"paid twice", sums(order(try(1), try(2)).with(pay(1, credited), pay(2))), [4]int64{price, 2 * price, price, 0}},
		{"a refund before the credit lowers it", sums(part, before), [4]int64{price, price, 20_000, 5_000}},
		{"a refund after the credit does not", sums(part, after), [4]int64{price, price, price, 5_000}},
		{"a failure is in no sum", sums(order(try(1)).with(pay(1, failure))), [4]int64{price, 0, 0, 0}},
		{"nor is another currency", sums(order(try(1)).with(pay(1, inEuros))), [4]int64{price, 0, 0, 0}},
		{"nor another site's money", sums(order(try(1)).with(pay(2))), [4]int64{price, 0, 0, 0}},
		{"nor a copy, though declared", sums(order(try(1), try(2)).with(pay(1, credited), pay(2, aCopy))), [4]int64{price, price, price, 0}},
	})
}

func TestWhichPaymentTheStateRestsOn(t *testing.T) {
	deciding := func(payments ...Payment) int64 {
		if p, found := snapshot(order(try(1), try(2)).with(payments...)).Status().Deciding(); found {
			return p.ID
		}
		return 0
	}
	check(t, []row[int64]{
		{"the credit, not a later hold", deciding(pay(1, credited), pay(2)), 1},
		{"the hold, not a later failure", deciding(pay(1, of(100)), pay(2, failure)), 1},
		{"the last of two failures", deciding(pay(1, failure), pay(2, failure)), 2},
		{"no failure while an attempt is open", deciding(pay(1, failure)), 0},
		{"never another site's", deciding(pay(3)), 0},
	})
}

func TestWhichAttemptsAreAskedAbout(t *testing.T) {
	ask := func(o Order) []Subject { return snapshot(o).Status().Unsettled() }
	check(t, []row[[]Subject]{
		{"newest first, failed ones too", ask(order(try(1), try(2), try(3)).with(pay(1, failure), pay(2))), []Subject{subject("T3"), subject("T1")}},
		{"a reference can be paid twice", ask(order(try(1, withoutID)).with(pay(1))), []Subject{subject("")}},
	})
	many := order()
	for n := range int64(25) {
		many.Attempts = append(many.Attempts, try(n+1))
	}
	require.Len(t, ask(many), 20)
}
