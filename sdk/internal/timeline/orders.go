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
func (s *Timeline) subjects() []*rules.Subject {
	var subjects []*rules.Subject
	for i := range s.Payments {
		subjects = append(subjects, &s.Payments[i].Subject)
	}
	for i := range s.Declarations {
		subjects = append(subjects, &s.Declarations[i].Subject)
	}
	for i := range s.Entries {
		subjects = append(subjects, &s.Entries[i].Subject)
	}
	for _, work := range [][]OpenWork{s.Jobs, s.Checks} {
		for i := range work {
			subjects = append(subjects, &work[i].Subject)
		}
	}
	return subjects
}

// renameAttempts puts the order's reference where a provider gave a started
// attempt's, drops the attempts that no buyer got, and returns name renamed likewise.
func (s *Timeline) renameAttempts(name string) string {
	orders := make(map[string]string)
	for _, d := range s.Declarations {
		orders[d.Reference] = d.Order()
	}
	s.Declarations = slices.DeleteFunc(s.Declarations, func(d rules.Attempt) bool { return !d.Offered() })
	for _, subject := range s.subjects() {
		subject.Reference = cmp.Or(orders[subject.Reference], subject.Reference)
	}
	return cmp.Or(orders[name], name)
}

// declared returns what the app itself has named.
func (s *Timeline) declared() []rules.Subject {
	var subjects []rules.Subject
	for _, e := range s.Entries {
		if e.Kind == paytype.EventDeclaration {
			subjects = append(subjects, e.Subject)
		}
	}
	for _, d := range s.Declarations {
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
func (s *Timeline) owners() owners {
	o := make(owners)
	for _, p := range s.Payments {
		o.add(p.Subject)
	}
	for _, d := range s.declared() {
		o.add(d)
	}
	return o
}

// ordersNamed takes an order's own reference to mean only that order.
func (s *Timeline) ordersNamed(name string, owner owners) []string {
	var references []string
	for _, p := range s.Payments {
		if slices.Contains([]string{p.Reference, p.TransactionID, p.Receipt}, name) {
			references = append(references, owner.of(p.Subject))
		}
	}
	for _, d := range s.declared() {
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
func (s *Timeline) narrowTo(name string) {
	owner := s.owners()
	if s.Orders = s.ordersNamed(name, owner); len(s.Orders) == 0 {
		return
	}
	foreign := func(subject rules.Subject) bool {
		order := owner.of(subject)
		return order != "" && !slices.Contains(s.Orders, order)
	}
	foreignWork := func(w OpenWork) bool { return foreign(w.Subject) }
	s.Payments = slices.DeleteFunc(s.Payments, func(p rules.Payment) bool { return foreign(p.Subject) })
	s.Refunds = slices.DeleteFunc(s.Refunds, func(r rules.Refund) bool { return foreign(r.Subject) })
	s.Declarations = slices.DeleteFunc(s.Declarations, func(d rules.Attempt) bool { return foreign(d.Subject) })
	s.Entries = slices.DeleteFunc(s.Entries, func(e audit.Entry) bool { return foreign(e.Subject) })
	s.Jobs, s.Checks = slices.DeleteFunc(s.Jobs, foreignWork), slices.DeleteFunc(s.Checks, foreignWork)
	s.Tasks = slices.DeleteFunc(s.Tasks, func(t jobs.OpenTask) bool { return foreign(t.Subject) })
	// A case stays within reach under the reference that lists show for it.
	s.Cases = slices.DeleteFunc(s.Cases, func(c cases.Case) bool { return c.Reference != name && foreign(c.Subject) })
}
