package paytype

import (
	"errors"
	"fmt"
	"time"
)

// The errors that a [Provider] returns about a request. Wrap them to add the
// cause. Their text reaches logs and the audit log, so it must hold no secret.
var (
	// ErrNotAuthentic means that the request is not proven to come from the
	// aggregator. The answer is 401.
	ErrNotAuthentic = errors.New("not authentic")

	// ErrStale means that the signature is right but its time is too far from
	// now. The request is not believed: a status check is committed, and the
	// answer is 401.
	ErrStale = errors.New("authentic but stale")

	// ErrCannotVerify means that the fault is on the receiving side, such as a
	// key that is not loaded yet. The answer is 503.
	ErrCannotVerify = errors.New("could not verify")

	// ErrNotPayment means a probe, a test event, an unknown event type, or money
	// that is not this merchant's income: a cash-in, a payout, a sandbox payment
	// on a live account. The answer is 200.
	ErrNotPayment = errors.New("not a payment")

	// ErrMalformed means that the aggregator's own message about a payment
	// cannot be read, such as an amount with a fraction of a franc. A webhook is
	// answered 200 and kept for a person.
	ErrMalformed = errors.New("malformed")
)

// The errors that a [Provider] returns from a status call, besides
// [ErrNotPayment], [ErrMalformed] and [*RateLimitError].
var (
	// ErrNotFound means that the aggregator answered that it has no such payment.
	ErrNotFound = errors.New("not found")

	// ErrUnsupported means that this account cannot answer this kind of query.
	ErrUnsupported = errors.New("unsupported")

	// ErrCredentials means that the aggregator refused the account's keys or
	// address. The wrapping text should tell the operator what to fix.
	ErrCredentials = errors.New("credentials refused")

	// ErrUnavailable means that no answer about the payment came: a timeout, a
	// server error, an error page.
	ErrUnavailable = errors.New("provider unavailable")
)

// The errors of creating or refunding a payment, besides those of a status call.
var (
	// ErrInvalid means that a config or an argument is wrong. The text names the field.
	ErrInvalid = errors.New("invalid")

	// ErrRefused means that the aggregator understood the request and said no. The
	// wrapping text gives its reason.
	ErrRefused = errors.New("refused by the provider")
)

// The errors of the SDK's client that its stages share. Package sdk describes them.
var (
	ErrUnknownAccount = errors.New("unknown account")
	ErrUnknownOrder   = errors.New("unknown order")
	ErrWithdrawn      = errors.New("the order was cancelled, repriced or is past its date")
	ErrAlreadyPaid    = errors.New("already paid")
	ErrWorkerOutdated = errors.New("a worker of an earlier release is running")
	ErrNoWorker       = errors.New("no worker has answered")
	ErrCaseNotFound   = errors.New("no such open case")

	ErrDeclarationConflict = errors.New("declared differently before")
	ErrTooManyAttempts     = errors.New("too many attempts to pay this link")
)

// PayeeError is an [ErrNotPayment] about a success that paid another payee than the
// account's. A mistyped setting looks the same, so the first webhook about each
// payee opens a case.
type PayeeError struct {
	// Ref names the payment, if it can be read.
	Ref Ref

	// Payee was paid, and Expected is the account's.
	Payee, Expected string
}

func (e *PayeeError) Error() string {
	return fmt.Sprintf("%s: paid to %.40q, and this account is set to %.40q", ErrNotPayment, e.Payee, e.Expected)
}

func (e *PayeeError) Unwrap() error { return ErrNotPayment }

// RateLimitError means that the aggregator asked for fewer calls. It pauses the
// account's status checks in every process.
type RateLimitError struct {
	// RetryAfter is the pause that the aggregator asked for; zero if it named none.
	RetryAfter time.Duration
}

func (e *RateLimitError) Error() string {
	if e.RetryAfter <= 0 {
		return "rate limited"
	}
	return fmt.Sprintf("rate limited for %s", e.RetryAfter)
}
