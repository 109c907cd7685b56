package rules

import (
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// InParts reports whether the app has allowed the order to be paid in parts.
func (o Order) InParts() bool { return o.Total > 0 }

// lastPart returns the part that was credited last, which left the least to pay.
func (o Order) lastPart() (last Payment, found bool) {
	for _, p := range o.Payments {
		if p.Part && (!found || p.Remaining < last.Remaining) {
			last, found = p, true
		}
	}
	return last, found
}

// begun reports whether a part was ever credited. The order's total is then fixed.
func (o Order) begun() bool {
	_, found := o.lastPart()
	return found
}

// Remaining returns what is still to pay. No refund raises it.
func (o Order) Remaining() paytype.Money {
	left := o.Due()
	if o.MarkedPaid || o.credited() {
		left.Minor = 0
	} else if last, found := o.lastPart(); found {
		left.Minor = last.Remaining
	}
	return left
}

// closed reports whether the order takes no more parts, though some of it may be unpaid.
func (o Order) closed() bool { return o.Cancelled() || (o.linked() && o.MarkedExpired) }

func (o Order) partlyPaid() bool {
	return o.InParts() && !o.closed() && slices.ContainsFunc(o.Payments, Payment.counts)
}

// asPart returns a payment that is being credited, with what that leaves to pay.
func (o Order) asPart(p Payment) Payment {
	if !o.InParts() {
		return p
	}
	left := o.Remaining()
	p.Part, p.Remaining = true, left.Minor
	if p.Currency == left.Currency {
		p.Remaining = max(left.Minor-(p.Amount-p.Refunded), 0)
	}
	return p
}

// ImportedPart returns a payment that the app has credited itself as a part of the order. It
// reports false if the order needs no part, or nothing says how much the payment was.
func (o Order) ImportedPart(p Payment) (Payment, bool) {
	p = o.Complete(p)
	return o.asPart(p), o.InParts() && !o.MarkedPaid && !p.Part && p.Currency != ""
}

func (o Order) exceeds(p Payment) bool {
	left := o.Remaining()
	return p.Currency != left.Currency || p.Amount-p.Refunded > left.Minor
}

// partHoldReason is the end of [Policy.holdReason] for an order in parts. No setting
// lets a part exceed what remains.
func (o Order) partHoldReason(p Payment, a Attempt) paytype.Reason {
	left, overpaymentSeen := o.Remaining().Minor, p.Waived == paytype.ReasonOrderAlreadyPaid
	// A part that came before the order was cancelled stands, unless it would undo that by paying it.
	inTime := p.ClaimedAt.Before(a.WithdrawnAt) && p.Amount < left
	switch {
	case left == 0 && !overpaymentSeen:
		return paytype.ReasonOrderAlreadyPaid
	case p.Currency == "":
		return paytype.ReasonNoAmount
	case o.exceeds(p) && !overpaymentSeen && p.Waived != paytype.ReasonExceedsRemaining:
		return paytype.ReasonExceedsRemaining
	case (o.closed() || !a.WithdrawnAt.IsZero()) && !inTime && (p.Waived == "" || p.onlyConfirmed()):
		return paytype.ReasonWithdrawn
	case p.Waived == "" && amountDiffers(p):
		return paytype.ReasonAmountDiffers
	default:
		return ""
	}
}

// Unfinished returns an order's first part, and the sum that is kept of all its parts
// if the order was closed before it was paid. A person must say what becomes of that.
func (o Order) Unfinished() (first Payment, kept paytype.Money) {
	kept.Currency = o.Currency
	for _, p := range o.Payments {
		if p.Part && (first.ID == 0 || p.Remaining > first.Remaining) {
			first = p
		}
		if p.Part && p.Currency == o.Currency && o.closed() && o.Remaining().Minor > 0 {
			kept.Minor += p.Amount - p.Refunded
		}
	}
	return first, kept
}

// With returns the order as it is once one of its payments has been saved.
func (o Order) With(saved Payment) Order {
	o.Payments = slices.Clone(o.Payments)
	if i := slices.IndexFunc(o.Payments, func(p Payment) bool { return p.ID == saved.ID }); i >= 0 {
		o.Payments[i] = saved
	}
	return o
}

// ClosedByNow reports whether an order in parts has ended. Only then can a credit
// change what [Order.Unfinished] returns.
func (o Order) ClosedByNow() bool { return o.InParts() && o.closed() }
