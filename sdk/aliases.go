package sdk

import "github.com/payonce/payonce/sdk/paytype"

// The adapter's side of the API. Package paytype documents it.
//
//nolint:revive // Each alias is documented where it is defined.
type (
	Provider          = paytype.Provider
	OutcomeReader     = paytype.OutcomeReader
	Masker            = paytype.Masker
	TransactionLister = paytype.TransactionLister
	MethodLister      = paytype.MethodLister
	Acknowledger      = paytype.Acknowledger
	Acknowledgement   = paytype.Acknowledgement
	Request           = paytype.Request
	TokenIndex        = paytype.TokenIndex
	StatusQuery       = paytype.StatusQuery
	Status            = paytype.Status
	Transaction       = paytype.Transaction
	RateLimitError    = paytype.RateLimitError
)

// An aggregator's view of a transaction.
const (
	StatusPending   = paytype.StatusPending
	StatusSucceeded = paytype.StatusSucceeded
	StatusFailed    = paytype.StatusFailed
)

// The errors of a [Provider].
var (
	ErrNotAuthentic = paytype.ErrNotAuthentic
	ErrStale        = paytype.ErrStale
	ErrCannotVerify = paytype.ErrCannotVerify
	ErrNotPayment   = paytype.ErrNotPayment
	ErrMalformed    = paytype.ErrMalformed
	ErrNotFound     = paytype.ErrNotFound
	ErrUnsupported  = paytype.ErrUnsupported
	ErrCredentials  = paytype.ErrCredentials
	ErrUnavailable  = paytype.ErrUnavailable
)

// Ref names a payment by the aggregator's TransactionID, the order's Reference, or both.
type Ref = paytype.Ref

// Payer is who paid, as far as the aggregator says.
type Payer = paytype.Payer

// Money is an amount in the Minor units of an ISO 4217 Currency.
type Money = paytype.Money

// XOF returns an amount of West African CFA francs.
func XOF(francs int64) Money { return paytype.XOF(francs) }

// ParseMoney reads a decimal number of major units, as [paytype.ParseMoney] does.
func ParseMoney(amount, currency string) (Money, error) { return paytype.ParseMoney(amount, currency) }
