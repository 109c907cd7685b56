package orangemoney_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk/paytype"
)

const sonatelListed = `{"amount":{"value":2500.0,"unit":"XOF"},"reference":"ORD-1","partner":{"id":"123456","idType":"CODE"},` +
	`"customer":{"id":"770000000","idType":"MSISDN"},"type":"MERCHANT_PAYMENT","transactionId":"MP1",` +
	`"createdAt":"2026-01-15T09:30:59.100Z","updatedAt":"2026-01-15T09:31:01.200Z","status":"SUCCESS"}`

func TestSonatelLedgerRows(t *testing.T) {
	read := func(replacements ...string) (paytype.LedgerPage, error) {
		body := "[" + strings.NewReplacer(replacements...).Replace(sonatelListed) + "]"
		return sonatelAnswering(t, http.StatusOK, body).ReadLedger(t.Context(), paytype.LedgerQuery{})
	}
	page, err := read()
	require.NoError(t, err)
	require.Equal(t, paytype.LedgerPage{Rows: []paytype.LedgerRow{{
		ID: "MP1", Kind: paytype.LedgerPayment, ProviderType: "MERCHANT_PAYMENT", Status: paytype.StatusSucceeded,
		Ref: paytype.Ref{TransactionID: "MP1", Reference: "ORD-1"}, Receipt: "MP1", Gross: paytype.XOF(2500),
		At: time.Date(2026, 1, 15, 9, 30, 59, 1e8, time.UTC), Payer: paytype.Payer{Phone: "770000000"},
	}}}, page)

	for _, unproven := range [][]string{{"MERCHANT_PAYMENT", "BILL_PAYMENT"}, {"MERCHANT_PAYMENT", ""}, {`"partner"`, `"other"`}} {
		page, err = read(unproven...)
		require.NoError(t, err)
		require.Equal(t, paytype.LedgerUnknown, page.Rows[0].Kind, unproven)
	}
	for _, leftOut := range [][]string{{"123456", "654321"}, {"2500.0", "2500.5", "SUCCESS", "FAILED"}} {
		page, err = read(leftOut...)
		require.NoError(t, err)
		require.Empty(t, page.Rows, leftOut)
	}
	for _, unreadable := range [][]string{{"2500.0", "2500.5"}, {`"amount"`, `"other"`}, {"2026-01-15T", "soon "}} {
		_, err = read(unreadable...)
		require.ErrorIs(t, err, paytype.ErrMalformed, unreadable)
	}
}

func TestSonatelLedgerThatIgnoresPagingEnds(t *testing.T) {
	p := sonatelAnswering(t, http.StatusOK, "["+strings.Repeat(sonatelListed+",", 20)+sonatelListed+"]")
	first, err := p.ReadLedger(t.Context(), paytype.LedgerQuery{})
	require.NoError(t, err)
	_, err = p.ReadLedger(t.Context(), paytype.LedgerQuery{Cursor: first.Next})
	require.ErrorIs(t, err, paytype.ErrUnavailable)
}

func TestSonatelListsARowLateAndThenItsOutcome(t *testing.T) {
	start, elapsed := time.Date(2026, 1, 15, 23, 59, 59, 0, time.UTC), make(chan time.Duration, 1)
	elapsed <- 0
	advance := func(d time.Duration) time.Time {
		d += <-elapsed
		elapsed <- d
		return start.Add(d)
	}
	sim, err := simulator.Start(orangemoneytest.SonatelSigned(), simulator.Options{Now: func() time.Time { return advance(0) }})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	sim.SetBooks(simulator.BookOptions{Lag: time.Minute})
	statuses := func() (found []paytype.Status) {
		provider, _ := sim.Provider().(*orangemoney.Sonatel)
		page, err := provider.ReadLedger(t.Context(), paytype.LedgerQuery{From: start, Until: start.Add(time.Second)})
		require.NoError(t, err)
		for _, row := range page.Rows {
			found = append(found, row.Status)
		}
		return found
	}

	p, err := sim.Create(simulator.Order{Reference: "ORD-1", Amount: paytype.XOF(2500)})
	require.NoError(t, err)
	_, err = sim.Begin(p.ID)
	require.NoError(t, err)
	require.Empty(t, statuses())
	advance(time.Minute)
	require.Equal(t, []paytype.Status{paytype.StatusPending}, statuses())
	_, err = sim.Pay(p.ID)
	require.NoError(t, err)
	require.Equal(t, []paytype.Status{paytype.StatusSucceeded}, statuses())
}
