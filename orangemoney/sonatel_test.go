package orangemoney_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk/paytype"
)

const sonatelRow = `{"amount":{"value":7500,"unit":"XOF"},"partner":{"idType":"CODE","id":"123456"},"customer":{"idType":"MSISDN","id":"770000000"},"reference":"ORD-1","type":"MERCHANT_PAYMENT","transactionId":"MP1","status":"SUCCESS"}`

var (
	sonatelByID        = paytype.StatusQuery{Ref: paytype.Ref{TransactionID: "MP1"}}
	sonatelByReference = paytype.StatusQuery{Ref: paytype.Ref{Reference: "ORD-1"}}
)

// sonatelAnswering returns a provider whose search always gives the same answer.
func sonatelAnswering(t *testing.T, statusCode int, body string, changes ...func(*orangemoney.SonatelConfig)) *orangemoney.Sonatel {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json;charset=UTF-8")
		w.WriteHeader(statusCode)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	config := orangemoney.SonatelConfig{
		SigningSecrets: []string{"test-secret"},
		MerchantCode:   "123456",
		BaseURL:        server.URL,
		Tokens: adapters.NewTokenCache(func(context.Context) (adapters.Token, error) {
			return adapters.Token{Value: "app-token"}, nil
		}),
	}
	for _, change := range changes {
		change(&config)
	}
	p, err := orangemoney.NewSonatel(config)
	require.NoError(t, err)
	return p
}

func sonatelBothPaths(t *testing.T, old, replacement string, check func(paytype.Transaction, error)) {
	row := strings.Replace(sonatelRow, old, replacement, 1)
	p := sonatelAnswering(t, http.StatusOK, "["+row+"]")
	check(p.ReadOutcome(&paytype.Request{Body: []byte(row)}))
	check(p.FetchStatus(t.Context(), sonatelByID))
}

func TestNewSonatelNamesTheBadField(t *testing.T) {
	secrets := []string{"test-secret"}
	for field, config := range map[string]orangemoney.SonatelConfig{
		"SigningSecrets or": {},
		"CallbackKey, and":  {SigningSecrets: secrets, CallbackKey: "key"},
		"SigningSecrets[0]": {SigningSecrets: []string{""}},
		"ClientID":          {CallbackKey: "key"},
		"ClientSecret":      {SigningSecrets: secrets, ClientID: "id"},
		"MerchantCode":      {SigningSecrets: secrets, MerchantCode: "shop"},
	} {
		_, err := orangemoney.NewSonatel(config)
		require.ErrorContains(t, err, "SonatelConfig."+field)
	}
}

func TestSonatelSignsWithAComma(t *testing.T) {
	p, err := orangemoney.NewSonatel(orangemoney.SonatelConfig{SigningSecrets: []string{"test-secret"}})
	require.NoError(t, err)
	// printf '1768469400,{}' | openssl dgst -sha256 -hmac test-secret
	header := http.Header{"X-Sonatel-Signature": {"t=1768469400,v1=5589f831e3400707b5aaa39b73bf1a8c7656131b202ab21ff50912b70388d0f7"}}
	require.NoError(t, p.Verify(t.Context(), &paytype.Request{Header: header, Body: []byte("{}"), ReceivedAt: time.Unix(1768469400, 0)}))
	require.ErrorIs(t, p.Verify(t.Context(), &paytype.Request{Header: http.Header{"Authorization": {"Basic test-secret"}}}), paytype.ErrNotAuthentic)
	_, err = p.FetchStatus(t.Context(), sonatelByID)
	require.ErrorIs(t, err, paytype.ErrUnsupported)
	require.Contains(t, p.Describe().NoStatusAPI, "ClientID")
	require.Len(t, p.Describe().Warnings, 1)
	require.Equal(t, paytype.Description{Aggregator: "sonatel", Brand: "Orange Money", Mode: paytype.ModeLive, Currency: "XOF", NoIDUntilPaid: true}, sonatelAnswering(t, http.StatusOK, "[]").Describe())
}

func TestSonatelVariationsGiveTheSameResult(t *testing.T) {
	want := paytype.Transaction{
		Ref: paytype.Ref{TransactionID: "MP1", Reference: "ORD-1"}, Status: paytype.StatusSucceeded, ProviderStatus: "SUCCESS",
		Receipt: "MP1", Amount: new(paytype.XOF(7500)), Payer: paytype.Payer{Phone: "770000000"},
	}
	for _, change := range [][2]string{
		{"", " "}, {"7500", "7500.0"}, {"7500", `"7500"`}, {`"770000000"`, "770000000"}, {`"123456"`, "123456"},
		{"MERCHANT_", "WEB_"}, {"XOF", "F CFA"}, {`"value":7500,"unit":"XOF"`, `"unit":"XOF","value":7500`},
		{"{", "{\"channel\":\"\xff\",\"metadata\":[],\"updatedAt\":\"never\",\"createdAt\":null,"},
	} {
		sonatelBothPaths(t, change[0], change[1], func(got paytype.Transaction, err error) {
			require.NoError(t, err, change)
			require.Equal(t, want, got)
		})
	}
}

func TestSonatelRefusals(t *testing.T) {
	for change, want := range map[[2]string]error{
		{"7500", "7500.5"}: paytype.ErrMalformed, {"XOF", "PTS"}: paytype.ErrMalformed, {"ORD-1", "ORD\xff"}: paytype.ErrMalformed, {`{"value":7500,"unit":"XOF"}`, "1"}: paytype.ErrMalformed,
		{"MERCHANT_PAYMENT", "CASHIN"}: paytype.ErrNotPayment, {"123456", "654321"}: paytype.ErrNotPayment,
	} {
		sonatelBothPaths(t, change[0], change[1], func(_ paytype.Transaction, err error) { require.ErrorIs(t, err, want, change) })
	}
}

func TestSonatelTakesTheKeyFromTheURLAndMasksIt(t *testing.T) {
	p := sonatelAnswering(t, http.StatusOK, "[]", func(c *orangemoney.SonatelConfig) { c.SigningSecrets, c.CallbackKey = nil, "Zq7+right/=" })
	const body = `{"metadata":{"key":"ORD-1"}}`
	for query, want := range map[string]error{
		"key=Zq7%2Bright%2F%3D": nil, "key=Zq7+right/=": nil, "shop=1&amp;key=Zq7+right/=": nil,
		"key=Zq7wrong": paytype.ErrNotAuthentic, "shop=1&amp;key=Zq7wrong": paytype.ErrNotAuthentic, "key=": paytype.ErrNotAuthentic, "": paytype.ErrNotAuthentic,
	} {
		r := &paytype.Request{URL: &url.URL{RawQuery: query}, Header: http.Header{"X-Original-Uri": {"/hook?" + query}}, Body: []byte(body)}
		require.ErrorIs(t, p.Verify(t.Context(), r), want, query)
		p.Mask(r)
		require.NotContains(t, fmt.Sprint(r.URL, r.Header), "Zq7")
		require.JSONEq(t, body, string(r.Body))
	}
	signed := sonatelAnswering(t, http.StatusOK, "[]")
	require.ErrorIs(t, signed.Verify(t.Context(), &paytype.Request{URL: &url.URL{RawQuery: "key=test-secret"}}), paytype.ErrNotAuthentic)
	_, err := p.ParseTransactionID(&paytype.Request{})
	require.ErrorIs(t, err, paytype.ErrNotPayment, "an empty POST is a probe")
}

func TestSonatelMasksTheMerchantsOwnSecretsInTheURL(t *testing.T) {
	r := &paytype.Request{SubPath: "Zq7path", URL: &url.URL{RawQuery: "token=Zq7query&Zq7bare"}, Body: []byte(sonatelRow)}
	sonatelAnswering(t, http.StatusOK, "[]").Mask(r)
	require.NotContains(t, r.SubPath+r.URL.RawQuery, "Zq7")
	require.JSONEq(t, sonatelRow, string(r.Body))
}

func TestSonatelGivesEachQRCodeAKeyOfItsOwn(t *testing.T) {
	sim, err := simulator.Start(orangemoneytest.SonatelStaticKey(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	creation, err := sim.Provider().(paytype.Creator).CreatePayment(t.Context(), paytype.CreationRequest{
		Reference: "ORD-1", Amount: paytype.XOF(7500), ShopName: "Shop",
		WebhookURL: "https://shop.example/webhooks/sonatel", ReturnURL: "https://shop.example/", CancelURL: "https://shop.example/",
	})
	require.NoError(t, err)
	payment, err := sim.PaymentAt(creation.URL)
	require.NoError(t, err)
	require.NotContains(t, payment.Checkout.WebhookURL, sim.Credentials().WebhookSecret)

	address, err := url.Parse(payment.Checkout.WebhookURL)
	require.NoError(t, err)
	for reference, want := range map[string]error{`"ORD-1"`: nil, `"ORD-2"`: paytype.ErrNotAuthentic, "null": paytype.ErrNotAuthentic} {
		callback := &paytype.Request{URL: address, Body: []byte(strings.Replace(sonatelRow, `"ORD-1"`, reference, 1))}
		require.ErrorIs(t, sim.Provider().Verify(t.Context(), callback), want, reference)
	}
}

func TestSonatelReferenceInMetadata(t *testing.T) {
	byOrder := func(c *orangemoney.SonatelConfig) { c.ReferenceKey = "order" }
	bare := strings.Replace(sonatelRow, `"ORD-1"`, "null", 1)
	p := sonatelAnswering(t, http.StatusOK, "["+bare+"]", byOrder)
	for reference, want := range map[string]string{"null": "ORD-2", `""`: "ORD-2", `"ORD-1"`: "ORD-1"} {
		callback := &paytype.Request{Body: []byte(strings.Replace(sonatelRow, `"ORD-1"`, reference+`,"metadata":{"order":"ORD-2"}`, 1))}
		ref, err := p.ParseTransactionID(callback)
		require.NoError(t, err)
		outcome, err := p.ReadOutcome(callback)
		require.NoError(t, err)
		found, err := p.FetchStatus(t.Context(), paytype.StatusQuery{Ref: ref})
		require.NoError(t, err)
		require.Equal(t, []string{want, want, want}, []string{ref.Reference, outcome.Reference, found.Reference})
	}

	// The callback's word counts only where the account asks for it and the search has none.
	claimed := paytype.StatusQuery{Ref: paytype.Ref{TransactionID: "MP1", Reference: "ORD-2"}}
	for want, p := range map[string]*orangemoney.Sonatel{
		"": sonatelAnswering(t, http.StatusOK, "["+bare+"]"), "ORD-1": sonatelAnswering(t, http.StatusOK, "["+sonatelRow+"]", byOrder),
	} {
		found, err := p.FetchStatus(t.Context(), claimed)
		require.NoError(t, err)
		require.Equal(t, want, found.Reference)
	}

	_, err := sonatelAnswering(t, http.StatusOK, "[]", byOrder).FetchStatus(t.Context(), sonatelByReference)
	require.ErrorIs(t, err, paytype.ErrUnsupported, "no match does not mean unpaid")
}

func TestSonatelOrderPaidToAnotherCodeIsNotUnpaid(t *testing.T) {
	other := strings.Replace(sonatelRow, "123456", "654321", 1)
	for _, q := range []paytype.StatusQuery{sonatelByReference, {Ref: sonatelByID.Ref, Amount: new(paytype.XOF(7500))}} {
		_, err := sonatelAnswering(t, http.StatusOK, "["+other+"]").FetchStatus(t.Context(), q)
		require.ErrorIs(t, err, paytype.ErrMalformed)
		require.NotErrorIs(t, err, paytype.ErrNotPayment)
		require.ErrorContains(t, err, `"654321", and this account is set to "123456" (SonatelConfig.MerchantCode)`)

		got, err := sonatelAnswering(t, http.StatusOK, "["+other+"]", func(c *orangemoney.SonatelConfig) { c.Sandbox = true }).FetchStatus(t.Context(), q)
		require.NoError(t, err)
		require.Equal(t, paytype.StatusSucceeded, got.Status)
	}
	got, err := sonatelAnswering(t, http.StatusOK, "["+strings.Replace(other, "MP1", "MP0", 1)+","+sonatelRow+"]").FetchStatus(t.Context(), sonatelByReference)
	require.NoError(t, err)
	require.Equal(t, "MP1", got.TransactionID)
}

func TestSonatelAsksNoNewTokenForAMissingSubscription(t *testing.T) {
	_, err := sonatelAnswering(t, http.StatusUnauthorized, `{"detail":"Invalid API call as no apiproduct match found"}`).FetchStatus(t.Context(), sonatelByID)
	require.ErrorIs(t, err, paytype.ErrCredentials)
	require.NotErrorIs(t, err, adapters.ErrTokenRefused)
}

func TestSonatelStatusWords(t *testing.T) {
	for word, want := range map[string]paytype.Status{
		"FAILED": paytype.StatusFailed, "CANCELLED": paytype.StatusFailed, "REJECTED": paytype.StatusFailed,
		"ACCEPTED": paytype.StatusPending, "PRE_INITIATED": paytype.StatusPending, "INITIATED": paytype.StatusPending, "PENDING": paytype.StatusPending,
		"SUCCESSFUL": paytype.StatusPending,
	} {
		sonatelBothPaths(t, "SUCCESS", word, func(got paytype.Transaction, err error) {
			require.NoError(t, err)
			require.Equal(t, want, got.Status, word)
			require.Equal(t, word == "SUCCESSFUL", got.UnknownStatus, word)
		})
	}
}

func TestSonatelSuccessNeedsProofOfIncome(t *testing.T) {
	for _, field := range []string{`"partner"`, `"type"`} {
		row := strings.Replace(sonatelRow, field, `"other"`, 1)
		p := sonatelAnswering(t, http.StatusOK, "["+row+"]")
		outcome, err := p.ReadOutcome(&paytype.Request{Body: []byte(row)})
		require.NoError(t, err)
		require.Equal(t, paytype.StatusPending, outcome.Status)
		_, err = p.FetchStatus(t.Context(), sonatelByID)
		require.ErrorIs(t, err, paytype.ErrMalformed)
	}
}

func TestSonatelListsAPaymentBesideAnUnreadableAttempt(t *testing.T) {
	for _, change := range [][2]string{{`"MP0"`, "null"}, {"7500", `""`}} {
		for word, want := range map[string]error{"INITIATED": nil, "FAILED": nil, "SUCCESS": paytype.ErrMalformed} {
			attempt := strings.Replace(strings.NewReplacer("MP1", "MP0", "SUCCESS", word).Replace(sonatelRow), change[0], change[1], 1)
			got, err := sonatelAnswering(t, http.StatusOK, "["+attempt+","+sonatelRow+"]").FetchStatus(t.Context(), sonatelByReference)
			require.ErrorIs(t, err, want, attempt)
			require.Equal(t, want == nil, got.TransactionID == "MP1" && got.Status == paytype.StatusSucceeded, attempt)
		}
	}
}

func TestSonatelSearchErrors(t *testing.T) {
	for _, c := range []struct {
		statusCode int
		body       string
		want       error
	}{
		{200, `[]`, paytype.ErrNotFound}, {404, `{"status":"404","code":"60"}`, paytype.ErrUnavailable},
		{404, `not found`, paytype.ErrUnavailable}, {200, `null`, paytype.ErrUnavailable}, {200, `{"status":"SUCCESS"}`, paytype.ErrUnavailable},
		{200, `{"status":"500","code":"app-token"}`, paytype.ErrUnavailable}, {403, `<html>`, paytype.ErrUnavailable},
		{401, ``, paytype.ErrCredentials}, {403, `{"code":"11"}`, paytype.ErrCredentials},
	} {
		for _, query := range []paytype.StatusQuery{sonatelByID, sonatelByReference} {
			_, err := sonatelAnswering(t, c.statusCode, c.body).FetchStatus(t.Context(), query)
			require.ErrorIs(t, err, c.want, c.body)
			require.NotContains(t, err.Error(), "app-token")
		}
	}
}

func TestSonatelLogsInOnceAndReadsEveryPage(t *testing.T) {
	sim, err := simulator.Start(orangemoneytest.SonatelStaticKey(), simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	for i := range 502 {
		payment, err := sim.Create(simulator.Order{Reference: "ORD-1", Amount: paytype.XOF(100), NotIncome: i == 0})
		require.NoError(t, err)
		_, err = sim.Pay(payment.ID)
		require.NoError(t, err)
	}
	for logins := 1; logins <= 2; logins++ {
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				list, err := sim.Provider().(paytype.TransactionLister).ListTransactions(t.Context(), sonatelByReference)
				assert.NoError(t, err)
				assert.Len(t, list, 501)
			})
		}
		callers.Wait()
		require.Equal(t, logins, sim.Logins())
		sim.RevokeTokens()
	}
}

func FuzzSonatelRow(f *testing.F) {
	for _, seed := range []string{sonatelRow, sonatelRow[:50], `{"type":"BULK_CASHIN","reference":"B-1"}`, `{"transactionId":1,"amount":[],"partner":7}`, "null"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, row string) {
		p := sonatelAnswering(t, http.StatusOK, "["+row+"]")
		ref, refErr := p.ParseTransactionID(&paytype.Request{Body: []byte(row)})
		if outcome, err := p.ReadOutcome(&paytype.Request{Body: []byte(row)}); err == nil {
			require.NoError(t, refErr)
			require.Equal(t, ref, outcome.Ref)
		}
		if got, err := p.FetchStatus(t.Context(), sonatelByID); err == nil {
			require.Equal(t, "MP1", got.TransactionID)
		}
	})
}
