package sdk

import (
	"slices"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// OrderAnswer is what to tell a customer about an order, and what to do next. The
// console, the command and the API only put it into words. Deliver on the order's
// State, and not on this: a paid order's Situation may be about a second payment.
type OrderAnswer struct {
	// Situation is that of the first of Points.
	Situation Situation

	// Points are all there is to tell, most telling first. There is at least one.
	Points []Point

	// Next is the point to act on first.
	Next Point

	// Unanswered is why the provider has not said whether an attempt was paid. It is
	// set where a point is of [SituationNoAnswer], and the buyer should then not pay again.
	Unanswered Waiting

	// Kept is [OrderStatus.Received] less what has gone back, credited or not. Short is
	// what the credits fell short of the price by, if there are any.
	Kept, Short Money
}

// Point is one thing to tell about an order, and what to do about it.
type Point struct {
	Situation Situation
	Step      Step

	// Amount is what to give back under [StepGiveBack], and otherwise the sum in question, if any.
	Amount Money

	// These are zero where the point is about no such thing. A payment that the
	// workers are about to hold has no Case yet.
	Payment Payment
	Refund  Refund
	Case    Case

	// Beside means that Payment only names the order, and is in none of its sums.
	Beside bool
}

func newOrderAnswer(d orders.Snapshot, payments []rules.Payment, rows []cases.Case, events []Event) OrderAnswer {
	around := rules.Circumstances{TasksOpen: len(d.Tasks) > 0, CheckoutRefused: d.CheckoutRefused}
	for _, e := range events {
		around.Announced = around.Announced || e.Verdict == VerdictAnnounced
	}
	open := make(map[string]Case)
	for _, row := range rows {
		c := newCase(row)
		open[c.ID] = c
		around.Cases = append(around.Cases, rules.OpenCase{
			ID: c.ID, Subject: row.Subject, Kind: c.Kind, Reason: c.Reason, Amount: c.Amount, DeclaredElsewhere: c.DeclaredOn != "", LostAttempt: c.LostAttempt,
		})
	}
	newPoint := func(p rules.Point) Point {
		point := Point{Situation: p.Situation, Step: p.Step, Amount: p.Amount, Case: open[p.CaseID], Beside: p.Beside}
		if i := slices.IndexFunc(payments, func(row rules.Payment) bool { return row.ID == p.PaymentID }); i >= 0 {
			point.Payment = newPayment(payments[i])
		}
		if i := slices.IndexFunc(d.Refunds, func(row rules.Refund) bool { return row.ID == p.RefundID }); i >= 0 {
			point.Refund = newRefund(d.Refunds[i])
		}
		return point
	}

	decided := d.Answer(around)
	answer := OrderAnswer{
		Situation: decided.Points[0].Situation, Next: newPoint(decided.Next), Unanswered: decided.Unanswered, Kept: decided.Kept, Short: decided.Short,
	}
	for _, p := range decided.Points {
		answer.Points = append(answer.Points, newPoint(p))
	}
	return answer
}
