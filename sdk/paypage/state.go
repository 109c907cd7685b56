package paypage

import (
	"slices"
	"time"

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
	p := page{Attempt: v.openAttempt()}
	inDoubt := p.Attempt.Account != "" && (!open || !query.Has("choose"))
	scanned := slices.IndexFunc(v.QRCodes, func(l sdk.Link) bool { return l.Reference == query.Get("scan") })
	switch {
	case v.Link.State == sdk.LinkPaid && v.AwaitsPerson:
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
	case inDoubt && unheard(p.Attempt):
		p.State = stateNoAnswer
	case inDoubt && (!open || (query.Has("returned") && !v.paidSince(p.Attempt.DeclaredAt))):
		p.State = stateWaiting
	case !open:
		p.State = stateExpired
	case len(v.Ways) == 0:
		p.State = stateNoWay
	default:
		p.State, p.Notice = stateChoose, v.notice(p.Attempt)
	}
	return p
}

func unheard(a sdk.Attempt) bool {
	return a.Waiting == sdk.WaitingForProvider || a.Waiting == sdk.WaitingForKeys
}

// openAttempt returns the newest that is open, and of those first one whose provider is not heard.
func (v *visit) openAttempt() (open sdk.Attempt) {
	for _, a := range v.Order.Attempts {
		if a.State == sdk.AttemptOpen && (unheard(a) || !unheard(open)) {
			open = a
		}
	}
	return open
}

// receipts returns the payments that count towards the order.
func (v *visit) receipts() []sdk.Payment {
	return slices.DeleteFunc(slices.Clone(v.Order.Payments), func(p sdk.Payment) bool {
		return p.State != sdk.StateCredited && p.State != sdk.StateReceived
	})
}

func (v *visit) paidSince(at time.Time) bool {
	return slices.ContainsFunc(v.receipts(), func(p sdk.Payment) bool { return p.ReceivedAt.After(at) })
}

// notice tells a buyer who is about to pay what became of the last try.
func (v *visit) notice(open sdk.Attempt) string {
	var last sdk.Attempt
	if n := len(v.Order.Attempts); n > 0 {
		last = v.Order.Attempts[n-1]
	}
	switch {
	case open.Account != "" && (unheard(open) || !v.paidSince(open.DeclaredAt)):
		return v.Say("notice.open", v.Money(open.Amount))
	case last.State == sdk.AttemptFailed && !v.paidSince(last.DeclaredAt):
		return v.Say("notice.failed")
	default:
		return ""
	}
}
