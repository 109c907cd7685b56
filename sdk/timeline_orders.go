package sdk

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk/internal/store"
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

// renameAttempts puts the order's reference where a provider gave a started
// attempt's, and returns search renamed likewise.
func (t *Timeline) renameAttempts(attempts []store.Declaration, search string) string {
	orders := make(map[string]string)
	for _, a := range attempts {
		orders[a.Reference] = a.Order()
	}
	for i, p := range t.Payments {
		t.Payments[i].Reference = cmp.Or(orders[p.Reference], p.Reference)
	}
	for i, e := range t.Events {
		t.Events[i].Reference = cmp.Or(orders[e.Reference], e.Reference)
	}
	return cmp.Or(orders[search], search)
}

// subject returns the order that the timeline is about, or the transactions that
// have none. It reports false if there are several.
func (t *Timeline) subject(history store.History, accounts []store.Account, search string) (of store.DossierQuery, single bool) {
	merchants := make(map[string]bool)
	keys := history.AccountKeys()
	for _, account := range accounts {
		if slices.Contains(keys, account.Key) {
			merchants[account.Merchant], of.Merchant = true, account.Merchant
		}
	}
	switch {
	case len(t.Orders) > 0:
		of.Reference = t.Orders[0]
	case slices.ContainsFunc(t.Events, func(e Event) bool { return e.Reference == search }):
		of.Reference = search
	default:
		of.TransactionIDs = []string{search}
		for _, p := range t.Payments {
			if p.TransactionID != "" {
				of.TransactionIDs = append(of.TransactionIDs, p.TransactionID)
			}
		}
		of.Cases = history.Cases
	}
	return of, len(t.Orders) <= 1 && len(merchants) <= 1
}
