package rules

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// OrderSnapshot is all that an order's status depends on.
type OrderSnapshot struct {
	Order
	Policy Policy

	Refunds []Refund

	// Checks are the questions that are open with providers, and Answers the
	// latest that each provider gave, oldest first.
	Checks  []OpenCheck
	Answers []Answer

	// Unreadable means that an authentic webhook about the order could not be read.
	Unreadable bool

	WorkerAlive bool
}

// Status is the one answer about an order.
type Status struct {
	State   paytype.OrderState
	Waiting paytype.Waiting

	// The sums leave out payments in any other currency.
	Due, Remaining, Received, Credited, Refunded paytype.Money

	Attempts []AttemptStatus

	// Payments include those that only name the order, and own leaves them out.
	Payments []Payment
	own      []Payment
}

// waits lists first what says least about whether the buyer has paid.
var waits = []paytype.Waiting{
	paytype.WaitingForWorker, paytype.WaitingForKeys, paytype.WaitingForProvider, paytype.WaitingForWebhook, paytype.WaitingForBuyer,
}

// Status computes the order's status.
func (d OrderSnapshot) Status() Status {
	foreseen := d.Policy.Foresee(d.Order)
	s := Status{Due: foreseen.Due(), Remaining: foreseen.Remaining()}
	for i, p := range foreseen.Payments {
		s.Payments = append(s.Payments, notYetCredited(d.Payments[i], p))
	}
	// Of a reference that was never declared, such payments are all there is to tell.
	if s.own = s.Payments; d.declared() {
		s.own = slices.DeleteFunc(slices.Clone(s.Payments), d.foreign)
		d.Order, foreseen = d.own(), foreseen.own()
	}
	s.Attempts = d.attempts()
	s.sum(d.Refunds)
	for _, wait := range waits {
		if slices.ContainsFunc(s.Attempts, func(a AttemptStatus) bool { return a.Waiting == wait }) {
			s.Waiting = wait
			break
		}
	}

	has := func(fits func(Payment) bool) bool { return slices.ContainsFunc(foreseen.Payments, fits) }
	switch {
	case foreseen.credited():
		s.State = paytype.OrderPaid
	case foreseen.partlyPaid():
		s.State = paytype.OrderPartlyPaid
		return s
	case d.Unreadable || foreseen.awaitsPerson():
		s.State = paytype.OrderAttention
	case s.Waiting != "" || foreseen.linkLasts():
		s.State, s.Waiting = paytype.OrderPending, cmp.Or(s.Waiting, paytype.WaitingForBuyer)
		return s
	case !has(Payment.counts) && has(func(p Payment) bool { return p.givenBack() && (p.Part || d.current(p)) }):
		s.State = paytype.OrderRefunded
	case d.Cancelled() || (!d.linked() && has(func(p Payment) bool { return p.State == paytype.StateDismissed && !p.Repeats() && d.current(p) })):
		s.State = paytype.OrderCancelled
	case d.MarkedExpired:
		s.State = paytype.OrderExpired
	case len(s.Attempts) > 0:
		s.State = paytype.OrderUnpaid
	default:
		s.State = paytype.OrderUnknown
	}
	s.Waiting = ""
	return s
}

// credited reports whether the whole order is.
func (o Order) credited() bool {
	return o.Paid() || (!o.InParts() && slices.ContainsFunc(o.Payments, Payment.counts))
}

func (o Order) awaitsPerson() bool {
	return slices.ContainsFunc(o.Payments, func(p Payment) bool { return (p.Kept() && !p.counts()) || p.State == paytype.StateUnconfirmed })
}

func (s *Status) sum(refunds []Refund) {
	currency := s.Due.Currency
	for _, p := range s.own {
		if p.Status != paytype.StatusSucceeded || p.Repeats() {
			continue
		}
		if currency = cmp.Or(currency, p.Currency); p.Currency != currency {
			continue
		}
		s.Received.Minor += p.Amount
		s.Refunded.Minor += p.Refunded
		if p.State == paytype.StateCredited {
			s.Credited.Minor += Credited(p, refunds)
		}
	}
	s.Received.Currency, s.Credited.Currency, s.Refunded.Currency = currency, currency, currency
}

// Deciding returns the payment that the state rests on, if there is one.
func (s Status) Deciding() (Payment, bool) {
	rank := func(p Payment) int {
		switch {
		case p.counts():
			return 5
		case p.State == paytype.StateReceived:
			return 4
		case p.Kept():
			return 3
		case p.State == paytype.StateUnconfirmed:
			return 2
		case s.State == paytype.OrderPending || s.State == paytype.OrderPaid:
			return -1
		case p.State != paytype.StateFailed:
			return 1
		default:
			return 0
		}
	}
	if len(s.own) == 0 {
		return Payment{}, false
	}
	best := slices.MaxFunc(s.own, func(a, b Payment) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.ID, b.ID)) })
	return best, rank(best) >= 0
}

// mostAsked bounds the calls that one question about an order can cause.
const mostAsked = 20

// Unsettled returns what to ask providers about: the newest attempts that may
// hide a payment. A success can follow a failure, and one reference can be paid twice.
func (s Status) Unsettled() []Subject {
	var subjects []Subject
	for _, a := range slices.Backward(s.Attempts) {
		if (a.State != paytype.AttemptPaid || a.TransactionID == "") && len(subjects) < mostAsked {
			subjects = append(subjects, a.Subject)
		}
	}
	return subjects
}
