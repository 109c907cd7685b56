package wave_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave"
	"github.com/payonce/payonce/wave/wavetest"
)

const (
	apiKey    = "key-7Hq2Zx9Lm4Vw"
	session   = `{"id":"cos-1","amount":"7500","currency":"XOF","client_reference":"ORD-1","checkout_status":"complete","payment_status":"succeeded"}`
	completed = `{"id":"EV_1","type":"checkout.session.completed","data":` + session + `}`
)

var byID = paytype.StatusQuery{Ref: paytype.Ref{TransactionID: "cos-1"}}

// answering returns a provider whose API always gives the same answer.
func answering(tb testing.TB, statusCode int, body string) *wave.Provider {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(statusCode)
		fmt.Fprint(w, body)
	}))
	tb.Cleanup(server.Close)
	p, err := wave.New(wave.Config{WebhookSecrets: []string{"test-secret"}, APIKey: apiKey, BaseURL: server.URL})
	require.NoError(tb, err)
	return p
}

func TestNewNamesTheBadField(t *testing.T) {
	secrets := []string{"test-secret"}
	for field, config := range map[string]wave.Config{
		"WebhookSecrets must":     {},
		"WebhookSecrets[1]":       {WebhookSecrets: []string{"test-secret", " "}},
		"Mode":                    {WebhookSecrets: secrets, Mode: "other"},
		"APIKey is required in":   {WebhookSecrets: secrets, Mode: wave.ModeBearer},
		"APIKey is required with": {WebhookSecrets: secrets, RequestSigningSecret: "x"},
		"SignatureTolerance":      {WebhookSecrets: secrets, SignatureTolerance: -1},
		"Currency":                {WebhookSecrets: secrets, Currency: "CFA"},
		"BaseURL":                 {WebhookSecrets: secrets, BaseURL: "127.0.0.1"},
	} {
		_, err := wave.New(config)
		require.ErrorContains(t, err, "Config."+field)
	}
}

func TestModeIsFixedByConfig(t *testing.T) {
	// printf '1768469400{}' | openssl dgst -sha256 -hmac test-secret
	signed := &paytype.Request{Body: []byte("{}"), ReceivedAt: time.Unix(1768469400+3000, 0), Header: http.Header{
		"Wave-Signature": {"t=1768469400,v1=55a26a6f7931c1bda4656ec3cae3e237b14cad4446df8d0f5040e7f8981f0820"},
	}}
	bearer := &paytype.Request{Header: http.Header{"Authorization": {"Bearer test-secret"}}}
	config := wave.Config{WebhookSecrets: []string{"other", "test-secret"}, SignatureTolerance: time.Hour}
	p, err := wave.New(config)
	require.NoError(t, err)
	require.NoError(t, p.Verify(t.Context(), signed))
	require.ErrorIs(t, p.Verify(t.Context(), bearer), paytype.ErrNotAuthentic)
	_, err = p.FetchStatus(t.Context(), byID)
	require.ErrorIs(t, err, paytype.ErrUnsupported)

	config.Mode, config.APIKey = wave.ModeBearer, apiKey
	p, err = wave.New(config)
	require.NoError(t, err)
	require.NoError(t, p.Verify(t.Context(), bearer))
	require.ErrorIs(t, p.Verify(t.Context(), signed), paytype.ErrNotAuthentic)
}

// bothPaths reads one session from a webhook and from the status API.
func bothPaths(t *testing.T, body string, check func(paytype.Transaction, error)) {
	p := answering(t, http.StatusOK, body)
	check(p.ReadOutcome(&paytype.Request{Body: []byte(strings.Replace(completed, session, body, 1))}))
	check(p.FetchStatus(t.Context(), byID))
}

func TestVariationsGiveTheSameResult(t *testing.T) {
	want := paytype.Transaction{Ref: paytype.Ref{TransactionID: "cos-1", Reference: "ORD-1"}, Status: paytype.StatusSucceeded, ProviderStatus: "succeeded", Amount: new(paytype.XOF(7500))}
	for _, body := range []string{
		session,
		strings.Replace(session, `"7500"`, `7500`, 1),
		strings.Replace(session, `"7500"`, `7500.0`, 1),
		strings.Replace(session, `{`, "{\"business_name\":\"Caf\xe9\",\"new\":[{}],\"transaction_id\":null,\"when_completed\":17,", 1),
		"\n" + `{ "payment_status": "succeeded", "checkout_status": "complete", "client_reference": "ORD\u002d1", "currency": "XOF", "amount": "7500.00", "id": "cos-1" }`,
	} {
		bothPaths(t, body, func(got paytype.Transaction, err error) {
			require.NoError(t, err, body)
			require.Equal(t, want, got)
		})
	}
}

func TestAnOffsetWithoutAColonIsRead(t *testing.T) {
	bothPaths(t, strings.Replace(session, "{", `{"when_completed":"2026-03-02T09:14:05+0000",`, 1), func(got paytype.Transaction, err error) {
		require.NoError(t, err)
		require.Equal(t, time.Date(2026, 3, 2, 9, 14, 5, 0, time.UTC), got.PaidAt)
	})
}

func TestALocalCurrencyNameNeedsTheWalletOrTheOrder(t *testing.T) {
	local := strings.Replace(session, "XOF", "CFA", 1)
	bothPaths(t, local, func(_ paytype.Transaction, err error) { require.ErrorIs(t, err, paytype.ErrMalformed) })
	got, err := answering(t, http.StatusOK, local).FetchStatus(t.Context(), paytype.StatusQuery{Ref: byID.Ref, Amount: new(paytype.XOF(1))})
	require.NoError(t, err)
	require.Equal(t, new(paytype.XOF(7500)), got.Amount)

	p, err := wave.New(wave.Config{WebhookSecrets: []string{"test-secret"}, Currency: "XOF"})
	require.NoError(t, err)
	got, err = p.ReadOutcome(&paytype.Request{Body: []byte(strings.Replace(completed, session, local, 1))})
	require.NoError(t, err)
	require.Equal(t, new(paytype.XOF(7500)), got.Amount)
	require.Equal(t, "XOF", p.Describe().Currency)
	require.Contains(t, p.Describe().NoStatusAPI, "APIKey")
	require.Equal(t, paytype.Description{Aggregator: "wave", Brand: "Wave", Mode: paytype.ModeLive}, answering(t, http.StatusOK, "").Describe())
}

func TestUnreadableValuesAreRefused(t *testing.T) {
	for _, change := range [][2]string{{"7500", "7500.5"}, {"7500", apiKey}, {"ORD-1", "ORD\xff"}, {"ORD-1", `\ud800`}, {"XOF", ""}} {
		bothPaths(t, strings.Replace(session, change[0], change[1], 1), func(_ paytype.Transaction, err error) {
			require.ErrorIs(t, err, paytype.ErrMalformed, change)
		})
	}
}

func TestSearchListsAPaymentBesideAnUnreadableSession(t *testing.T) {
	for word, want := range map[string]error{"processing": nil, "cancelled": nil, "succeeded": paytype.ErrMalformed} {
		other := strings.NewReplacer("cos-1", "cos-0", "7500", "", "succeeded", word).Replace(session)
		got, err := answering(t, http.StatusOK, `{"result":[`+other+","+session+"]}").FetchStatus(t.Context(), paytype.StatusQuery{Ref: paytype.Ref{Reference: "ORD-1"}})
		require.ErrorIs(t, err, want, word)
		require.Equal(t, want == nil, got.TransactionID == "cos-1" && got.Status == paytype.StatusSucceeded, word)
	}
}

func TestStatusWords(t *testing.T) {
	for words, want := range map[string]paytype.Status{
		"open/processing": paytype.StatusPending, "open/cancelled": paytype.StatusPending, "complete/processing": paytype.StatusPending,
		"open/failed":    paytype.StatusPending,
		"open/succeeded": simulator.StatusUnknown, "expired/succeeded": simulator.StatusUnknown, "expired/new": simulator.StatusUnknown,
		"new/failed": simulator.StatusUnknown, "new/succeeded": simulator.StatusUnknown,
		"expired/processing": paytype.StatusFailed, "complete/cancelled": paytype.StatusFailed, "failed/failed": paytype.StatusFailed,
	} {
		checkout, payment, _ := strings.Cut(words, "/")
		bothPaths(t, strings.NewReplacer("complete", checkout, "succeeded", payment).Replace(session), func(got paytype.Transaction, err error) {
			require.NoError(t, err)
			require.Equal(t, want == simulator.StatusUnknown, got.UnknownStatus, words)
			if got.UnknownStatus {
				require.Equal(t, paytype.StatusPending, got.Status, words)
				require.Equal(t, words, got.ProviderStatus)
			} else {
				require.Equal(t, want, got.Status, words)
			}
		})
	}
}

var events = map[string]error{
	completed: nil,
	"":        paytype.ErrNotPayment,
	`{"type":"checkout.session.payment_failed","data":{"id":"cos-1","payment_status":"failed","checkout_status":"failed"}}`: nil,
	`{"type":"healthcheck"}`:                              paytype.ErrNotPayment,
	`{"data":"hello","type":"test.test_event"}`:           paytype.ErrNotPayment,
	`{"type":"b2b.payment_received","data":{"id":"b2b"}}`: paytype.ErrNotPayment,
	`{"type":"checkout.session.completed","data":[]}`:     paytype.ErrMalformed,
	`{"data":{"id":"cos-1"}}`:                             paytype.ErrMalformed,
	completed[:60]:                                        paytype.ErrMalformed,
	"null":                                                paytype.ErrMalformed,
}

func TestEvents(t *testing.T) {
	p := answering(t, http.StatusOK, "")
	for body, want := range events {
		_, err := p.ReadOutcome(&paytype.Request{Body: []byte(body)})
		require.ErrorIs(t, err, want, body)
	}
}

func FuzzWebhook(f *testing.F) {
	for body := range events {
		f.Add([]byte(body))
	}
	p := answering(f, http.StatusOK, "")
	f.Fuzz(func(t *testing.T, body []byte) {
		ref, refErr := p.ParseTransactionID(&paytype.Request{Body: body})
		if outcome, err := p.ReadOutcome(&paytype.Request{Body: body}); err == nil {
			require.NoError(t, refErr)
			require.Equal(t, ref, outcome.Ref)
			require.NotEmpty(t, ref.TransactionID)
		}
	})
}

var failures = []struct {
	statusCode int
	body       string
	want       error
	says       string
}{
	{404, `{"code":"checkout-session-not-found"}`, paytype.ErrNotFound, ""},
	{404, `404 page not found`, paytype.ErrUnavailable, ""},
	{403, `<html>blocked</html>`, paytype.ErrUnavailable, ""},
	{403, `{"error":{"code":"ip-not-allowed"}}`, paytype.ErrCredentials, "allow-list"},
	{401, `{"code":"missing-signature"}`, paytype.ErrCredentials, "RequestSigningSecret"},
	{401, `{"code":"` + apiKey + `"}`, paytype.ErrCredentials, "APIKey"},
	{200, `{"code":"internal-server-error"}`, paytype.ErrUnavailable, "internal-server-error"},
	{200, `{}`, paytype.ErrUnavailable, ""},
	{200, strings.Replace(session, "cos-1", "cos-2", 1), paytype.ErrUnavailable, ""},
	{500, session, paytype.ErrUnavailable, ""},
}

func TestStatusErrors(t *testing.T) {
	for _, c := range failures {
		for _, query := range []paytype.StatusQuery{byID, {Ref: paytype.Ref{Reference: "ORD-1"}}} {
			_, err := answering(t, c.statusCode, c.body).FetchStatus(t.Context(), query)
			require.ErrorIs(t, err, c.want, c.body)
			require.ErrorContains(t, err, c.says)
			require.NotContains(t, err.Error(), apiKey)
		}
	}
}

func FuzzStatusAnswer(f *testing.F) {
	f.Add(session)
	f.Add(`{"result":[` + session + `,null,{}]}`)
	for _, c := range failures {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		p := answering(t, http.StatusOK, body)
		if got, err := p.FetchStatus(t.Context(), byID); err == nil {
			require.Equal(t, "cos-1", got.TransactionID)
		}
		if got, err := p.FetchStatus(t.Context(), paytype.StatusQuery{Ref: paytype.Ref{Reference: "ORD-1"}}); err == nil {
			require.Equal(t, "ORD-1", got.Reference)
		}
	})
}

func startPaid(tb testing.TB, options simulator.Options) *simulator.Simulator {
	sim, err := simulator.Start(wavetest.Signed(), options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, sim.Close()) })
	_, err = sim.Create(simulator.Order{ID: "cos-1", Reference: "ORD-1", Amount: paytype.XOF(7500)})
	require.NoError(tb, err)
	_, err = sim.Pay("cos-1")
	require.NoError(tb, err)
	return sim
}

func TestRequestSigning(t *testing.T) {
	sim := startPaid(t, simulator.Options{Credentials: simulator.Credentials{APISecret: "signing-secret"}})
	for secret, want := range map[string]error{"signing-secret": nil, "wrong": paytype.ErrCredentials, "": paytype.ErrCredentials} {
		credentials := sim.Credentials()
		credentials.APISecret = secret
		p, err := sim.Protocol().NewProvider(sim.URL(), credentials)
		require.NoError(t, err)
		_, err = p.FetchStatus(t.Context(), byID)
		require.ErrorIs(t, err, want)
	}
}

func BenchmarkSignedWebhook(b *testing.B) {
	sim := startPaid(b, simulator.Options{})
	webhook, err := sim.Webhook("cos-1", simulator.WebhookOptions{})
	require.NoError(b, err)
	p, request := sim.Provider().(*wave.Provider), sim.Request(webhook)
	b.ReportAllocs()
	for b.Loop() {
		verifyErr := p.Verify(b.Context(), request)
		if _, err := p.ReadOutcome(request); err != nil || verifyErr != nil {
			b.Fatal(verifyErr, err)
		}
		p.Mask(request)
	}
}
