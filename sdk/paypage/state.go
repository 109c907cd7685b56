package paypage

import (
	"slices"

	"github.com/payonce/payonce/sdk"
)

// state is what the page tells the buyer. It names that message.
type state string

const (
	stateChoose    state = "choose"
	statePayer     state = "payer"
	stateScan      state = "scan"
	stateWaiting   state = "waiting"
	stateNoAnswer  state = "no_answer"
	stateNoWay     state = "no_way"
	stateLookedAt  state = "looked_at"
	statePaid      state = "paid"
	statePaidTwice state = "paid_twice"
	stateRefunded  state = "refunded"
	stateCancelled state = "cancelled"
	stateExpired   state = "expired"
	stateUnknown   state = "unknown"
	stateDown      state = "down"
)

// page is what one answer shows besides the order itself.
type page struct {
	State state

	// Notice stands above the form. Problem is what was wrong with the last try, in the field named Wrong, if any.
	Notice, Problem, Wrong string

	// Chosen is the way whose provider needs a payer.
	Chosen sdk.Way

	// Attempt is the one that the buyer may just have paid, and Scan its QR code.
	Attempt sdk.Attempt
	Scan    sdk.Link
}

// page words the order. Money that came, or may have, is told of before anything else.
func (v *visit) page() page {
	query, open := v.r.URL.Query(), v.Link.State == sdk.LinkOpen
	p, latest := page{Attempt: v.openAttempt()}, v.latestAttempt()
	scanned := slices.IndexFunc(v.QRCodes, func(l sdk.Link) bool { return l.Reference == query.Get("scan") })
	returned := query.Has("returned") || query.Has("scan")
	switch {
	case v.Link.State == sdk.LinkPaid && v.holdsMoney():
		p.State = statePaidTwice
	case v.Link.State == sdk.LinkPaid:
		p.State = statePaid
	case v.AwaitsPerson:
		p.State = stateLookedAt
	case v.Link.State == sdk.LinkRefunded:
		p.State = stateRefunded
	case v.Link.State == sdk.LinkCancelled:
		p.State = stateCancelled
	case scanned >= 0:
		p.State, p.Scan = stateScan, v.QRCodes[scanned]
		p.Attempt = v.Order.Attempts[slices.IndexFunc(v.Order.Attempts, func(a sdk.Attempt) bool { return a.Reference == p.Scan.Reference })]
		if v.unanswered() {
			p.Notice = v.Say("notice.no_answer")
		}
	case v.unanswered() && (!open || !query.Has("choose")):
		p.State = stateNoAnswer
	case (!open && p.Attempt.State == sdk.AttemptOpen) || (returned && latest.State == sdk.AttemptOpen):
		p.State = stateWaiting
	case !open:
		p.State = stateExpired
	case len(v.Ways) == 0:
		p.State = stateNoWay
	default:
		p.State, p.Notice = stateChoose, v.notice(p.Attempt, latest)
	}
	return p
}

// unanswered leaves out the waits that are not the provider's doing.
func (v *visit) unanswered() bool {
	return v.Order.Answer.Unanswered == sdk.WaitingForProvider || v.Order.Answer.Unanswered == sdk.WaitingForKeys
}

// holdsMoney is true only of money that is known to have come, and for this order.
func (v *visit) holdsMoney() bool {
	return slices.ContainsFunc(v.Order.Answer.Points, func(p sdk.Point) bool {
		return !p.Beside && (p.Situation == sdk.SituationPaidTwice || p.Situation == sdk.SituationHeld || p.Situation == sdk.SituationCreditFailed)
	})
}

// latestAttempt and openAttempt return the newest of those that were declared here, or the zero attempt.
func (v *visit) latestAttempt() sdk.Attempt { return v.newest(func(sdk.Attempt) bool { return true }) }

func (v *visit) openAttempt() sdk.Attempt {
	return v.newest(func(a sdk.Attempt) bool { return a.State == sdk.AttemptOpen })
}

func (v *visit) newest(fits func(sdk.Attempt) bool) sdk.Attempt {
	for _, a := range slices.Backward(v.Order.Attempts) {
		if !a.DeclaredAt.IsZero() && fits(a) {
			return a
		}
	}
	return sdk.Attempt{}
}

// receipts returns the payments that count towards the order.
func (v *visit) receipts() []sdk.Payment {
	return slices.DeleteFunc(slices.Clone(v.Order.Payments), func(p sdk.Payment) bool {
		return p.State != sdk.StateCredited && p.State != sdk.StateReceived
	})
}

// notice tells a buyer who is about to pay what became of earlier tries. An open one is told
// of even after another part has come, since two people may be paying at once.
func (v *visit) notice(open, latest sdk.Attempt) string {
	switch {
	case v.unanswered():
		return v.Say("notice.no_answer")
	case latest.State == sdk.AttemptFailed && open.State != sdk.AttemptOpen:
		return v.Say("notice.failed")
	case latest.State == sdk.AttemptFailed:
		return v.Say("notice.failed") + " " + v.Say("notice.open", v.Money(open.Amount))
	case open.State == sdk.AttemptOpen:
		return v.Say("notice.open", v.Money(open.Amount))
	default:
		return ""
	}
}
