package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/payonce/payonce/sdk/paytype"
)

func providerSaid(v paytype.Verdict) func(*OrderSnapshot) {
	return func(d *OrderSnapshot) { d.Answers = []Answer{{Subject: d.Attempts[0].Subject, Verdict: v}} }
}

func someoneAsked(d *OrderSnapshot) {
	d.Checks = []OpenCheck{{Subject: d.Attempts[0].Subject, Asked: true}}
}

func noWorker(d *OrderSnapshot) { d.WorkerAlive = false }

func TestAQuestionWithoutAnAnswerIsNotCalledUnpaid(t *testing.T) {
	told := func(o Order, edits ...func(*OrderSnapshot)) string {
		d := snapshot(o, edits...)
		a := d.Answer(Circumstances{})
		return strings.TrimSpace(fmt.Sprint(d.Status().State, " ", a.Points[0].Situation, " ", a.Unanswered))
	}
	failed, over := order(try(1)).with(pay(1, failure)), edited(order(try(1, lapsed)), expired)
	down := providerSaid(paytype.VerdictUnavailable)
	check(t, []row[string]{
		{"nobody asked", told(failed, noWorker), "unpaid unpaid"},
		{"a worker is about to ask", told(failed, someoneAsked), "unpaid unpaid"},
		{"failed, and the provider is down", told(failed, someoneAsked, down), "pending no_answer provider_down"},
		{"failed, and no worker runs", told(failed, someoneAsked, noWorker), "pending no_answer no_worker"},
		{"expired, and the keys are refused", told(over, someoneAsked, providerSaid(paytype.VerdictCredentialsRefused)), "pending no_answer keys_refused"},
		{"expired, and nobody waits for the answer any more", told(over, down), "expired no_answer provider_down"},
		{"the answer came", told(over, providerSaid(paytype.VerdictPending)), "expired expired"},
		{"only a webhook can tell, and it has", told(failed, providerSaid(paytype.VerdictUnsupported)), "unpaid unpaid"},
		{"cancelled", told(order(try(1, withdrawn)), someoneAsked, down), "cancelled cancelled provider_down"},
	})
}

func TestWhatToDoWithAnOrdersMoney(t *testing.T) {
	told := func(o Order, refunds ...Refund) string {
		a := snapshot(o, func(d *OrderSnapshot) { d.Refunds = refunds }).Answer(Circumstances{})
		return fmt.Sprintf("%s: %s %d of T%d, kept %d", a.Points[0].Situation, a.Points[0].Step, a.Points[0].Amount.Minor, a.Points[0].PaymentID, a.Kept.Minor)
	}
	two, second, short := order(try(1), try(2)), held(paytype.ReasonOrderAlreadyPaid), held(paytype.ReasonAmountDiffers)
	leaving := Refund{ID: 1, PaymentID: 1, Amount: price, State: paytype.RefundPending}
	check(t, []row[string]{
		{"dismissed, with another link open", told(two.with(pay(1, dismissed))), "dismissed: review 25000 of T1, kept 25000"},
		{"paid twice", told(two.with(pay(1, credited), pay(2, second))), "paid_twice: give_back 25000 of T2, kept 50000"},
		{"the second was refunded", told(two.with(pay(1, credited), pay(2, in(paytype.StateRefunded), refunded(price)))), "paid:  25000 of T1, kept 25000"},
		{"part of the second was", told(two.with(pay(1, credited), pay(2, second, refunded(10_000)))), "paid_twice: give_back 15000 of T2, kept 40000"},
		{"the credited one was", told(two.with(pay(1, credited, refunded(price)), pay(2, second))), "held: release 25000 of T2, kept 25000"},
		{"the credited one is being", told(two.with(pay(1, credited), pay(2, second)), leaving), "held: release 25000 of T2, kept 50000"},
		{"part of the credited one was", told(two.with(pay(1, credited, refunded(10_000)), pay(2, second))), "paid_twice: give_back 15000 of T2, kept 40000"},
		{"a discount is no debt", told(two.with(pay(1, credited, of(24_000)), pay(2, second))), "paid_twice: give_back 25000 of T2, kept 49000"},
		{"the second is in euros", told(two.with(pay(1, credited), pay(2, second, inEuros))), "paid_twice: give_back 25000 of T2, kept 25000"},
		{"paid before adoption", told(edited(two, adopted).with(pay(2, second))), "paid_twice: give_back 25000 of T2, kept 25000"},
		{"parts that add up", told(two.with(pay(1, short, of(20_000)), pay(2, short, of(5_000)))), "held: release 20000 of T1, kept 25000"},
		{"parts that do not", told(two.with(pay(1, short, of(20_000)), pay(2, short, of(4_000)))), "held: decide 20000 of T1, kept 24000"},
		{"partly paid", told(inParts(10_000, 5000)), "partly_paid: wait 10000 of T1, kept 10000"},
		{"cancelled when partly paid", told(edited(inParts(10_000), cancelledAt(noon))), "unfinished:  10000 of T0, kept 10000"},
		{"a part that is too much", told(inParts(10_000, price).with(pay(2, held(paytype.ReasonExceedsRemaining)))), "held: decide 25000 of T2, kept 35000"},
		{"another site's money", told(order(try(1)).with(pay(2, held(paytype.ReasonUndeclared)))), "awaiting_buyer: wait 0 of T0, kept 0"},
		{"refunded, with an older link open", told(two.with(pay(1, credited, refunded(price)))), "refunded:  25000 of T1, kept 0"},
	})
}
