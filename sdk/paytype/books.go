package paytype

import "time"

// The reasons that come from comparing the provider's books with ours.
const (
	// ReasonNoOrder is money that the provider lists, and that no webhook or
	// declaration vouches for. Client.Assign gives it to an order.
	ReasonNoOrder Reason = "no_order"

	// ReasonOnlyInStatement is a payment in a file that the provider has not confirmed.
	ReasonOnlyInStatement Reason = "only_in_statement"

	// ReasonNoTransactionID is a payment whose row lacks the id that its webhook carries.
	ReasonNoTransactionID Reason = "no_transaction_id"

	// ReasonUnknownType is money that came in on a row of an empty or unknown type.
	ReasonUnknownType Reason = "unknown_type"

	// ReasonNeverListed is money that a webhook announced, and that no ledger lists.
	ReasonNeverListed Reason = "never_listed"

	// ReasonAmbiguous is a row whose ids fit two payments, or one that has a row already.
	ReasonAmbiguous Reason = "ambiguous"

	// ReasonProviderAmountDiffers is a row whose amount or currency is not ours.
	ReasonProviderAmountDiffers Reason = "provider_amount_differs"

	// ReasonPaymentNotListed is a payment of ours that the provider does not list.
	ReasonPaymentNotListed Reason = "payment_not_listed"

	// ReasonRefundNotListed is a refund through the provider that it does not list.
	ReasonRefundNotListed Reason = "refund_not_listed"

	// ReasonRefundOfUnknown is a refund's row whose payment we do not have.
	ReasonRefundOfUnknown Reason = "refund_of_unknown"

	// ReasonRefundExceeds is a refund's row for more than is left of its payment.
	ReasonRefundExceeds Reason = "refund_exceeds"

	// ReasonRefundNotRecorded is a refund's row that is not booked without a person: only
	// a file tells of it, or its amount is in doubt. Client.RecordRefund closes the case.
	ReasonRefundNotRecorded Reason = "refund_not_recorded"

	// ReasonNotInLedger is a statement's row that the provider's ledger lacks.
	ReasonNotInLedger Reason = "not_in_ledger"

	// ReasonOnlyAnnounced is money that a webhook announced, on an account whose ledger is not read.
	ReasonOnlyAnnounced Reason = "only_announced"
)

// The reasons for which the two sides' figures differ while nothing is wrong. They are never a case.
const (
	// ReasonImported is a payment from Client.MarkSettled, which is in none of our sums.
	ReasonImported Reason = "imported"

	// ReasonOutsideProvider is a refund that went back another way, in cash for instance.
	ReasonOutsideProvider Reason = "outside_provider"

	// ReasonOtherPeriod is a payment that one side dates within the period, and the other outside it.
	ReasonOtherPeriod Reason = "other_period"
)

// The words that the books add to cases, payments and timelines.
const (
	// CaseDifference is where the provider's books and ours disagree. It closes by
	// itself once they agree.
	CaseDifference CaseKind = "difference"

	// SourceLedger is the provider's ledger, for money that came without an order.
	SourceLedger Source = "ledger"

	// EventLedger is something learned from a ledger or a statement.
	EventLedger EventKind = "ledger"

	VerdictAnnounced Verdict = "announced" // 200: a webhook named a row of the ledger
	VerdictDiffers   Verdict = "differs"   // the two sides of the books disagree
	VerdictAgrees    Verdict = "agrees"    // they no longer do
	VerdictAssigned  Verdict = "assigned"  // a person gave a payment to an order
)

// FindingKind says which side of the books has a movement.
type FindingKind string

// The kinds of finding.
const (
	FindingOnlyProvider FindingKind = "only_provider"
	FindingOnlyOurs     FindingKind = "only_ours"
	FindingDifferent    FindingKind = "different"
)

// Finding is a payment or a refund on which the two sides of the books do not agree.
type Finding struct {
	Kind   FindingKind
	Reason Reason
	Refund bool

	// CaseID is empty in a dry run that would open the case, and while the other
	// side may still come.
	CaseID string

	// Dismissed means that a person has closed its case.
	Dismissed bool

	// NextStep says in English what to do, if anything.
	NextStep string

	// ProviderID is the id of the provider's row, if there is one.
	ProviderID string
	Ref

	// Theirs and Ours are gross, and of the refund if it is one. They have no Currency where that side has nothing.
	Theirs, Ours Money

	At    time.Time
	Payer Payer
}

// LedgerTotals is one side of a period, in one currency.
type LedgerTotals struct {
	// Gross and Fees are of incoming payments, and Refunds is gross and positive.
	Gross, Fees, Refunds Money

	// ReturnedFees came back with the refunds.
	ReturnedFees Money

	// Payments is how many make up Gross. UnknownFees is how many of them name no
	// fee: unless it is zero, Fees may be too low and Net too high.
	Payments, UnknownFees int

	// OtherIn and OtherOut are neither income nor refunds: payouts, transfers, sweeps.
	OtherIn, OtherOut Money
}

// Net is Gross less Fees and Refunds, plus ReturnedFees.
func (t LedgerTotals) Net() Money {
	return Money{Minor: t.Gross.Minor - t.Fees.Minor - t.Refunds.Minor + t.ReturnedFees.Minor, Currency: t.Gross.Currency}
}

// Figures sets the two sides of a period beside each other.
type Figures struct {
	// Totals is the provider's side, and Ours ours. Both have one entry for each
	// currency that either has, in alphabetical order.
	Totals, Ours []LedgerTotals

	// Explained are the first 10,000 movements that set the sides apart and need nobody:
	// dismissed differences, imports, refunds in cash, and payments at the period's edge.
	Explained []Finding
}

// StatementFile says what a statement's rows were read from. All of it is optional.
type StatementFile struct {
	// Name is the file's, and SHA256 the digest of its content, in hex.
	Name, SHA256 string

	// Layout names its columns. Aggregators are those that export that layout: the file is
	// refused for an account at any other.
	Layout      string
	Aggregators []string

	// Zone is the one in which its times were read.
	Zone string
}

// BooksReport is how a period of the provider's books compares with ours.
type BooksReport struct {
	// Until is the moment of the comparison, if the period had not ended.
	From, Until time.Time

	// Complete is false if a statement does not reach over the period: it has no row
	// in it, or begins after or ends before a day on which we took money.
	Complete bool

	// NoRows means that a statement has no row in the period, and so is not kept.
	NoRows bool

	// Unchecked are the days that no ledger or statement wholly speaks for. The period
	// is Complete in spite of those on which we took no money.
	Unchecked []DayRange

	// FirstRow and LastRow are the times of a statement's earliest and latest rows.
	FirstRow, LastRow time.Time

	// Each payment and refund is counted once. Dismissed ones are differences that a
	// person has closed.
	Matched, OnlyProvider, OnlyOurs, Different, Dismissed int

	// Pending is how many of the provider's rows are not final. They count as nothing.
	Pending int

	// StatementID names the statement that was kept, if one was.
	StatementID string

	// These are the period's [Figures].
	Totals, Ours []LedgerTotals
	Explained    []Finding

	// Findings are the first 10,000 differences, by time.
	Findings []Finding

	// Others are the first 10,000 rows that are neither income nor refunds.
	Others []LedgerRow
}

// DayRange is consecutive days, by the starts of the first and the last.
type DayRange struct{ First, Last time.Time }

// Differences is how many findings there are, also beyond those listed.
func (r BooksReport) Differences() int { return r.OnlyProvider + r.OnlyOurs + r.Different }

// Reconciled reports whether the whole period was compared, and nothing differs.
func (r BooksReport) Reconciled() bool { return r.Complete && r.Differences() == 0 }

// ReconcileStep is what a reconciliation is doing.
type ReconcileStep string

// The steps, in order.
const (
	StepReading   ReconcileStep = "reading"   // the ledger is read, or a whole statement is checked
	StepMatching  ReconcileStep = "matching"  // a statement's rows are matched
	StepAsking    ReconcileStep = "asking"    // the provider is asked about rows; the count is those left
	StepComparing ReconcileStep = "comparing" // what is unmatched is looked at
)

// DayState is whether a day's books agree.
type DayState string

// The states of a day.
const (
	DayAgrees    DayState = "agrees"
	DayDiffers   DayState = "differs"
	DayUnchecked DayState = "unchecked" // no ledger or statement has been compared for all of it
)

// BookDay is one day of an account's books.
type BookDay struct {
	Start time.Time
	State DayState

	// Differences is how many findings are open on the day.
	Differences int

	// Totals is the provider's side, as far as it is known.
	Totals []LedgerTotals
}
