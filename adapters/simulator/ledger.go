package simulator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/big"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// StatusUnknown stands for a status word that no adapter knows. A [Protocol]
// writes an invented word for it.
const StatusUnknown paytype.Status = "unknown"

// Order is a merchant's request for a payment.
type Order struct {
	Reference string
	Amount    paytype.Money

	// ID is the transaction id to use. By default the protocol makes one.
	ID string

	// AttemptID is the merchant's own id for this attempt, where the protocol has
	// one besides the transaction id, such as WebPay's order_id. The default is
	// Reference.
	AttemptID string

	// WireAmount is the decimal number that the provider writes for Amount,
	// such as "7500.0" or "7500.5". The default is Amount.Decimal().
	WireAmount string

	// NotIncome makes it money that the merchant must not credit, such as a
	// cash-in or a sandbox payment. See [Protocol.HasNotIncome].
	NotIncome bool
}

// WireHundredths returns WireAmount times 100, for a provider that writes amounts
// so. A WireAmount that is not a number comes back as it is.
func (o Order) WireHundredths() string {
	amount, ok := new(big.Rat).SetString(o.WireAmount)
	if !ok {
		return o.WireAmount
	}
	places, _ := amount.Mul(amount, big.NewRat(100, 1)).FloatPrec()
	return amount.FloatString(places)
}

// Payment is one attempt to pay an order, as the provider knows it.
type Payment struct {
	// Order always has its ID, which is the id that the adapter reports, its
	// AttemptID and its WireAmount.
	Order

	// Creation is what the merchant learnt when it created the payment.
	Creation Creation

	// Link is the pay page of a payment that was created through the API, and
	// Checkout the terms of that call.
	Link     string
	Checkout Checkout

	// ExpiresAt is when the link closes, or zero.
	ExpiresAt time.Time

	Status paytype.Status

	// Receipt is the operator's receipt number, shown once the payment is paid.
	Receipt string

	CreatedAt time.Time

	// SettledAt is when it was last paid or failed.
	SettledAt time.Time
}

// Creation holds the fields to declare a payment with. Those that the protocol
// does not give at creation are empty.
type Creation struct {
	TransactionID string
	Token         string
	Data          map[string]string
}

type record struct {
	Payment

	// previous is the status that a lagging API still shows.
	previous paytype.Status

	atCounter bool
	payer     paytype.Payer
}

func (r *record) snapshot() Payment {
	payment := r.Payment
	payment.Creation.Data = maps.Clone(payment.Creation.Data)
	return payment
}

// Create opens a pending payment. A reference may be used again, for another
// attempt, unless the protocol has [Protocol.UniqueReferences]; an id may not.
func (s *Simulator) Create(order Order) (Payment, error) { return s.create(order, Checkout{}, "") }

func (s *Simulator) create(order Order, checkout Checkout, link string) (Payment, error) {
	if order.NotIncome && !s.protocol.HasNotIncome {
		return Payment{}, fmt.Errorf("simulator: %w: %s only reports income", paytype.ErrUnsupported, s.protocol.Name)
	}
	order.AttemptID = cmp.Or(order.AttemptID, order.Reference)
	order.WireAmount = cmp.Or(order.WireAmount, order.Amount.Decimal())
	now := s.now()

	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.add(order, checkout, now)
	if err != nil {
		return Payment{}, err
	}
	if link != "" {
		r.Link, s.byLink[link] = link, r
	}
	return r.snapshot(), nil
}

// add needs the lock.
func (s *Simulator) add(order Order, checkout Checkout, now time.Time) (*record, error) {
	if checkout.Unique && len(s.byAttempt[order.AttemptID]) > 0 {
		return nil, ErrRepeated
	}
	if s.protocol.UniqueReferences && len(s.byReference[order.Reference]) > 0 {
		return nil, fmt.Errorf("simulator: reference %q is taken, and %s takes each only once", order.Reference, s.protocol.Name)
	}
	id := order.ID
	for tries := 0; order.ID == "" && tries < 100 && (id == "" || s.byID[id] != nil); tries++ {
		id = s.protocol.NewID(order, now)
	}
	if id == "" || s.byID[id] != nil {
		return nil, fmt.Errorf("simulator: transaction id %q is empty or taken", id)
	}
	order.ID = id
	r := &record{Payment: Payment{Order: order, Checkout: checkout, Status: paytype.StatusPending, CreatedAt: now}}
	if checkout.Lifetime > 0 {
		r.ExpiresAt = now.Add(checkout.Lifetime)
	}
	s.open(r)
	s.records = append(s.records, r)
	s.byID[id] = r
	s.byReference[order.Reference] = append(s.byReference[order.Reference], r)
	s.byAttempt[order.AttemptID] = append(s.byAttempt[order.AttemptID], r)
	if r.Creation.Token != "" {
		s.byToken[r.Creation.Token] = r
	}
	return r, nil
}

// open draws again if the receipt is taken: an operator's is short, and yet unique.
func (s *Simulator) open(r *record) {
	blank := r.Payment
	for range 100 {
		r.Payment = blank
		if s.protocol.Open(&r.Payment); r.Receipt == "" || !s.receipts[r.Receipt] {
			break
		}
	}
	s.receipts[r.Receipt] = true
}

// Pay makes a payment succeed, also after a failure. It sends nothing.
func (s *Simulator) Pay(id string) (Payment, error) { return s.settle(id, paytype.StatusSucceeded) }

// Fail makes an unpaid payment fail. It sends nothing.
func (s *Simulator) Fail(id string) (Payment, error) { return s.settle(id, paytype.StatusFailed) }

func (s *Simulator) settle(id string, status paytype.Status) (Payment, error) {
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[id]
	switch {
	case r == nil:
		return Payment{}, unknownPayment(id)
	case r.Status == paytype.StatusSucceeded && status != r.Status:
		return Payment{}, fmt.Errorf("simulator: payment %q is already paid", id)
	}
	s.conclude(r, status, now)
	return r.snapshot(), nil
}

func (s *Simulator) conclude(r *record, status paytype.Status, now time.Time) {
	if r.Status != status {
		r.previous, r.Status, r.SettledAt = r.Status, status, now
		s.book(r, now)
	}
}

// Payment returns a payment's true state, whatever the faults.
func (s *Simulator) Payment(id string) (Payment, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := s.byID[id]
	if r == nil {
		return Payment{}, unknownPayment(id)
	}
	return r.snapshot(), nil
}

// Ledger returns the income that was truly paid, in order of creation.
func (s *Simulator) Ledger() []Payment {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var paid []Payment
	for _, r := range s.records {
		if r.Status == paytype.StatusSucceeded && !r.NotIncome {
			paid = append(paid, r.snapshot())
		}
	}
	return paid
}

// FindToken implements [paytype.TokenIndex] as if every payment had been declared.
func (s *Simulator) FindToken(_ context.Context, token string) (paytype.Ref, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := s.byToken[token]
	if r == nil {
		return paytype.Ref{}, paytype.ErrNotFound
	}
	return paytype.Ref{TransactionID: r.Creation.TransactionID, Reference: r.Reference}, nil
}

func unknownPayment(id string) error {
	return fmt.Errorf("simulator: payment %q: %w", id, paytype.ErrNotFound)
}
