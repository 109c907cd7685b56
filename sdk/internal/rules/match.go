package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// LedgerLag is how long either side of the books may be behind the other.
	LedgerLag = time.Hour

	// ClockGap is how far the two sides' times of one movement may be apart.
	ClockGap = 5 * time.Minute

	// webhookLead lets a payment's webhook come before its row is held without an order.
	webhookLead = 5 * time.Second
)

// StatusAnnounced is that of a row which a webhook has named and no ledger has listed.
const StatusAnnounced paytype.Status = "announced"

// LedgerRow is a stored movement on the provider's side.
type LedgerRow struct {
	ID            int64
	ProviderID    string
	Outgoing      bool
	Kind          paytype.LedgerKind
	ProviderType  string
	Status        paytype.Status
	TransactionID string
	Reference     string
	Receipt       string
	Gross         int64
	Currency      string
	Fee           *int64
	At            time.Time
	Personal      string

	// Confirmed means that the provider's API has told of it, and not only a file.
	Confirmed bool

	// Listed means that the ledger has it, and Missing that the ledger was read for its time and has not.
	Listed, Missing bool

	// Whole is [paytype.LedgerRow.Whole].
	Whole bool

	// Gave is the details that its payment has from it.
	Gave Details

	// StatedGross is a statement's amount, where it is not the API's.
	StatedGross *int64

	// Asked means that the status API has said what it can.
	Asked bool

	SeenAt   time.Time
	Outcome  Outcome
	CaseKey  string
	Revision int
}

// Details is a set of the things that a row can tell about its payment, besides the fee.
type Details int16

// The details. They are stored.
const (
	DetailTime Details = 1 << iota
	DetailName
	DetailPhone
	DetailEmail
)

// Keys returns the transaction id and the receipt under which the row's payment may be
// ours. An operator's receipt is less sure than the provider's own id, so beside a
// transaction id only the latter counts.
func (r LedgerRow) Keys() (transactionID, receipt string) {
	switch {
	case r.TransactionID == "":
		return r.ProviderID, cmp.Or(r.Receipt, r.ProviderID)
	case r.Receipt == r.ProviderID:
		return r.TransactionID, r.Receipt
	default:
		return r.TransactionID, ""
	}
}

// Booked is a payment, as far as matching needs it.
type Booked struct {
	ID            int64
	TransactionID string
	Reference     string
	Receipt       string
	Status        paytype.Status
	State         paytype.State
	Reason        paytype.Reason
	Amount        int64
	Currency      string
	Source        paytype.Source
	Fee           *int64
	PaidAt        time.Time
	Personal      string

	// RowID is the incoming row that is matched to it, or zero.
	RowID int64

	// RowRefund is the amount of its refund that the row in question stands for, or zero.
	RowRefund int64
}

// FromRow reports whether a payment may have been made of a row, and so has no time of its own.
func (p Booked) FromRow() bool {
	return p.Source == paytype.SourceLedger || p.Source == paytype.SourcePerson
}

// Ours is what we have under a row's keys.
type Ours struct {
	// Payments are successes and unconfirmed payments.
	Payments []Booked

	// Declared is by the row's own id or, without an id, by its reference on this account.
	Declared bool

	// Notified means that an authentic webhook has named the transaction.
	Notified bool
}

// Settled reports whether a payment is there that needs nobody to vouch for it.
func (o Ours) Settled() bool {
	return slices.ContainsFunc(o.Payments, func(p Booked) bool {
		return p.Status == paytype.StatusSucceeded && p.Reason != paytype.ReasonNoOrder
	})
}

// Outcome is what becomes of a row.
type Outcome string

// The outcomes.
const (
	RowMatched Outcome = "matched" // both sides agree
	RowApart   Outcome = "apart"   // money moved, and it is no income and no refund
	RowUnpaid  Outcome = "unpaid"  // no money has moved

	RowFits        Outcome = "fits"        // they agree so far, but the payment may still change
	RowWaits       Outcome = "waits"       // the other side may still come
	RowAsks        Outcome = "asks"        // the provider must confirm it, or give its id
	RowHints       Outcome = "hints"       // the status API decides, through the claim
	RowHolds       Outcome = "holds"       // it is to be claimed, and held without an order
	RowHeld        Outcome = "held"        // so it was
	RowLifts       Outcome = "lifts"       // it was, and has since been vouched for
	RowUnconfirmed Outcome = "unconfirmed" // it cannot be claimed without a person
	RowRefunds     Outcome = "refunds"     // it gives a known payment back
	RowDiffers     Outcome = "differs"     // a case of its own
)

// Match is a row's outcome.
type Match struct {
	Outcome Outcome

	// Reason is why the row needs a person, or will if nothing changes.
	Reason paytype.Reason

	// Payment is the success that the row is or refunds, and Placeholder the
	// unconfirmed payment that stands for it. Either may be zero.
	Payment, Placeholder Booked

	// ImpliedFee is what a refund's row lacks of the whole payment, if that is the payment's fee.
	ImpliedFee int64
}

// PlaceholderOutdated reports whether the placeholder must give way: to the payment
// itself, or to one with the id, amount or time that a better statement has given its row.
func (m Match) PlaceholderOutdated(row LedgerRow) bool {
	switch p := m.Placeholder; {
	case p.State != paytype.StateUnconfirmed || row.Outgoing:
		return false
	case m.Outcome == RowUnconfirmed:
		// Two rows may lead to one placeholder, and must not keep replacing it.
		own := p.Source == paytype.SourceLedger && (p.TransactionID == row.ProviderID || p.Receipt == row.ProviderID)
		return own && (p.TransactionID != row.TransactionID || p.Amount != row.Gross || p.Currency != row.Currency || !p.PaidAt.Equal(row.At))
	default:
		return m.Payment.ID != 0 || m.Outcome == RowUnpaid || m.Outcome == RowHolds
	}
}

// MatchRow compares a row with our side, by ids alone.
func MatchRow(row LedgerRow, ours Ours, now time.Time) Match {
	overdue := now.Sub(row.SeenAt) >= LedgerLag
	m, ambiguous := ours.find(row)
	with := func(outcome Outcome, reason paytype.Reason) Match {
		m.Outcome, m.Reason = outcome, reason
		return m
	}
	known := m.Payment.ID != 0
	switch {
	case row.Status == StatusAnnounced && known:
		return Match{Outcome: RowUnpaid, Placeholder: m.Placeholder}
	// An announcement has an amount only where no ledger is read. It may repeat a checkout.
	case row.Status == StatusAnnounced && row.Currency != "" && now.Sub(row.SeenAt) >= webhookLead:
		return with(RowUnconfirmed, paytype.ReasonOnlyAnnounced)
	case row.Status == StatusAnnounced && overdue:
		return with(RowDiffers, paytype.ReasonNeverListed)
	case row.Status == StatusAnnounced:
		return with(RowWaits, paytype.ReasonNeverListed)
	case row.Status != paytype.StatusSucceeded:
		return Match{Outcome: RowUnpaid}
	case row.Kind == paytype.LedgerOther, row.Outgoing && row.Kind != paytype.LedgerRefund:
		return Match{Outcome: RowApart}
	case ambiguous:
		return with(RowDiffers, paytype.ReasonAmbiguous)

	case row.Outgoing && known && (row.StatedGross != nil || cmp.Or(m.Payment.Currency, row.Currency) != row.Currency):
		return with(RowDiffers, paytype.ReasonProviderAmountDiffers)
	case row.Outgoing && known && row.Missing:
		return with(RowDiffers, paytype.ReasonNotInLedger)
	case row.Outgoing && known:
		m.ImpliedFee = impliedFee(row, m.Payment)
		return with(RowRefunds, "")
	case row.Outgoing && overdue:
		return with(RowDiffers, paytype.ReasonRefundOfUnknown)
	case row.Outgoing:
		return with(RowWaits, paytype.ReasonRefundOfUnknown)

	case known && m.Payment.RowID != 0 && m.Payment.RowID != row.ID:
		m.Payment = Booked{}
		return with(RowDiffers, paytype.ReasonAmbiguous)
	case known:
		return with(compare(row, m.Payment, ours))
	default:
		return with(onlyTheirs(row, ours, overdue, now))
	}
}

// find prefers a transaction id to a receipt, which must fit only one payment.
func (o Ours) find(row LedgerRow) (m Match, ambiguous bool) {
	transactionID, receipt := row.Keys()
	var byID, byReceipt Booked
	for _, p := range o.Payments {
		sameID, sameReceipt := p.TransactionID == transactionID, receipt != "" && p.Receipt == receipt
		switch {
		case !sameID && !sameReceipt:
		case p.Status != paytype.StatusSucceeded:
			m.Placeholder = p
		case sameID:
			byID = p
		case byReceipt.ID == 0 || p.Reason != paytype.ReasonSameMoney:
			ambiguous = ambiguous || byReceipt.ID != 0 && byReceipt.ID != p.ID && byReceipt.Reason != paytype.ReasonSameMoney
			byReceipt = p
		}
	}
	// A checkout that was listed as a payment at the counter is held under its receipt,
	// and then its webhook brings it again.
	twin := byID.Source == paytype.SourceLedger && byReceipt.ID != 0
	switch {
	case byID.ID != 0 && byReceipt.Reason == paytype.ReasonSameMoney:
		m.Payment = byID
	case twin && (byID.State == paytype.StateDismissed || byID.Reason == paytype.ReasonSameMoney):
		m.Payment = byReceipt
	case twin, ambiguous && byID.ID == 0:
		return m, true
	default:
		m.Payment = cmp.Or(byID, byReceipt)
	}
	return m, false
}

func compare(row LedgerRow, p Booked, ours Ours) (Outcome, paytype.Reason) {
	withoutOrder := p.Reason == paytype.ReasonNoOrder
	switch {
	case withoutOrder && p.State == paytype.StateHeld && (ours.Declared || ours.Notified):
		return RowLifts, ""
	case row.StatedGross != nil, p.Currency != "" && (row.Gross != p.Amount || row.Currency != p.Currency):
		return RowDiffers, paytype.ReasonProviderAmountDiffers
	case withoutOrder && (p.State == paytype.StateHeld || p.State == paytype.StateDismissed):
		return RowHeld, paytype.ReasonNoOrder
	case row.Missing:
		return RowDiffers, paytype.ReasonNotInLedger
	// A refusal would bring the hold back, and an amount may yet be declared or typed.
	case withoutOrder && p.State == paytype.StateRefunding, p.Currency == "" && p.State != paytype.StateCredited:
		return RowFits, ""
	default:
		return RowMatched, ""
	}
}

func onlyTheirs(row LedgerRow, ours Ours, overdue bool, now time.Time) (Outcome, paytype.Reason) {
	named, vouched := row.TransactionID != "", ours.Declared || ours.Notified
	switch {
	case named && vouched && !overdue:
		return RowHints, paytype.ReasonNeverConfirmed
	case named && vouched:
		return RowUnconfirmed, paytype.ReasonNeverConfirmed
	case row.Kind != paytype.LedgerPayment:
		return RowDiffers, paytype.ReasonUnknownType
	case named && row.Confirmed && now.Sub(row.At).Abs() < webhookLead:
		return RowWaits, paytype.ReasonNoOrder
	case named && row.Confirmed:
		return RowHolds, paytype.ReasonNoOrder
	}
	reason := paytype.ReasonNoTransactionID
	if named {
		reason = paytype.ReasonOnlyInStatement
	}
	if !row.Asked && !overdue {
		return RowAsks, reason
	}
	return RowUnconfirmed, reason
}

// NextMatch returns when to match a row again after this outcome, or zero for never.
// What is open is looked at ever more rarely, so that it closes by itself.
func NextMatch(row LedgerRow, outcome Outcome, now time.Time) time.Time {
	switch {
	case outcome == RowHeld && row.Outcome == RowHolds:
		// A webhook may have been committed during the claim, and not have seen it.
		return now.Add(webhookLead)
	case outcome == RowMatched, outcome == RowApart, outcome == RowUnpaid, outcome == RowHeld:
		return time.Time{}
	case outcome == RowAsks && row.Outcome != RowAsks:
		return now
	default:
		return now.Add(min(max(now.Sub(row.SeenAt)/4, time.Second), 24*time.Hour))
	}
}

// WithoutOrder reports whether a payment is held on the ledger's word alone.
func WithoutOrder(p Payment) bool {
	return p.State == paytype.StateHeld && p.Reason == paytype.ReasonNoOrder
}

// Lifted returns a payment without an order on its way to the usual rules.
func Lifted(p Payment) Payment {
	p.State, p.Reason = paytype.StateReceived, ""
	return p
}
