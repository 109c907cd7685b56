// Package rules decides what becomes of payments and orders. It does no I/O, so
// every surface can ask it and get the same answer.
package rules

import (
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Subject is the payment that a row is about.
type Subject struct {
	AccountKey    string
	Account       string
	TransactionID string
	Reference     string
}

// Payment is one outcome of a transaction.
type Payment struct {
	ID int64
	Subject
	Merchant         string
	Status           paytype.Status
	State            paytype.State
	Reason           paytype.Reason
	Waived           paytype.Reason
	Amount           int64
	Currency         string
	AmountUnverified bool
	DeclaredAmount   int64
	DeclaredCurrency string
	Receipt          string
	ProviderStatus   string
	Personal         string
	Source           paytype.Source
	PaidAt           time.Time
	ClaimedAt        time.Time
	CreditedAt       time.Time
	Holds            int

	// Fee is nil until the provider's books have named it.
	Fee      *int64
	Refunded int64
}

// Policy is the workers' settings.
type Policy struct {
	HoldUndeclared       bool
	AllowSeveralPayments bool
}
