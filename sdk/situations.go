package sdk

import "github.com/payonce/payonce/sdk/paytype"

// Situation is one thing to tell about an order. [paytype.Situation] explains each value.
type Situation = paytype.Situation

// The situations.
const (
	SituationUnknown          = paytype.SituationUnknown
	SituationAwaitingBuyer    = paytype.SituationAwaitingBuyer
	SituationNoAnswer         = paytype.SituationNoAnswer
	SituationUnpaid           = paytype.SituationUnpaid
	SituationExpired          = paytype.SituationExpired
	SituationCancelled        = paytype.SituationCancelled
	SituationCheckoutRefused  = paytype.SituationCheckoutRefused
	SituationUnconfirmed      = paytype.SituationUnconfirmed
	SituationUnreadable       = paytype.SituationUnreadable
	SituationAnnounced        = paytype.SituationAnnounced
	SituationPaid             = paytype.SituationPaid
	SituationPartlyPaid       = paytype.SituationPartlyPaid
	SituationUnfinished       = paytype.SituationUnfinished
	SituationPaidBefore       = paytype.SituationPaidBefore
	SituationCrediting        = paytype.SituationCrediting
	SituationCreditFailed     = paytype.SituationCreditFailed
	SituationWorkFailed       = paytype.SituationWorkFailed
	SituationFlagged          = paytype.SituationFlagged
	SituationPaidTwice        = paytype.SituationPaidTwice
	SituationHeld             = paytype.SituationHeld
	SituationUndeclared       = paytype.SituationUndeclared
	SituationSameMoney        = paytype.SituationSameMoney
	SituationDismissed        = paytype.SituationDismissed
	SituationContradicted     = paytype.SituationContradicted
	SituationDifference       = paytype.SituationDifference
	SituationRefunding        = paytype.SituationRefunding
	SituationRefunded         = paytype.SituationRefunded
	SituationRefundPending    = paytype.SituationRefundPending
	SituationRefundUnanswered = paytype.SituationRefundUnanswered
	SituationRefundRefused    = paytype.SituationRefundRefused
	SituationRefundUnhandled  = paytype.SituationRefundUnhandled
)

// Step is what a person should do about a [Situation]. [paytype.Step] explains each value.
type Step = paytype.Step

// The steps.
const (
	StepWait        = paytype.StepWait
	StepAskProvider = paytype.StepAskProvider
	StepRepair      = paytype.StepRepair
	StepLookUp      = paytype.StepLookUp
	StepRelease     = paytype.StepRelease
	StepGiveBack    = paytype.StepGiveBack
	StepDecide      = paytype.StepDecide
	StepAssign      = paytype.StepAssign
	StepRetry       = paytype.StepRetry
	StepReprocess   = paytype.StepReprocess
	StepCorrectApp  = paytype.StepCorrectApp
	StepReconcile   = paytype.StepReconcile
	StepReview      = paytype.StepReview
)
