package sdk

import (
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// State is how far a [Payment] has come.
type State = paytype.State

// The values that [paytype.State] describes.
const (
	StateUnpaid      = paytype.StateUnpaid
	StateReceived    = paytype.StateReceived
	StateCredited    = paytype.StateCredited
	StateFailed      = paytype.StateFailed
	StateHeld        = paytype.StateHeld
	StateUnconfirmed = paytype.StateUnconfirmed
	StateDead        = paytype.StateDead
	StateDismissed   = paytype.StateDismissed
	StateRefunding   = paytype.StateRefunding
	StateRefunded    = paytype.StateRefunded
)

// PaymentStates returns the states that [Client.Payments] can list.
func PaymentStates() []State {
	return []State{StateReceived, StateCredited, StateHeld, StateUnconfirmed, StateDead, StateFailed, StateDismissed, StateRefunding, StateRefunded}
}

// Reason is why a [Payment] needs a person.
type Reason = paytype.Reason

// The values that [paytype.Reason] describes.
const (
	ReasonOrderAlreadyPaid = paytype.ReasonOrderAlreadyPaid
	ReasonAmountDiffers    = paytype.ReasonAmountDiffers
	ReasonNoAmount         = paytype.ReasonNoAmount
	ReasonUndeclared       = paytype.ReasonUndeclared
	ReasonBalance          = paytype.ReasonBalance
	ReasonExceedsRemaining = paytype.ReasonExceedsRemaining
	ReasonPartlyPaid       = paytype.ReasonPartlyPaid
	ReasonWithdrawn        = paytype.ReasonWithdrawn
	ReasonReferenceDiffers = paytype.ReasonReferenceDiffers
	ReasonHandlerHeld      = paytype.ReasonHandlerHeld
	ReasonHandlerFailed    = paytype.ReasonHandlerFailed
	ReasonHandlerCommitted = paytype.ReasonHandlerCommitted
	ReasonOtherPayee       = paytype.ReasonOtherPayee
	ReasonNeverConfirmed   = paytype.ReasonNeverConfirmed
	ReasonUnknownStatus    = paytype.ReasonUnknownStatus
	ReasonSameMoney        = paytype.ReasonSameMoney
	ReasonContradicted     = paytype.ReasonContradicted
	ReasonRefundRefused    = paytype.ReasonRefundRefused
	ReasonRefundUnhandled  = paytype.ReasonRefundUnhandled
	ReasonRestored         = paytype.ReasonRestored
)

// Source is what first reported a [Payment]'s outcome.
type Source = paytype.Source

// The values that [paytype.Source] describes.
const (
	SourceWebhook = paytype.SourceWebhook
	SourceHint    = paytype.SourceHint
	SourcePoll    = paytype.SourcePoll
	SourceCheck   = paytype.SourceCheck
	SourcePerson  = paytype.SourcePerson
	SourceImport  = paytype.SourceImport
)

// CaseKind says what a [Case] is, and so what closes it.
type CaseKind = paytype.CaseKind

// The values that [paytype.CaseKind] describes.
const (
	CaseHeld        = paytype.CaseHeld
	CaseUnconfirmed = paytype.CaseUnconfirmed
	CaseFlagged     = paytype.CaseFlagged
	CaseDead        = paytype.CaseDead
	CaseUnreadable  = paytype.CaseUnreadable
	CaseRefund      = paytype.CaseRefund
)

// CaseKinds returns every kind of case.
func CaseKinds() []CaseKind { return rules.CaseKinds() }

// EventKind is what an [Event] is about.
type EventKind = paytype.EventKind

// The values that [paytype.EventKind] describes.
const (
	EventDeclaration = paytype.EventDeclaration
	EventCheckout    = paytype.EventCheckout
	EventWebhook     = paytype.EventWebhook
	EventCheck       = paytype.EventCheck
	EventAttempt     = paytype.EventAttempt
	EventTask        = paytype.EventTask
	EventPayment     = paytype.EventPayment
	EventDecision    = paytype.EventDecision
	EventReprocess   = paytype.EventReprocess
	EventRefund      = paytype.EventRefund
)

// Verdict is how an [Event] came out.
type Verdict = paytype.Verdict

// The values that [paytype.Verdict] describes.
const (
	VerdictAccepted           = paytype.VerdictAccepted
	VerdictDuplicate          = paytype.VerdictDuplicate
	VerdictHint               = paytype.VerdictHint
	VerdictNotPayment         = paytype.VerdictNotPayment
	VerdictUnreadable         = paytype.VerdictUnreadable
	VerdictNotAuthentic       = paytype.VerdictNotAuthentic
	VerdictStale              = paytype.VerdictStale
	VerdictUnknownAccount     = paytype.VerdictUnknownAccount
	VerdictWrongMethod        = paytype.VerdictWrongMethod
	VerdictTooLarge           = paytype.VerdictTooLarge
	VerdictUnavailable        = paytype.VerdictUnavailable
	VerdictPending            = paytype.VerdictPending
	VerdictNotFound           = paytype.VerdictNotFound
	VerdictUnsupported        = paytype.VerdictUnsupported
	VerdictRateLimited        = paytype.VerdictRateLimited
	VerdictCredentialsRefused = paytype.VerdictCredentialsRefused
	VerdictWaiting            = paytype.VerdictWaiting
	VerdictDone               = paytype.VerdictDone
	VerdictFailed             = paytype.VerdictFailed
	VerdictInterrupted        = paytype.VerdictInterrupted
	VerdictDead               = paytype.VerdictDead
	VerdictDeclared           = paytype.VerdictDeclared
	VerdictLinkCreated        = paytype.VerdictLinkCreated
	VerdictLinkCancelled      = paytype.VerdictLinkCancelled
	VerdictWithdrawn          = paytype.VerdictWithdrawn
	VerdictCredited           = paytype.VerdictCredited
	VerdictHeld               = paytype.VerdictHeld
	VerdictUnconfirmed        = paytype.VerdictUnconfirmed
	VerdictFlagged            = paytype.VerdictFlagged
	VerdictExpired            = paytype.VerdictExpired
	VerdictRefunded           = paytype.VerdictRefunded
	VerdictRefused            = paytype.VerdictRefused
	VerdictUnanswered         = paytype.VerdictUnanswered
	VerdictRefundRequested    = paytype.VerdictRefundRequested
	VerdictRefundRecorded     = paytype.VerdictRefundRecorded
	VerdictReleased           = paytype.VerdictReleased
	VerdictDismissed          = paytype.VerdictDismissed
	VerdictReopened           = paytype.VerdictReopened
	VerdictRetried            = paytype.VerdictRetried
	VerdictReprocessed        = paytype.VerdictReprocessed
	VerdictRetired            = paytype.VerdictRetired
	VerdictCheckRequested     = paytype.VerdictCheckRequested
)
