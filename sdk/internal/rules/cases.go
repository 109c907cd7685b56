package rules

import (
	"maps"
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// decisions lists every kind of case, and what a person may do about it besides dismissing it.
var decisions = map[paytype.CaseKind][]paytype.Verdict{
	paytype.CaseHeld:        {paytype.VerdictReleased, paytype.VerdictAssigned},
	paytype.CaseUnconfirmed: {paytype.VerdictReleased, paytype.VerdictAssigned},
	paytype.CaseDifference:  nil,
	paytype.CaseFlagged:     nil,
	paytype.CaseDead:        {paytype.VerdictRetried},
	paytype.CaseUnreadable:  {paytype.VerdictReprocessed},
	paytype.CaseRefund:      {paytype.VerdictRetried},
}

// CaseKinds returns every kind of case.
func CaseKinds() []paytype.CaseKind { return slices.Sorted(maps.Keys(decisions)) }

// MayDecide reports whether a case can be closed with the verdict. unreadable says
// that it also stands for an unreadable webhook.
func MayDecide(kind paytype.CaseKind, unreadable bool, verdict paytype.Verdict) bool {
	return verdict == paytype.VerdictDismissed || slices.Contains(decisions[kind], verdict) ||
		(unreadable && slices.Contains(decisions[paytype.CaseUnreadable], verdict))
}

// CaseOf returns the kind of case that a payment stands in, or "". That of a dead
// payment is its job's.
func CaseOf(p Payment) paytype.CaseKind {
	switch {
	case p.Reason == "":
		return ""
	case p.State == paytype.StateHeld:
		return paytype.CaseHeld
	case p.State == paytype.StateUnconfirmed:
		return paytype.CaseUnconfirmed
	case p.State == paytype.StateCredited:
		return paytype.CaseFlagged
	default:
		return ""
	}
}

// Released returns a held payment on its way to the success handler. Of one that was
// taken for another's money, a release says only that it is not.
func Released(p Payment) Payment {
	if p.Reason == paytype.ReasonHandlerHeld {
		// It overrules the handler alone, and an earlier release stands.
		return Lifted(p)
	}
	if p.Reason != paytype.ReasonSameMoney {
		p.Waived = p.Reason
		return Lifted(p)
	}
	p.OtherMoney = true
	if p.Source == paytype.SourceLedger && !p.Assigned {
		p.Reason = paytype.ReasonNoOrder
		return p
	}
	return Lifted(p)
}

// Dismissed returns a payment whose case is closed with nothing done. A credit stands.
func Dismissed(p Payment) Payment {
	if p.State == paytype.StateCredited {
		p.Reason, p.Waived = "", p.Reason
	} else {
		p.State = paytype.StateDismissed
	}
	return p
}
