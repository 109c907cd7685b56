// Package wire has the JSON that the API and the events share. Shops depend on
// it: only add fields.
package wire

import (
	"time"

	"github.com/payonce/payonce/sdk"
)

// Money is an amount in an answer or an event.
type Money struct {
	Minor    int64  `json:"minor" doc:"In the currency's smallest unit. XOF has no decimals, so 5000 is 5,000 FCFA"`
	Currency string `json:"currency" example:"XOF"`
	Decimal  string `json:"decimal" doc:"In major units" example:"5000"`
}

// NewMoney returns nil for an unknown amount.
func NewMoney(m sdk.Money) *Money {
	if m.Currency == "" {
		return nil
	}
	return &Money{Minor: m.Minor, Currency: m.Currency, Decimal: m.Decimal()}
}

// Payment is an [sdk.Payment].
type Payment struct {
	Account          string            `json:"account"`
	TransactionID    string            `json:"transaction_id"`
	Reference        string            `json:"reference" doc:"The order. Empty if the payment names none"`
	State            string            `json:"state" example:"credited"`
	Reason           string            `json:"reason,omitempty" doc:"Why it needs, or needed, a person"`
	Amount           *Money            `json:"amount,omitempty" doc:"Always there in payment.succeeded"`
	AmountUnverified bool              `json:"amount_unverified,omitempty" doc:"The provider reports no amount, so this is the declared one"`
	DeclaredAmount   *Money            `json:"declared_amount,omitempty"`
	Fee              *Money            `json:"fee,omitempty" doc:"The provider's, if it is known"`
	Refunded         *Money            `json:"refunded,omitempty"`
	Remaining        *Money            `json:"remaining,omitempty" doc:"Only on a part of an order: what it left to pay"`
	Receipt          string            `json:"receipt,omitempty" doc:"The number on the payer's receipt"`
	ProviderStatus   string            `json:"provider_status,omitempty"`
	Payer            Payer             `json:"payer,omitzero"`
	Metadata         map[string]string `json:"metadata,omitempty"`
	PaidAt           time.Time         `json:"paid_at,omitzero" doc:"The provider's time"`
	ReceivedAt       time.Time         `json:"received_at,omitzero"`
	CreditedAt       time.Time         `json:"credited_at,omitzero"`
	Test             bool              `json:"test,omitempty" doc:"It is about test money: hand nothing real over"`
}

// Payer is who paid, as far as the provider says.
type Payer struct {
	Name  string `json:"name,omitempty"`
	Phone string `json:"phone,omitempty"`
}

// NewPayment converts a payment.
func NewPayment(p sdk.Payment) Payment {
	return Payment{
		Account: p.Account, TransactionID: p.TransactionID, Reference: p.Reference, State: string(p.State), Reason: string(p.Reason),
		Amount: NewMoney(p.Amount), AmountUnverified: p.AmountUnverified, DeclaredAmount: NewMoney(p.DeclaredAmount),
		Fee: NewMoney(p.Fee), Refunded: NewMoney(p.Refunded), Remaining: NewMoney(p.Remaining),
		Receipt: p.Receipt, ProviderStatus: p.ProviderStatus, Payer: Payer{Name: p.Payer.Name, Phone: p.Payer.Phone}, Metadata: p.Metadata,
		PaidAt: p.PaidAt.UTC(), ReceivedAt: p.ReceivedAt.UTC(), CreditedAt: p.CreditedAt.UTC(), Test: p.Test,
	}
}

// Case is an [sdk.Case].
type Case struct {
	ID             string    `json:"id" doc:"Its name in the console and on the command line"`
	Kind           string    `json:"kind" example:"held"`
	Account        string    `json:"account"`
	TransactionID  string    `json:"transaction_id,omitempty"`
	Reference      string    `json:"reference,omitempty"`
	Reason         string    `json:"reason,omitempty"`
	Detail         string    `json:"detail,omitempty"`
	SameAs         string    `json:"same_as,omitempty" doc:"Under same_money, the earlier payment's transaction id"`
	Amount         *Money    `json:"amount,omitempty"`
	DeclaredAmount *Money    `json:"declared_amount,omitempty"`
	Since          time.Time `json:"since"`
	Until          time.Time `json:"until,omitzero" doc:"Under restored, the end of the period that may be missing"`
	Test           bool      `json:"test,omitempty" doc:"It is about test money: hand nothing real over"`
}

// NewCase converts a case.
func NewCase(c sdk.Case) Case {
	return Case{
		ID: c.ID, Kind: string(c.Kind), Account: c.Account, TransactionID: c.TransactionID, Reference: c.Reference,
		Reason: string(c.Reason), Detail: c.Detail, Amount: NewMoney(c.Amount), DeclaredAmount: NewMoney(c.DeclaredAmount), Since: c.Since.UTC(),
		Until: c.Until.UTC(), SameAs: c.SameAs, Test: c.Test,
	}
}

// Refund is an [sdk.Refund].
type Refund struct {
	ID              string            `json:"id"`
	Account         string            `json:"account"`
	TransactionID   string            `json:"transaction_id"`
	Reference       string            `json:"reference"`
	State           string            `json:"state" doc:"pending, unanswered, done or refused"`
	Amount          *Money            `json:"amount" doc:"What went back"`
	Kept            *Money            `json:"kept,omitempty" doc:"What was left of the payment once this was done"`
	OutsideProvider bool              `json:"outside_provider,omitempty"`
	Detail          string            `json:"detail,omitempty" doc:"Why the provider refused, or did not answer"`
	Metadata        map[string]string `json:"metadata,omitempty" doc:"The order's. Only in payment.refunded"`
	RequestedAt     time.Time         `json:"requested_at"`
	RefundedAt      time.Time         `json:"refunded_at,omitzero"`
	Test            bool              `json:"test,omitempty" doc:"It is about test money: hand nothing real over"`
}

// NewRefund converts a refund.
func NewRefund(r sdk.Refund) Refund {
	return Refund{
		ID: r.ID, Account: r.Account, TransactionID: r.TransactionID, Reference: r.Reference, State: string(r.State),
		Amount: NewMoney(r.Amount), Kept: NewMoney(r.Kept), OutsideProvider: r.OutsideProvider, Detail: r.Detail,
		RequestedAt: r.RequestedAt.UTC(), RefundedAt: r.RefundedAt.UTC(), Test: r.Test,
	}
}

// PaidOrder is an order whose last part is credited.
type PaidOrder struct {
	Reference string            `json:"reference"`
	Amount    *Money            `json:"amount" doc:"The order's total"`
	Metadata  map[string]string `json:"metadata,omitempty"`
	Test      bool              `json:"test,omitempty" doc:"It is about test money: hand nothing real over"`
}

// ExpiredOrder is an [sdk.Order] that stayed unpaid.
type ExpiredOrder struct {
	Reference string            `json:"reference"`
	Account   string            `json:"account" doc:"Of the attempt that lapsed last, or one that the order's link offered"`
	Amount    *Money            `json:"amount"`
	Metadata  map[string]string `json:"metadata,omitempty"`
	Test      bool              `json:"test,omitempty" doc:"It is about test money: hand nothing real over"`
}

// List converts each item, and is never nil.
func List[From, To any](items []From, convert func(From) To) []To {
	list := make([]To, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}
