package sdk

import (
	"cmp"
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// RefundHandler is the app's reaction to a refund. It runs like a [PaymentHandler].
type RefundHandler func(ctx context.Context, tx *Tx, r Refund) error

// Refund is money that went back to a payer, or is on its way.
type Refund struct {
	// ID is unique, and never changes. A refund that a restore from backup has erased
	// gets the same one again, whether it is then recorded or found.
	ID string

	// These are the payment's.
	Account       string
	AccountKey    string
	Merchant      string
	TransactionID string
	Reference     string

	// Test means that the money is not real.
	Test bool

	// Repeat is set by [Client.Refund] and [Client.RecordRefund] if the refund was
	// known already, so that the call gave nothing more back. By says who came first.
	Repeat bool

	State  RefundState
	Source RefundSource
	Amount Money

	// Kept is what was left of the payment when this refund was done: zero if all
	// has gone back. Until then its Currency is empty.
	Kept Money

	// ReturnedFee is the part of the payment's fee that came back, as the provider's books say.
	ReturnedFee Money

	// AfterCredit means that OnSuccess had credited this money, so that OnRefund hears of it.
	AfterCredit bool

	// Key and OutsideProvider are those of a [RefundRecord].
	Key             string
	OutsideProvider bool

	// By and Why are empty if only the ledger has told of it.
	By, Why string

	// Detail is why the provider has refused, or not answered. It may hold outside text.
	Detail string

	// RequestedAt is when payonce learned of it. RefundedAt is the provider's time
	// if a ledger or a statement lists it, and otherwise when the money was known to be back.
	RequestedAt, RefundedAt time.Time
}

// CountedAt is the time by which lists and sums date a refund: RefundedAt, or RequestedAt until then.
func (r Refund) CountedAt() time.Time { return cmp.Or(r.RefundedAt, r.RequestedAt) }

// RefundState is how far a [Refund] has come.
type RefundState = paytype.RefundState

// The values that [paytype.RefundState] describes.
const (
	RefundPending    = paytype.RefundPending
	RefundUnanswered = paytype.RefundUnanswered
	RefundDone       = paytype.RefundDone
	RefundRefused    = paytype.RefundRefused
)

// RefundSource is how a [Refund] first became known.
type RefundSource = paytype.RefundSource

// The values that [paytype.RefundSource] describes.
const (
	RefundRequested = paytype.RefundRequested
	RefundRecorded  = paytype.RefundRecorded
	RefundFound     = paytype.RefundFound
)

// The errors of a refund. They come wrapped with their cause.
var (
	// ErrPaymentNotFound means that the account has no outcome under that transaction id.
	ErrPaymentNotFound = paytype.ErrPaymentNotFound

	// ErrNotRefundable means that the payment brought no money, that less is left
	// of it than was asked, or that the key names another refund. Nothing has changed.
	ErrNotRefundable = paytype.ErrNotRefundable
)

func newRefund(row rules.Refund) Refund {
	r := Refund{
		ID: row.PublicID, Test: row.Test,
		Account: row.Account, AccountKey: row.AccountKey, Merchant: row.Merchant, TransactionID: row.TransactionID, Reference: row.Reference,
		State: row.State, Source: row.Source, Amount: row.Money(), AfterCredit: row.AfterCredit,
		Key: row.Key, OutsideProvider: row.Outside, By: row.Actor, Why: row.Why, Detail: row.Detail,
		RequestedAt: row.RequestedAt, RefundedAt: cmp.Or(row.ListedAt, row.RefundedAt), ReturnedFee: Money{Minor: row.ReturnedFee, Currency: row.Currency},
	}
	if row.State == RefundDone {
		r.Kept = Money{Minor: row.Kept, Currency: row.Currency}
	}
	return r
}
