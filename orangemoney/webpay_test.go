package orangemoney_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk/paytype"
)

func webPayServer(t *testing.T, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const webPayPaid = `{"status":"SUCCESS","order_id":"1042","txnid":"MP1"}`

var webPayQuery = paytype.StatusQuery{Ref: paytype.Ref{TransactionID: "pay-1", Reference: "1042"}, Amount: new(paytype.XOF(7500))}

func webPayAnswering(t *testing.T, body string) *orangemoney.WebPay {
	tokens := adapters.NewTokenCache(func(context.Context) (adapters.Token, error) { return adapters.Token{Value: "app-token"}, nil })
	p, err := orangemoney.NewWebPay(orangemoney.WebPayConfig{Tokens: tokens, Country: "ml", BaseURL: webPayServer(t, body)})
	require.NoError(t, err)
	return p
}

func TestWebPayConformance(t *testing.T) {
	require.NoError(t, adaptertest.Check(t.Context(), orangemoneytest.WebPay(), adaptertest.Options{}))
}

func TestWebPayAnswers(t *testing.T) {
	for _, body := range []string{webPayPaid, `{"txnid":"MP1","extra":[null],"order_id":1042,"status":"SUCCESS"}`, strings.Replace(webPayPaid, `"1042"`, "null", 1)} {
		got, err := webPayAnswering(t, body).FetchStatus(t.Context(), webPayQuery)
		require.NoError(t, err)
		require.Equal(t, paytype.Transaction{Ref: webPayQuery.Ref, Status: paytype.StatusSucceeded, ProviderStatus: "SUCCESS", Receipt: "MP1"}, got)
	}
	for word, want := range map[string]paytype.Status{"EXPIRED": paytype.StatusFailed, "PENDING": paytype.StatusPending, "SUCCESSFUL": paytype.StatusPending} {
		got, err := webPayAnswering(t, strings.Replace(webPayPaid, "SUCCESS", word, 1)).FetchStatus(t.Context(), webPayQuery)
		require.NoError(t, err)
		require.Equal(t, want, got.Status, word)
		require.Equal(t, word == "SUCCESSFUL", got.UnknownStatus, word)
	}
	for body, want := range map[string]string{`{"code":50}`: "check Country", `{"code":42}`: "ClientID", `{"code":53}`: "rate limited", `{"status":"SUCCESS","order_id":"7"}`: `order_id "7"`} {
		_, err := webPayAnswering(t, body).FetchStatus(t.Context(), webPayQuery)
		require.ErrorContains(t, err, want)
	}
}

func TestWebPayAsksWithTheAttemptsOrderID(t *testing.T) {
	sim, err := simulator.Start(orangemoneytest.WebPay(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	payment, err := sim.Create(simulator.Order{Reference: "1042", AttemptID: "1042-2", Amount: paytype.XOF(7500)})
	require.NoError(t, err)
	q := paytype.StatusQuery{Ref: paytype.Ref{TransactionID: payment.ID, Reference: "1042"}}
	_, err = sim.Provider().FetchStatus(t.Context(), q)
	require.ErrorIs(t, err, paytype.ErrUnsupported)
	q.Amount = &payment.Amount
	_, err = sim.Provider().FetchStatus(t.Context(), q)
	require.ErrorIs(t, err, paytype.ErrUnavailable)
	q.Data = payment.Creation.Data
	got, err := sim.Provider().FetchStatus(t.Context(), q)
	require.NoError(t, err)
	require.Equal(t, q.Ref, got.Ref)
}

func TestWebPayWrongCountryIsNotUnpaid(t *testing.T) {
	sim, err := simulator.Start(orangemoneytest.WebPay(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	p, err := orangemoney.NewWebPay(orangemoney.WebPayConfig{ClientID: sim.Credentials().ClientID, ClientSecret: sim.Credentials().APISecret, Country: "gn", BaseURL: sim.URL()})
	require.NoError(t, err)
	_, err = p.FetchStatus(t.Context(), webPayQuery)
	require.ErrorIs(t, err, paytype.ErrCredentials)
	require.ErrorContains(t, err, "(code 60): check Country")
	require.Equal(t, paytype.Description{Aggregator: "webpay", Brand: "Orange Money", Mode: paytype.ModeLive, Simulated: true, Currency: "GNF"}, p.Describe())
}

func TestWebPayAsksForWholeUnitsOfTheSandboxCurrency(t *testing.T) {
	sim, err := simulator.Start(orangemoneytest.WebPay(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	payment, err := sim.Create(simulator.Order{Reference: "1042", Amount: paytype.XOF(7500)})
	require.NoError(t, err)
	ref := paytype.Ref{TransactionID: payment.ID, Reference: "1042"}
	got, err := sim.Provider().FetchStatus(t.Context(), paytype.StatusQuery{Ref: ref, Amount: &paytype.Money{Minor: 7500, Currency: "OUV"}})
	require.NoError(t, err)
	require.Equal(t, ref, got.Ref)
}

func FuzzWebPay(f *testing.F) {
	for _, seed := range []string{webPayPaid, webPayPaid[:30], `{"notif_token":[]}`, `{"code":60}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		p := webPayAnswering(t, body)
		require.Error(t, p.Verify(t.Context(), &paytype.Request{Body: []byte(body)}))
		if got, err := p.FetchStatus(t.Context(), webPayQuery); err == nil {
			require.Equal(t, got.ProviderStatus == "SUCCESS", got.Status == paytype.StatusSucceeded)
		}
	})
}
