package timeline

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// subjects returns the names on every row that may carry an attempt's reference.
func (t *Timeline) subjects() []*rules.Subject {
	var subjects []*rules.Subject
	for i := range t.Payments {
		subjects = append(subjects, &t.Payments[i].Subject)
	}
	for i := range t.Declarations {
		subjects = append(subjects, &t.Declarations[i].Subject)
	}
	for i := range t.Entries {
		subjects = append(subjects, &t.Entries[i].Subject)
	}
	for _, work := range [][]OpenWork{t.Jobs, t.Checks} {
		for i := range work {
			subjects = append(subjects, &work[i].Subject)
		}
	}
	return subjects
}

// renameAttempts puts the order's reference where a provider gave a started
// attempt's, drops the attempts that no buyer got, and returns name renamed likewise.
func (t *Timeline) renameAttempts(name string) string {
	orders := make(map[string]string)
	for _, d := range t.Declarations {
		orders[d.Reference] = d.Order()
	}
	t.Declarations = slices.DeleteFunc(t.Declarations, func(d rules.Attempt) bool { return !d.Offered() })
	for _, subject := range t.subjects() {
		subject.Reference = cmp.Or(orders[subject.Reference], subject.Reference)
	}
	return cmp.Or(orders[name], name)
}

// declared returns what the app itself has named.
func (t *Timeline) declared() []rules.Subject {
	var subjects []rules.Subject
	for _, e := range t.Entries {
		if e.Kind == paytype.EventDeclaration {
			subjects = append(subjects, e.Subject)
		}
	}
	for _, d := range t.Declarations {
		subjects = append(subjects, d.Subject)
	}
	return subjects
}

// owners gives each transaction's order.
type owners map[accountTransaction]string

type accountTransaction struct{ accountKey, id string }

func (o owners) add(s rules.Subject) {
	if s.TransactionID != "" {
		o[accountTransaction{s.AccountKey, s.TransactionID}] = s.Reference
	}
}

func (o owners) of(s rules.Subject) string {
	return cmp.Or(o[accountTransaction{s.AccountKey, s.TransactionID}], s.Reference)
}

// owners believes a declaration over a payment, as the workers do, and no webhook.
func (t *Timeline) owners() owners {
	o := make(owners)
	for _, p := range t.Payments {
		o.add(p.Subject)
	}
	for _, d := range t.declared() {
		o.add(d)
	}
	return o
}

// ordersNamed takes an order's own reference to mean only that order.
func (t *Timeline) ordersNamed(name string, owner owners) []string {
	var references []string
	for _, p := range t.Payments {
		if slices.Contains([]string{p.Reference, p.TransactionID, p.Receipt}, name) {
			references = append(references, owner.of(p.Subject))
		}
	}
	for _, d := range t.declared() {
		if d.Reference == name || d.TransactionID == name {
			references = append(references, d.Reference)
		}
	}
	if slices.Contains(references, name) {
		return []string{name}
	}
	slices.Sort(references)
	return slices.DeleteFunc(slices.Compact(references), func(reference string) bool { return reference == "" })
}

// narrowTo drops the orders that name does not mean. Following names can reach
// them: two accounts may use one transaction id, and a receipt may read like a reference.
func (t *Timeline) narrowTo(name string) {
	owner := t.owners()
	t.Orders = t.ordersNamed(name, owner)
	if len(t.Orders) == 0 {
		return
	}
	foreign := func(subject rules.Subject) bool {
		order := owner.of(subject)
		return order != "" && !slices.Contains(t.Orders, order)
	}
	foreignWork := func(w OpenWork) bool { return foreign(w.Subject) }
	t.Payments = slices.DeleteFunc(t.Payments, func(p rules.Payment) bool { return foreign(p.Subject) })
	t.Refunds = slices.DeleteFunc(t.Refunds, func(r rules.Refund) bool { return foreign(r.Subject) })
	t.Declarations = slices.DeleteFunc(t.Declarations, func(d rules.Attempt) bool { return foreign(d.Subject) })
	t.Entries = slices.DeleteFunc(t.Entries, func(e audit.Entry) bool { return foreign(e.Subject) })
	t.Jobs, t.Checks = slices.DeleteFunc(t.Jobs, foreignWork), slices.DeleteFunc(t.Checks, foreignWork)
	t.Tasks = slices.DeleteFunc(t.Tasks, func(task jobs.OpenTask) bool { return foreign(task.Subject) })
	// A case stays within reach under the reference that lists show for it.
	t.Cases = slices.DeleteFunc(t.Cases, func(c cases.Case) bool { return c.Reference != name && foreign(c.Subject) })
}
