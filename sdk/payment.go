package sdk

import (
	"cmp"
	"time"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// Payment is a transaction as the SDK knows it.
type Payment struct {
	// Account is the name that the account had when the payment came, and
	// AccountKey its permanent key.
	Account    string
	AccountKey string
	Merchant   string

	TransactionID string

	// Reference is the order. The one declared for this transaction id takes
	// precedence over the provider's. It is empty if neither names one.
	Reference string

	State State

	// Reason says why the payment needs, or needed, a person.
	Reason Reason

	// HoldReason is what the success handler last gave to [Hold], if anything. Released
	// means that a person has since released the payment all the same.
	HoldReason string
	Released   bool

	// Amount is always known in the success handler. Elsewhere an unknown amount
	// has an empty Currency.
	Amount Money

	// AmountUnverified means that the provider reports no amount, so Amount is
	// the declared one.
	AmountUnverified bool

	// DeclaredAmount has an empty Currency if the payment was not declared.
	DeclaredAmount Money

	// Fee is what the provider kept, as its ledger or statement says, and ReturnedFee
	// what it gave back of that with refunds. Net is Amount less Fee and Refunded, plus
	// ReturnedFee. All have an empty Currency while the fee is unknown.
	Fee, ReturnedFee, Net Money

	// Refunded is how much of Amount has gone back to the payer.
	Refunded Money

	// Part means that the order is paid in parts, and Remaining is what this credit
	// left to pay. Remaining.Minor is zero for any payment that pays its order.
	Part      bool
	Remaining Money

	// Test means that the money is not real: it came in a test mode, or from a simulator.
	Test bool

	Receipt        string
	ProviderStatus string
	Payer          Payer
	Source         Source

	// Metadata is what the provider returns, and what was given to [Client.Start] or
	// [Client.CreateLink], which wins. The second is there once a worker has seen the payment.
	Metadata map[string]string

	// PaidAt is the provider's time, if it gives one. ReceivedAt is when the
	// outcome was claimed, and CreditedAt when the success handler ran.
	PaidAt     time.Time
	ReceivedAt time.Time
	CreditedAt time.Time
}

// CountedAt is the time by which lists and sums date a payment: PaidAt, or ReceivedAt
// if the provider gives no time that can be true.
func (p Payment) CountedAt() time.Time {
	return rules.Payment{PaidAt: p.PaidAt, ClaimedAt: p.ReceivedAt}.CountedAt()
}

// BroughtMoney is false for a payment that failed, that the provider has not confirmed
// or that is of [ReasonSameMoney], also once that is dismissed. Its Amount then belongs in no sum.
func (p Payment) BroughtMoney() bool { return rules.BroughtMoney(p.State, p.Reason) }

// RefundedAfterCredit reports whether a credited payment has wholly gone back. Its State stays [StateCredited].
func (p Payment) RefundedAfterCredit() bool {
	return p.State == StateCredited && p.Refunded.Minor > 0 && p.Refunded.Minor >= p.Amount.Minor
}

func newPayment(row rules.Payment) Payment {
	payer, metadata := claim.Personal(row)
	p := Payment{
		Account:          row.Account,
		AccountKey:       row.AccountKey,
		Merchant:         row.Merchant,
		TransactionID:    row.TransactionID,
		Reference:        row.Reference,
		State:            row.State,
		Reason:           row.Reason,
		Amount:           Money{Minor: row.Amount, Currency: row.Currency},
		HoldReason:       row.HandlerHold,
		Released:         rules.ReleasedFromHandler(row),
		AmountUnverified: row.AmountUnverified,
		DeclaredAmount:   Money{Minor: row.DeclaredAmount, Currency: row.DeclaredCurrency},
		Test:             row.Test,
		Receipt:          row.Receipt,
		ProviderStatus:   row.ProviderStatus,
		Payer:            payer,
		Metadata:         withMetadata(metadata, row.Metadata),
		Source:           row.Source,
		PaidAt:           row.PaidAt,
		ReceivedAt:       row.ClaimedAt,
		CreditedAt:       row.CreditedAt,
		Refunded:         Money{Minor: row.Refunded, Currency: row.Currency},
	}
	if row.Part {
		p.Part, p.Remaining = true, Money{Minor: row.Remaining, Currency: cmp.Or(row.DeclaredCurrency, row.Currency)}
	}
	if row.Fee != nil && row.Currency != "" {
		p.Fee = Money{Minor: *row.Fee, Currency: row.Currency}
		p.ReturnedFee = Money{Minor: row.ReturnedFee, Currency: row.Currency}
		p.Net = net(p.Amount, p.Refunded, p.Fee, p.ReturnedFee)
	}
	return p
}
