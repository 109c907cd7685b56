package paytype

import (
	"context"
	"time"
)

// Provider adapts one aggregator's protocol. These three methods make a safe
// adapter: a webhook is then only a hint, and FetchStatus decides.
//
// A Provider may also implement [OutcomeReader], [Masker], [TransactionLister],
// [KeyChecker], [MethodLister], [Acknowledger] and [Describer]. Every method is called concurrently.
type Provider interface {
	// Verify reports whether the request comes from the aggregator. It runs
	// before the answer is sent, so it must not call the aggregator.
	//
	// It returns nil, [ErrNotAuthentic], [ErrStale], or [ErrNotPayment] for a
	// probe that carries no credentials. Any other error counts as
	// [ErrCannotVerify].
	Verify(ctx context.Context, r *Request) error

	// ParseTransactionID names the payment that a request is about. It is also
	// given refused requests, to file them in the audit log, and the masked copy
	// that is all that is left when a stored webhook is processed again.
	//
	// It returns [ErrNotPayment] for a test event, an unknown event type or
	// money that is not income. Any other error counts as [ErrMalformed].
	ParseTransactionID(r *Request) (Ref, error)

	// FetchStatus asks the aggregator about a payment, by transaction id if
	// the query has one. By reference it returns the successful transaction if
	// there is one, else one of unknown status, else the latest. It must return when ctx ends.
	//
	// It returns [ErrNotFound], [ErrNotPayment], [ErrMalformed],
	// [ErrUnsupported], [ErrCredentials] or a [*RateLimitError]. Any other
	// error counts as [ErrUnavailable]. The caller retries.
	FetchStatus(ctx context.Context, q StatusQuery) (Transaction, error)
}

// OutcomeReader is a [Provider] whose signature covers the payment's outcome,
// which saves the status call.
type OutcomeReader interface {
	// ReadOutcome returns the transaction in a request that Verify accepted,
	// with the id that ParseTransactionID gives. A final status is believed; a
	// pending one leads to FetchStatus.
	//
	// It returns [ErrUnsupported] if the account's mode does not sign outcomes,
	// and otherwise fails like ParseTransactionID.
	ReadOutcome(r *Request) (Transaction, error)
}

// Masker is a [Provider] that knows which parts of a request are secret,
// perhaps none. Without it the audit log keeps only a body's size and hash,
// and no headers, sub-path or query.
type Masker interface {
	// Mask overwrites the secrets in r's URL, SubPath, Header and Body. r is a
	// copy made for the audit log, and may be forged or cut off.
	Mask(r *Request)
}

// TransactionLister is a [Provider] that can list every transaction of an order
// reference, so that polling sees a second payment of one order.
type TransactionLister interface {
	// ListTransactions returns the incoming payments that carry q.Reference, in
	// any status. It fails like FetchStatus; no match is an empty list.
	ListTransactions(ctx context.Context, q StatusQuery) ([]Transaction, error)
}

// KeyChecker is a [Provider] with a call that tests its keys. Without it, a probe
// asks about a made-up payment and expects [ErrNotFound] or an empty list.
type KeyChecker interface {
	// CheckKeys moves no money and creates nothing. It fails like FetchStatus.
	CheckKeys(ctx context.Context) error
}

// MethodLister is a [Provider] that is called with HTTP methods other than POST.
type MethodLister interface {
	// Methods returns every method to accept. Others are answered 405.
	Methods() []string
}

// Acknowledger is a [Provider] whose aggregator requires a body in the 200.
type Acknowledger interface {
	// Acknowledge returns the answer to an accepted request.
	Acknowledge(r *Request) Acknowledgement
}

// Acknowledgement is the body of a 200 answer.
type Acknowledgement struct {
	ContentType string
	Body        []byte
}

// Describer is a [Provider] that can tell, without a call, what its config allows.
type Describer interface {
	Describe() Description
}

// Description is what an adapter knows of its account. Every field may be empty.
type Description struct {
	// Aggregator names who holds the money, such as "wave". Protocols that give a
	// payment the same id share it. It never changes, and neither does an account's Mode.
	Aggregator string
	Mode       Mode

	// Brand is the name that buyers know, such as "Orange Money". OffersChoice means that
	// the aggregator's own page then lets them choose among several ways to pay.
	Brand        string
	OffersChoice bool

	// Simulated means that the account has a simulator's published secrets, so its
	// money is not real in any Mode.
	Simulated bool

	// Currency is the account's ISO 4217 code, if it has only one.
	Currency string

	// NoIDUntilPaid means that a payment has no transaction id until someone pays it.
	NoIDUntilPaid bool

	// NoStatusAPI is set if FetchStatus can only return [ErrUnsupported]. It says
	// which setting is missing.
	NoStatusAPI string

	// Warnings are logged once, when the account is first used.
	Warnings []string
}

// Mode is which of an aggregator's environments an account is in.
type Mode string

// The modes.
const (
	ModeLive Mode = "live"
	ModeTest Mode = "test"
)

// Ref names a payment. One of the two fields may be empty. Each is at most 255
// characters of valid UTF-8 without NUL; anything else is refused.
type Ref struct {
	// TransactionID is the aggregator's id, the same in webhooks and in status
	// answers. It is never the order number.
	TransactionID string

	// Reference is the merchant's order reference.
	Reference string
}

// StatusQuery asks an aggregator about a payment.
type StatusQuery struct {
	Ref

	// Amount is the declared amount, or nil if the payment was not declared.
	Amount *Money

	// Data is what was saved with the declaration.
	Data map[string]string
}

// Status is an aggregator's view of a transaction.
type Status string

const (
	// StatusPending is any state that is not known to be final, including a
	// status word that the adapter does not recognise.
	StatusPending Status = "pending"

	// StatusSucceeded means that money came in, to this merchant, in this mode
	// (live or sandbox).
	StatusSucceeded Status = "succeeded"

	// StatusFailed means that the attempt ended unpaid. Success may still follow.
	StatusFailed Status = "failed"
)

// ProviderStatusExpired is the [Transaction.ProviderStatus], in upper or lower case, of
// a [StatusFailed] whose link only ran out. Nobody is told of it as a failure.
const ProviderStatusExpired = "expired"

// Transaction is what an aggregator says about a payment. Fields that it does
// not report stay empty.
type Transaction struct {
	// Ref must hold the TransactionID when Status is final.
	Ref

	Status Status

	// ProviderStatus is the aggregator's own status word, or [ProviderStatusExpired].
	ProviderStatus string

	// UnknownStatus means that Status is pending only because the adapter does not
	// know that word. Such an attempt never counts as unpaid, and ends as a case.
	UnknownStatus bool

	// Receipt is the operator's receipt number, the one that the payer sees.
	Receipt string

	// Amount is nil if the aggregator reports none. Absent is not zero.
	Amount *Money

	PaidAt time.Time
	Payer  Payer

	// Metadata is the merchant's own data, as the aggregator returns it.
	Metadata map[string]string
}

// Payer is who paid, as far as the aggregator says.
type Payer struct {
	Name  string
	Phone string
	Email string
}
