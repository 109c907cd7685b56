package rules

import (
	"testing"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestWhatMayBeAssigned(t *testing.T) {
	check(t, []row[bool]{
		{"money without an order", MayAssign(paytype.ReasonNoOrder, false), true},
		{"a row that only a file has", MayAssign(paytype.ReasonOnlyInStatement, false), true},
		{"an undeclared payment", MayAssign(paytype.ReasonUndeclared, false), true},
		{"one that was assigned wrongly", MayAssign(paytype.ReasonAmountDiffers, true), true},
		{"not a declared one", MayAssign(paytype.ReasonAmountDiffers, false), false},
		{"not a copy", MayAssign(paytype.ReasonSameMoney, false), false},
	})
}

func TestWhichPaymentsBroughtMoney(t *testing.T) {
	check(t, []row[bool]{
		{"a held one", BroughtMoney(paytype.StateHeld, paytype.ReasonNoOrder), true},
		{"a dismissed hold", BroughtMoney(paytype.StateDismissed, paytype.ReasonUndeclared), true},
		{"not one dismissed unconfirmed", BroughtMoney(paytype.StateDismissed, paytype.ReasonUnknownStatus), false},
		{"not a copy", BroughtMoney(paytype.StateHeld, paytype.ReasonSameMoney), false},
		{"not a failure", BroughtMoney(paytype.StateFailed, ""), false},
	})
}

func TestWhichSideHasAFinding(t *testing.T) {
	check(t, []row[paytype.FindingKind]{
		{"no order", FindingOf(paytype.ReasonNoOrder), paytype.FindingOnlyProvider},
		{"not listed", FindingOf(paytype.ReasonRefundNotListed), paytype.FindingOnlyOurs},
		{"another amount", FindingOf(paytype.ReasonProviderAmountDiffers), paytype.FindingDifferent},
	})
}
