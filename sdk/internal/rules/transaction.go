package rules

import (
	"errors"
	"fmt"
	"slices"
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

// Contradiction returns how a status call's answer differs from a settled payment, or "".
// said is the answer in words.
func Contradiction(p Payment, answer []paytype.Transaction, said string) string {
	i := slices.IndexFunc(answer, func(t paytype.Transaction) bool { return t.Status == paytype.StatusSucceeded })
	switch ours := (paytype.Money{Minor: p.Amount, Currency: p.Currency}); {
	// A ledger's row may have an id that the status API does not know, and nobody knows how a refunded payment reads.
	case p.Source == paytype.SourceLedger, p.givenBack():
		return ""
	case i < 0:
		return "it is on record as paid, and the provider now says: " + said
	case answer[i].Amount != nil && ours.Currency != "" && *answer[i].Amount != ours:
		return fmt.Sprintf("it is on record for %s, and the provider says %s", ours, answer[i].Amount)
	default:
		return ""
	}
}
