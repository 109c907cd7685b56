package rules

import (
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Closure is how a case was closed, and what has happened since.
type Closure struct {
	OfKind     paytype.CaseKind
	Verdict    paytype.Verdict
	ReopenedAt time.Time

	// These three are zero if no payment waited in the case.
	PaymentState  paytype.State
	PaymentReason paytype.Reason
	GivenBack     bool

	WorkGone, Overtaken bool
}

// Obstacle returns why the case cannot be reopened, or "".
func (c Closure) Obstacle() paytype.Obstacle {
	asDismissed := c.PaymentState == paytype.StateDismissed
	if c.OfKind == paytype.CaseFlagged {
		asDismissed = c.PaymentState == paytype.StateCredited && c.PaymentReason == ""
	}
	switch {
	case !c.ReopenedAt.IsZero():
		return paytype.ObstacleReopened
	case c.Verdict != paytype.VerdictDismissed:
		return paytype.ObstacleNotDismissed
	case c.GivenBack || c.PaymentState == paytype.StateRefunding:
		return paytype.ObstacleRefunded
	case c.WorkGone:
		return paytype.ObstaclePayloadGone
	// Dismissing a refund freed its sum, which another may have taken.
	case c.Overtaken || c.OfKind == paytype.CaseRefund || (c.PaymentState != "" && !asDismissed):
		return paytype.ObstacleOvertaken
	default:
		return ""
	}
}

// Reopened returns a payment as it was before its case was dismissed.
func Reopened(p Payment, kind paytype.CaseKind, reason paytype.Reason) Payment {
	switch kind {
	case paytype.CaseFlagged:
		p.Reason, p.Waived = reason, ""
	case paytype.CaseUnconfirmed:
		p.State = paytype.StateUnconfirmed
	case paytype.CaseDead:
		p.State = paytype.StateDead
	default:
		p.State = paytype.StateHeld
	}
	return p
}
