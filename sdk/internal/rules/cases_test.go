package rules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestWhatClosesACase(t *testing.T) {
	for _, kind := range CaseKinds() {
		require.True(t, MayDecide(kind, false, paytype.VerdictDismissed), kind)
		releasable := kind == paytype.CaseHeld || kind == paytype.CaseUnconfirmed
		require.Equal(t, releasable, MayDecide(kind, false, paytype.VerdictReleased), kind)
		require.Equal(t, releasable, MayDecide(kind, false, paytype.VerdictAssigned), kind)
		require.Equal(t, kind == paytype.CaseDead || kind == paytype.CaseRefund, MayDecide(kind, false, paytype.VerdictRetried), kind)
		require.Equal(t, kind == paytype.CaseUnreadable, MayDecide(kind, false, paytype.VerdictReprocessed), kind)
	}
	require.Len(t, CaseKinds(), 7)
	require.True(t, MayDecide(paytype.CaseUnconfirmed, true, paytype.VerdictReprocessed))
}

func TestAPaymentsCase(t *testing.T) {
	flag := pay(1, flagged)
	check(t, []row[paytype.CaseKind]{
		{"held", CaseOf(pay(2, aCopy)), paytype.CaseHeld},
		{"unconfirmed", CaseOf(pay(1, unconfirmed)), paytype.CaseUnconfirmed},
		{"flagged", CaseOf(flag), paytype.CaseFlagged},
		{"a dismissed flag", CaseOf(Dismissed(flag)), ""},
		{"a dismissed hold", CaseOf(Dismissed(pay(2, aCopy))), ""},
	})
}

func TestWhatADecisionDoesToAPayment(t *testing.T) {
	check(t, []row[string]{
		{"a release", standing(Released(pay(1, held(paytype.ReasonWithdrawn)))), "received"},
		{"a released row still needs an order", standing(Released(pay(2, fromLedger, aCopy))), "held no_order"},
		{"unless it was assigned", standing(Released(pay(2, fromLedger, assigned, aCopy))), "received"},
		{"a dismissal", standing(Dismissed(pay(2, aCopy))), "dismissed same_money"},
		{"no dismissal undoes a credit", standing(Dismissed(pay(1, flagged))), "credited"},
	})
}
