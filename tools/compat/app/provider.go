package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// provider's webhook is a Transaction as JSON, and its status API is the table paid.
type provider struct{ shop }

func (provider) Verify(context.Context, *sdk.Request) error { return nil }

func (provider) Mask(*sdk.Request) {}

func (p provider) ReadOutcome(r *sdk.Request) (sdk.Transaction, error) {
	var t sdk.Transaction
	if err := json.Unmarshal(r.Body, &t); err != nil || (p.faulty && strings.HasPrefix(t.Reference, "unreadable")) {
		return sdk.Transaction{}, sdk.ErrMalformed
	}
	return t, nil
}

func (p provider) ParseTransactionID(r *sdk.Request) (sdk.Ref, error) {
	t, err := p.ReadOutcome(r)
	return t.Ref, err
}

func (p provider) FetchStatus(ctx context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
	order := strings.TrimPrefix(q.TransactionID, "T-")
	if strings.HasPrefix(order, "unconfirmed") {
		return sdk.Transaction{}, sdk.ErrUnsupported
	}
	if err := p.attempt(ctx, "check", order); err != nil {
		return sdk.Transaction{}, sdk.ErrUnavailable
	}
	var paid bool
	if err := p.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM paid WHERE reference = $1)`, order).Scan(&paid); err != nil {
		return sdk.Transaction{}, sdk.ErrUnavailable
	}
	if !paid {
		return sdk.Transaction{}, sdk.ErrNotFound
	}
	return sdk.Transaction{Ref: sdk.Ref{TransactionID: q.TransactionID, Reference: order}, Status: sdk.StatusSucceeded, Amount: new(sdk.XOF(5000))}, nil
}
