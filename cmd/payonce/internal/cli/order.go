package cli

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk"
)

type transaction struct{ account, id string }

// owners gives each transaction's order. A timeline can hold several orders: two
// accounts may use one transaction id, and a receipt may read like a reference.
type owners map[transaction]string

// ownersIn believes a declaration over a payment, as the workers do.
func ownersIn(t sdk.Timeline) owners {
	o := make(owners)
	for _, p := range t.Payments {
		if p.TransactionID != "" {
			o[transaction{p.Account, p.TransactionID}] = p.Reference
		}
	}
	for _, e := range t.Events {
		if e.Kind == sdk.EventDeclaration && e.TransactionID != "" {
			o[transaction{e.Account, e.TransactionID}] = e.Reference
		}
	}
	return o
}

func (o owners) of(account, transactionID, reference string) string {
	return cmp.Or(o[transaction{account, transactionID}], reference)
}

// ordersNamed returns the references of the orders that id may mean. An order's
// own reference means only that order.
func ordersNamed(t sdk.Timeline, id string) []string {
	owner := ownersIn(t)
	var references []string
	for _, p := range t.Payments {
		if slices.Contains([]string{p.Reference, p.TransactionID, p.Receipt}, id) {
			references = append(references, owner.of(p.Account, p.TransactionID, p.Reference))
		}
	}
	for _, e := range t.Events {
		if e.Kind == sdk.EventDeclaration && (e.Reference == id || e.TransactionID == id) {
			references = append(references, e.Reference)
		}
	}
	if slices.Contains(references, id) {
		return []string{id}
	}
	slices.Sort(references)
	return slices.DeleteFunc(slices.Compact(references), func(reference string) bool { return reference == "" })
}

// withoutOtherOrders drops what belongs to an order that id does not mean.
func withoutOtherOrders(t sdk.Timeline, id string) sdk.Timeline {
	owner, meant := ownersIn(t), ordersNamed(t, id)
	foreign := func(account, transactionID, reference string) bool {
		order := owner.of(account, transactionID, reference)
		return order != "" && len(meant) > 0 && !slices.Contains(meant, order)
	}
	t.Payments = slices.DeleteFunc(slices.Clone(t.Payments), func(p sdk.Payment) bool { return foreign(p.Account, p.TransactionID, p.Reference) })
	t.Cases = slices.DeleteFunc(slices.Clone(t.Cases), func(c sdk.Case) bool { return foreign(c.Account, c.TransactionID, c.Reference) })
	t.Events = slices.DeleteFunc(slices.Clone(t.Events), func(e sdk.Event) bool { return foreign(e.Account, e.TransactionID, e.Reference) })
	return t
}
