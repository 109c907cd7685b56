package paytype

import (
	"context"
	"time"
)

// Refunder is a [Provider] that can give a whole payment back.
type Refunder interface {
	// RefundPayment returns nil once the money has gone back, now or before:
	// repeating the call must be safe. It must return when ctx ends.
	//
	// [ErrRefused], [ErrNotFound], [ErrUnsupported], [ErrCredentials] and a
	// [*RateLimitError] mean that this call moved no money; ErrRefused also means that
	// no earlier one did. After any other error it may have.
	RefundPayment(ctx context.Context, payment Ref) error
}

// LedgerReader is a [Provider] that can list all that moved on the account.
type LedgerReader interface {
	// ReadLedger makes one call and returns its rows, which may reach beyond the
	// period. It fails like [Provider.FetchStatus].
	ReadLedger(ctx context.Context, q LedgerQuery) (LedgerPage, error)
}

// LedgerQuery asks for a page of the period from From to just before Until.
type LedgerQuery struct {
	From, Until time.Time

	// Cursor is empty at first, and then the previous page's Next.
	Cursor string
}

// LedgerPage is part of a ledger. It may have no rows and still not be the last.
type LedgerPage struct {
	Rows []LedgerRow

	// Next is empty on the last page.
	Next string

	// Tail, on the last page, may be a Cursor that skips the rows read so far.
	// It stays valid for the same From and a later Until.
	Tail string
}

// LedgerHinter is a [LedgerReader] whose aggregator sends a webhook for money
// that no checkout explains, such as a payment to a printed QR code.
type LedgerHinter interface {
	// ReadLedgerHint is given an authentic request that is [ErrNotPayment] to
	// ParseTransactionID. It returns the [LedgerRow.ID] that the request
	// announces, or [ErrNotPayment].
	ReadLedgerHint(r *Request) (rowID string, err error)
}

// LedgerAnnouncer is a [LedgerHinter] whose webhook also describes the payment. Where
// the ledger is not read, that is shown to a person, and never credited on its own.
type LedgerAnnouncer interface {
	// ReadAnnouncedRow is given a request that ReadLedgerHint has accepted.
	ReadAnnouncedRow(r *Request) (LedgerRow, error)
}

// MaxLedgerAmount is more than any wallet holds, in minor units. A row above it is
// refused, so that no sum can overflow.
const MaxLedgerAmount = 1_000_000_000_000

// LedgerRow is one movement of money on the aggregator's side, from its ledger
// or from a statement file.
type LedgerRow struct {
	// ID is the aggregator's id of the movement. A refund may repeat its payment's.
	ID string

	Kind     LedgerKind
	Outgoing bool

	// ProviderType is the aggregator's own word for the kind.
	ProviderType string

	// Status is [StatusSucceeded] if money moved.
	Status Status

	// Ref is the payment that the row is, or that it refunds. Its TransactionID is
	// the one that the payment's webhook would carry, or ID for a payment that has
	// no other. It is empty where the row does not tell: a guess would credit twice.
	Ref

	// Receipt is the payment's [Transaction.Receipt], if the row tells.
	Receipt string

	// Gross is what the payer paid or got back, and never negative. Its Currency
	// is empty if a statement does not name one: it is then the account's.
	Gross Money

	// Fee is in Gross's minor units, and never negative. It is nil if unknown.
	// On a refund it is what the aggregator gave back.
	Fee *int64

	// Whole marks a refund at an aggregator that refunds only whole payments. If the
	// row shows a part, it is then a case, and not booked.
	Whole bool

	At    time.Time
	Payer Payer
}

// LedgerKind is what a [LedgerRow] is to the merchant's books.
type LedgerKind string

// The kinds of row.
const (
	LedgerPayment LedgerKind = "payment"
	LedgerRefund  LedgerKind = "refund"
	LedgerOther   LedgerKind = "other"   // known not to be income: a payout, a transfer, a sweep
	LedgerUnknown LedgerKind = "unknown" // of an empty or unknown type
)
