package rules

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// OpenCase is what an order's answer needs of a case.
type OpenCase struct {
	ID string
	Subject
	Kind   paytype.CaseKind
	Reason paytype.Reason
	Amount paytype.Money

	// DeclaredElsewhere means that the payment's id was declared on another account,
	// and LostAttempt that a restore has probably erased its attempt.
	DeclaredElsewhere, LostAttempt bool
}

// Circumstances are what an order's answer depends on, besides its snapshot.
type Circumstances struct {
	Cases []OpenCase

	// TasksOpen means that a task has not run to its end.
	TasksOpen bool

	// Announced means that a webhook told of money for a ledger to confirm, and
	// CheckoutRefused that a provider would not make a checkout.
	Announced, CheckoutRefused bool
}

// Point is one thing to tell about an order, and what to do about it.
type Point struct {
	Situation paytype.Situation
	Step      paytype.Step

	// PaymentID, RefundID and CaseID are zero where it is about no such thing.
	PaymentID, RefundID int64
	CaseID              string

	// Amount is what to give back under StepGiveBack, and otherwise the sum in question.
	Amount paytype.Money

	// Beside means that the payment only names the order.
	Beside bool
}

// OrderAnswer is what to tell of an order. Surfaces word it, and decide nothing.
type OrderAnswer struct {
	// Points is never empty, and begins with the order's situation.
	Points []Point

	// Next is the point to act on first.
	Next Point

	// Unanswered is why the provider has not said whether an attempt was paid.
	Unanswered paytype.Waiting

	// Kept is what came and has not gone back. Short is what the credits fell short of the price by.
	Kept, Short paytype.Money
}

// leading lists the situations that can be an order's own, most telling first: money that
// is in doubt or not credited, then credits, then money that is gone, then its absence.
var leading = []paytype.Situation{
	paytype.SituationContradicted, paytype.SituationCreditFailed, paytype.SituationHeld, paytype.SituationPaidTwice, paytype.SituationCrediting,
	paytype.SituationWorkFailed, paytype.SituationFlagged, paytype.SituationPaid, paytype.SituationPaidBefore,
	paytype.SituationUnfinished, paytype.SituationPartlyPaid,
	paytype.SituationUndeclared, paytype.SituationSameMoney, paytype.SituationUnconfirmed, paytype.SituationUnreadable,
	paytype.SituationRefunding, paytype.SituationDismissed, paytype.SituationRefunded, paytype.SituationDifference, paytype.SituationAnnounced,
	paytype.SituationNoAnswer, paytype.SituationAwaitingBuyer, paytype.SituationCancelled, paytype.SituationExpired, paytype.SituationUnpaid,
	paytype.SituationCheckoutRefused, paytype.SituationUnknown,
}

// pressing lists the situations to act on before the order's own.
var pressing = []paytype.Situation{
	paytype.SituationContradicted, paytype.SituationRefundUnanswered, paytype.SituationRefundRefused,
	paytype.SituationRefundPending, paytype.SituationRefundUnhandled,
}

// answering is the state of one call of [OrderSnapshot.Answer].
type answering struct {
	Circumstances
	Status
	order   Order
	refunds []Refund

	// One of leads is the order's situation. The asides only follow.
	leads, asides []Point
}

// Answer decides what to tell of the order, and what to do next.
func (d OrderSnapshot) Answer(c Circumstances) OrderAnswer {
	a := &answering{Circumstances: c, Status: d.Status(), order: d.Order, refunds: d.Refunds}
	answer := OrderAnswer{Unanswered: a.unanswered(), Kept: a.Received, Short: paytype.Money{Currency: a.Received.Currency}}
	answer.Kept.Minor -= a.Refunded.Minor
	if d.begun() {
		answer.Short.Minor = a.Remaining.Minor
	} else if a.Credited.Minor > 0 {
		answer.Short.Minor = max(a.Due.Minor-a.Credited.Minor, 0)
	}

	a.addPayments()
	a.addUnfinished()
	a.addCases()
	a.addRefunds()
	if c.Announced && len(a.Payments) == 0 && len(a.leads) == 0 {
		a.add(Point{Situation: paytype.SituationAnnounced, Step: paytype.StepReconcile}, true)
	}
	a.addState(answer.Unanswered)
	slices.SortStableFunc(a.leads, func(p, q Point) int { return slices.Index(leading, p.Situation) - slices.Index(leading, q.Situation) })
	answer.Points = slices.Concat(a.leads, a.asides)
	answer.Next = nextOf(answer.Points)
	return answer
}

func nextOf(points []Point) Point {
	for _, situation := range pressing {
		if i := slices.IndexFunc(points, func(p Point) bool { return p.Situation == situation }); i >= 0 {
			return points[i]
		}
	}
	return points[0]
}

// unanswered also covers the attempts that had ended, since a success can follow a failure.
func (s Status) unanswered() paytype.Waiting {
	if s.State == paytype.OrderPaid {
		return ""
	}
	for _, wait := range waits {
		if wait != paytype.WaitingForBuyer && slices.ContainsFunc(s.Attempts, func(a AttemptStatus) bool { return cmp.Or(a.Waiting, a.unanswered) == wait }) {
			return wait
		}
	}
	return ""
}

func (a *answering) add(p Point, leads bool) {
	if leads {
		a.leads = append(a.leads, p)
	} else {
		a.asides = append(a.asides, p)
	}
}

// addState tells what the attempts have come to, unless money says more.
func (a *answering) addState(unanswered paytype.Waiting) {
	point, checkoutRefused := Point{Step: paytype.StepAskProvider}, Point{Situation: paytype.SituationCheckoutRefused, Step: paytype.StepRepair}
	switch a.State {
	case paytype.OrderPaid:
		if !slices.ContainsFunc(a.own, func(p Payment) bool { return p.counts() || p.State == paytype.StateReceived }) {
			a.add(Point{Situation: paytype.SituationPaidBefore}, true)
		}
		return
	case paytype.OrderPending:
		point = Point{Situation: paytype.SituationAwaitingBuyer, Step: paytype.StepWait}
		// Its payment link is open, and has led nowhere.
		if a.CheckoutRefused && len(a.Attempts) == 0 {
			point = checkoutRefused
		}
	case paytype.OrderExpired:
		point.Situation = paytype.SituationExpired
	case paytype.OrderUnpaid:
		point.Situation = paytype.SituationUnpaid
	case paytype.OrderCancelled:
		if a.order.Cancelled() {
			point.Situation = paytype.SituationCancelled
		}
	default:
	}

	noAnswer := Point{Situation: paytype.SituationNoAnswer, Step: paytype.StepRepair}
	if unanswered == paytype.WaitingForWebhook {
		noAnswer.Step = paytype.StepLookUp
	}
	switch {
	// That the app cancelled the order holds whatever the provider says.
	case unanswered != "" && point.Situation == paytype.SituationCancelled:
		a.add(point, true)
		a.add(noAnswer, false)
	case unanswered != "":
		a.add(noAnswer, true)
	case point.Situation != "":
		a.add(point, true)
	case len(a.leads) > 0:
	case a.CheckoutRefused:
		a.add(checkoutRefused, true)
	default:
		a.add(Point{Situation: paytype.SituationUnknown, Step: paytype.StepAskProvider}, true)
	}
}

// addUnfinished tells of an order that ended with only some parts paid. Once its case is dismissed, they are kept.
func (a *answering) addUnfinished() {
	if !a.order.ClosedByNow() || a.State == paytype.OrderPaid || !slices.ContainsFunc(a.own, Payment.counts) {
		return
	}
	point := Point{Situation: paytype.SituationUnfinished}
	_, point.Amount = a.order.Unfinished()
	if i := slices.IndexFunc(a.Cases, func(c OpenCase) bool { return c.Reason == paytype.ReasonPartlyPaid }); i >= 0 {
		point.Step, point.CaseID = paytype.StepDecide, a.Cases[i].ID
	}
	a.add(point, true)
}

// addCases tells of the cases that no payment's state shows.
func (a *answering) addCases() {
	for _, c := range a.Cases {
		point := Point{CaseID: c.ID, Amount: c.Amount, Step: paytype.StepLookUp}
		if i := slices.IndexFunc(a.Payments, c.isAbout); i >= 0 {
			point.PaymentID, point.Beside = a.Payments[i].ID, !a.owns(a.Payments[i])
		}
		switch {
		case c.Reason == paytype.ReasonContradicted:
			point.Situation = paytype.SituationContradicted
			a.add(point, !point.Beside)
		case c.Reason == paytype.ReasonRefundUnhandled:
			point.Situation, point.Step = paytype.SituationRefundUnhandled, paytype.StepCorrectApp
			a.add(point, false)
		case c.Kind == paytype.CaseUnreadable:
			point.Situation, point.Step = paytype.SituationUnreadable, paytype.StepReprocess
			a.add(point, a.State != paytype.OrderPaid)
		case c.Kind == paytype.CaseDifference:
			point.Situation = paytype.SituationDifference
			a.add(point, true)
		}
	}
}

func (c OpenCase) isAbout(p Payment) bool {
	return c.AccountKey == p.AccountKey && c.TransactionID == p.TransactionID && p.State != paytype.StateFailed
}

// caseOf returns a payment's newest case that fits, or the zero case.
func (a *answering) caseOf(p Payment, fits func(OpenCase) bool) OpenCase {
	for _, c := range slices.Backward(a.Cases) {
		if c.isAbout(p) && fits(c) {
			return c
		}
	}
	return OpenCase{}
}

func ofKind(kind paytype.CaseKind) func(OpenCase) bool {
	return func(c OpenCase) bool {
		return c.Kind == kind && c.Reason != paytype.ReasonRefundUnhandled && c.Reason != paytype.ReasonContradicted
	}
}

// addRefunds tells of each payment's latest refund that was asked for, if it has not gone back.
func (a *answering) addRefunds() {
	for _, p := range a.Payments {
		for _, r := range slices.Backward(a.refunds) {
			if r.PaymentID != p.ID || r.Source != paytype.RefundRequested {
				continue
			}
			point := Point{PaymentID: p.ID, RefundID: r.ID, CaseID: a.caseOf(p, ofKind(paytype.CaseRefund)).ID, Amount: r.Money(), Beside: !a.owns(p)}
			switch {
			case r.State == paytype.RefundPending:
				point.Situation, point.Step = paytype.SituationRefundPending, paytype.StepWait
			case r.State == paytype.RefundUnanswered:
				point.Situation, point.Step = paytype.SituationRefundUnanswered, paytype.StepLookUp
			// Without its case, it has been given up.
			case r.State == paytype.RefundRefused && point.CaseID != "":
				point.Situation, point.Step = paytype.SituationRefundRefused, paytype.StepRetry
			}
			if point.Situation != "" {
				a.add(point, false)
			}
			break
		}
	}
}
