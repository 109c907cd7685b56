package rules

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk/paytype"
)

// FindingOf returns which side has a row that needs a person for this reason.
func FindingOf(reason paytype.Reason) paytype.FindingKind {
	switch reason {
	case paytype.ReasonProviderAmountDiffers, paytype.ReasonAmbiguous, paytype.ReasonRefundExceeds, paytype.ReasonNotInLedger:
		return paytype.FindingDifferent
	case paytype.ReasonPaymentNotListed, paytype.ReasonRefundNotListed:
		return paytype.FindingOnlyOurs
	default:
		return paytype.FindingOnlyProvider
	}
}

var nextSteps = map[paytype.Reason]string{
	paytype.ReasonNoOrder:               "Assign it to an order, or dismiss it.",
	paytype.ReasonOnlyInStatement:       "Look it up in the provider's dashboard. If it is there, assign it to an order; if not, dismiss it.",
	paytype.ReasonNoTransactionID:       "Find its transaction id (at Wave, the session id) in the provider's dashboard, and give that when you assign it.",
	paytype.ReasonNeverConfirmed:        "Look it up in the provider's dashboard. If it is there, release it; if not, dismiss it.",
	paytype.ReasonSameMoney:             "It has the id or the receipt of another payment. Dismiss it, or release it if it is other money.",
	paytype.ReasonUnknownType:           "Ask the provider what this money is, then dismiss the case with the answer.",
	paytype.ReasonNeverListed:           "Look it up in the provider's dashboard, and reconcile a statement that has it.",
	paytype.ReasonAmbiguous:             "See in the provider's dashboard which payment this is. Dismiss any held copy, then this case.",
	paytype.ReasonProviderAmountDiffers: "Ask the provider which amount is right, put your own books right, then dismiss the case.",
	paytype.ReasonPaymentNotListed:      "Ask the provider where the money is. The case closes by itself if the row turns up.",
	paytype.ReasonRefundNotListed:       "Ask the provider whether the money went back. The case closes by itself if the row turns up.",
	paytype.ReasonRefundOfUnknown:       "If its payment is among the differences, settle that first; if not, reconcile the payment's period. If it is not yours, dismiss the case.",
	paytype.ReasonOnlyAnnounced:         "Look it up in the provider's dashboard. If it is there and is no checkout, assign it to an order; if not, dismiss it.",
	paytype.ReasonNotInLedger:           "Look it up in the provider's dashboard. If it is there, dismiss the case; if not, remove the statement.",
	paytype.ReasonRefundNotRecorded:     "Look it up in the provider's dashboard. If the money went back, record the refund; if not, dismiss the case.",
	paytype.ReasonRefundExceeds:         "See whether the payment was refunded twice, then dismiss the case with the answer.",
}

// NextStep says what a person does about a finding that is, or will be, a case.
func NextStep(reason paytype.Reason) string { return nextSteps[reason] }

// NextStepForRow is [NextStep] for a row, which may not be a case yet.
func NextStepForRow(m Match, dryRun bool) string {
	asks := m.Outcome == RowAsks || m.Outcome == RowHints || m.Outcome == RowLifts
	switch {
	case asks && dryRun:
		return "A dry run does not ask the provider about it. If a real run does not settle it: " + NextStep(cmp.Or(m.Reason, paytype.ReasonNoOrder))
	case asks:
		return "A worker asks the provider about it. Reconcile again once one has."
	case m.Outcome == RowWaits && m.Reason != paytype.ReasonRefundOfUnknown:
		return "The other side may still come. Reconcile again later."
	default:
		return NextStep(m.Reason)
	}
}

// NextStepForAbsence is [NextStep] for a movement of ours, which may not be a case yet.
func NextStepForAbsence(absence Absence, reason paytype.Reason) string {
	switch absence {
	case AbsentForNow:
		return "The provider may still list it. Reconcile again in an hour."
	case AbsentAtEdge:
		return "It may be on a day that was not read. Reconcile the days around it too."
	default:
		return NextStep(reason)
	}
}

// NeedsOrder reports whether a payment must be assigned, since a release would credit it to nothing.
func NeedsOrder(reason paytype.Reason, reference string) bool {
	return reference == "" && FromBooks(reason)
}

// FromBooks reports whether a payment needs a person because only a row tells of it.
func FromBooks(reason paytype.Reason) bool {
	return reason == paytype.ReasonNoOrder || reason == paytype.ReasonOnlyInStatement || reason == paytype.ReasonNoTransactionID ||
		reason == paytype.ReasonOnlyAnnounced
}

// BroughtMoney reports whether a payment in this state is a success, and not another's over again.
func BroughtMoney(state paytype.State, reason paytype.Reason) bool {
	switch {
	case reason == paytype.ReasonSameMoney:
		return false
	case state == paytype.StateDismissed:
		return !slices.Contains(unconfirmedReasons, reason)
	default:
		return state != paytype.StateFailed && state != paytype.StateUnconfirmed
	}
}

var unconfirmedReasons = []paytype.Reason{
	paytype.ReasonNeverConfirmed, paytype.ReasonUnknownStatus, paytype.ReasonOnlyInStatement, paytype.ReasonNoTransactionID, paytype.ReasonOnlyAnnounced,
}

// MayAssign reports whether a person may say whose a payment is: nothing else does, or
// a person has before and may have been wrong.
func MayAssign(reason paytype.Reason, assigned bool) bool {
	return assigned || reason == paytype.ReasonUndeclared || FromBooks(reason)
}

// Assigned returns a payment on its way to the rules of an order that a person has named.
func Assigned(p Payment, reference string) Payment {
	p.Reference, p.AttemptReference, p.Assigned = reference, "", true
	p.DeclaredAmount, p.DeclaredCurrency, p.Waived = 0, "", ""
	return Lifted(p)
}
