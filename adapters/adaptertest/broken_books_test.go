package adaptertest_test

import (
	"context"
	"errors"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave"
	"github.com/payonce/payonce/wave/wavetest"
)

// flawedBooks is Wave's adapter with a mistake made after each call.
type flawedBooks struct {
	*wave.Provider
	row    func(*paytype.LedgerRow)
	page   func(paytype.LedgerPage, error) (paytype.LedgerPage, error)
	refund func(error) error
	hint   string
}

func (f flawedBooks) ReadLedger(ctx context.Context, q paytype.LedgerQuery) (paytype.LedgerPage, error) {
	page, err := f.Provider.ReadLedger(ctx, q)
	for i := 0; f.row != nil && i < len(page.Rows); i++ {
		f.row(&page.Rows[i])
	}
	if f.page != nil {
		return f.page(page, err)
	}
	return page, err
}

func (f flawedBooks) ReadLedgerHint(r *paytype.Request) (string, error) {
	id, err := f.Provider.ReadLedgerHint(r)
	return f.hint + id, err
}

func (f flawedBooks) RefundPayment(ctx context.Context, payment paytype.Ref) error {
	err := f.Provider.RefundPayment(ctx, payment)
	if f.refund != nil {
		return f.refund(err)
	}
	return err
}

func (f flawedBooks) protocol() simulator.Protocol {
	protocol := wavetest.Signed()
	protocol.NewProvider = func(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
		sound, err := wavetest.Signed().NewProvider(baseURL, c)
		f.Provider, _ = sound.(*wave.Provider)
		return f, err
	}
	return protocol
}

func mistakenRefund(from, to error) simulator.Protocol {
	return flawedBooks{refund: func(err error) error {
		if errors.Is(err, from) {
			return to
		}
		return err
	}}.protocol()
}

func brokenBooks() []brokenAdapter {
	return []brokenAdapter{
		{"ledger-rows", "net for gross", flawedBooks{row: func(r *paytype.LedgerRow) { r.Gross.Minor -= *r.Fee }}.protocol(), "change in balance"},
		{"ledger-rows", "the row's id for the payment's", flawedBooks{row: func(r *paytype.LedgerRow) { r.TransactionID = r.ID }}.protocol(), "credited twice"},
		{"ledger-pages", "stops at an empty page", flawedBooks{page: func(p paytype.LedgerPage, err error) (paytype.LedgerPage, error) {
			if len(p.Rows) == 0 {
				p.Next = ""
			}
			return p, err
		}}.protocol(), "skipped the row"},
		{"ledger-errors", "an error is an empty day", flawedBooks{page: func(p paytype.LedgerPage, _ error) (paytype.LedgerPage, error) { return p, nil }}.protocol(), "never look empty"},
		{"ledger-hint", "another id", flawedBooks{hint: "event-"}.protocol(), "for the row"},
		{"refund-once", "an empty success is an error", mistakenRefund(nil, paytype.ErrMalformed), "now or before"},
		{"refund-refused", "a refusal is an outage", mistakenRefund(paytype.ErrRefused, paytype.ErrUnavailable), "for a refusal"},
		{"refund-in-doubt", "an outage is a refusal", mistakenRefund(paytype.ErrUnavailable, paytype.ErrRefused), "may have paid"},
	}
}
