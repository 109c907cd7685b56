package sdk

import (
	"cmp"
	"slices"
)

// owners gives each transaction's order.
type owners map[accountTransaction]string

type accountTransaction struct{ account, id string }

// ownersIn believes a declaration over a payment, as the workers do, and no webhook.
func ownersIn(t Timeline) owners {
	o := make(owners)
	for _, p := range t.Payments {
		if p.TransactionID != "" {
			o[accountTransaction{p.Account, p.TransactionID}] = p.Reference
		}
	}
	for _, e := range t.Events {
		if e.Kind == EventDeclaration && e.TransactionID != "" {
			o[accountTransaction{e.Account, e.TransactionID}] = e.Reference
		}
	}
	return o
}

func (o owners) of(account, transactionID, reference string) string {
	return cmp.Or(o[accountTransaction{account, transactionID}], reference)
}

// ordersNamed takes an order's own reference to mean only that order.
func (o owners) ordersNamed(t Timeline, search string) []string {
	var references []string
	for _, p := range t.Payments {
		if slices.Contains([]string{p.Reference, p.TransactionID, p.Receipt}, search) {
			references = append(references, o.of(p.Account, p.TransactionID, p.Reference))
		}
	}
	for _, e := range t.Events {
		if e.Kind == EventDeclaration && (e.Reference == search || e.TransactionID == search) {
			references = append(references, e.Reference)
		}
	}
	if slices.Contains(references, search) {
		return []string{search}
	}
	slices.Sort(references)
	return slices.DeleteFunc(slices.Compact(references), func(reference string) bool { return reference == "" })
}

// narrowTo drops the orders that search does not mean. Following names can reach
// them: two accounts may use one transaction id, and a receipt may read like a reference.
func (t *Timeline) narrowTo(search string) {
	owner := ownersIn(*t)
	if t.Orders = owner.ordersNamed(*t, search); len(t.Orders) == 0 {
		return
	}
	foreign := func(account, transactionID, reference string) bool {
		order := owner.of(account, transactionID, reference)
		return order != "" && !slices.Contains(t.Orders, order)
	}
	t.Payments = slices.DeleteFunc(t.Payments, func(p Payment) bool { return foreign(p.Account, p.TransactionID, p.Reference) })
	t.Refunds = slices.DeleteFunc(t.Refunds, func(r Refund) bool { return foreign(r.Account, r.TransactionID, r.Reference) })
	t.Events = slices.DeleteFunc(t.Events, func(e Event) bool { return foreign(e.Account, e.TransactionID, e.Reference) })
	t.Tasks = slices.DeleteFunc(t.Tasks, func(o OpenTask) bool { return foreign(o.Account, o.TransactionID, o.Reference) })
	// A case stays within reach under the reference that lists show for it.
	t.Cases = slices.DeleteFunc(t.Cases, func(c Case) bool { return c.Reference != search && foreign(c.Account, c.TransactionID, c.Reference) })
}
