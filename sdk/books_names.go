package sdk

import "github.com/payonce/payonce/sdk/paytype"

// The results of comparing books. [paytype] describes them.
//
//nolint:revive // Each alias is documented where it is defined.
type (
	LedgerReader  = paytype.LedgerReader
	LedgerRow     = paytype.LedgerRow
	BooksReport   = paytype.BooksReport
	Finding       = paytype.Finding
	FindingKind   = paytype.FindingKind
	LedgerTotals  = paytype.LedgerTotals
	Figures       = paytype.Figures
	StatementFile = paytype.StatementFile
	ReconcileStep = paytype.ReconcileStep
	DayRange      = paytype.DayRange
	BookDay       = paytype.BookDay
	DayState      = paytype.DayState
)

// The words of the books. [paytype] describes them.
const (
	ReasonNoOrder               = paytype.ReasonNoOrder
	ReasonOnlyInStatement       = paytype.ReasonOnlyInStatement
	ReasonNoTransactionID       = paytype.ReasonNoTransactionID
	ReasonUnknownType           = paytype.ReasonUnknownType
	ReasonNeverListed           = paytype.ReasonNeverListed
	ReasonAmbiguous             = paytype.ReasonAmbiguous
	ReasonProviderAmountDiffers = paytype.ReasonProviderAmountDiffers
	ReasonPaymentNotListed      = paytype.ReasonPaymentNotListed
	ReasonRefundNotListed       = paytype.ReasonRefundNotListed
	ReasonRefundOfUnknown       = paytype.ReasonRefundOfUnknown
	ReasonRefundExceeds         = paytype.ReasonRefundExceeds
	ReasonRefundNotRecorded     = paytype.ReasonRefundNotRecorded
	ReasonNotInLedger           = paytype.ReasonNotInLedger
	ReasonOnlyAnnounced         = paytype.ReasonOnlyAnnounced
	ReasonImported              = paytype.ReasonImported
	ReasonOutsideProvider       = paytype.ReasonOutsideProvider
	ReasonOtherPeriod           = paytype.ReasonOtherPeriod
	CaseDifference              = paytype.CaseDifference
	SourceLedger                = paytype.SourceLedger
	EventLedger                 = paytype.EventLedger
	VerdictAnnounced            = paytype.VerdictAnnounced
	VerdictDiffers              = paytype.VerdictDiffers
	VerdictAgrees               = paytype.VerdictAgrees
	VerdictAssigned             = paytype.VerdictAssigned
	FindingOnlyProvider         = paytype.FindingOnlyProvider
	FindingOnlyOurs             = paytype.FindingOnlyOurs
	FindingDifferent            = paytype.FindingDifferent
	StepReading                 = paytype.StepReading
	StepMatching                = paytype.StepMatching
	StepAsking                  = paytype.StepAsking
	StepComparing               = paytype.StepComparing
	DayAgrees                   = paytype.DayAgrees
	DayDiffers                  = paytype.DayDiffers
	DayUnchecked                = paytype.DayUnchecked
)
