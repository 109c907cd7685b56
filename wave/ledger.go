package wave

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	_ paytype.LedgerReader    = (*Provider)(nil)
	_ paytype.LedgerHinter    = (*Provider)(nil)
	_ paytype.LedgerAnnouncer = (*Provider)(nil)
)

const (
	eventMerchantPayment = "merchant.payment_received"
	codeInvalidRequest   = "request-validation-error"

	checkBalanceKey = "set APIKey to a current key of this wallet, with access to the Balance & Reconciliation API as well as the Checkout API"

	day = 24 * time.Hour
)

// position is a place in the ledger, which Wave lists one UTC day at a time.
type position struct {
	Day time.Time `json:"day"`

	// After is Wave's cursor, and empty at the day's start.
	After string `json:"after,omitzero"`

	// First and Last are the times of the day's first and latest listed rows.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`

	// Tail means that After was kept from an earlier reading.
	Tail bool `json:"tail,omitzero"`
}

func (at position) String() string {
	text, _ := json.Marshal(at) // fails only for a year that Wave has no date for
	return string(text)
}

// ReadLedger implements [paytype.LedgerReader] with whole UTC days, and the
// sub-accounts that tills pay into. The key needs access to the Balance & Reconciliation API.
func (p *Provider) ReadLedger(ctx context.Context, q paytype.LedgerQuery) (paytype.LedgerPage, error) {
	if p.config.APIKey == "" {
		return paytype.LedgerPage{}, fmt.Errorf("%w: reading the ledger needs wave.Config.APIKey", paytype.ErrUnsupported)
	}
	at := position{Day: q.From.UTC().Truncate(day)}
	if q.Cursor != "" && json.Unmarshal([]byte(q.Cursor), &at) != nil {
		return paytype.LedgerPage{}, fmt.Errorf("%w: LedgerQuery.Cursor is not one of Wave's", paytype.ErrInvalid)
	}
	call := adapters.Call{Path: "/v1/transactions", Query: url.Values{"date": {at.Day.Format(time.DateOnly)}, "include_subaccounts": {"true"}}}
	if at.After != "" {
		call.Query.Set("after", at.After)
	}
	var page paytype.LedgerPage
	err := p.do(ctx, call, func(answer *adapters.Answer) (err error) {
		page, err = p.readLedgerPage(answer, at, q.Until)
		return err
	})
	return page, err
}

func (p *Provider) readLedgerPage(answer *adapters.Answer, at position, until time.Time) (paytype.LedgerPage, error) {
	var body struct {
		PageInfo struct {
			EndCursor   string `json:"end_cursor"`
			HasNextPage *bool  `json:"has_next_page"`
		} `json:"page_info"`
		Date  string       `json:"date"`
		Items []ledgerItem `json:"items"`
	}
	if answer.StatusCode != http.StatusOK || json.Unmarshal(answer.Body, &body) != nil || body.PageInfo.HasNextPage == nil {
		if at.Tail && readProblem(answer).Code.Text() == codeInvalidRequest {
			// Wave does not say how long a cursor lasts.
			return paytype.LedgerPage{Next: position{Day: at.Day}.String()}, nil
		}
		return paytype.LedgerPage{}, refusalOf(answer, checkBalanceKey)
	}
	date, end, more := at.Day.Format(time.DateOnly), body.PageInfo.EndCursor, *body.PageInfo.HasNextPage
	switch {
	case body.Date != "" && body.Date != date:
		return paytype.LedgerPage{}, fmt.Errorf("%w: Wave listed %.20q when asked for %s", paytype.ErrUnavailable, body.Date, date)
	case more && (end == "" || end == at.After):
		return paytype.LedgerPage{}, fmt.Errorf("%w: Wave has more rows on %s, but gave no cursor to them", paytype.ErrUnavailable, date)
	}
	page, next := paytype.LedgerPage{Rows: make([]paytype.LedgerRow, len(body.Items))}, at
	for i := range body.Items {
		row, err := body.Items[i].row(p.config.Currency)
		if err != nil {
			return paytype.LedgerPage{}, fmt.Errorf("row %.40q of %s: %w", body.Items[i].TransactionID.Text(), date, err)
		}
		if next.First.IsZero() {
			next.First = row.At
		}
		page.Rows[i], next.Last = row, row.At
	}
	if end != "" {
		next.After = end
	}
	next.Tail = !more
	switch tomorrow := at.Day.Add(day); {
	case more:
		page.Next = next.String()
	case tomorrow.Before(until):
		page.Next = position{Day: tomorrow}.String()
	// New rows follow the cursor only if the oldest come first, which Wave does not
	// promise. Until the times show it, the day is read again from its start.
	case next.Last.After(next.First):
		page.Tail = next.String()
	default:
		page.Tail = position{Day: at.Day}.String()
	}
	return page, nil
}

// ReadLedgerHint implements [paytype.LedgerHinter] for merchant.payment_received.
// Only its id is read: the row has the amount, and tells whether it is a checkout.
func (p *Provider) ReadLedgerHint(r *paytype.Request) (string, error) {
	var e event
	if adapters.DecodeJSON(r.Body, &e) == nil && e.Type.Text() == eventMerchantPayment {
		if id, err := e.Data.ID.ID("id"); err == nil && id != "" {
			return id, nil
		}
	}
	return "", fmt.Errorf("%w: no %s event with an id", paytype.ErrNotPayment, eventMerchantPayment)
}

// ReadAnnouncedRow implements [paytype.LedgerAnnouncer]. Wave does not say whether the
// event's amount is net. It is taken to be so beside a fee, as in the ledger.
func (p *Provider) ReadAnnouncedRow(r *paytype.Request) (paytype.LedgerRow, error) {
	var e struct {
		Data struct {
			ID           adapters.Value `json:"id"`
			Amount       adapters.Value `json:"amount"`
			Fee          adapters.Value `json:"fee"`
			Currency     adapters.Value `json:"currency"`
			SenderMobile adapters.Value `json:"sender_mobile"`
			WhenCreated  adapters.Value `json:"when_created"`
		} `json:"data"`
	}
	if err := adapters.DecodeJSON(r.Body, &e); err != nil {
		return paytype.LedgerRow{}, fmt.Errorf("%w: %w", paytype.ErrMalformed, err)
	}
	item := ledgerItem{
		Timestamp: e.Data.WhenCreated, TransactionID: e.Data.ID, Amount: e.Data.Amount, Fee: e.Data.Fee, Currency: e.Data.Currency,
		CounterpartyMobile: e.Data.SenderMobile,
	}
	row, err := item.row(p.config.Currency)
	row.Kind, row.TransactionID = paytype.LedgerPayment, row.ID
	return row, err
}
