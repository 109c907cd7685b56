package paytype

// OrderState is where an order stands. An order is in the first state below that fits.
type OrderState string

const (
	// OrderPaid means that a payment is credited, or that the workers will credit
	// it, and it is not wholly refunded.
	OrderPaid OrderState = "paid"

	// OrderPartlyPaid means that some parts are credited and kept, and that the order takes more.
	OrderPartlyPaid OrderState = "partly_paid"

	// OrderAttention means that money came, or may have, and a person must decide.
	OrderAttention OrderState = "attention"

	// OrderPending means that an attempt or a payment link is still open. [Waiting] says on what.
	OrderPending OrderState = "pending"

	// OrderRefunded means that the money was given back whole.
	OrderRefunded OrderState = "refunded"

	// OrderCancelled means that the app withdrew the order, or that a person
	// dismissed the money that came for it. It may have been partly paid.
	OrderCancelled OrderState = "cancelled"

	// OrderExpired means that the order went unpaid, and the app was told, or that it
	// was only partly paid at its link's date.
	OrderExpired OrderState = "expired"

	// OrderUnpaid means that the provider has said of every attempt that it failed,
	// or was unpaid when its window closed.
	OrderUnpaid OrderState = "unpaid"

	// OrderUnknown means that nothing is on record.
	OrderUnknown OrderState = "unknown"
)

// AttemptState is what became of one attempt to pay an order.
type AttemptState string

// The states of an attempt.
const (
	AttemptOpen      AttemptState = "open" // [Waiting] says on what
	AttemptPaid      AttemptState = "paid" // its payment says whether it was credited
	AttemptFailed    AttemptState = "failed"
	AttemptLapsed    AttemptState = "lapsed"    // unpaid when its window closed
	AttemptWithdrawn AttemptState = "withdrawn" // money that still comes is held
)

// Waiting is what an open attempt waits for. Only under WaitingForBuyer is there
// reason to think that it is unpaid.
type Waiting string

// What an attempt can wait for.
const (
	WaitingForBuyer    Waiting = "buyer"         // the buyer has not paid yet
	WaitingForProvider Waiting = "provider_down" // it does not answer, or not readably
	WaitingForKeys     Waiting = "keys_refused"  // it refuses the account's credentials
	WaitingForWorker   Waiting = "no_worker"     // no worker runs to ask it
	WaitingForWebhook  Waiting = "cannot_ask"    // the account has no status API
)

// LinkState is where a payment link stands.
type LinkState string

// The states of a payment link. Only an open one takes payments.
const (
	LinkOpen      LinkState = "open" // its order may be partly paid
	LinkPaid      LinkState = "paid"
	LinkRefunded  LinkState = "refunded" // paid, and given back whole
	LinkCancelled LinkState = "cancelled"
	LinkExpired   LinkState = "expired" // past its date
)
