package console

import (
	"slices"

	"github.com/payonce/payonce/sdk"
)

// order is the part of a timeline that is about what was searched for. A timeline
// can reach further: a refused webhook may name one order and another's transaction.
type order struct {
	search, reference string

	payments []sdk.Payment
	cases    []sdk.Case
	events   []sdk.Event
}

func orderIn(timeline sdk.Timeline, search string) order {
	o := order{search: search, reference: referenceOf(timeline, search)}
	transactions := map[string]bool{search: true}
	ours := func(id, reference string) bool {
		return (reference != "" && reference == o.reference) || (id != "" && transactions[id])
	}
	for _, e := range timeline.Events {
		if e.Kind == sdk.EventDeclaration && e.Reference == o.reference {
			transactions[e.TransactionID] = true
		}
	}
	for _, p := range timeline.Payments {
		if ours(p.TransactionID, p.Reference) || (p.Receipt == search && p.Reference == o.reference) {
			o.payments, transactions[p.TransactionID] = append(o.payments, p), true
		}
	}
	for _, c := range timeline.Cases {
		if ours(c.TransactionID, c.Reference) {
			o.cases = append(o.cases, c)
		}
	}
	for _, e := range timeline.Events {
		if ours(e.TransactionID, e.Reference) {
			o.events = append(o.events, e)
		}
	}
	return o
}

// referenceOf believes only payments and declarations about which order a name means.
func referenceOf(timeline sdk.Timeline, search string) string {
	var references []string
	for _, p := range timeline.Payments {
		if p.Reference == search || p.TransactionID == search || p.Receipt == search {
			references = append(references, p.Reference)
		}
	}
	for _, e := range timeline.Events {
		if e.Kind == sdk.EventDeclaration && (e.Reference == search || e.TransactionID == search) {
			references = append(references, e.Reference)
		}
	}
	if len(references) == 0 || slices.Contains(references, search) {
		return search
	}
	return references[0]
}

// payment returns the newest payment in a state.
func (o order) payment(state sdk.State) (sdk.Payment, bool) {
	if i := slices.IndexFunc(o.payments, func(p sdk.Payment) bool { return p.State == state }); i >= 0 {
		return o.payments[i], true
	}
	return sdk.Payment{}, false
}

func (o order) openCase(kind sdk.CaseKind) (sdk.Case, bool) {
	if i := slices.IndexFunc(o.cases, func(c sdk.Case) bool { return c.Kind == kind }); i >= 0 {
		return o.cases[i], true
	}
	return sdk.Case{}, false
}

// last returns the latest event with one of the verdicts.
func (o order) last(verdicts ...sdk.Verdict) (sdk.Event, bool) {
	for _, e := range slices.Backward(o.events) {
		if slices.Contains(verdicts, e.Verdict) {
			return e, true
		}
	}
	return sdk.Event{}, false
}

func (o order) awaits(kind sdk.EventKind) bool {
	return slices.ContainsFunc(o.events, func(e sdk.Event) bool { return e.Kind == kind && e.Verdict == sdk.VerdictWaiting })
}

// lastAttempt is the attempt to pay that is most worth asking the provider about.
func (o order) lastAttempt() sdk.Event {
	if e, ok := o.last(sdk.VerdictDeclared, sdk.VerdictHint, sdk.VerdictAccepted, sdk.VerdictUnreadable); ok {
		return e
	}
	if len(o.events) > 0 {
		return o.events[len(o.events)-1]
	}
	return sdk.Event{Reference: o.search}
}
