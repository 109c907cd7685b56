package rules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// Final reports whether a transaction has an outcome.
func Final(t paytype.Transaction) bool {
	return t.Status == paytype.StatusSucceeded || t.Status == paytype.StatusFailed
}

// CheckTransaction returns why an adapter's transaction cannot be used.
func CheckTransaction(t paytype.Transaction) error {
	if err := CheckRef(t.Ref); err != nil {
		return err
	}
	switch {
	case Final(t) && t.TransactionID == "":
		return errors.New("a final outcome has no transaction id")
	case t.Amount != nil && (t.Amount.Minor < 0 || !paytype.IsCurrency(t.Amount.Currency)):
		return fmt.Errorf("the amount %.40q is negative or has no ISO 4217 currency", t.Amount)
	default:
		return nil
	}
}

// CheckRef returns why a Ref cannot name a payment.
func CheckRef(r paytype.Ref) error {
	if err := text.CheckKey(r.TransactionID); err != nil {
		return fmt.Errorf("the transaction id %w", err)
	}
	if err := text.CheckKey(r.Reference); err != nil {
		return fmt.Errorf("the reference %w", err)
	}
	if r == (paytype.Ref{}) {
		return errors.New("there is neither a transaction id nor a reference")
	}
	return nil
}

// InCurrency reads a local name of the expected currency, such as "FCFA", as its
// code. It leaves any other unit as it is, to be checked.
func InCurrency(amount paytype.Money, expected string) paytype.Money {
	if paytype.IsCurrency(strings.ToUpper(strings.TrimSpace(amount.Currency))) {
		return amount
	}
	if code, err := paytype.ParseCurrency(amount.Currency, expected); err == nil {
		amount.Currency = code
	}
	return amount
}
