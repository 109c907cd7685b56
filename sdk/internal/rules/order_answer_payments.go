package rules

import (
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

func (s Status) owns(p Payment) bool {
	return slices.ContainsFunc(s.own, func(own Payment) bool { return own.ID == p.ID })
}

// addPayments makes one point of each payment that has not failed.
func (a *answering) addPayments() {
	need := a.need()
	for _, p := range a.Payments {
		point := Point{PaymentID: p.ID, Amount: paytype.Money{Minor: p.Amount, Currency: p.Currency}, Beside: !a.owns(p)}
		leads := !point.Beside
		switch {
		case p.State == paytype.StateFailed:
			continue
		case p.givenBack():
			// Money that went back before the order was started again no longer describes it.
			point.Situation, leads = paytype.SituationRefunded, leads && (p.Part || a.order.current(p))
		case p.State == paytype.StateCredited:
			point = a.credited(p, point)
		case p.State == paytype.StateHeld:
			point = a.held(p, point, &need)
		case p.State == paytype.StateReceived:
			point.Situation, point.Step = paytype.SituationCrediting, paytype.StepWait
		case p.State == paytype.StateDead:
			// Its OnHeld may be dead too, and retrying that credits nothing.
			c := a.caseOf(p, func(c OpenCase) bool { return c.Reason == paytype.ReasonHandlerFailed })
			point.Situation, point.Step, point.CaseID = paytype.SituationCreditFailed, paytype.StepRetry, c.ID
		case p.State == paytype.StateUnconfirmed:
			point.Situation, point.Step, point.CaseID = paytype.SituationUnconfirmed, paytype.StepLookUp, a.caseOf(p, ofKind(paytype.CaseUnconfirmed)).ID
			if FromBooks(p.Reason) {
				point.Step = paytype.StepAssign
			}
		case p.State == paytype.StateRefunding:
			point.Situation, point.Step = paytype.SituationRefunding, paytype.StepWait
		default:
			point.Situation, point.Step = paytype.SituationDismissed, paytype.StepReview
			// One that brought no money says less than an attempt that is open.
			leads = leads && (BroughtMoney(p.State, p.Reason) || a.State == paytype.OrderCancelled)
		}
		a.add(point, leads)
	}
}

func (a *answering) credited(p Payment, point Point) Point {
	dead, flagged := a.caseOf(p, ofKind(paytype.CaseDead)), a.caseOf(p, ofKind(paytype.CaseFlagged))
	switch {
	case dead.ID != "" && flagged.Reason != paytype.ReasonHandlerCommitted:
		point.Situation, point.Step, point.CaseID = paytype.SituationWorkFailed, paytype.StepRetry, dead.ID
	case flagged.ID != "":
		point.Situation, point.Step, point.CaseID = paytype.SituationFlagged, paytype.StepCorrectApp, flagged.ID
	case a.order.InParts() && a.State != paytype.OrderPaid:
		point.Situation, point.Step = paytype.SituationPartlyPaid, paytype.StepWait
	case p.Source == paytype.SourceImport:
		point.Situation = paytype.SituationPaidBefore
	case a.TasksOpen:
		point.Situation, point.Step = paytype.SituationPaid, paytype.StepWait
	default:
		point.Situation = paytype.SituationPaid
	}
	return point
}

// need is what an order lacks, as its held payments are weighed one after another.
type need struct {
	currency string

	// unpaid is the price less the money that is accepted and stays. reopened is the part
	// of that which refunds took away, since a person may have accepted less than the price.
	unpaid, reopened int64

	// onHold is the money that is still to be weighed.
	onHold int64
}

// left is what stays of a payment once the refunds on their way have gone back.
func (a *answering) left(p Payment) int64 {
	left := p.Amount - p.Refunded
	for _, r := range a.refunds {
		if r.PaymentID == p.ID && r.Open() {
			left -= r.Amount
		}
	}
	return max(left, 0)
}

// weighable reports whether a payment is held only for how it adds up with the order's others.
func weighable(p Payment) bool {
	return p.State == paytype.StateHeld &&
		slices.Contains([]paytype.Reason{paytype.ReasonOrderAlreadyPaid, paytype.ReasonAmountDiffers, paytype.ReasonBalance}, p.Reason)
}

func (a *answering) need() need {
	n, price := need{currency: a.Received.Currency}, a.Due.Minor
	var accepted, staying int64
	for _, p := range a.own {
		counted := p.Currency == n.currency && p.Amount > 0
		switch {
		case weighable(p) && counted:
			n.onHold += a.left(p)
		case !slices.Contains([]paytype.State{paytype.StateCredited, paytype.StateReceived, paytype.StateDead}, p.State):
		// What cannot be added up has paid the order, until it goes back.
		case !counted && p.Kept():
			return need{}
		case counted:
			accepted, staying = accepted+p.Amount, staying+a.left(p)
			if price == 0 {
				price = p.Amount
			}
		}
	}
	if a.order.MarkedPaid && a.order.PaidBy == 0 {
		return need{}
	}
	n.unpaid, n.reopened = max(price-staying, 0), max(min(price, accepted)-staying, 0)
	return n
}

func (a *answering) held(p Payment, point Point, n *need) Point {
	c := a.caseOf(p, ofKind(paytype.CaseHeld))
	point.Situation, point.Step, point.CaseID = paytype.SituationHeld, paytype.StepDecide, c.ID
	left, paid := a.left(p), a.State == paytype.OrderPaid
	counted := weighable(p) && !point.Beside && p.Currency == n.currency && left > 0
	second := p.Reason == paytype.ReasonOrderAlreadyPaid && !point.Beside
	switch {
	case p.Reason == paytype.ReasonSameMoney:
		point.Situation, point.Step = paytype.SituationSameMoney, paytype.StepLookUp
	case p.Reason == paytype.ReasonUndeclared:
		point.Situation = paytype.SituationUndeclared
		if c.DeclaredElsewhere {
			point.Step = paytype.StepRelease
		} else if c.LostAttempt {
			point.Step = paytype.StepAssign
		}
	case p.Reason == paytype.ReasonNoOrder:
		point.Step = paytype.StepAssign
	case counted && (left == n.unpaid || n.onHold == n.unpaid) && (!second || n.reopened > 0 || !paid) && !a.order.closed():
		point.Step = paytype.StepRelease
		n.unpaid, n.reopened = n.unpaid-left, max(n.reopened-left, 0)
	case second && (paid || n.unpaid == 0) && (!counted || left > n.reopened):
		point.Situation, point.Step, point.Amount.Minor = paytype.SituationPaidTwice, paytype.StepGiveBack, left
		if counted {
			point.Amount.Minor -= n.reopened
			n.unpaid, n.reopened = n.unpaid-n.reopened, 0
		}
	}
	if counted {
		n.onHold -= left
	}
	return point
}
