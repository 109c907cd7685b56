package simulator

import (
	"cmp"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// MovementKind is why money moved.
type MovementKind string

// The kinds of [Movement].
const (
	Online  MovementKind = "checkout" // a payment made with [Simulator.Create] and [Simulator.Pay]
	Counter MovementKind = "counter"  // a payment to a printed QR code or a merchant number
	Refund  MovementKind = "refund"
	Payout  MovementKind = "payout" // to a phone number; a cash-in at Sonatel
	Sweep   MovementKind = "sweep"  // to the merchant's bank or main wallet

	// Elsewhere is a payment to another merchant, which a shared ledger lists too.
	Elsewhere MovementKind = "elsewhere"
)

// Movement is a line in the provider's own books.
type Movement struct {
	// Number counts the simulator's movements from 1. It is not on the wire.
	Number int

	// ID is the row's id in the ledger. A refund may repeat its payment's.
	ID string

	Kind MovementKind

	// Refunds is the kind of payment that a refund gives back.
	Refunds MovementKind

	// PaymentID and Reference are those of the [Payment] that it is, or refunds.
	PaymentID, Reference string

	// Status is succeeded, unless the protocol lists unpaid attempts too.
	Status paytype.Status

	// Gross is what the other party paid or got.
	Gross paytype.Money

	// Fee is what the provider took or, on a refund, gave back.
	Fee int64

	At    time.Time
	Payer paytype.Payer

	// Untyped lists the row without its type.
	Untyped bool
}

// Outgoing reports whether the money left the merchant.
func (m Movement) Outgoing() bool { return m.Kind == Refund || m.Kind == Payout || m.Kind == Sweep }

// books are guarded by the simulator's mutex.
type books struct {
	options   BookOptions
	entries   []*entry          // by Number
	byPayment map[string]*entry // refunds apart
	refunds   map[string][]*entry

	listed  []*entry // those not hidden, by time
	unready bool     // listed must be made again

	answersToLose int
}

type entry struct {
	Movement
	edited *Movement
	hidden bool
}

var defaultPayer = paytype.Payer{Name: "Test Payer", Phone: "+221700000001"}

func (b *books) add(m Movement, hidden bool) *entry {
	m.Number = len(b.entries) + 1
	e := &entry{Movement: m, hidden: hidden}
	b.entries = append(b.entries, e)
	if !hidden {
		b.unready = b.unready || len(b.listed) > 0 && m.At.Before(b.listed[len(b.listed)-1].shown().At)
		b.listed = append(b.listed, e)
	}
	return e
}

// book enters a payment's new status. The caller holds the mutex.
func (s *Simulator) book(r *record, now time.Time) {
	b, protocol := &s.books, s.protocol.Books
	if e := b.byPayment[r.ID]; e != nil {
		e.Status, e.shown().Status = r.Status, r.Status
		return
	}
	if r.Status != paytype.StatusSucceeded && !protocol.ListsUnpaid {
		return
	}
	m := Movement{
		ID: cmp.Or(r.Receipt, r.ID), Kind: Online, PaymentID: r.ID, Reference: r.Reference,
		Status: r.Status, Gross: r.Amount, Fee: s.fee(r.Amount), At: now, Payer: cmp.Or(r.payer, defaultPayer),
	}
	switch {
	case r.atCounter:
		m.ID, m.Kind = r.ID, Counter
	case r.NotIncome:
		m.ID, m.Kind = r.ID, cmp.Or(protocol.NotIncome, Elsewhere)
	case s.reads(RowIDIsNotReceipt):
		m.ID = s.newRowID(Online, now)
	}
	if b.byPayment == nil {
		b.byPayment, b.refunds = map[string]*entry{}, map[string][]*entry{}
	}
	b.byPayment[r.ID] = b.add(m, m.Kind == Counter && s.reads(CounterIsUnlisted))
}

func (s *Simulator) fee(gross paytype.Money) int64 {
	switch {
	case s.protocol.Books.Fee == nil:
		return 0
	case s.books.options.Fee != nil:
		return s.books.options.Fee(gross)
	default:
		return s.protocol.Books.Fee(gross)
	}
}

func (s *Simulator) newRowID(kind MovementKind, now time.Time) string {
	if s.protocol.Books.NewID == nil {
		return RandomText("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 16)
	}
	return s.protocol.Books.NewID(kind, now)
}

// PayAtCounter has someone pay the shop's printed QR code, with no order. The payer
// may be empty. It sends nothing: Wave's event comes from [Simulator.LedgerHint]
// and Sonatel's callback from [Simulator.Webhook], given the movement's PaymentID.
func (s *Simulator) PayAtCounter(amount paytype.Money, payer paytype.Payer) (Movement, error) {
	p, err := s.Create(Order{Amount: amount, NotIncome: s.protocol.Books.NotIncome == Counter})
	if err != nil {
		return Movement{}, err
	}
	s.mu.Lock()
	s.byID[p.ID].atCounter, s.byID[p.ID].payer = true, payer
	s.mu.Unlock()
	if _, err := s.Pay(p.ID); err != nil {
		return Movement{}, err
	}
	return s.Movement(p.ID)
}

// Begin lists an unpaid payment as a pending row, until it is paid or failed. See
// [Bookkeeping.ListsUnpaid].
func (s *Simulator) Begin(paymentID string) (Movement, error) {
	if !s.protocol.Books.ListsUnpaid {
		return Movement{}, fmt.Errorf("simulator: %w: %s lists only money that moved", paytype.ErrUnsupported, s.protocol.Name)
	}
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[paymentID]
	if r == nil {
		return Movement{}, unknownPayment(paymentID)
	}
	s.book(r, now)
	return s.books.byPayment[paymentID].Movement, nil
}

// AddMovement books money that belongs to no [Payment], such as a [Payout] or a
// [Sweep]. Kind and Gross are enough. An At in the past makes a late row.
func (s *Simulator) AddMovement(m Movement) Movement {
	m.At, m.Status = cmp.Or(m.At, s.now()), cmp.Or(m.Status, paytype.StatusSucceeded)
	m.ID = cmp.Or(m.ID, s.newRowID(m.Kind, m.At))
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.books.add(m, false).Movement
}

// Movement returns the true line of a payment that was paid.
func (s *Simulator) Movement(paymentID string) (Movement, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	e := s.books.byPayment[paymentID]
	if e == nil {
		return Movement{}, unknownPayment(paymentID)
	}
	return e.Movement, nil
}

// Movements returns the true books by Number, whatever was hidden or edited.
func (s *Simulator) Movements() []Movement {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return movementsOf(s.books.entries)
}

func movementsOf(entries []*entry) []Movement {
	movements := make([]Movement, len(entries))
	for i, e := range entries {
		movements[i] = e.Movement
	}
	return movements
}

// Totals sums the money that moved in one currency, in minor units.
type Totals struct {
	// Payments counts checkouts and counter payments, and Gross sums them.
	Payments int
	Gross    int64

	// Refunds counts refunds, and Refunded sums what the payers got back.
	Refunds  int
	Refunded int64

	// Fees were taken on the payments, and FeesReturned came back with the refunds.
	Fees, FeesReturned int64

	// PaidOut sums payouts and sweeps, without their fees.
	PaidOut int64
}

// Net is what the payments and refunds left the merchant.
func (t Totals) Net() int64 { return t.Gross - t.Fees - t.Refunded + t.FeesReturned }

// Totals sums the true books by currency, from from to just before until. A zero
// time leaves that end open.
func (s *Simulator) Totals(from, until time.Time) map[string]Totals {
	s.mu.RLock()
	defer s.mu.RUnlock()
	totals := map[string]Totals{}
	for _, e := range s.books.entries {
		if e.Status != paytype.StatusSucceeded || e.Kind == Elsewhere || e.At.Before(from) || !until.IsZero() && !e.At.Before(until) {
			continue
		}
		t := totals[e.Gross.Currency]
		switch {
		case e.Kind == Refund:
			t.Refunds, t.Refunded, t.FeesReturned = t.Refunds+1, t.Refunded+e.Gross.Minor, t.FeesReturned+e.Fee
		case e.Outgoing():
			t.PaidOut += e.Gross.Minor
		default:
			t.Payments, t.Gross, t.Fees = t.Payments+1, t.Gross+e.Gross.Minor, t.Fees+e.Fee
		}
		totals[e.Gross.Currency] = t
	}
	return totals
}

// LedgerHint returns the signed webhook that announces a paid payment's row, such
// as Wave's merchant.payment_received, or [ErrNoWebhook]. Ask it for a checkout
// too, to play a provider that sends both events for one payment.
func (s *Simulator) LedgerHint(paymentID string) (Webhook, error) {
	m, err := s.Movement(paymentID)
	if err != nil {
		return Webhook{}, err
	}
	if s.protocol.Books.Hint == nil {
		return Webhook{}, fmt.Errorf("simulator: payment %q: %w", paymentID, ErrNoWebhook)
	}
	w, err := s.protocol.Books.Hint(m, s.bookOptions().Readings)
	if err != nil {
		return Webhook{}, fmt.Errorf("simulator: payment %q: %w", paymentID, err)
	}
	w.TransactionID, w.Method = paymentID, cmp.Or(w.Method, "POST")
	return s.Sign(w), nil
}
