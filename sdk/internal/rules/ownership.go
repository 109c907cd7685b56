package rules

import (
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// Undeclared is a setting for the payments that were never declared.
type Undeclared string

// The settings. The zero value is that of a process which has none for the account.
const (
	CreditUndeclared Undeclared = "credit"
	// DefaultUndeclared credits them only in an installation that declares nothing.
	DefaultUndeclared Undeclared = "default"
	HoldUndeclared    Undeclared = "hold"
)

// Owns reports whether a payment is the app's. A reference is no proof, since two
// sites may share a wallet. The stricter of the policy and the payment's stamp applies.
func (c Policy) Owns(o Order, p Payment) bool {
	switch settings := []Undeclared{c.Undeclared, p.Undeclared}; {
	case o.Vouches(p):
		return true
	case o.declared(), slices.Contains(settings, HoldUndeclared):
		return false
	default:
		return !c.Declares || !slices.Contains(settings, DefaultUndeclared)
	}
}

// Vouches reports whether a declaration or a person has said that a payment is the order's.
func (o Order) Vouches(p Payment) bool {
	_, declared := o.AttemptOf(p)
	// A hint that names no transaction may mean any attempt of its reference.
	named := p.TransactionID == "" && slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return p.asProviderKnows().covers(a.Subject) })
	return declared || named || p.Assigned || (p.Waived != "" && (!o.declared() || !p.onlyConfirmed()))
}

// onlyConfirmed reports whether a person's release said only that the money came.
func (p Payment) onlyConfirmed() bool {
	return slices.Contains(unconfirmedReasons, p.Waived)
}

// foreign reports whether a payment only names the order, and is not the order's.
func (o Order) foreign(p Payment) bool {
	switch {
	case o.Vouches(p), o.hasDeclaredCopy(p), p.State == paytype.StateCredited, p.State == paytype.StateDead:
		return false
	case p.State == paytype.StateReceived, p.State == paytype.StateFailed:
		return o.declared()
	default:
		return p.Status != paytype.StatusSucceeded || p.Repeats() || p.Reason == paytype.ReasonUndeclared || p.Reason == paytype.ReasonNoOrder
	}
}

// hasDeclaredCopy reports whether an attempt was paid with what is taken for p's money.
// That copy is in no sum, so p stands for it.
func (o Order) hasDeclaredCopy(p Payment) bool {
	return p.Status == paytype.StatusSucceeded && !p.Repeats() && slices.ContainsFunc(o.Payments, func(other Payment) bool {
		if !other.Repeats() || other.SameAs != p.TransactionID {
			return false
		}
		_, declared := o.AttemptOf(other)
		return declared
	})
}

// own returns the order without the payments that only name it.
func (o Order) own() Order {
	o.Payments = slices.DeleteFunc(slices.Clone(o.Payments), o.foreign)
	return o
}
