package reconcile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// newRow returns what is stored of a row from outside, or why it cannot be.
func newRow(row paytype.LedgerRow) (rules.LedgerRow, error) {
	if err := checkRow(row); err != nil {
		return rules.LedgerRow{}, fmt.Errorf("row %.60q: %w", row.ID, err)
	}
	payer := paytype.Payer{Name: readable(row.Payer.Name), Phone: readable(row.Payer.Phone), Email: readable(row.Payer.Email)}
	return rules.LedgerRow{
		ProviderID: row.ID, Outgoing: row.Outgoing, Kind: row.Kind, ProviderType: readable(row.ProviderType), Status: row.Status,
		TransactionID: row.TransactionID, Reference: row.Reference, Receipt: row.Receipt,
		Gross: row.Gross.Minor, Currency: row.Gross.Currency, Fee: row.Fee, Whole: row.Whole, At: row.At.UTC(),
		Personal: claim.New(paytype.Transaction{Payer: payer}, claim.Stamp{}, "").Personal,
	}, nil
}

func readable(s string) string { return text.Clean(s, text.MaxKeyLength) }

func checkRow(row paytype.LedgerRow) error {
	for _, id := range []string{row.ID, row.TransactionID, row.Reference, row.Receipt} {
		if err := text.CheckKey(id); err != nil {
			return fmt.Errorf("an id or the reference %w", err)
		}
	}
	switch year := row.At.UTC().Year(); {
	case row.ID == "":
		return errors.New("it has no id")
	case !slices.Contains([]paytype.LedgerKind{paytype.LedgerPayment, paytype.LedgerRefund, paytype.LedgerOther, paytype.LedgerUnknown}, row.Kind):
		return fmt.Errorf("%.40q is no LedgerKind", row.Kind)
	case !slices.Contains([]paytype.Status{paytype.StatusSucceeded, paytype.StatusFailed, paytype.StatusPending}, row.Status):
		return fmt.Errorf("%.40q is no Status", row.Status)
	case row.Gross.Minor < 0 || !paytype.IsCurrency(row.Gross.Currency):
		return fmt.Errorf("the amount %.40q is negative or has no ISO 4217 currency", row.Gross)
	case row.Fee != nil && *row.Fee < 0:
		return errors.New("the fee is negative")
	case row.Gross.Minor > paytype.MaxLedgerAmount, row.Fee != nil && *row.Fee > paytype.MaxLedgerAmount:
		return errors.New("the amount or the fee is more than any wallet holds")
	case year < 2000 || year > 9999:
		return errors.New("it has no likely time")
	default:
		return nil
	}
}

type rowKey struct {
	providerID string
	outgoing   bool
}

// distinct keeps one row for each key: a success if there is one, and else the last.
func distinct(rows []rules.LedgerRow) []rules.LedgerRow {
	places := make(map[rowKey]int, len(rows))
	kept := make([]rules.LedgerRow, 0, len(rows))
	for _, row := range rows {
		key := rowKey{row.ProviderID, row.Outgoing}
		if i, seen := places[key]; !seen {
			places[key], kept = len(kept), append(kept, row)
		} else if kept[i].Status != paytype.StatusSucceeded {
			kept[i] = row
		}
	}
	return kept
}

func gross(row rules.LedgerRow) paytype.Money {
	return paytype.Money{Minor: row.Gross, Currency: row.Currency}
}

func payer(row rules.LedgerRow) paytype.Payer {
	payer, _ := claim.Personal(rules.Payment{Personal: row.Personal})
	return payer
}

func publicRow(row rules.LedgerRow) paytype.LedgerRow {
	return paytype.LedgerRow{
		ID: row.ProviderID, Kind: row.Kind, Outgoing: row.Outgoing, ProviderType: row.ProviderType, Status: row.Status,
		Ref:     paytype.Ref{TransactionID: row.TransactionID, Reference: row.Reference},
		Receipt: row.Receipt, Gross: gross(row), Fee: row.Fee, Whole: row.Whole, At: row.At, Payer: payer(row),
	}
}
