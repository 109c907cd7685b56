// Package claim makes a transaction's outcome count once, with a unique insert.
package claim

import (
	"encoding/json"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// Stamp is what the claiming process knows of a payment's account.
type Stamp struct {
	Merchant   string
	Undeclared rules.Undeclared
	Test       bool
}

// StampOf returns the stamp that a payment carries.
func StampOf(p rules.Payment) Stamp {
	return Stamp{Merchant: p.Merchant, Undeclared: p.Undeclared, Test: p.Test}
}

// Claim is a final outcome.
type Claim struct {
	Stamp
	Status         paytype.Status
	State          paytype.State
	Waived         paytype.Reason
	Amount         int64
	Currency       string
	Receipt        string
	ProviderStatus string
	Personal       string
	Source         paytype.Source
	PaidAt         time.Time
}

// New turns a checked, final transaction into a claim.
func New(t paytype.Transaction, stamp Stamp, source paytype.Source) *Claim {
	claim := &Claim{
		Stamp:          stamp,
		Status:         t.Status,
		State:          paytype.StateReceived,
		Receipt:        text.Clean(t.Receipt, text.MaxKeyLength),
		ProviderStatus: text.Clean(t.ProviderStatus, text.MaxKeyLength),
		Source:         source,
	}
	if t.Status == paytype.StatusFailed {
		claim.State = paytype.StateFailed
	}
	if t.Amount != nil {
		claim.Amount, claim.Currency = t.Amount.Minor, t.Amount.Currency
	}
	if year := t.PaidAt.UTC().Year(); year > 1 && year < 10000 {
		claim.PaidAt = t.PaidAt
	}
	claim.Personal = EncodePersonal(t.Payer, t.Metadata)
	return claim
}

// EncodePersonal returns what [Personal] reads, or "" if there is nothing to keep.
func EncodePersonal(payer paytype.Payer, metadata map[string]string) string {
	if payer == (paytype.Payer{}) && len(metadata) == 0 {
		return ""
	}
	// Strings always marshal, and JSON escapes NUL.
	encoded, _ := json.Marshal(personal{Name: payer.Name, Phone: payer.Phone, Email: payer.Email, Metadata: metadata})
	return string(encoded)
}

// personal is the stored form of what may identify the payer. Only add fields.
type personal struct {
	Name     string            `json:"name,omitempty"`
	Phone    string            `json:"phone,omitempty"`
	Email    string            `json:"email,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Personal returns the payer and metadata that were claimed with a payment.
func Personal(p rules.Payment) (paytype.Payer, map[string]string) {
	var details personal
	if p.Personal != "" {
		// The SDK wrote this JSON, and damage to it must not keep money from a merchant.
		_ = json.Unmarshal([]byte(p.Personal), &details)
	}
	return paytype.Payer{Name: details.Name, Phone: details.Phone, Email: details.Email}, details.Metadata
}
