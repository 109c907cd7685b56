package rules

import (
	"cmp"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// ListedRefund is a refund's row on the provider's side.
type ListedRefund struct {
	RowID string

	// Gross has an empty Currency for the payment's.
	Gross paytype.Money

	// Fee came back with the refund, and ImpliedFee is that of its [Match].
	Fee, ImpliedFee int64

	// Stated means that only a file tells of it, and Whole that its provider refunds no parts.
	Stated, Whole bool

	// At is the row's time.
	At, Now time.Time
}

// Listed returns the refund that a row stands for: a known one of that amount which has
// no row yet, or else a new one. A file moves no money, so its row can only stand for
// one that has gone back. If there is none, Listed returns why the row needs a person.
func (b Refundable) Listed(row ListedRefund) (Refund, paytype.Reason) {
	row.Gross.Currency = cmp.Or(row.Gross.Currency, b.Payment.Currency)
	amount := paytype.Money{Minor: row.Gross.Minor + row.ImpliedFee, Currency: row.Gross.Currency}
	fits := func(r Refund) bool { return r.Money() == row.Gross || r.Money() == amount }

	r, found := b.Find(func(r Refund) bool { return r.LedgerID == row.RowID })
	if !found {
		r, found = b.Find(func(r Refund) bool {
			return r.LedgerID == "" && !r.Outside && r.State != paytype.RefundRefused && fits(r)
		})
	}
	switch {
	case found && !fits(r):
		return Refund{}, paytype.ReasonProviderAmountDiffers
	case found && row.Stated && r.RefundedAt.IsZero():
		return Refund{}, paytype.ReasonRefundNotRecorded
	case found:
	case b.checkPaid() != nil || amount.Currency != b.Payment.Currency || amount.Minor <= 0 || amount.Minor > b.Left():
		return Refund{}, paytype.ReasonRefundExceeds
	case row.Stated, row.Whole && amount.Minor != b.Payment.Amount, !row.Whole && row.ImpliedFee > 0:
		return Refund{}, paytype.ReasonRefundNotRecorded
	default:
		r = b.newRefund(paytype.RefundFound, amount, false, row.Now)
	}
	r.LedgerID = row.RowID
	if !found {
		r = b.wentBack(r, row.At)
	}
	r.ListedAt, r.ReturnedFee = row.At, row.Fee+r.Amount-row.Gross.Minor
	return r.wentBack(row.At), ""
}

// Unlisted returns a refund without what its row has said of it.
func (r Refund) Unlisted() Refund {
	r.LedgerID, r.ListedAt, r.ReturnedFee = "", time.Time{}, 0
	return r
}

// impliedFee returns a payment's fee if a refund's row names none, and is short of the
// whole payment by just that. The row then shows what left the wallet, not what the payer got.
func impliedFee(row LedgerRow, p Booked) int64 {
	if p.Fee != nil && (row.Fee == nil || *row.Fee == 0) && row.Gross == p.Amount-*p.Fee {
		return *p.Fee
	}
	return 0
}
