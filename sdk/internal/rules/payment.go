// Package rules decides what becomes of payments and orders. It does no I/O, so
// every surface can ask it and get the same answer.
package rules

import (
	"cmp"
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

	// AttemptReference is what the provider calls the attempt, if Start made it.
	AttemptReference string

	// Assigned means that a person said which order the payment is for.
	Assigned bool

	// Undeclared is the setting of the process that claimed it.
	Undeclared Undeclared

	// Test means that the money is not real.
	Test bool

	// SameAs is the transaction whose money this probably is, and OtherMoney a
	// person's word that it is not.
	SameAs     string
	OtherMoney bool
}

// Kept reports whether money came, and was neither dismissed nor wholly refunded.
func (p Payment) Kept() bool {
	return p.Status == paytype.StatusSucceeded && p.State != paytype.StateDismissed && !p.givenBack()
}

func (p Payment) givenBack() bool { return p.Refunded > 0 && p.Refunded >= p.Amount }

// counts reports whether the payment goes towards its order.
func (p Payment) counts() bool { return p.State == paytype.StateCredited && p.Kept() }

func (p Payment) asProviderKnows() Subject {
	s := p.Subject
	s.Reference = cmp.Or(p.AttemptReference, p.Reference)
	return s
}
