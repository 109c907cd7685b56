package simulator

import (
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Bookkeeping is what a [Protocol] has of ledgers and refunds. The zero value has
// neither.
type Bookkeeping struct {
	// Lists means that the API serves [Backend.Rows].
	Lists bool

	// ListsUnpaid means that failed and pending payments are rows too.
	ListsUnpaid bool

	// Refunds means that the API serves [Backend.Refund], and that refunds are rows.
	Refunds bool

	// NotIncome is what [Order.NotIncome] is in the books. The default is [Elsewhere].
	NotIncome MovementKind

	// Unsettled has the readings that apply to this provider.
	Unsettled Readings

	// Fee returns the usual fee on a payment. It is nil if the ledger shows no fees.
	Fee func(gross paytype.Money) int64

	// NewID returns the id of a row that has none from a payment. It may be nil.
	NewID func(kind MovementKind, now time.Time) string

	// Hint writes the webhook that announces a row. It may be nil.
	Hint func(m Movement, readings Readings) (Webhook, error)
}

// Readings is a set of answers to what a provider leaves unsettled. The empty set
// is the likelier answer to each question, and a flag chooses the other. A seeded
// test can take any number: flags outside [Bookkeeping.Unsettled] are dropped.
type Readings uint32

// The readings. The first four act when money moves, and the rest when the API answers.
const (
	RowIDIsNotReceipt Readings = 1 << iota // a checkout's row id differs from [Payment.Receipt]
	RefundHasOwnID                         // a refund's row does not repeat its payment's id
	RefundKeepsFee                         // the merchant bears the fee of a refunded payment
	CounterIsUnlisted                      // counter payments are in no ledger

	RefusalIs500           // a refused refund is HTTP 500, not 400
	RefundIsBare           // a refund's row has no session id or reference
	RefundFeeIsPositive    // a returned fee is written without a minus
	RefundTypedAsPayment   // only a reversal flag marks a refund
	CheckoutLacksSession   // a checkout's row has its reference, but no session id
	CheckoutTypedAsCounter // a checkout's row has a counter payment's type
	TypesAreEmpty          // every row is [Movement.Untyped]
	HintIsGross            // a hint's amount is gross, and it has no fee
	NewestFirst            // the ledger lists the latest row first
	LastCursorIsNull       // the last page has no cursor, even if it has rows
	BoundsAreInclusive     // a search by time includes rows at its very bounds
)

// Has reports whether the set has a reading.
func (r Readings) Has(reading Readings) bool { return r&reading != 0 }

// BookOptions is how the ledger and the refund call behave. The zero value is a
// prompt and willing provider. [Faults] apply to both as well, except for their Lag.
type BookOptions struct {
	Readings Readings

	// Lag is how long after its time, on the simulator's clock, a row is listed.
	Lag time.Duration

	// PageSize caps a page's rows. Sonatel's pages are never capped below 20.
	PageSize int

	// EmptyPages puts a page without rows before each page, where paging is by cursor.
	EmptyPages bool

	// NoPermission is a key without access to the ledger. At Wave it cannot refund
	// a counter payment either, but still checks and refunds checkouts.
	NoPermission bool

	// Fee replaces the protocol's fee, if it has one, on later payments. It must not
	// call the simulator.
	Fee func(gross paytype.Money) int64

	// RefuseRefunds refuses every refund call that would move money.
	RefuseRefunds bool

	// AfterRefund is called when a refund call has moved money, before its answer.
	// It may block, or end the caller.
	AfterRefund func(refund Movement)
}

// SetBooks replaces the options, from the next request or payment on.
func (s *Simulator) SetBooks(options BookOptions) {
	options.Readings &= s.protocol.Books.Unsettled
	s.mu.Lock()
	defer s.mu.Unlock()
	s.books.options = options
}

// BookOptions returns the options in force.
func (b *Backend) BookOptions() BookOptions { return b.sim.bookOptions() }

func (s *Simulator) bookOptions() BookOptions {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.books.options
}

// reads needs the mutex held.
func (s *Simulator) reads(reading Readings) bool { return s.books.options.Readings.Has(reading) }
