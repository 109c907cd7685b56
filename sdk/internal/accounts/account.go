// Package accounts finds the adapter and the settings of an account.
package accounts

import (
	"cmp"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// DefaultMerchant is the merchant of an Account that names none.
const DefaultMerchant = "default"

// Account has the fields of sdk.Account, which describes them, so that one converts to the other.
type Account struct {
	Name                string           `validate:"route"`
	Key                 string           `validate:"required,key"`
	Merchant            string           `validate:"required,key"`
	Provider            paytype.Provider `validate:"-"`
	Label               string           `validate:"key"`
	ChecksPerSecond     float64          `validate:"gte=0.001,lte=1000000"`
	CheckConcurrency    int              `validate:"gt=0"`
	HoldUndeclared      bool
	CreditUndeclared    bool
	ConfirmWithProvider bool
	TrustSignature      bool
	ReadLedger          bool
}

// WithDefaults fills in what was left out.
func (a Account) WithDefaults() Account {
	a.Key = cmp.Or(a.Key, a.Name)
	a.Merchant = cmp.Or(a.Merchant, DefaultMerchant)
	a.ChecksPerSecond = cmp.Or(a.ChecksPerSecond, 20)
	a.CheckConcurrency = cmp.Or(a.CheckConcurrency, 8)
	return a
}

// Subject names one of the account's payments.
func (a Account) Subject(ref paytype.Ref) rules.Subject {
	return rules.Subject{AccountKey: a.Key, Account: a.Name, TransactionID: ref.TransactionID, Reference: ref.Reference}
}

// Stamp returns what this process records of the account with each claim.
func (a Account) Stamp() claim.Stamp {
	described := a.Describe()
	stamp := claim.Stamp{Merchant: a.Merchant, Undeclared: rules.DefaultUndeclared, Test: described.Simulated || described.Mode == paytype.ModeTest}
	if a.HoldUndeclared {
		stamp.Undeclared = rules.HoldUndeclared
	} else if a.CreditUndeclared {
		stamp.Undeclared = rules.CreditUndeclared
	}
	return stamp
}

// Believes reports whether a signed outcome needs no word from the provider. Where none
// can be had, a failure is believed: it credits nothing, and would otherwise be a case.
func (a Account) Believes(status paytype.Status) bool {
	return !a.ConfirmWithProvider || (status == paytype.StatusFailed && a.Describe().NoStatusAPI != "")
}

// NoLedger is the fault of an account that [Account.LacksLedger].
const NoLedger = "is set, but the provider has no ledger to read: reconcile its statements instead"

// LacksLedger reports whether the account asks for a ledger that its provider does not have.
func (a Account) LacksLedger() bool {
	_, lists := a.Provider.(paytype.LedgerReader)
	return a.ReadLedger && !lists
}

// Describe returns what the adapter says of the account, if anything.
func (a Account) Describe() paytype.Description {
	if describer, ok := a.Provider.(paytype.Describer); ok {
		return describer.Describe()
	}
	return paytype.Description{}
}
