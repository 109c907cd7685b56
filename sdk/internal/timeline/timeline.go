// Package timeline gathers what is stored about the order that a name leads to.
package timeline

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// mostEntries is how many rows of the audit log a timeline has at most.
const mostEntries = 500

// Timeline is a history of only the orders that were meant, under their own references.
type Timeline struct {
	History
	Orders    []string
	Merchants []string
	Truncated bool

	// Order is nil if the name leads to several orders or merchants. About says what it covers.
	Order *orders.Snapshot
	About orders.Query
}

// Read finds an order by any of its names. Run it in a snapshot.
func Read(ctx context.Context, snapshot pg.DB, scope []accounts.Record, name string, now time.Time) (Timeline, error) {
	h, err := readHistory(ctx, snapshot, scope, name, mostEntries+1)
	if err == nil && len(h.Entries)+len(h.Declarations)+len(h.Payments) == 0 && len(h.Cases) == 1 && h.Cases[0].ID == name {
		h, err = webhookHistory(ctx, snapshot, scope, name)
	}
	if err != nil {
		return Timeline{}, err
	}
	t := Timeline{History: h, Truncated: len(h.Entries) > mostEntries}
	t.Entries = h.Entries[:min(len(h.Entries), mostEntries)]
	t.Merchants = merchantsOf(scope, h.AccountKeys())
	cases := slices.Clone(h.Cases)
	t.narrowTo(t.renameAttempts(name))
	if len(t.Orders) > 1 || len(t.Merchants) > 1 {
		return t, nil
	}

	t.About = orders.Query{Now: now, WorkerLease: jobs.DefaultLease}
	if len(t.Merchants) == 1 {
		t.About.Merchant = t.Merchants[0]
	}
	switch {
	case len(t.Orders) == 1:
		t.About.Reference = t.Orders[0]
	case slices.ContainsFunc(t.subjects(), func(subject *rules.Subject) bool { return subject.Reference == name }):
		t.About.Reference = name
	default:
		t.About.TransactionIDs, t.About.Cases = []string{name}, cases
		for _, p := range t.Payments {
			if p.TransactionID != "" {
				t.About.TransactionIDs = append(t.About.TransactionIDs, p.TransactionID)
			}
		}
	}
	order, err := orders.Read(ctx, snapshot, t.About)
	if t.Order = &order; order.Link.ID != 0 {
		t.Orders = []string{t.About.Reference}
	}
	return t, err
}

func merchantsOf(accounts []accounts.Record, keys []string) []string {
	var merchants []string
	for _, account := range accounts {
		if slices.Contains(keys, account.Key) && !slices.Contains(merchants, account.Merchant) {
			merchants = append(merchants, account.Merchant)
		}
	}
	return merchants
}
