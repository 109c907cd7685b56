package orangemoney

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var _ paytype.LedgerReader = (*Sonatel)(nil)

const (
	// Sonatel's filters take Senegal's time, which is UTC, with no zone.
	sonatelFilterLayout = "2006-01-02T15:04:05"

	// sonatelSmallestPage is the default size. A longer page may be full, whatever was asked for.
	sonatelSmallestPage = 20
)

// sonatelPosition is a page of the ledger, and what the page before it was like.
type sonatelPosition struct {
	Page  int    `json:"page"`
	Size  int    `json:"size"`
	First string `json:"first"`
}

// ReadLedger implements [paytype.LedgerReader] with the search API. Rows include
// failed and pending attempts, and have no fee. Sonatel marks no row as a refund.
// Rows of another merchant code than MerchantCode are left out.
func (s *Sonatel) ReadLedger(ctx context.Context, q paytype.LedgerQuery) (paytype.LedgerPage, error) {
	var at sonatelPosition
	if q.Cursor != "" && json.Unmarshal([]byte(q.Cursor), &at) != nil {
		return paytype.LedgerPage{}, fmt.Errorf("%w: LedgerQuery.Cursor is not one of Sonatel's", paytype.ErrInvalid)
	}
	// Either bound may be strict. A type filter is known to hide rows.
	query := url.Values{
		"fromDateTime": {q.From.Add(-time.Second).UTC().Format(sonatelFilterLayout)},
		"toDateTime":   {q.Until.Add(time.Second).UTC().Format(sonatelFilterLayout)},
		"page":         {strconv.Itoa(at.Page)},
		"size":         {strconv.Itoa(sonatelPageSize)},
	}
	var page paytype.LedgerPage
	err := s.search(ctx, query, func(rows []sonatelRow) (err error) {
		page, err = s.readLedgerPage(rows, at)
		return err
	})
	return page, err
}

// New rows can only push old ones to a later page, so paging repeats rows and skips none.
func (s *Sonatel) readLedgerPage(rows []sonatelRow, at sonatelPosition) (page paytype.LedgerPage, err error) {
	for i := range rows {
		row, err := rows[i].ledgerRow(&s.config)
		switch {
		case errors.Is(err, errOtherMerchant), paidElsewhere(err):
		case err == nil:
			page.Rows = append(page.Rows, row)
		// An unpaid attempt that cannot be read must not stop the reading.
		case rows[i].Status.Text() == sonatelPaid:
			return paytype.LedgerPage{}, fmt.Errorf("row %.40q: %w", rows[i].TransactionID.Text(), err)
		}
	}
	if len(rows) < max(at.Size, sonatelSmallestPage) {
		return page, nil
	}
	next := sonatelPosition{Page: at.Page + 1, Size: len(rows), First: rows[0].TransactionID.Text()}
	if at.Page > 0 && next.First == at.First {
		return paytype.LedgerPage{}, fmt.Errorf("%w: Sonatel gave page %d again as page %d", paytype.ErrUnavailable, at.Page-1, at.Page)
	}
	cursor, err := json.Marshal(next)
	page.Next = string(cursor)
	return page, err
}

func (r *sonatelRow) ledgerRow(config *SonatelConfig) (paytype.LedgerRow, error) {
	// Whatever its type, a row has a payment's fields.
	untyped := *r
	untyped.Type = adapters.Value{}
	t, err := untyped.transaction(config)
	if err != nil {
		return paytype.LedgerRow{}, err
	}
	// The filters go by creation, and so a pending row is found again.
	row := paytype.LedgerRow{ID: t.TransactionID, ProviderType: r.Type.Text(), Status: t.Status, At: cmp.Or(r.CreatedAt.Time(), r.UpdatedAt.Time()), Payer: t.Payer}
	if t.Amount == nil || row.At.IsZero() {
		return paytype.LedgerRow{}, fmt.Errorf("%w: it has no amount or no readable time", paytype.ErrMalformed)
	}
	row.Gross = *t.Amount
	switch {
	case row.ProviderType == "CASHIN":
		row.Kind, row.Outgoing = paytype.LedgerOther, true
	case r.isPayment() && r.missingProof(config.MerchantCode) == "":
		row.Kind, row.Ref, row.Receipt = paytype.LedgerPayment, t.Ref, row.ID
	default:
		row.Kind, row.Ref, row.Receipt = paytype.LedgerUnknown, t.Ref, row.ID
	}
	return row, nil
}
