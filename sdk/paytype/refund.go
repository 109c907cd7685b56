package paytype

import "errors"

// RefundState is how far a refund has come.
type RefundState string

const (
	// RefundPending means that the sum is reserved, and a worker has yet to hear
	// from the provider, or to credit or hold the payment.
	RefundPending RefundState = "pending"

	// RefundUnanswered means that the provider was called and may have paid. The
	// sum stays reserved, and a [CaseRefund] is open.
	RefundUnanswered RefundState = "unanswered"

	// RefundDone means that the money has gone back. Nothing undoes it.
	RefundDone RefundState = "done"

	// RefundRefused means that no money moved, and the sum is free again.
	RefundRefused RefundState = "refused"
)

// RefundSource is how a refund first became known.
type RefundSource string

// The sources of a refund.
const (
	RefundRequested RefundSource = "requested" // a person had payonce call the provider
	RefundRecorded  RefundSource = "recorded"  // a person said that the money went back
	RefundFound     RefundSource = "found"     // the provider's ledger or statement lists it
)

// The errors of a refund that the SDK's stages share. Package sdk describes them.
var (
	ErrPaymentNotFound = errors.New("no such payment")
	ErrNotRefundable   = errors.New("cannot be refunded")
)
