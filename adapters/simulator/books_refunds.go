package simulator

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// RefundInPortal gives minor units of a paid payment back without the API; zero is
// all that is left. The payment still reads as paid, and nothing is sent. The refund
// is in the ledger only if the protocol has [Bookkeeping.Refunds].
func (s *Simulator) RefundInPortal(paymentID string, minor int64) (Movement, error) {
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	payment, left, err := s.refundable(paymentID)
	if err != nil {
		return Movement{}, err
	}
	if minor = cmp.Or(minor, left); minor <= 0 || minor > left {
		return Movement{}, fmt.Errorf("simulator: %w: payment %q has %d left to refund", paytype.ErrRefused, paymentID, left)
	}
	return s.refund(payment, minor, now), nil
}

// Refunds returns the times that a payment's money truly went back, through the API
// or in the portal. A repeated call adds none.
func (s *Simulator) Refunds(paymentID string) []Movement {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return movementsOf(s.books.refunds[paymentID])
}

// LoseRefundAnswers cuts the connection of the next n refund calls that succeed,
// repeats included, once they have taken effect.
func (s *Simulator) LoseRefundAnswers(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.books.answersToLose = n
}

// Refund serves a refund call: it gives a whole payment back, unless that was done
// before. It returns [paytype.ErrNotFound], or [paytype.ErrRefused] for a payment
// that is unpaid or partly refunded. If the answer is to be lost, it aborts the handler.
func (b *Backend) Refund(paymentID string) error {
	moved, lost, err := b.sim.refundWhole(paymentID)
	if after := b.BookOptions().AfterRefund; moved != nil && after != nil {
		after(*moved)
	}
	if lost {
		panic(http.ErrAbortHandler)
	}
	return err
}

func (s *Simulator) refundWhole(paymentID string) (moved *Movement, lost bool, err error) {
	now := s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	payment, left, err := s.refundable(paymentID)
	switch {
	case err != nil:
		return nil, false, err
	case left == 0:
	case left < payment.Gross.Minor, s.books.options.RefuseRefunds:
		return nil, false, paytype.ErrRefused
	default:
		moved = new(s.refund(payment, left, now))
	}
	if lost = s.books.answersToLose > 0; lost {
		s.books.answersToLose--
	}
	return moved, lost, nil
}

func (s *Simulator) refundable(paymentID string) (payment Movement, left int64, err error) {
	e := s.books.byPayment[paymentID]
	switch {
	case s.byID[paymentID] == nil:
		return Movement{}, 0, unknownPayment(paymentID)
	case e == nil || e.Status != paytype.StatusSucceeded || e.Outgoing():
		return Movement{}, 0, fmt.Errorf("simulator: %w: payment %q brought no money in", paytype.ErrRefused, paymentID)
	}
	left = e.Gross.Minor
	for _, refund := range s.books.refunds[paymentID] {
		left -= refund.Gross.Minor
	}
	return e.Movement, left, nil
}

func (s *Simulator) refund(payment Movement, minor int64, now time.Time) Movement {
	m, earlier := payment, s.books.refunds[payment.PaymentID]
	m.Kind, m.Refunds, m.Gross.Minor, m.At = Refund, payment.Kind, minor, now
	if s.reads(RefundKeepsFee) || minor < payment.Gross.Minor {
		m.Fee = 0
	}
	if s.reads(RefundHasOwnID) || len(earlier) > 0 {
		m.ID = s.newRowID(Refund, now)
	}
	e := s.books.add(m, !s.protocol.Books.Refunds)
	s.books.refunds[payment.PaymentID] = append(earlier, e)
	return e.Movement
}
