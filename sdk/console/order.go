package console

import (
	"slices"

	"github.com/payonce/payonce/sdk"
)

// order is the timeline of one order.
type order struct {
	sdk.Timeline
	search string
}

// payment returns the newest payment in a state.
func (o order) payment(state sdk.State) (sdk.Payment, bool) {
	if i := slices.IndexFunc(o.Payments, func(p sdk.Payment) bool { return p.State == state }); i >= 0 {
		return o.Payments[i], true
	}
	return sdk.Payment{}, false
}

func (o order) openCase(kind sdk.CaseKind) (sdk.Case, bool) {
	if i := slices.IndexFunc(o.Cases, func(c sdk.Case) bool { return c.Kind == kind }); i >= 0 {
		return o.Cases[i], true
	}
	return sdk.Case{}, false
}

// deadCredit returns the case whose retry credits a dead payment. OnHeld or
// OnFailure may be dead too.
func (o order) deadCredit(p sdk.Payment) string {
	for _, c := range slices.Backward(o.Cases) {
		if c.Reason == sdk.ReasonHandlerFailed && c.Account == p.Account && c.TransactionID == p.TransactionID {
			return c.ID
		}
	}
	return ""
}

// last returns the latest event with one of the verdicts.
func (o order) last(verdicts ...sdk.Verdict) (sdk.Event, bool) {
	for _, e := range slices.Backward(o.Events) {
		if slices.Contains(verdicts, e.Verdict) {
			return e, true
		}
	}
	return sdk.Event{}, false
}

func (o order) awaits(kind sdk.EventKind) bool {
	return slices.ContainsFunc(o.Events, func(e sdk.Event) bool { return e.Kind == kind && e.Verdict == sdk.VerdictWaiting })
}

// lastAttempt is the attempt to pay that is most worth asking the provider about.
func (o order) lastAttempt() sdk.Event {
	if e, ok := o.last(sdk.VerdictDeclared, sdk.VerdictHint, sdk.VerdictAccepted, sdk.VerdictUnreadable); ok {
		return e
	}
	if len(o.Events) > 0 {
		return o.Events[len(o.Events)-1]
	}
	return sdk.Event{Reference: o.search}
}
