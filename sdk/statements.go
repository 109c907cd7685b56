package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/reconcile"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// ErrStatementNotFound means that no statement in scope has the id, or that it is removed already.
var ErrStatementNotFound = errors.New("no such statement")

// Statement is the record of a file that [Client.Reconcile] has kept. Those that were
// kept before schema 3 are one for each account, with no name.
type Statement struct {
	ID string

	Account, AccountKey, Merchant string

	// These are its [StatementFile]'s. Without a file, SHA256 is the digest of its rows.
	Name, SHA256, Layout, Zone string

	// The period that it was compared for runs from From to just before Until.
	From, Until time.Time

	Rows   int
	KeptBy string
	KeptAt time.Time

	// OpenRefunds counts the cases of [ReasonRefundNotRecorded] that removing it would end.
	OpenRefunds int

	// RemovedAt is zero while it is kept.
	RemovedBy, RemovedWhy string
	RemovedAt             time.Time
}

// StatementQuery selects statements. Zero fields do not narrow.
type StatementQuery struct {
	Scope Scope

	// Account is a name or a key.
	Account string

	ID string `validate:"key"`

	// From and Until keep those whose period overlaps theirs.
	From, Until time.Time

	// Removed lists those that were taken back, in place of those that are kept.
	Removed bool
}

// Statements lists statements, the last kept first.
func (c *Client) Statements(ctx context.Context, q StatementQuery) ([]Statement, error) {
	if err := valid.Struct(q); err != nil {
		return nil, err
	}
	known, err := c.inScope(ctx, q.Scope, q.Account)
	if err != nil {
		return nil, err
	}
	rows, err := reconcile.Statements(ctx, c.general, reconcile.StatementFilter{
		AccountKeys: accounts.Keys(known), ID: q.ID, From: q.From, Until: q.Until, Removed: q.Removed,
	})
	if err != nil {
		return nil, fmt.Errorf("list statements: %w", err)
	}
	var statements []Statement
	for _, row := range rows {
		statements = append(statements, newStatement(row))
	}
	return statements, nil
}

// RemovedStatement is what came of taking a statement back.
type RemovedStatement struct {
	Statement

	// Stayed are the payments among its rows that the provider or a person has since
	// confirmed. A claim is permanent, or a late webhook could bring its money again.
	Stayed []Payment
}

// RemoveStatement takes a statement back, with what it alone brought: rows, unconfirmed
// payments, cases, and the fees, times and payers that it gave to payments. If it is cut
// off, the statement is still listed: remove it again.
func (c *Client) RemoveStatement(ctx context.Context, id string, d Decision) (RemovedStatement, error) {
	if err := valid.Struct(d); err != nil {
		return RemovedStatement{}, err
	}
	known, err := c.inScope(ctx, d.Scope)
	if err != nil {
		return RemovedStatement{}, err
	}
	var found []reconcile.Statement
	if id != "" && text.CheckKey(id) == nil {
		if found, err = reconcile.Statements(ctx, c.general, reconcile.StatementFilter{AccountKeys: accounts.Keys(known), ID: id}); err != nil {
			return RemovedStatement{}, fmt.Errorf("read statement %s: %w", id, err)
		}
	}
	if len(found) == 0 {
		return RemovedStatement{}, fmt.Errorf("%w: %.64q", ErrStatementNotFound, id)
	}
	account := known[slices.IndexFunc(known, func(a accounts.Record) bool { return a.Key == found[0].AccountKey })]
	removed, stayed, err := c.keeper().Remove(ctx, account, found[0], d.signed())
	if err != nil {
		return RemovedStatement{}, fmt.Errorf("remove statement %s: %w", id, err)
	}
	result := RemovedStatement{Statement: newStatement(removed)}
	for _, p := range stayed {
		result.Stayed = append(result.Stayed, newPayment(p))
	}
	return result, nil
}

func newStatement(row reconcile.Statement) Statement {
	return Statement{
		ID: row.ID, Account: row.Account, AccountKey: row.AccountKey, Merchant: row.Merchant,
		Name: row.Name, SHA256: row.SHA256, Layout: row.Layout, Zone: row.Zone, From: row.Since, Until: row.Until, Rows: row.Rows, OpenRefunds: row.OpenRefunds,
		KeptBy: row.KeptBy, KeptAt: row.KeptAt, RemovedBy: row.RemovedBy, RemovedWhy: row.RemovedWhy, RemovedAt: row.RemovedAt,
	}
}
