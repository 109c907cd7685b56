package wavetest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

var bookkeeping = simulator.Bookkeeping{
	Lists:     true,
	Refunds:   true,
	NotIncome: simulator.Counter,
	Unsettled: simulator.RowIDIsNotReceipt | simulator.RefundHasOwnID | simulator.RefundKeepsFee | simulator.RefusalIs500 |
		simulator.RefundIsBare | simulator.RefundFeeIsPositive | simulator.RefundTypedAsPayment | simulator.CheckoutLacksSession |
		simulator.CheckoutTypedAsCounter | simulator.TypesAreEmpty | simulator.HintIsGross | simulator.NewestFirst | simulator.LastCursorIsNull,
	Fee: func(gross paytype.Money) int64 { return (gross.Minor + 50) / 100 },
	NewID: func(kind simulator.MovementKind, _ time.Time) string {
		if kind == simulator.Payout {
			return "pt-" + simulator.RandomText(lower+digits, 13)
		}
		return "T_" + simulator.RandomText(upper+digits, 16)
	},
	Hint: func(m simulator.Movement, readings simulator.Readings) (simulator.Webhook, error) {
		data := merchantPayment{
			ID: m.ID, Amount: m.Gross.Decimal(), Currency: m.Gross.Currency,
			SenderMobile: m.Payer.Phone, MerchantName: businessName, WhenCreated: timestamp(m.At),
		}
		if !readings.Has(simulator.HintIsGross) {
			data.Amount, data.Fee = decimal(m.Gross.Minor-m.Fee, m), decimal(m.Fee, m)
		}
		return event("merchant.payment_received", data)
	},
}

func (a api) routeBooks(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/checkout/sessions/{id}/refund", func(w http.ResponseWriter, r *http.Request) {
		a.refund(w, r, "checkout-session-not-found", "checkout-refund-failed")
	})
	// The codes of this call, and of a missing permission, are not published.
	mux.HandleFunc("POST /v1/transactions/{id}/refund", a.withPermission(func(w http.ResponseWriter, r *http.Request) {
		a.refund(w, r, "not-found", "transaction-refund-failed")
	}))
	mux.HandleFunc("GET /v1/transactions", a.withPermission(a.transactions))
}

func (a api) withPermission(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if a.backend.BookOptions().NoPermission {
			simulator.WriteJSON(w, http.StatusForbidden, problem{"no-permission", "This key may not use this API."})
			return
		}
		next(w, r)
	}
}

func (a api) refund(w http.ResponseWriter, r *http.Request, notFound, refused string) {
	id, err := r.PathValue("id"), paytype.ErrNotFound
	// Neither call knows the other's ids.
	if p, found := a.backend.Find(id); found && p.NotIncome == strings.HasPrefix(r.URL.Path, "/v1/transactions/") {
		err = a.backend.Refund(id)
	}
	switch {
	case err == nil:
		w.WriteHeader(http.StatusOK)
	case errors.Is(err, paytype.ErrNotFound):
		simulator.WriteJSON(w, http.StatusNotFound, problem{notFound, "There is no such payment."})
	case a.backend.BookOptions().Readings.Has(simulator.RefusalIs500):
		simulator.WriteJSON(w, http.StatusInternalServerError, problem{refused, "The payment cannot be refunded."})
	default:
		simulator.WriteJSON(w, http.StatusBadRequest, problem{refused, "The payment cannot be refunded."})
	}
}

type ledgerPage struct {
	PageInfo struct {
		StartCursor *string `json:"start_cursor"`
		EndCursor   *string `json:"end_cursor"`
		HasNextPage bool    `json:"has_next_page"`
	} `json:"page_info"`
	Date  string       `json:"date"`
	Items []ledgerItem `json:"items"`
}

type ledgerItem struct {
	Timestamp          string `json:"timestamp"`
	TransactionID      string `json:"transaction_id"`
	TransactionType    string `json:"transaction_type,omitempty"`
	Amount             string `json:"amount"`
	Fee                string `json:"fee"`
	Currency           string `json:"currency"`
	IsReversal         bool   `json:"is_reversal,omitempty"`
	CounterpartyName   string `json:"counterparty_name,omitempty"`
	CounterpartyMobile string `json:"counterparty_mobile,omitempty"`
	ClientReference    string `json:"client_reference,omitempty"`
	SessionID          string `json:"checkout_api_session_id,omitempty"`
}

// afterEmptyPage ends the cursor of an empty page, which is otherwise the one before it.
const afterEmptyPage = "+"

func (a api) transactions(w http.ResponseWriter, r *http.Request) {
	query, options := r.URL.Query(), a.backend.BookOptions()
	page := ledgerPage{Date: cmp.Or(query.Get("date"), a.backend.Now().UTC().Format(time.DateOnly)), Items: []ledgerItem{}}
	day, dayErr := time.Parse(time.DateOnly, page.Date)
	size, sizeErr := strconv.Atoi(cmp.Or(query.Get("first"), "1000"))
	cursor, cursorErr := base64.RawURLEncoding.DecodeString(query.Get("after"))
	number, wasEmpty := strings.CutSuffix(cmp.Or(string(cursor), "0"), afterEmptyPage)
	after, afterErr := strconv.Atoi(number)
	if errors.Join(dayErr, sizeErr, cursorErr, afterErr) != nil || size < 1 {
		simulator.WriteJSON(w, http.StatusBadRequest, problem{"request-validation-error", "date, first or after is not valid."})
		return
	}
	rows, more := a.backend.Rows(simulator.RowQuery{From: day, Until: day.AddDate(0, 0, 1), After: after, Limit: min(size, cmp.Or(options.PageSize, 1000))})
	end := ""
	if len(rows) > 0 && options.EmptyPages && !wasEmpty {
		rows, more, end = nil, true, number+afterEmptyPage
	}
	for _, m := range rows {
		// A till is a sub-account.
		if m.Kind != simulator.Counter || query.Get("include_subaccounts") == "true" {
			page.Items = append(page.Items, newLedgerItem(m, options.Readings))
		}
		end = strconv.Itoa(m.Number)
	}
	if page.PageInfo.HasNextPage = more; more || end != "" && !options.Readings.Has(simulator.LastCursorIsNull) {
		page.PageInfo.EndCursor = new(base64.RawURLEncoding.EncodeToString([]byte(end)))
	}
	simulator.WriteJSON(w, http.StatusOK, page)
}

var transactionTypes = map[simulator.MovementKind]string{
	simulator.Online: "api_checkout", simulator.Counter: "merchant_payment", simulator.Payout: "api_payout", simulator.Sweep: "merchant_sweep",
}

// newLedgerItem writes the change in balance as the amount.
func newLedgerItem(m simulator.Movement, readings simulator.Readings) ledgerItem {
	kind, amount, fee := m.Kind, m.Gross.Minor-m.Fee, m.Fee
	item := ledgerItem{
		Timestamp: timestamp(m.At), TransactionID: m.ID, Currency: m.Gross.Currency, IsReversal: kind == simulator.Refund,
		CounterpartyName: m.Payer.Name, CounterpartyMobile: m.Payer.Phone,
	}
	if item.IsReversal {
		kind, amount = cmp.Or(m.Refunds, simulator.Online), -amount
		if !readings.Has(simulator.RefundFeeIsPositive) {
			fee = -fee
		}
	} else if m.Outgoing() {
		amount = -m.Gross.Minor - m.Fee
	}
	item.Amount, item.Fee = decimal(amount, m), decimal(fee, m)

	if kind == simulator.Online {
		if !item.IsReversal || !readings.Has(simulator.RefundIsBare) {
			item.SessionID, item.ClientReference = m.PaymentID, m.Reference
		}
		if readings.Has(simulator.CheckoutLacksSession) {
			item.SessionID = ""
		}
		if readings.Has(simulator.CheckoutTypedAsCounter) {
			kind = simulator.Counter
		}
	}
	if !m.Untyped {
		item.TransactionType = cmp.Or(transactionTypes[kind], string(kind))
		if item.IsReversal && !readings.Has(simulator.RefundTypedAsPayment) {
			item.TransactionType += "_refund"
		}
	}
	return item
}

func decimal(minor int64, of simulator.Movement) string {
	return paytype.Money{Minor: minor, Currency: of.Gross.Currency}.Decimal()
}
