package paydunya_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/paydunya"
	"github.com/payonce/payonce/paydunya/paydunyatest"
	"github.com/payonce/payonce/sdk/paytype"
)

func answering(t *testing.T, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const paid = `{"response_code":"00","invoice":{"token":"inv1","total_amount":7500},"custom_data":{"ref":1042},"mode":"live","status":"completed"}`

var byID = paytype.StatusQuery{Ref: paytype.Ref{TransactionID: "inv1"}}

func live(t *testing.T, body string) *paydunya.Provider {
	p, err := paydunya.New(paydunya.Config{
		MasterKey: "master-1", PrivateKey: "private-1", Token: "token-1", Mode: paydunya.ModeLive,
		ReferenceKey: "ref", Currency: "XAF", BaseURL: answering(t, body),
	})
	require.NoError(t, err)
	return p
}

func TestConformance(t *testing.T) {
	require.NoError(t, adaptertest.Check(t.Context(), paydunyatest.Live(), adaptertest.Options{}))
	require.NoError(t, adaptertest.Check(t.Context(), paydunyatest.Sandbox(), adaptertest.Options{}))
}

func TestVariationsGiveTheSameResult(t *testing.T) {
	for _, change := range [][2]string{
		{"", " "}, {"7500", `"7500"`}, {"7500", "7500.0"}, {"1042", `"1042"`}, {`"live"`, "null"}, {"{", `{"customer":[],"hash":"x","receipt_identifier":null,`},
		{`"token":"inv1","total_amount":7500`, `"total_amount":7500,"total_amount_without_fees":7400,"token":"inv1"`},
	} {
		got, err := live(t, strings.Replace(paid, change[0], change[1], 1)).FetchStatus(t.Context(), byID)
		require.NoError(t, err, change)
		require.Equal(t, paytype.Transaction{
			Ref: paytype.Ref{TransactionID: "inv1", Reference: "1042"}, Status: paytype.StatusSucceeded, ProviderStatus: "completed",
			Amount: &paytype.Money{Minor: 7500, Currency: "XAF"}, Metadata: map[string]string{"ref": "1042"},
		}, got)
	}
}

func TestFeesBorneByThePayerAreLeftOut(t *testing.T) {
	for _, c := range []struct {
		total, withoutFees string
		want               int64
	}{
		{"5100", "5000", 5000}, {`"5100"`, `"5000.00"`, 5000}, {"5000", "4900", 5000},
		{"5100", "null", 5100}, {"5100", `""`, 5100}, {"4100", "4000", 4100}, {"100", "5000", 100},
	} {
		p := live(t, strings.Replace(paid, "7500", c.total+`,"total_amount_without_fees":`+c.withoutFees, 1))
		got, err := p.FetchStatus(t.Context(), paytype.StatusQuery{Ref: byID.Ref, Amount: &paytype.Money{Minor: 5000, Currency: "XAF"}})
		require.NoError(t, err, c)
		require.Equal(t, &paytype.Money{Minor: c.want, Currency: "XAF"}, got.Amount, c)
	}
}

func TestADeclaredLiveInvoiceOnATestAccountIsNotUnpaid(t *testing.T) {
	p, err := paydunya.New(paydunya.Config{MasterKey: "master-1", PrivateKey: "private-1", Token: "token-1", Mode: paydunya.ModeTest, BaseURL: answering(t, paid)})
	require.NoError(t, err)
	_, err = p.FetchStatus(t.Context(), paytype.StatusQuery{Ref: byID.Ref, Amount: new(paytype.XOF(7500))})
	require.ErrorIs(t, err, paytype.ErrMalformed)
	require.Len(t, p.Describe().Warnings, 1)
	require.Equal(t, paytype.Description{Aggregator: "paydunya", Brand: "PayDunya", OffersChoice: true, Mode: paytype.ModeLive, Currency: "XAF"}, live(t, "").Describe())
}

func TestStatusWords(t *testing.T) {
	for word, want := range map[string]paytype.Status{"cancelled": paytype.StatusFailed, "failed": paytype.StatusFailed, "Pending": paytype.StatusPending, "refunded": paytype.StatusPending} {
		got, err := live(t, strings.Replace(paid, "completed", word, 1)).FetchStatus(t.Context(), byID)
		require.NoError(t, err)
		require.Equal(t, want, got.Status, word)
		require.Equal(t, word == "refunded", got.UnknownStatus, word)
	}
}

func TestRefusedAnswers(t *testing.T) {
	for change, want := range map[[2]string]error{
		{"7500", "7500.5"}: paytype.ErrMalformed, {"live", "test"}: paytype.ErrNotPayment, {"live", "demo"}: paytype.ErrMalformed,
		{"inv1", "inv2"}: paytype.ErrUnavailable, {"00", "5000"}: paytype.ErrUnavailable,
	} {
		_, err := live(t, strings.Replace(paid, change[0], change[1], 1)).FetchStatus(t.Context(), byID)
		require.ErrorIs(t, err, want, change)
	}
}

var refusedIPNs = map[string]error{
	"status=success&token=payout1":                  paytype.ErrNotPayment,
	"data[invoice][token]=test_1&data[mode]=live":   paytype.ErrNotPayment,
	"data[invoice][token]=inv1&data[mode]=test":     paytype.ErrNotPayment,
	"data[invoice][token]=a&data[invoice][token]=b": paytype.ErrMalformed,
	"data[invoice][token]=%zz":                      paytype.ErrMalformed,
}

func TestRefusedIPNs(t *testing.T) {
	for body, want := range refusedIPNs {
		_, err := live(t, "").ParseTransactionID(&paytype.Request{Body: []byte(body)})
		require.ErrorIs(t, err, want, body)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(paid)
	f.Add("data%5Binvoice%5D%5Btoken%5D=inv1&data[hash]=00")
	for body := range refusedIPNs {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		p, r := live(t, body), &paytype.Request{Body: []byte(body)}
		require.ErrorIs(t, p.Verify(t.Context(), r), paytype.ErrNotAuthentic)
		if ref, err := p.ParseTransactionID(r); err == nil {
			require.Regexp(t, `^[!-~]+$`, ref.TransactionID)
		}
		if got, err := p.FetchStatus(t.Context(), byID); err == nil {
			require.Equal(t, "inv1", got.TransactionID)
		}
	})
}
