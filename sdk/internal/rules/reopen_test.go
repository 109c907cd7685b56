package rules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestWhatKeepsACaseClosed(t *testing.T) {
	obstacle := func(kind paytype.CaseKind, state paytype.State, edits ...func(*Closure)) paytype.Obstacle {
		return edited(Closure{OfKind: kind, Verdict: paytype.VerdictDismissed, PaymentState: state}, edits...).Obstacle()
	}
	hold := func(edits ...func(*Closure)) paytype.Obstacle {
		return obstacle(paytype.CaseHeld, paytype.StateDismissed, edits...)
	}
	check(t, []row[paytype.Obstacle]{
		{"a dismissed hold", hold(), ""},
		{"a dismissed flag", obstacle(paytype.CaseFlagged, paytype.StateCredited), ""},
		{"a dismissed difference", obstacle(paytype.CaseDifference, ""), ""},
		{"released", hold(func(c *Closure) { c.Verdict = paytype.VerdictReleased }), paytype.ObstacleNotDismissed},
		{"reopened before", hold(func(c *Closure) { c.ReopenedAt = noon }), paytype.ObstacleReopened},
		{"refunded", hold(func(c *Closure) { c.GivenBack = true }), paytype.ObstacleRefunded},
		{"being refunded", obstacle(paytype.CaseHeld, paytype.StateRefunding), paytype.ObstacleRefunded},
		{"a purged task", obstacle(paytype.CaseDead, "", func(c *Closure) { c.WorkGone = true }), paytype.ObstaclePayloadGone},
		{"confirmed since", obstacle(paytype.CaseUnconfirmed, paytype.StateCredited), paytype.ObstacleOvertaken},
		{"an unanswered refund", obstacle(paytype.CaseRefund, ""), paytype.ObstacleOvertaken},
	})
}

func TestReopeningUndoesADismissal(t *testing.T) {
	for kind, p := range map[paytype.CaseKind]Payment{
		paytype.CaseHeld:        pay(2, aCopy),
		paytype.CaseUnconfirmed: pay(1, unconfirmed),
		paytype.CaseDead:        pay(1, in(paytype.StateDead)),
		paytype.CaseFlagged:     pay(1, flagged),
	} {
		require.Equal(t, p, Reopened(Dismissed(p), kind, p.Reason), kind)
	}
}
