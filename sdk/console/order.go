package console

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// order is the part of a timeline that is about what was searched for. A timeline
// can hold several orders: two accounts may use one transaction id, and a receipt
// may read like a reference.
type order struct {
	// reference is empty if no payment or declaration gives one.
	search, reference string

	payments []sdk.Payment
	cases    []sdk.Case
	events   []sdk.Event
}

// ordersIn returns the orders that search may mean, at least one.
func ordersIn(timeline sdk.Timeline, search string) []order {
	owner := ownersIn(timeline)
	var orders []order
	for _, reference := range owner.ordersNamed(timeline, search) {
		foreign := func(account, transactionID, named string) bool {
			return reference != "" && cmp.Or(owner.of(account, transactionID, named), reference) != reference
		}
		orders = append(orders, order{
			search: search, reference: reference,
			payments: slices.DeleteFunc(slices.Clone(timeline.Payments), func(p sdk.Payment) bool { return foreign(p.Account, p.TransactionID, p.Reference) }),
			cases:    slices.DeleteFunc(slices.Clone(timeline.Cases), func(c sdk.Case) bool { return foreign(c.Account, c.TransactionID, c.Reference) }),
			events:   slices.DeleteFunc(slices.Clone(timeline.Events), func(e sdk.Event) bool { return foreign(e.Account, e.TransactionID, e.Reference) }),
		})
	}
	return orders
}

type transaction struct{ account, id string }

// owners gives each transaction's order.
type owners map[transaction]string

// ownersIn believes a declaration over a payment, as the workers do, and no webhook.
func ownersIn(timeline sdk.Timeline) owners {
	o := make(owners)
	for _, p := range timeline.Payments {
		if p.TransactionID != "" {
			o[transaction{p.Account, p.TransactionID}] = p.Reference
		}
	}
	for _, e := range timeline.Events {
		if e.Kind == sdk.EventDeclaration && e.TransactionID != "" {
			o[transaction{e.Account, e.TransactionID}] = e.Reference
		}
	}
	return o
}

func (o owners) of(account, transactionID, reference string) string {
	return cmp.Or(o[transaction{account, transactionID}], reference)
}

// ordersNamed takes an order's own reference to mean only that order.
func (o owners) ordersNamed(timeline sdk.Timeline, search string) []string {
	var references []string
	for _, p := range timeline.Payments {
		if slices.Contains([]string{p.Reference, p.TransactionID, p.Receipt}, search) {
			references = append(references, o.of(p.Account, p.TransactionID, p.Reference))
		}
	}
	for _, e := range timeline.Events {
		if e.Kind == sdk.EventDeclaration && (e.Reference == search || e.TransactionID == search) {
			references = append(references, e.Reference)
		}
	}
	references = slices.DeleteFunc(references, func(reference string) bool { return reference == "" })
	switch {
	case len(references) == 0:
		return []string{""}
	case slices.Contains(references, search):
		return []string{search}
	default:
		slices.Sort(references)
		return slices.Compact(references)
	}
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

// deadCredit returns the case whose retry credits a dead payment. OnHeld or
// OnFailure may be dead too, but only the success handler's case has the amount.
func (o order) deadCredit(p sdk.Payment) string {
	for _, c := range slices.Backward(o.cases) {
		if c.Kind == sdk.CaseDead && c.Account == p.Account && c.TransactionID == p.TransactionID && c.Amount == p.Amount {
			return c.ID
		}
	}
	return ""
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
