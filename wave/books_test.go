package wave_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave"
	"github.com/payonce/payonce/wave/wavetest"
)

var morning = time.Date(2026, 1, 15, 9, 0, 0, 0, time.UTC)

// wallet is a simulated wallet whose key signs its requests.
type wallet struct {
	*simulator.Simulator
	tb       testing.TB
	provider *wave.Provider
	elapsed  atomic.Int64
}

func newWallet(tb testing.TB, options simulator.BookOptions) *wallet {
	w := &wallet{tb: tb}
	var err error
	w.Simulator, err = simulator.Start(wavetest.Signed(), simulator.Options{Now: w.now, Credentials: simulator.Credentials{APISecret: "signing-secret-1"}})
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, w.Close()) })
	w.SetBooks(options)
	w.provider, _ = w.Provider().(*wave.Provider)
	return w
}

func (w *wallet) now() time.Time       { return morning.Add(time.Duration(w.elapsed.Load())) }
func (w *wallet) wait(d time.Duration) { w.elapsed.Add(int64(d)) }

func (w *wallet) pay(count int) (last simulator.Movement) {
	for range count {
		w.wait(time.Second)
		p, err := w.Create(simulator.Order{Reference: "ORD-1", Amount: paytype.XOF(2500)})
		require.NoError(w.tb, err)
		_, err = w.Pay(p.ID)
		require.NoError(w.tb, err)
		last, err = w.Movement(p.ID)
		require.NoError(w.tb, err)
	}
	return last
}

// read goes from the cursor to the present.
func (w *wallet) read(cursor string) (ids []string, tail string, calls int) {
	before := w.Calls()
	for {
		page, err := w.provider.ReadLedger(w.tb.Context(), paytype.LedgerQuery{From: morning, Until: w.now().Add(time.Second), Cursor: cursor})
		require.NoError(w.tb, err)
		for _, row := range page.Rows {
			ids = append(ids, row.ID)
		}
		if cursor = page.Next; cursor == "" {
			return ids, page.Tail, w.Calls() - before
		}
	}
}

func TestABusyDaysTailCostsOneCall(t *testing.T) {
	w := newWallet(t, simulator.BookOptions{PageSize: 10})
	w.pay(95)
	ids, tail, calls := w.read("")
	require.Len(t, ids, 95)
	require.Equal(t, 10, calls)

	ids, tail, calls = w.read(tail)
	require.Empty(t, ids)
	require.Equal(t, 1, calls)

	evening := w.pay(1)
	ids, tail, calls = w.read(tail)
	require.Equal(t, []string{evening.ID}, ids)
	require.Equal(t, 1, calls)

	evening = w.pay(1)
	w.wait(24 * time.Hour)
	nextDay := w.pay(1)
	ids, _, calls = w.read(tail)
	require.Equal(t, []string{evening.ID, nextDay.ID}, ids)
	require.Equal(t, 2, calls)
}

func TestLaggingRowsReachTheTailAndLateOnesNeedAnotherReading(t *testing.T) {
	w := newWallet(t, simulator.BookOptions{Lag: time.Minute})
	late := w.pay(1)
	w.pay(2)
	require.NoError(t, w.HideRow(late.Number))
	w.wait(time.Minute)
	lagging := w.pay(1)
	ids, tail, _ := w.read("")
	require.Len(t, ids, 2)

	w.wait(time.Minute)
	require.NoError(t, w.ShowRow(late.Number))
	ids, _, _ = w.read(tail)
	require.Equal(t, []string{lagging.ID}, ids)
	ids, _, _ = w.read("")
	require.Len(t, ids, 4)
	require.Equal(t, late.ID, ids[0])
}

func TestATailThatWaveRefusesStartsTheDayAgain(t *testing.T) {
	w := newWallet(t, simulator.BookOptions{PageSize: 2})
	w.pay(3)
	_, tail, _ := w.read("")
	forgetful := answering(t, http.StatusBadRequest, `{"code":"request-validation-error"}`)
	q := paytype.LedgerQuery{From: morning, Until: w.now(), Cursor: tail}
	page, err := forgetful.ReadLedger(t.Context(), q)
	require.NoError(t, err)
	ids, _, _ := w.read(page.Next)
	require.Len(t, ids, 3)

	q.Cursor = page.Next
	_, err = forgetful.ReadLedger(t.Context(), q)
	require.ErrorIs(t, err, paytype.ErrUnavailable)
}

func readAnswer(t *testing.T, body string) (paytype.LedgerPage, error) {
	return answering(t, http.StatusOK, body).ReadLedger(t.Context(), paytype.LedgerQuery{From: morning, Until: morning.Add(time.Hour)})
}

func oneRow(fields string) string {
	return `{"page_info":{"end_cursor":null,"has_next_page":false},"date":"2026-01-15","items":[` +
		`{"timestamp":"2026-01-15T09:31:10Z","transaction_id":"T_1","currency":"XOF","amount":"2475","fee":"25",` + fields + `}]}`
}

func TestLedgerRows(t *testing.T) {
	const kind, checkout, back = `"transaction_type":`, `,"checkout_api_session_id":"cos-1","client_reference":"ORD-1"`, `,"amount":"-2475"`
	for fields, want := range map[string]string{
		kind + `"api_checkout"` + checkout:                           "payment in 2500 fee 25 {cos-1 ORD-1} T_1",
		kind + `"api_checkout","amount":2475.0,"fee":25`:             "payment in 2500 fee 25 { } T_1",
		kind + `"api_checkout","fee":null`:                           "payment in 2475 fee unknown { } T_1",
		kind + `"merchant_payment","client_reference":null`:          "payment in 2500 fee 25 {T_1 } T_1",
		kind + `"merchant_payment"` + checkout:                       "payment in 2500 fee 25 {cos-1 ORD-1} T_1",
		kind + `"merchant_payment","client_reference":"ORD-1"`:       "payment in 2500 fee 25 { ORD-1} T_1",
		kind + `""` + checkout:                                       "payment in 2500 fee 25 {cos-1 ORD-1} T_1",
		kind + `null`:                                                "unknown in 2500 fee 25 { } T_1",
		kind + `"loan"`:                                              "unknown in 2500 fee 25 { } T_1",
		kind + `"","amount":"-2525"`:                                 "unknown out 2500 fee 25 { } T_1",
		kind + `"","amount":"2525","is_reversal":true`:               "unknown in 2500 fee 25 { } T_1",
		kind + `"api_checkout_refund","fee":"-25"` + back + checkout: "refund out 2500 fee 25 {cos-1 ORD-1} ",
		kind + `"api_checkout_refund"` + checkout:                    "refund out 2500 fee 25 {cos-1 ORD-1} ",
		kind + `"api_checkout","is_reversal":true` + checkout:        "refund out 2500 fee 25 {cos-1 ORD-1} ",
		kind + `"merchant_payment_refund"` + back:                    "refund out 2500 fee 25 { } T_1",
		kind + `"merchant_payment"` + back:                           "refund out 2500 fee 25 { } T_1",
		kind + `"","is_reversal":true` + back:                        "refund out 2500 fee 25 { } T_1",
		kind + `"api_payout","amount":"-2525"` + checkout:            "other out 2500 fee 25 { } ",
		kind + `"api_payout_reversal","amount":"2525"`:               "other in 2500 fee 25 { } ",
		kind + `"b2b_payment_reversal","is_reversal":true` + back:    "other out 2500 fee 25 { } ",
		kind + `"agent_transaction","fee":"0"` + back:                "other out 2475 fee 0 { } ",
	} {
		page, err := readAnswer(t, oneRow(fields))
		require.NoError(t, err, fields)
		row, direction, fee := page.Rows[0], "in", "unknown"
		if row.Outgoing {
			direction = "out"
		}
		if row.Fee != nil {
			fee = fmt.Sprint(*row.Fee)
		}
		require.Equal(t, want, fmt.Sprintf("%s %s %d fee %s %v %s", row.Kind, direction, row.Gross.Minor, fee, row.Ref, row.Receipt), fields)
	}
}

func TestNoRowIsSkippedInSilence(t *testing.T) {
	for _, fields := range []string{`"amount":"24.5"`, `"amount":null`, `"fee":"1%"`, `"currency":"CFA"`, `"timestamp":null`, `"amount":"9223372036854775807"`} {
		_, err := readAnswer(t, oneRow(fields))
		require.ErrorIs(t, err, paytype.ErrMalformed, fields)
		require.ErrorContains(t, err, `row "T_1" of 2026-01-15`)
	}
	for _, body := range []string{
		`{"items":[]}`,
		`{"page_info":{"has_next_page":true,"end_cursor":null},"items":[]}`,
		`{"page_info":{"has_next_page":false},"date":"2026-01-16","items":[]}`,
		`{"page_info":{"has_next_page":false},"items":"none"}`,
	} {
		_, err := readAnswer(t, body)
		require.ErrorIs(t, err, paytype.ErrUnavailable, body)
	}
}

func TestRefundAnswers(t *testing.T) {
	for _, test := range []struct {
		statusCode int
		body       string
		want       error
	}{
		{200, "", nil},
		{200, "null\n", nil},
		{200, `{"code":"checkout-refund-failed"}`, paytype.ErrRefused},
		{409, `{"code":"checkout-refund-failed"}`, paytype.ErrRefused},
		{500, `{"error":{"code":"checkout-refund-failed","message":"` + apiKey + `"}}`, paytype.ErrRefused},
		{404, `{"code":"checkout-session-not-found"}`, paytype.ErrNotFound},
		{401, `{"code":"api-key-revoked"}`, paytype.ErrCredentials},
		{500, `{"code":"internal-server-error"}`, paytype.ErrUnavailable},
		{409, `{"code":"already-refunded"}`, paytype.ErrUnavailable},
		{202, "", paytype.ErrUnavailable},
		{400, "", paytype.ErrUnavailable},
		{404, "<html>", paytype.ErrUnavailable},
		{200, "<html>", paytype.ErrUnavailable},
	} {
		err := answering(t, test.statusCode, test.body).RefundPayment(t.Context(), byID.Ref)
		require.ErrorIs(t, err, test.want, test)
		require.Equal(t, errors.Is(test.want, paytype.ErrRefused), errors.Is(err, paytype.ErrRefused), test)
		require.NotContains(t, fmt.Sprint(err), apiKey)
	}
}

func TestACheckoutKeyRefundsOnlyCheckouts(t *testing.T) {
	w := newWallet(t, simulator.BookOptions{NoPermission: true})
	checkout := w.pay(1)
	counter, err := w.PayAtCounter(paytype.XOF(3500), paytype.Payer{})
	require.NoError(t, err)
	require.NoError(t, w.provider.RefundPayment(t.Context(), paytype.Ref{TransactionID: checkout.PaymentID}))

	_, ledgerErr := w.provider.ReadLedger(t.Context(), paytype.LedgerQuery{From: morning, Until: w.now()})
	for _, err := range []error{ledgerErr, w.provider.RefundPayment(t.Context(), paytype.Ref{TransactionID: counter.ID})} {
		require.ErrorIs(t, err, paytype.ErrCredentials)
		require.ErrorContains(t, err, "access to the Balance & Reconciliation API")
	}
	require.Empty(t, w.Refunds(counter.PaymentID))

	w.SetBooks(simulator.BookOptions{})
	require.NoError(t, w.provider.RefundPayment(t.Context(), paytype.Ref{TransactionID: counter.ID}))
	require.Equal(t, simulator.Totals{Payments: 2, Gross: 6000, Fees: 60, Refunds: 2, Refunded: 6000, FeesReturned: 60}, w.Totals(time.Time{}, time.Time{})["XOF"])
}
