package sdk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/valid"
)

const defaultCandidates = 20

// FindQuery is what a customer says about a payment.
type FindQuery struct {
	// Text is an order's reference, its number, a part or the beginning of it, a transaction id, a receipt, or the
	// payer's phone number, name or email, with or without an amount in francs.
	// Capitals, accents, spaces, punctuation and a country's prefix do not matter.
	Text string `validate:"notblank,key"`

	Scope Scope

	// Account, if set, limits the search to the account with this name or key.
	Account string

	// Limit is the most payments, and the most orders; by default 20.
	Limit int `validate:"gte=0,lte=1000"`
}

// Candidates are what a [FindQuery] may mean: the closest match first, and then
// the newest.
type Candidates struct {
	Payments []Payment

	// Orders are the declared orders that match and have no money among Payments.
	// [Client.OrderStatus] says where each stands.
	Orders []DeclaredOrder

	// More means that the limit left some out.
	More bool
}

// DeclaredOrder is an order as its latest matching attempt declared it, or else
// its payment link, which has no Account.
type DeclaredOrder struct {
	Merchant   string
	Reference  string
	Account    string
	Amount     Money
	DeclaredAt time.Time
}

// Find returns candidates for a person to choose from, archived ones included.
// A payment is found as soon as it is stored. A purged payer is not found.
// After an upgrade or a rebuild, inexact text reaches only the newest 30,000 of the
// payments that workers have yet to index.
func (c *Client) Find(ctx context.Context, q FindQuery) (Candidates, error) {
	if err := valid.Struct(q); err != nil {
		return Candidates{}, err
	}
	known, err := c.inScope(ctx, q.Scope, q.Account)
	if err != nil || len(known) == 0 {
		return Candidates{}, err
	}
	limit := cmp.Or(q.Limit, defaultCandidates)
	var merchants []string
	for _, account := range known {
		merchants = append(merchants, account.Merchant)
	}
	found, err := reports.Search(ctx, c.general, reports.Query{
		Merchants: merchants,
		Text:      strings.TrimSpace(q.Text), AccountKeys: accounts.Keys(known), Limit: limit + 1, Narrow: q.Scope.merchants != nil || q.Account != "",
	})
	if err != nil {
		return Candidates{}, fmt.Errorf("search: %w", err)
	}
	return newCandidates(found, limit), nil
}

func newCandidates(m reports.Matches, limit int) Candidates {
	type orderKey struct{ merchant, reference string }
	found := Candidates{More: len(m.Payments) > limit}
	shown := make(map[orderKey]bool)
	for i, row := range m.Payments {
		if i < limit {
			found.Payments = append(found.Payments, newPayment(row))
		}
		if row.Status == StatusSucceeded {
			shown[orderKey{row.Merchant, row.Reference}] = true
		}
	}
	var declared []DeclaredOrder
	for _, d := range m.Attempts {
		declared = append(declared, DeclaredOrder{Merchant: d.Merchant, Reference: d.Order(), Account: d.Account, Amount: d.Money(), DeclaredAt: d.DeclaredAt})
	}
	// A link is an exact match, so it comes first.
	for _, l := range m.Links {
		if !slices.ContainsFunc(declared, func(d DeclaredOrder) bool { return d.Merchant == l.Merchant && d.Reference == l.Reference }) {
			declared = slices.Insert(declared, 0, DeclaredOrder{Merchant: l.Merchant, Reference: l.Reference, Amount: l.Money(), DeclaredAt: l.CreatedAt})
		}
	}
	for _, d := range declared {
		order := orderKey{d.Merchant, d.Reference}
		switch {
		case shown[order]:
		case len(found.Orders) == limit:
			found.More = true
		default:
			shown[order] = true
			found.Orders = append(found.Orders, d)
		}
	}
	return found
}
