package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"unicode/utf8"

	"github.com/payonce/payonce/examples/shop/internal/shop"
	"github.com/payonce/payonce/sdk"
)

// order is an attempt to pay an order, which other code has created at the
// aggregator.
type order struct {
	Account       string `json:"account"`
	Reference     string `json:"reference"`
	Amount        int64  `json:"amount"`
	Currency      string `json:"currency"`
	TransactionID string `json:"transaction_id"`
	Token         string `json:"token"`
}

// orders serves POST /orders.
type orders struct{ *shop.Shop }

func (h orders) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o, err := readJSON[order](w, r)
	if err != nil {
		http.Error(w, "cannot read the order: "+err.Error(), http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), databaseTimeout)
	defer cancel()

	switch err := h.save(ctx, o); {
	case err == nil:
		w.WriteHeader(http.StatusCreated)
	case errors.Is(err, sdk.ErrInvalid), errors.Is(err, sdk.ErrUnknownAccount):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, sdk.ErrDeclarationConflict):
		http.Error(w, err.Error(), http.StatusConflict)
	default:
		slog.Error("cannot save an order", "reference", o.Reference, "error", err)
		unavailable(w)
	}
}

func readJSON[Order any](w http.ResponseWriter, r *http.Request) (Order, error) {
	var o Order
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 64<<10))
	if err != nil {
		return o, err
	}
	// The decoder would replace bad bytes, and so merge two references.
	if !utf8.Valid(text) {
		return o, errors.New("it is not UTF-8")
	}
	err = json.Unmarshal(text, &o)
	return o, err
}

// save commits the order together with its declaration, or neither.
func (h orders) save(ctx context.Context, o order) error {
	tx, err := h.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit

	// Declaring comes first because it also validates the fields.
	amount := sdk.Money{Minor: o.Amount, Currency: o.Currency}
	err = h.Payments.ExpectTx(ctx, tx, sdk.Declaration{
		Account: o.Account, Reference: o.Reference, Amount: amount, TransactionID: o.TransactionID, Token: o.Token,
	})
	if err != nil {
		return err
	}

	// The update changes nothing. It makes a repeat return the first row.
	var saved sdk.Money
	err = tx.QueryRowContext(ctx, `
		INSERT INTO public.shop_orders (reference, amount, currency) VALUES ($1, $2, $3)
		ON CONFLICT (reference) DO UPDATE SET reference = excluded.reference
		RETURNING amount, currency`, o.Reference, o.Amount, o.Currency).Scan(&saved.Minor, &saved.Currency)
	if err != nil {
		return err
	}
	if saved != amount {
		return fmt.Errorf("%w: order %q is for %s, not %s", sdk.ErrDeclarationConflict, o.Reference, saved, amount)
	}
	return tx.Commit()
}
