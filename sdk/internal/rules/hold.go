package rules

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// Policy is the settings that decide between a hold and a credit.
type Policy struct {
	// Undeclared is the worker's own setting for the payment's account.
	Undeclared Undeclared

	// Declares means that the installation does more than receive webhooks.
	Declares bool

	AllowSeveralPayments bool
}

// declaration returns the attempt that a payment is compared with, if any.
func (o Order) declaration(p Payment) Attempt {
	own, found := o.AttemptOf(p)
	switch {
	case found && own.Live() && o.linked() && !o.InParts() && !o.MarkedPaid:
		// Expect takes no lock and so refuses no price, but only the link's pays the order.
		own.Amount, own.Currency = o.Link.Amount, o.Link.Currency
		return own
	case found || !p.Assigned:
		return own
	case o.InParts():
		// Any amount may be a part.
		return Attempt{}
	case o.linked():
		return Attempt{Amount: o.Link.Amount, Currency: o.Link.Currency, WithdrawnAt: o.Link.CancelledAt}
	default:
		return o.latest()
	}
}

// Complete returns a payment under its order's reference, with what was declared for it.
func (o Order) Complete(p Payment) Payment {
	a := o.declaration(p)
	own, isOwn := o.AttemptOf(p)
	if isOwn && own.Started() {
		p.AttemptReference = own.Reference
	}
	if o.Reference != "" {
		p.Reference = o.Reference
	}
	if isOwn || p.Assigned {
		p.Metadata = cmp.Or(a.Metadata, p.Metadata, o.Link.Metadata)
	}
	if a.Currency != "" {
		p.DeclaredAmount, p.DeclaredCurrency = a.Amount, a.Currency
	}
	// Only a declaration of this very transaction says what it was created for.
	if p.Currency == "" && p.Status == paytype.StatusSucceeded && isOwn && (own.TransactionID != "" || own.Started()) {
		p.Amount, p.Currency, p.AmountUnverified = own.Amount, own.Currency, true
	}
	return p
}

// Decide returns a success as credited, or as held with the reason.
func (c Policy) Decide(o Order, p Payment) Payment {
	reason := c.holdReason(o, p)
	p = o.Complete(p)
	p.State, p.Reason = paytype.StateCredited, reason
	if reason != "" {
		p.State = paytype.StateHeld
		return p
	}
	return o.asPart(p)
}

// HeldByHandler returns a payment that the rules would credit as held for the app's own reason.
func HeldByHandler(p Payment, reason string) Payment {
	if p.State == paytype.StateCredited {
		p.State, p.Reason, p.HandlerHold = paytype.StateHeld, paytype.ReasonHandlerHeld, reason
		p.Part, p.Remaining = false, 0
	}
	return p
}

// ReleasedFromHandler reports whether a person has overruled the success handler's hold.
func ReleasedFromHandler(p Payment) bool {
	return p.HandlerHold != "" && p.Reason != paytype.ReasonHandlerHeld
}

// A release overrules what the person was shown. That includes the amount in
// every case, but not that the order has been paid in full in the meantime.
func (c Policy) holdReason(o Order, p Payment) paytype.Reason {
	a, ours := o.declaration(p), c.Owns(o, p)
	p = o.Complete(p)
	second := o.paidBesides(p.ID) && !c.AllowSeveralPayments
	switch {
	case p.Repeats():
		return paytype.ReasonSameMoney
	case !ours:
		return paytype.ReasonUndeclared
	case o.InParts():
		return o.partHoldReason(p, a)
	case second && !o.stillDue(p) && p.Waived != paytype.ReasonOrderAlreadyPaid:
		return paytype.ReasonOrderAlreadyPaid
	case p.Currency == "":
		return paytype.ReasonNoAmount
	case !a.WithdrawnAt.IsZero() && (p.Waived == "" || p.onlyConfirmed()):
		return paytype.ReasonWithdrawn
	case p.Waived != "":
		return ""
	case amountDiffers(p):
		return paytype.ReasonAmountDiffers
	case second:
		return paytype.ReasonBalance
	default:
		return ""
	}
}

// stillDue reports whether a payment fits into what earlier credits left unpaid.
func (o Order) stillDue(p Payment) bool {
	due, credited := o.Due(), int64(0)
	for _, other := range o.Payments {
		if other.ID != p.ID && other.counts() {
			if other.Currency != due.Currency {
				return false
			}
			credited += other.Amount - other.Refunded
		}
	}
	return credited > 0 && p.Currency == due.Currency && p.Amount-p.Refunded <= due.Minor-credited
}

func amountDiffers(p Payment) bool {
	return p.DeclaredCurrency != "" && (p.Amount != p.DeclaredAmount || p.Currency != p.DeclaredCurrency)
}

// Reconsider returns what becomes of a held or credited payment now that more has
// been declared. A held one may be received again, and a credited one flagged.
func (c Policy) Reconsider(o Order, p Payment) Payment {
	own, isOwn := o.AttemptOf(p)
	byID, neverDeclared := isOwn && own.TransactionID != "", p.DeclaredCurrency == ""
	next := o.Complete(p)
	switch {
	// The ledger's word and a reference are not enough: another site may share the wallet.
	case WithoutOrder(p) && !isOwn:
		return p
	// No declaration answers the app's own objection.
	case p.Reason == paytype.ReasonHandlerHeld:
		return p
	// What is left of it is not what was declared.
	case p.State == paytype.StateHeld && p.Refunded > 0:
		return p
	// Another attempt, such as one for the balance, says nothing about this payment.
	case p.State == paytype.StateHeld && (byID || neverDeclared || (isOwn && p.Reason == paytype.ReasonUndeclared)):
		if c.holdReason(o, p) != p.Reason {
			next.State, next.Reason = paytype.StateReceived, ""
		}
		return next
	case p.State == paytype.StateCredited && p.Source != paytype.SourceImport && (byID || (isOwn && neverDeclared)) && next != p:
		if next.Reason = c.flagReason(o, p, next); !p.Part {
			next = o.asPart(next)
		}
		return next
	default:
		return p
	}
}

// flagReason returns what a declaration that came after the credit contradicts, or "".
func (c Policy) flagReason(o Order, credited, declared Payment) paytype.Reason {
	moved := declared.Reference != credited.Reference
	switch {
	case o.InParts() && !credited.Part && o.exceeds(declared):
		return paytype.ReasonExceedsRemaining
	case moved && o.paidBesides(credited.ID) && !c.AllowSeveralPayments:
		return paytype.ReasonOrderAlreadyPaid
	case amountDiffers(declared):
		return paytype.ReasonAmountDiffers
	case moved:
		return paytype.ReasonReferenceDiffers
	default:
		return ""
	}
}

// Foresee returns an order as the workers will leave it, if no handler fails.
func (c Policy) Foresee(o Order) Order {
	o.Payments = slices.Clone(o.Payments)
	for i, p := range o.Payments {
		switch p.State {
		case paytype.StateReceived:
			o.Payments[i] = c.Decide(o, p)
			if o.Payments[i].Completes() && !o.MarkedPaid && o.Reference != "" {
				o.MarkedPaid, o.PaidBy = true, p.ID
			}
		case paytype.StateCredited, paytype.StateHeld:
		default:
			o.Payments[i] = o.Complete(p)
		}
	}
	return o
}

// Outlook returns a payment as the workers will leave it, except that one which
// they will credit is still received.
func (c Policy) Outlook(o Order, p Payment) Payment {
	i := slices.IndexFunc(o.Payments, func(other Payment) bool { return other.ID == p.ID })
	if i < 0 {
		i, o.Payments = len(o.Payments), append(slices.Clip(o.Payments), p)
	}
	return notYetCredited(o.Payments[i], c.Foresee(o).Payments[i])
}

func notYetCredited(stored, foreseen Payment) Payment {
	if foreseen.State == paytype.StateCredited {
		foreseen.State = stored.State
	}
	return foreseen
}
