package sdk

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/decisions"
	"github.com/payonce/payonce/sdk/internal/reconcile"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Reconciliation names a period of an account's books.
type Reconciliation struct {
	// Account is a name or a key.
	Account string `validate:"required,key"`
	Scope   Scope

	// The period runs from From to just before Until. Days begin in From's location.
	From, Until time.Time

	// Statement is the provider's side, such as Rows of package adapters/statement. It
	// is ranged over twice: nothing is stored unless all of it can be read. Without
	// it the ledger is read for this once, even if [Account.ReadLedger] is off.
	Statement iter.Seq2[LedgerRow, error]

	// File and By go on the statement's record. File is Info of package adapters/statement.
	File StatementFile
	By   string `validate:"key"`

	// DryRun stores nothing and opens no case. The provider is not asked about rows, and
	// a statement is compared alone, without the others that were kept.
	DryRun bool

	// Progress, if set, is told now and then how many rows a step has passed.
	Progress func(step ReconcileStep, rows int)
}

// Reconcile compares the provider's side of a period with ours. Payments gain their
// fee, time and payer, refunds that only the ledger knew are booked, and each difference
// becomes a case. Doing it again, or for an overlapping period, adds nothing twice.
// A statement moves no money, and [Client.RemoveStatement] takes it back.
//
// Differences are no error: see [BooksReport.Reconciled]. A ledger that cannot be read
// to the end is [ErrUnavailable] or [ErrCredentials], none at all [ErrUnsupported], and
// a statement that cannot be read, is another account's or contradicts a kept one [ErrInvalid].
// If this process lacks the account, a worker makes the calls.
func (c *Client) Reconcile(ctx context.Context, r Reconciliation) (BooksReport, error) {
	if err := valid.Struct(r); err != nil {
		return BooksReport{}, err
	}
	switch {
	case r.From.Year() < 2000 || !r.From.Before(r.Until):
		return BooksReport{}, valid.Error("Reconciliation.From", "must be set, and be before Until")
	case r.From.After(c.config.Now()):
		return BooksReport{}, valid.Error("Reconciliation.From", "is in the future")
	}
	account, err := c.oneAccount(ctx, r.Scope, r.Account)
	if err != nil {
		return BooksReport{}, err
	}
	if r.Progress == nil {
		r.Progress = func(ReconcileStep, int) {}
	}
	report, err := c.keeper().Reconcile(ctx, reconcile.Request{
		Account: account, Period: rules.Period{Since: r.From, Until: r.Until}, Statement: r.Statement, File: r.File, By: r.By,
		DryRun: r.DryRun, Progress: r.Progress,
	})
	if err == nil {
		report.Totals, report.Ours, err = c.bothSides(ctx, account, r.From, r.Until, report.Totals)
	}
	if err != nil {
		return BooksReport{}, fmt.Errorf("reconcile %s: %w", account.Name, err)
	}
	return report, nil
}

// BooksQuery names some days of an account's books.
type BooksQuery struct {
	// Account is a name or a key.
	Account string `validate:"required,key"`
	Scope   Scope

	// From is any moment of the first day. Days begin in its location.
	From time.Time
	Days int `validate:"gte=1,lte=366"`
}

// Books is how an account's books stand.
type Books struct {
	// LedgerOn is whether workers read the account's ledger. They have read it from
	// LedgerSince to LedgerReadUntil, and LedgerError is why they get no further.
	LedgerOn                     bool
	LedgerSince, LedgerReadUntil time.Time
	LedgerError                  string

	// Days are oldest first.
	Days []BookDay

	// Findings are their first 10,000 open differences, by time.
	Findings []Finding

	// Figures are of all the days together.
	Figures
}

// Books says which days agree with the provider, from what workers and [Client.Reconcile]
// have stored. It calls no provider and changes nothing.
func (c *Client) Books(ctx context.Context, q BooksQuery) (Books, error) {
	if err := valid.Struct(q); err != nil {
		return Books{}, err
	}
	account, err := c.oneAccount(ctx, q.Scope, q.Account)
	if err != nil {
		return Books{}, err
	}
	edges := make([]time.Time, q.Days+1)
	year, month, day := q.From.Date()
	for i := range edges {
		edges[i] = time.Date(year, month, day+i, 0, 0, 0, 0, q.From.Location())
	}
	tail, found, err := reconcile.LedgerTail(ctx, c.general, account.Key)
	state := Books{LedgerOn: found && !tail.Off, LedgerSince: tail.Since, LedgerReadUntil: tail.ReadUntil, LedgerError: tail.LastError}
	if err == nil {
		state.Days, state.Findings, state.Figures, err = c.keeper().Days(ctx, account, edges)
	}
	if err == nil {
		state.Totals, state.Ours, err = c.bothSides(ctx, account, edges[0], edges[q.Days], state.Totals)
	}
	if err != nil {
		return Books{}, fmt.Errorf("read the books of %s: %w", account.Name, err)
	}
	return state, nil
}

// bothSides sets our side beside the provider's, from where every list and chart takes it.
func (c *Client) bothSides(ctx context.Context, account accounts.Record, from, until time.Time, listed []LedgerTotals) (theirs, ours []LedgerTotals, err error) {
	var totals Totals
	rows, err := c.totalRows(ctx, reports.Filter{AccountKeys: []string{account.Key}, Bounds: periodOf(PaymentQuery{From: from, Until: until})})
	for _, row := range rows {
		// One wallet has one side, whatever its account was set to when the money came.
		row.Test = false
		totals.add(row)
	}
	for _, s := range totals.Sums {
		ours = append(ours, LedgerTotals{
			Gross: s.Received, Fees: s.Fees, Refunds: s.Refunded, ReturnedFees: s.ReturnedFees, Payments: s.Payments, UnknownFees: s.UnknownFees,
			OtherIn: Money{Currency: s.Received.Currency}, OtherOut: Money{Currency: s.Received.Currency},
		})
	}
	return reconcile.InCurrenciesOf(listed, ours), reconcile.InCurrenciesOf(ours, listed), err
}

// Assignment is a decision about whose a payment is.
type Assignment struct {
	Decision

	// Reference is the order, which need not be declared.
	Reference string `validate:"notblank,key"`

	// TransactionID is required if the case has none. It must be the id that the
	// payment's webhook would carry: that is what makes the webhook a duplicate.
	TransactionID string `validate:"key"`
}

// Assign gives a payment without an order, or an undeclared one, to an order. That
// settles only whose it is: the payment is then credited, or held again if the order
// is paid already or costs another amount.
func (c *Client) Assign(ctx context.Context, caseID string, a Assignment) error {
	if err := valid.Struct(a); err != nil {
		return err
	}
	return c.decide(ctx, caseID, a.Decision, func(ctx context.Context, ruling decisions.Ruling) error {
		return c.desk().Assign(ctx, ruling, a.Reference, a.TransactionID)
	})
}

func (c *Client) keeper() reconcile.Reconciler {
	return reconcile.Reconciler{Env: c.env, Pool: c.books, Window: c.config.PaymentWindow, WithinAllowance: c.checker.WithinAllowance}
}

// oneAccount prefers a name to a key.
func (c *Client) oneAccount(ctx context.Context, scope Scope, name string) (accounts.Record, error) {
	known, err := c.inScope(ctx, scope, name)
	if err != nil {
		return accounts.Record{}, err
	}
	for _, account := range known {
		if account.Name == name {
			return account, nil
		}
	}
	return known[0], nil
}
