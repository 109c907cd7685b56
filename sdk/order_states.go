package sdk

import "github.com/payonce/payonce/sdk/paytype"

// OrderState is where an order stands. [paytype.OrderState] explains each value.
type OrderState = paytype.OrderState

// The states of an order. It is in the first that fits.
const (
	OrderPaid       = paytype.OrderPaid
	OrderPartlyPaid = paytype.OrderPartlyPaid
	OrderAttention  = paytype.OrderAttention
	OrderPending    = paytype.OrderPending
	OrderRefunded   = paytype.OrderRefunded
	OrderCancelled  = paytype.OrderCancelled
	OrderExpired    = paytype.OrderExpired
	OrderUnpaid     = paytype.OrderUnpaid
	OrderUnknown    = paytype.OrderUnknown
)

// AttemptState is what became of an [Attempt].
type AttemptState = paytype.AttemptState

// The states of an attempt.
const (
	AttemptOpen      = paytype.AttemptOpen
	AttemptPaid      = paytype.AttemptPaid
	AttemptFailed    = paytype.AttemptFailed
	AttemptLapsed    = paytype.AttemptLapsed
	AttemptWithdrawn = paytype.AttemptWithdrawn
)

// Waiting is what an open attempt waits for. [paytype.Waiting] explains each value.
type Waiting = paytype.Waiting

// What an attempt can wait for.
const (
	WaitingForBuyer    = paytype.WaitingForBuyer
	WaitingForProvider = paytype.WaitingForProvider
	WaitingForKeys     = paytype.WaitingForKeys
	WaitingForWorker   = paytype.WaitingForWorker
	WaitingForWebhook  = paytype.WaitingForWebhook
)

// LinkState is where a [PaymentLink] stands.
type LinkState = paytype.LinkState

// The values that [paytype.LinkState] describes.
const (
	LinkOpen      = paytype.LinkOpen
	LinkPaid      = paytype.LinkPaid
	LinkRefunded  = paytype.LinkRefunded
	LinkCancelled = paytype.LinkCancelled
	LinkExpired   = paytype.LinkExpired
)
