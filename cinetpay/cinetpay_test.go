package cinetpay_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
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

const (
	paidV1 = `{"code":100,"status":"SUCCESS","merchant_transaction_id":"ORD-1","transaction_id":"tx1","user":null}`
	paidV2 = `{"code":"00","message":"SUCCES","data":{"amount":"7500","currency":"XOF","status":"ACCEPTED","metadata":null,"operator_id":"MP1","payment_date":" "}}`
)

var byID = paytype.StatusQuery{Ref: paytype.Ref{TransactionID: "tx1"}}

func v1(t *testing.T, body string) paytype.Provider {
	tokens := adapters.NewTokenCache(func(context.Context) (adapters.Token, error) { return adapters.Token{Value: "app-token"}, nil })
	p, err := cinetpay.New(cinetpay.Config{Tokens: tokens, BaseURL: answering(t, body)})
	require.NoError(t, err)
	return p
}

func v2(t *testing.T, body string) paytype.Provider {
	p, err := cinetpay.NewCheckoutV2(cinetpay.CheckoutV2Config{APIKey: "test-api-key", SiteID: "1", SecretKey: "test-secret", BaseURL: answering(t, body)})
	require.NoError(t, err)
	return p
}

func start(t *testing.T, protocol simulator.Protocol) (*simulator.Simulator, simulator.Webhook) {
	sim, err := simulator.Start(protocol, simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	_, err = sim.Create(simulator.Order{ID: "tx1", Reference: "ORD-1", Amount: paytype.XOF(7500)})
	require.NoError(t, err)
	webhook, err := sim.Webhook("tx1", simulator.WebhookOptions{Status: paytype.StatusSucceeded})
	require.NoError(t, err)
	return sim, webhook
}

func TestConformance(t *testing.T) {
	for _, protocol := range []simulator.Protocol{cinetpaytest.V1(), cinetpaytest.CheckoutV2()} {
		t.Run(protocol.Name, func(t *testing.T) {
			require.NoError(t, adaptertest.Check(t.Context(), protocol, adaptertest.Options{}))
			sim, _ := start(t, protocol)
			require.ErrorIs(t, sim.Provider().Verify(t.Context(), &paytype.Request{Method: http.MethodGet}), paytype.ErrNotPayment)
		})
	}
}

func TestATokenNamesOnlyItsOwnPayment(t *testing.T) {
	sim, webhook := start(t, cinetpaytest.V1())
	webhook.Body = []byte(strings.Replace(string(webhook.Body), "tx1", "tx2", 1))
	r := sim.Request(webhook)
	require.ErrorIs(t, sim.Provider().Verify(t.Context(), r), paytype.ErrNotAuthentic)
	ref, err := sim.Provider().ParseTransactionID(r)
	require.NoError(t, err)
	require.Equal(t, paytype.Ref{TransactionID: "tx1", Reference: "ORD-1"}, ref)
}

func TestANotificationMayBeAForm(t *testing.T) {
	sim, webhook := start(t, cinetpaytest.V1())
	payment, err := sim.Payment("tx1")
	require.NoError(t, err)
	webhook.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	form := "user%5Bname%5D=A+B&notify_token=" + payment.Creation.Token + "&merchant_transaction_id=ORD-1&transaction_id=tx1"
	for body, want := range map[string]error{
		form: nil, form + "\r\n": nil, form + "2": paytype.ErrNotAuthentic, strings.Replace(form, "token=", "token=0", 1): paytype.ErrNotAuthentic,
	} {
		webhook.Body = []byte(body)
		r := sim.Request(webhook)
		require.ErrorIs(t, sim.Provider().Verify(t.Context(), r), want, body)
		sim.Provider().(paytype.Masker).Mask(r)
		require.NotContains(t, string(r.Body), payment.Creation.Token)
		ref, err := sim.Provider().ParseTransactionID(r)
		require.NoError(t, err)
		require.Equal(t, paytype.Ref{TransactionID: "tx1", Reference: "ORD-1"}, ref)
	}
}

func TestANotificationMayBeMultipart(t *testing.T) {
	for _, protocol := range []simulator.Protocol{cinetpaytest.V1(), cinetpaytest.CheckoutV2()} {
		for _, partHeaders := range []string{"", "Content-Type: text/plain; charset=utf-8\r\nContent-Length: 32\r\n"} {
			sim, webhook := start(t, protocol)
			payment, err := sim.Payment("tx1")
			require.NoError(t, err)
			form, secret := url.Values{"notify_token": {payment.Creation.Token}, "transaction_id": {"tx1"}}, payment.Creation.Token
			if secret == "" {
				form, err = url.ParseQuery(string(webhook.Body))
				require.NoError(t, err)
			}
			webhook.Header.Set("Content-Type", "multipart/form-data; boundary=edge")
			webhook.Body = nil
			for name := range form {
				webhook.Body = fmt.Appendf(webhook.Body, "--edge\r\nContent-Disposition: form-data; name=%q\r\n%s\r\n%s\r\n", name, partHeaders, form.Get(name))
			}
			webhook.Body = append(webhook.Body, "--edge--\r\n"...)

			r := sim.Request(webhook)
			require.NoError(t, sim.Provider().Verify(t.Context(), r), protocol.Name)
			sim.Provider().(paytype.Masker).Mask(r)
			require.NotContains(t, string(r.Body), cmp.Or(secret, webhook.Header.Get("X-Token")))
			ref, err := sim.Provider().ParseTransactionID(r)
			require.NoError(t, err)
			require.Equal(t, "tx1", ref.TransactionID)
		}
	}
}

func TestCheckoutV2Refusals(t *testing.T) {
	statusOf := func(code string) paytype.Status {
		got, err := v2(t, `{"code":"`+code+`","data":{"status":"REFUSED"}}`).FetchStatus(t.Context(), byID)
		require.NoError(t, err, code)
		return got.Status
	}
	for code := range strings.FieldsSeq("603 620 621 622 624 626 637 804") {
		require.Equal(t, paytype.StatusFailed, statusOf(code), code)
		_, err := v2(t, `{"code":"`+code+`"}`).FetchStatus(t.Context(), byID)
		require.ErrorIs(t, err, paytype.ErrUnavailable, "alone, %s may be about the call", code)
	}
	require.Equal(t, paytype.StatusPending, statusOf("00"))
	require.Equal(t, paytype.StatusPending, statusOf("662"))
}

func TestOpenAndUnknownStates(t *testing.T) {
	for state, unknown := range map[string]bool{
		`"code":2001,"status":"INITIATED"`: false, `"code":2002,"status":"PENDING"`: false, `"code":2003,"status":"EXPIRED"`: false,
		`"code":2003`: false, `"code":2009,"status":"OTP_EXPIRED"`: false, `"code":2007,"status":"USER_IS_BLOCKED"`: false,
		`"code":2099`: true, `"code":2002,"status":"REVERSED"`: true, `"code":100,"status":"PENDING"`: true, `"code":2002,"status":"SUCCESS"`: true,
	} {
		got, err := v1(t, `{`+state+`,"transaction_id":"tx1"}`).FetchStatus(t.Context(), byID)
		require.NoError(t, err, state)
		require.Equal(t, paytype.StatusPending, got.Status, state)
		require.Equal(t, unknown, got.UnknownStatus, state)
	}
	for state, unknown := range map[[2]string]bool{
		{"662", "WAITING_FOR_CUSTOMER"}: false, {"623", "PENDING"}: false, {"201", ""}: false, {"604", "REFUSED"}: false,
		{"662", "REVERSED"}: true, {"00", "PENDING"}: true, {"600", "ACCEPTED"}: true,
	} {
		got, err := v2(t, fmt.Sprintf(`{"code":%q,"data":{"status":%q}}`, state[0], state[1])).FetchStatus(t.Context(), byID)
		require.NoError(t, err, state)
		require.Equal(t, paytype.StatusPending, got.Status, state)
		require.Equal(t, unknown, got.UnknownStatus, state)
	}
}

func TestALinkCanBePaidOnItsThirdDay(t *testing.T) {
	var days atomic.Int64
	sim, err := simulator.Start(cinetpaytest.V1(), simulator.Options{Now: func() time.Time { return time.Now().AddDate(0, 0, int(days.Load())) }})
	require.NoError(t, err)
	defer sim.Close()
	creation, err := sim.Provider().(paytype.Creator).CreatePayment(t.Context(), paytype.CreationRequest{
		Reference: "ORD-1", Amount: paytype.XOF(7500), Description: "A ticket", Language: "en",
		WebhookURL: "https://shop.example/webhooks/cinetpay", ReturnURL: "https://shop.example/", CancelURL: "https://shop.example/",
		Payer: paytype.Buyer{FirstName: "Test", LastName: "Buyer", Email: "buyer@shop.example"},
	})
	require.NoError(t, err)
	status := func() paytype.Status {
		got, err := sim.Provider().FetchStatus(t.Context(), paytype.StatusQuery{Ref: paytype.Ref{TransactionID: creation.TransactionID}})
		require.NoError(t, err)
		require.False(t, got.UnknownStatus)
		return got.Status
	}
	require.Equal(t, paytype.StatusPending, status())
	days.Store(2)
	require.Equal(t, paytype.StatusPending, status())
	_, err = sim.Visit(t.Context(), creation.URL, simulator.Visit{Action: simulator.ActionPay})
	require.NoError(t, err)
	require.Equal(t, paytype.StatusSucceeded, status())
}

func TestCheckoutV2ReadsALocalNameAsTheOrdersCurrency(t *testing.T) {
	p := v2(t, strings.Replace(paidV2, "XOF", "FCFA", 1))
	declared := &paytype.Money{Minor: 7500, Currency: "XAF"}
	got, err := p.FetchStatus(t.Context(), paytype.StatusQuery{Ref: byID.Ref, Amount: declared})
	require.NoError(t, err)
	require.Equal(t, declared, got.Amount)
	_, err = p.FetchStatus(t.Context(), byID)
	require.ErrorIs(t, err, paytype.ErrMalformed)
}

func TestAGatewaysNotFoundIsNotAboutThePayment(t *testing.T) {
	for _, body := range []string{`{"code":404,"message":"No such route"}`, `{"status":"NOT_FOUND"}`} {
		for _, p := range []paytype.Provider{v1(t, body), v2(t, body)} {
			_, err := p.FetchStatus(t.Context(), byID)
			require.ErrorIs(t, err, paytype.ErrUnavailable, body)
		}
	}
}

func TestCheckoutV2HoldsTheIDInPlace(t *testing.T) {
	sim, webhook := start(t, cinetpaytest.CheckoutV2())
	for field, change := range map[string][2]string{
		"cpm_site_id":    {"0&cpm_trans_id=", "&cpm_trans_id=0"},
		"cpm_trans_date": {"1&cpm_trans_date=", "&cpm_trans_date=1"},
	} {
		r := sim.Request(webhook)
		r.Body = []byte(strings.Replace(string(r.Body), change[0], change[1], 1))
		err := sim.Provider().Verify(t.Context(), r)
		require.ErrorIs(t, err, paytype.ErrNotAuthentic)
		require.ErrorContains(t, err, field)
	}
}

func TestVariationsGiveTheSameResult(t *testing.T) {
	for _, change := range [][2]string{
		{"", " "}, {"{", `{"extra":[1],`}, {"null", "[]"}, {`,"user":null`, ""}, {"100", `"100"`}, {`"7500"`, "7500"}, {`"7500"`, "7500.0"},
		{`"code":100,"status":"SUCCESS"`, `"status":"SUCCESS","code":100`}, {`"amount":"7500","currency":"XOF"`, `"currency":"XOF","amount":"7500"`},
	} {
		got, err := v1(t, strings.Replace(paidV1, change[0], change[1], 1)).FetchStatus(t.Context(), byID)
		require.NoError(t, err, change)
		require.Equal(t, paytype.Transaction{Ref: paytype.Ref{TransactionID: "tx1", Reference: "ORD-1"}, Status: paytype.StatusSucceeded, ProviderStatus: "SUCCESS"}, got)
		got, err = v2(t, strings.Replace(paidV2, change[0], change[1], 1)).FetchStatus(t.Context(), byID)
		require.NoError(t, err, change)
		require.Equal(t, paytype.Transaction{Ref: byID.Ref, Status: paytype.StatusSucceeded, ProviderStatus: "ACCEPTED", Receipt: "MP1", Amount: new(paytype.XOF(7500))}, got)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for want, p := range map[string]paytype.Provider{
		"allow-list": v1(t, `{"code":2011}`), "Config.Tokens": v1(t, `{"code":1003}`), "SiteID": v2(t, `{"code":"613"}`),
		"is a merchant_transaction_id": v1(t, strings.NewReplacer("tx1", "tx2", "ORD-1", "tx1").Replace(paidV1)),
		"fraction":                     v2(t, strings.Replace(paidV2, "7500", "7500.5", 1)),
	} {
		_, err := p.FetchStatus(t.Context(), byID)
		require.ErrorContains(t, err, want)
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{paidV1, paidV2, paidV1[:40], `{"notify_token":1}`, "cpm_trans_id=%ff&%", "cpm_trans_id=tx1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, p := range []paytype.Provider{v1(t, body), v2(t, body)} {
			r := &paytype.Request{Header: http.Header{"X-Token": {"00"}}, Body: []byte(body)}
			require.Error(t, p.Verify(t.Context(), r))
			if ref, err := p.ParseTransactionID(r); err == nil {
				require.NotZero(t, ref)
			}
			if got, err := p.FetchStatus(t.Context(), byID); err == nil {
				require.Equal(t, "tx1", got.TransactionID)
			}
		}
	})
}
