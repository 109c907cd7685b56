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
	AccountKey    string `json:"account_key"`
	Account       string
	TransactionID string `json:"transaction_id"`
	Reference     string
}

// Payment is one outcome of a transaction. Like an [Order], it comes from Postgres as JSON too.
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
	AmountUnverified bool   `json:"amount_unverified"`
	DeclaredAmount   int64  `json:"declared_amount"`
	DeclaredCurrency string `json:"declared_currency"`
	Receipt          string
	ProviderStatus   string `json:"provider_status"`
	Personal         string
	Source           paytype.Source
	PaidAt           time.Time `json:"paid_at"`
	ClaimedAt        time.Time `json:"claimed_at"`
	CreditedAt       time.Time `json:"credited_at"`

	// Fee is nil until the provider's books have named it.
	Fee      *int64
	Refunded int64

	// ReturnedFee is the part of Fee that came back with refunds.
	ReturnedFee int64 `json:"returned_fee"`

	// AttemptReference is what the provider calls the attempt, if Start made it.
	AttemptReference string `json:"attempt_reference"`

	// Assigned means that a person said which order the payment is for.
	Assigned bool

	// Undeclared is the setting of the process that claimed it.
	Undeclared Undeclared

	// Test means that the money is not real.
	Test bool

	// SameAs is the transaction whose money this probably is, and OtherMoney a
	// person's word that it is not.
	SameAs     string `json:"same_as"`
	OtherMoney bool   `json:"other_money"`

	// HandlerHold is why the success handler last held it. It stays after a release.
	HandlerHold string `json:"handler_hold"`

	// Metadata is what the app gave with its attempt, as JSON.
	Metadata string

	// Part means that it was credited to an order in parts, of which it left Remaining to pay.
	Part      bool
	Remaining int64
}

// CountedAt returns the time at which a payment counts: the provider's, unless that is
// unknown or cannot be true. The SQL function counted_at says the same.
func (p Payment) CountedAt() time.Time {
	if p.PaidAt.UTC().Year() >= 2000 && p.PaidAt.Sub(p.ClaimedAt) < 24*time.Hour {
		return p.PaidAt
	}
	return p.ClaimedAt
}

// Kept reports whether money came, and was neither dismissed nor wholly refunded.
func (p Payment) Kept() bool {
	return p.Status == paytype.StatusSucceeded && p.State != paytype.StateDismissed && !p.givenBack()
}

func (p Payment) givenBack() bool { return p.Refunded > 0 && p.Refunded >= p.Amount }

// counts reports whether the payment goes towards its order.
func (p Payment) counts() bool { return p.State == paytype.StateCredited && p.Kept() }

// Completes reports whether the payment's credit pays its order.
func (p Payment) Completes() bool { return p.State == paytype.StateCredited && p.Remaining == 0 }

func (p Payment) asProviderKnows() Subject {
	s := p.Subject
	s.Reference = cmp.Or(p.AttemptReference, p.Reference)
	return s
}
