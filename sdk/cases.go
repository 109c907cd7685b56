package sdk

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Case is something that stays open until a person acts.
type Case struct {
	// ID names the case in [Client.Release], [Client.Retry], [Client.Reprocess]
	// and [Client.Dismiss]. Each opening of a case has its own.
	ID   string
	Kind CaseKind

	Account       string
	AccountKey    string
	Merchant      string
	TransactionID string
	Reference     string

	// Receipt is the payment's. A row of a statement may have no other name.
	Receipt string

	// Reason is set for a held, unconfirmed or flagged payment. It is
	// [ReasonHandlerFailed] for a dead success handler, and empty for other dead work.
	Reason Reason

	// Detail says more, in English: dead work's name and last error, say, or why a
	// webhook is unreadable. It may hold outside text.
	Detail string

	// SameAs is set under [ReasonSameMoney]: the transaction whose money this probably is.
	SameAs string

	// DeclaredOn may be set under [ReasonUndeclared]: another of the merchant's accounts, on
	// which this very transaction id was declared. The two are probably one wallet.
	DeclaredOn string

	// LostAttempt may be set under [ReasonUndeclared]: Reference is no order's, but looks
	// like that of an attempt which a restore has erased. [Client.Assign] is then the cure.
	LostAttempt bool

	// Test means that the money is not real.
	Test bool

	// Work is a dead task's type, or the name of a dead handler, such as "success".
	Work string

	// Unreadable means that [Client.Reprocess] applies. Besides a [CaseUnreadable],
	// it is set for the [CaseUnconfirmed] that one becomes if the provider does not
	// confirm the payment that it names. A query for either kind finds that case.
	Unreadable bool

	// Assigned means that a person has said which order the payment is for.
	Assigned bool

	// Amount and DeclaredAmount have an empty Currency where they are unknown.
	Amount         Money
	DeclaredAmount Money

	// Currency is that of the payment, else of its order, else of its account, or "".
	// It tells what a typed "FCFA" stands for; see [paytype.ParseCurrency].
	Currency string

	// Since is when it opened. Under [ReasonRestored], the period from Since to Until
	// may be missing. Each merchant has such a case, about all its accounts. With several
	// merchants, one more has no account, and dismissing that one dismisses them all.
	Since, Until time.Time
}

// Allows reports whether a decision, such as [VerdictReleased], fits this sort of case.
func (c Case) Allows(decision Verdict) bool {
	switch {
	case decision == VerdictAssigned && !rules.MayAssign(c.Reason, c.Assigned), decision == VerdictReleased && rules.NeedsOrder(c.Reason, c.Reference):
		return false
	default:
		return rules.MayDecide(c.Kind, c.Unreadable, decision)
	}
}

// CaseQuery selects cases. Zero fields do not narrow.
type CaseQuery struct {
	Scope Scope

	// Account is a name or a key.
	Account string

	Kind   CaseKind `validate:"key"`
	Reason Reason   `validate:"key"`

	// Search is a case's ID, a transaction id, an order reference, or the receipt of
	// money that only a ledger or a statement tells of.
	Search string `validate:"key"`

	// Limit is the page's size, by default 50.
	Limit int `validate:"gte=0,lte=1000"`

	Cursor string
}

// Cases lists what awaits a person, oldest first.
func (c *Client) Cases(ctx context.Context, q CaseQuery) (Page[Case], error) {
	filter, err := c.caseFilter(ctx, q)
	if err != nil {
		return Page[Case]{}, err
	}
	rows, err := cases.List(ctx, c.general, filter)
	if err != nil {
		return Page[Case]{}, fmt.Errorf("list cases: %w", err)
	}
	return newPage(rows, filter.Limit-1, newCase, func(row cases.Case) cursor { return cursor{At: row.Since, ID: row.Number} }), nil
}

// CountCases counts the open cases by kind, in a scope and, unless it is "", of one account.
func (c *Client) CountCases(ctx context.Context, scope Scope, account string) (map[CaseKind]int, error) {
	keys, err := c.keysInScope(ctx, scope, account)
	if err != nil {
		return nil, err
	}
	rows, err := cases.CountsOf(ctx, c.general, keys)
	if err != nil {
		return nil, fmt.Errorf("count cases: %w", err)
	}
	counts := make(map[CaseKind]int)
	for _, row := range rows {
		counts[row.Kind] = row.Count
	}
	return counts, nil
}

// caseFilter checks a query. Its Limit is one more than the page's size.
func (c *Client) caseFilter(ctx context.Context, q CaseQuery) (cases.Filter, error) {
	if err := valid.Struct(q); err != nil {
		return cases.Filter{}, err
	}
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return cases.Filter{}, err
	}
	filter := cases.Filter{Kind: q.Kind, Reason: q.Reason, PastTime: from.At, PastNumber: from.ID, Limit: cmp.Or(q.Limit, defaultPageSize) + 1}
	if q.Search != "" {
		filter.Names = []string{q.Search}
	}
	filter.AccountKeys, err = c.keysInScope(ctx, q.Scope, q.Account)
	return filter, err
}

func newCase(row cases.Case) Case {
	c := Case{
		ID: row.ID, Work: row.Work, Kind: row.Kind,
		Account: row.Account, AccountKey: row.AccountKey, Merchant: row.Merchant,
		TransactionID: row.TransactionID, Reference: row.Reference, Receipt: row.Receipt,
		Reason: row.Reason, Detail: row.Detail, Assigned: row.Assigned, Unreadable: row.Unreadable(), Since: row.Since,
		Test: row.Test, Until: row.RestoredAt(),
		Currency:       row.ExpectedCurrency(),
		Amount:         Money{Minor: row.Amount, Currency: row.Currency},
		DeclaredAmount: Money{Minor: row.DeclaredAmount, Currency: row.DeclaredCurrency},
	}
	switch {
	case row.DeclaredOn != "":
		c.DeclaredOn = row.DeclaredOn
		c.Detail = fmt.Sprintf("its id was declared on account %q, which was probably renamed without its Key: do not refund it, but check the amount and release it", c.DeclaredOn)
	case row.Forgotten && rules.IsAttemptReference(row.Reference):
		c.LostAttempt = true
		c.Detail = "its reference looks like that of an attempt which a restore has erased: assign it to its order, since a release would credit that reference"
	case row.Reason == ReasonUndeclared:
		c.Detail = "it was never declared, so it may be another site's. An account with CreditUndeclared credits such payments, unless they name an order that has attempts"
	case row.Reason == ReasonSameMoney:
		c.SameAs = row.Detail
		c.Detail = fmt.Sprintf("it has the id or the receipt of transaction %q, so it is probably the same money: dismiss it, or release it if it is other money", c.SameAs)
	}
	return c
}
