package sdk

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payonce/payonce/sdk/internal/checkout"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Declaration is one attempt to pay an order.
type Declaration struct {
	// Account is the account's name.
	Account string `validate:"required"`

	// Reference is the order. Attempts that share it are attempts to pay the
	// same order, through any account of the merchant.
	Reference string `validate:"required,key"`

	Amount Money

	// TransactionID is the id that the provider returned at creation. Leave it
	// empty only if the provider gives none until someone pays.
	TransactionID string `validate:"key"`

	// Token is the per-payment secret that some providers return at creation and
	// repeat in the webhook. Only its hash is stored.
	Token string `validate:"max=4096"`

	// Data is whatever else the adapter needs to ask for the status. It is stored
	// as it is, so it must hold no secret.
	Data map[string]string `validate:"max=32,dive,keys,key,endkeys,key"`

	// ExpiresAt ends the payment window. The default is now plus
	// [Config.PaymentWindow].
	ExpiresAt time.Time
}

// Querier is an app's transaction: a bun.Tx, a [*sql.Tx], a [*Tx], or GORM's
// tx.Statement.ConnPool.
type Querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Expect declares a payment. Its amount is then checked, it is polled for in
// case no webhook comes, and its order expires if it stays unpaid.
//
// Declaring the same attempt again is harmless; declaring it with another
// amount, reference or token is an [ErrDeclarationConflict]. An attempt without
// a TransactionID is named by its reference, and declaring it again opens a new
// payment window.
func (c *Client) Expect(ctx context.Context, d Declaration) error {
	return c.declare(ctx, nil, d)
}

// ExpectTx is [Client.Expect] inside the app's transaction on the same database,
// so that an order and its declaration commit together. [ErrInvalid],
// [ErrUnknownAccount] and [ErrDeclarationConflict] leave the transaction usable.
func (c *Client) ExpectTx(ctx context.Context, tx Querier, d Declaration) error {
	if tx == nil {
		return valid.Error("the transaction", "is nil")
	}
	return c.declare(ctx, func(ctx context.Context, statement string, dest ...any) error {
		return tx.QueryRowContext(ctx, statement).Scan(dest...)
	}, d)
}

// ExpectPgx is [Client.ExpectTx] for an app that uses pgx.
func (c *Client) ExpectPgx(ctx context.Context, tx pgx.Tx, d Declaration) error {
	if tx == nil {
		return valid.Error("the transaction", "is nil")
	}
	return c.declare(ctx, func(ctx context.Context, statement string, dest ...any) error {
		// Each has a text of its own, which would only crowd the app's statement cache.
		return tx.QueryRow(ctx, statement, pgx.QueryExecModeExec).Scan(dest...)
	}, d)
}

func (c *Client) declare(ctx context.Context, tx checkout.Through, d Declaration) error {
	d.Amount = c.env.Accounts.InCurrency(ctx, d.Account, d.Amount)
	if err := valid.Struct(d); err != nil {
		return err
	}
	if d.Amount.Minor == 0 {
		return valid.Error("Declaration.Amount.Minor", "must be above 0")
	}
	now := c.config.Now()
	if d.ExpiresAt.IsZero() {
		d.ExpiresAt = now.Add(c.config.PaymentWindow)
	}
	if d.ExpiresAt.Sub(now).Abs() > 366*24*time.Hour {
		return valid.Error("Declaration.ExpiresAt", "must be within a year of now")
	}
	account, err := c.env.Accounts.Named(ctx, d.Account)
	if err != nil {
		return err
	}
	c.env.Accounts.WarnIfUnpolled(account)
	data, err := json.Marshal(d.Data)
	if err != nil {
		return err
	}

	row := rules.Attempt{
		Subject:  account.Subject(Ref{TransactionID: d.TransactionID, Reference: d.Reference}),
		Merchant: account.Merchant, Amount: d.Amount.Minor, Currency: d.Amount.Currency,
		TokenHash: rules.HashToken(d.Token), Data: string(data), DeclaredAt: now, ExpiresAt: d.ExpiresAt,
	}
	if err := c.env.Accounts.Declare(ctx); err != nil {
		return fmt.Errorf("declare order %q: %w", d.Reference, err)
	}
	stored, err := checkout.Declare(ctx, c.orders, tx, row, now.Add(schedule.PollInterval), telemetry.Parent(ctx))
	if err != nil {
		return fmt.Errorf("declare order %q: %w", d.Reference, err)
	}
	switch amount := (Money{Minor: stored.Amount, Currency: stored.Currency}); {
	case stored.Reference != d.Reference:
		return fmt.Errorf("%w: transaction %q is for order %q, not %q", ErrDeclarationConflict, d.TransactionID, stored.Reference, d.Reference)
	case amount != d.Amount:
		return fmt.Errorf("%w: this attempt to pay order %q is for %s, not %s", ErrDeclarationConflict, d.Reference, amount, d.Amount)
	case d.Token != "" && stored.TokenHash != row.TokenHash:
		return fmt.Errorf("%w: this attempt to pay order %q does not have this token", ErrDeclarationConflict, d.Reference)
	default:
		return nil
	}
}
