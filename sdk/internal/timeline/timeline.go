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

// mostEntries is how many rows of the audit log a story has at most.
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
func Read(ctx context.Context, snapshot pg.DB, accounts []accounts.Record, name string, now time.Time) (Timeline, error) {
	h, err := readHistory(ctx, snapshot, accounts, name, mostEntries+1)
	if err == nil && len(h.Entries)+len(h.Declarations)+len(h.Payments) == 0 && len(h.Cases) == 1 && h.Cases[0].ID == name {
		h, err = webhookHistory(ctx, snapshot, accounts, name)
	}
	if err != nil {
		return Timeline{}, err
	}
	s := Timeline{History: h, Truncated: len(h.Entries) > mostEntries}
	s.Entries = h.Entries[:min(len(h.Entries), mostEntries)]
	s.Merchants = merchantsOf(accounts, h.AccountKeys())
	cases := slices.Clone(h.Cases)
	s.narrowTo(s.renameAttempts(name))
	if len(s.Orders) > 1 || len(s.Merchants) > 1 {
		return s, nil
	}

	s.About = orders.Query{Now: now, WorkerLease: jobs.DefaultLease}
	if len(s.Merchants) == 1 {
		s.About.Merchant = s.Merchants[0]
	}
	switch {
	case len(s.Orders) == 1:
		s.About.Reference = s.Orders[0]
	case slices.ContainsFunc(s.subjects(), func(subject *rules.Subject) bool { return subject.Reference == name }):
		s.About.Reference = name
	default:
		s.About.TransactionIDs, s.About.Cases = []string{name}, cases
		for _, p := range s.Payments {
			if p.TransactionID != "" {
				s.About.TransactionIDs = append(s.About.TransactionIDs, p.TransactionID)
			}
		}
	}
	order, err := orders.Read(ctx, snapshot, s.About)
	s.Order = &order
	return s, err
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
