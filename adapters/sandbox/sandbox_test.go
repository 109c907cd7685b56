package sandbox_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/sandbox"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

var creators = []string{"wave", "sonatel", "webpay", "cinetpay", "paydunya"}

// shop is a sandbox, and an app that notes the paths of its webhooks.
type shop struct {
	*sandbox.Sandbox
	t   *testing.T
	url string

	mu       sync.Mutex
	webhooks []string
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{t: t}
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.webhooks = append(s.webhooks, r.URL.Path)
	}))
	t.Cleanup(app.Close)
	running, err := sandbox.Start(sandbox.Config{WebhooksURL: app.URL + "/webhooks"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	s.Sandbox, s.url = running, app.URL
	return s
}

func (s *shop) takeWebhooks() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	webhooks := s.webhooks
	s.webhooks = nil
	return webhooks
}

func (s *shop) request(account, reference string) paytype.CreationRequest {
	return paytype.CreationRequest{
		Reference: reference, Amount: paytype.XOF(2500), WebhookURL: s.url + "/webhooks/" + account,
		ReturnURL: s.url + "/paid", CancelURL: s.url + "/basket", ShopName: "Chez Awa", Description: "Un pagne", Language: "fr",
		Payer: paytype.Buyer{FirstName: "Awa", LastName: "Diop", Email: "buyer@shop.example"}, Lifetime: 15 * time.Minute,
	}
}

func (s *shop) create(account string, r paytype.CreationRequest) (paytype.Creation, error) {
	return s.Simulator(account).Provider().(paytype.Creator).CreatePayment(s.t.Context(), r)
}

// visit gets a page or, given a form, posts it. It follows no redirect.
func (s *shop) visit(link string, form url.Values) (statusCode int, location, page string) {
	s.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, link, strings.NewReader(form.Encode()))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	location, _, _ = strings.Cut(response.Header.Get("Location"), "?")
	return response.StatusCode, location, string(body)
}

func TestPayPageOfEveryProtocol(t *testing.T) {
	s := newShop(t)
	for _, account := range creators {
		creation, err := s.create(account, s.request(account, "ORD-1"))
		require.NoError(t, err, account)
		press := func(action, webhooks string, wantCode int, wantPath string, wantStatus paytype.Status) {
			t.Helper()
			code, location, _ := s.visit(creation.URL, url.Values{"action": {action}, "webhooks": {webhooks}})
			require.Equal(t, wantCode, code, account)
			require.Equal(t, wantPath, strings.TrimPrefix(location, s.url), account)
			payment, err := s.Simulator(account).PaymentAt(creation.URL)
			require.NoError(t, err)
			require.Equal(t, wantStatus, payment.Status, account)
		}
		_, _, page := s.visit(creation.URL, nil)
		require.Contains(t, page, "2500 XOF")

		press("abandon", "1", http.StatusSeeOther, "/basket", paytype.StatusPending)
		press("refund", "1", http.StatusBadRequest, "", paytype.StatusPending)
		press("pay", "6", http.StatusBadRequest, "", paytype.StatusPending)
		press("fail", "0", http.StatusSeeOther, "/basket", paytype.StatusFailed)
		require.Empty(t, s.takeWebhooks())

		press("pay", "5", http.StatusSeeOther, "/paid", paytype.StatusSucceeded)
		press("pay", "1", http.StatusConflict, "", paytype.StatusSucceeded)
		press("fail", "1", http.StatusConflict, "", paytype.StatusSucceeded)
		require.Equal(t, strings.Fields(strings.Repeat("/webhooks/"+account+" ", 5)), s.takeWebhooks())

		code, _, _ := s.visit(creation.URL+"X", nil)
		require.Equal(t, http.StatusNotFound, code)
	}
}

func TestRepeatedReference(t *testing.T) {
	s := newShop(t)
	refusals := map[string]string{"cinetpay": "1200", "webpay": "1204"}
	for _, account := range creators {
		first, err := s.create(account, s.request(account, "ORD-1"))
		require.NoError(t, err)
		second, err := s.create(account, s.request(account, "ORD-1"))
		if code, refuses := refusals[account]; refuses {
			require.ErrorIs(t, err, paytype.ErrRefused, account)
			require.ErrorContains(t, err, code)
			continue
		}
		require.NoError(t, err, account)
		for _, link := range []string{first.URL, second.URL} {
			_, err := s.Simulator(account).Visit(t.Context(), link, simulator.Visit{Action: simulator.ActionPay})
			require.NoError(t, err, account)
		}
		require.Len(t, s.Simulator(account).Ledger(), 2, account)
	}
}

func TestLimitsAreNamedBeforeAnyCall(t *testing.T) {
	s := newShop(t)
	urlOf := func(length int) string { return (s.url + "/" + strings.Repeat("x", length))[:length] }
	amount := func(francs int64) func(*paytype.CreationRequest) {
		return func(r *paytype.CreationRequest) { r.Amount = paytype.XOF(francs) }
	}
	returnURL := func(address string) func(*paytype.CreationRequest) {
		return func(r *paytype.CreationRequest) { r.ReturnURL = address }
	}
	for i, test := range []struct {
		account string
		change  func(*paytype.CreationRequest)
		refusal string // empty for the nearest value that is taken
	}{
		{"cinetpay", amount(99), "Amount must be at least 100 XOF"},
		{"cinetpay", amount(101), ""},
		{"cinetpay", amount(2_500_001), "Amount must be at most 2500000 XOF"},
		{"cinetpay", returnURL(urlOf(120)), ""},
		{"cinetpay", returnURL(urlOf(121)), "ReturnURL must have at most 120 characters"},
		{"cinetpay", func(r *paytype.CreationRequest) { r.Payer.Email = "" }, "Payer.Email is required"},
		{"cinetpay", func(r *paytype.CreationRequest) {
			r.Payer.Email, r.Payer.Phone = " buyer@shop.example ", "+225 07 00 00 00 00"
		}, ""},
		{"paydunya", amount(199), "Amount must be at least 200 XOF"},
		{"paydunya", func(r *paytype.CreationRequest) { r.Amount.Currency = "XAF" }, "Amount must be in XOF"},
		{"sonatel", amount(9), "Amount must be at least 10 XOF"},
		{"sonatel", amount(10), ""},
		{"webpay", returnURL(urlOf(120)), ""},
		{"webpay", returnURL(urlOf(121)), "ReturnURL must have at most 120 characters"},
		{"webpay", func(r *paytype.CreationRequest) { r.WebhookURL = "" }, "WebhookURL is required"},
		{"wave", returnURL("http://localhost:3000/paid"), ""},
		{"wave", returnURL("http://[::1]/paid"), ""},
		{"wave", returnURL("http://localhost.shop.example/paid"), "ReturnURL must be a whole https URL"},
		{"wave", returnURL("http://localhost@shop.example/paid"), "ReturnURL must be a whole https URL"},
	} {
		r, sim := s.request(test.account, "ORD-"+strconv.Itoa(i)), s.Simulator(test.account)
		test.change(&r)
		calls := sim.Calls()
		_, err := s.create(test.account, r)
		if test.refusal == "" {
			require.NoError(t, err, i)
			continue
		}
		require.ErrorIs(t, err, paytype.ErrInvalid, i)
		require.ErrorContains(t, err, test.refusal)
		require.Equal(t, calls, sim.Calls())
	}
}

func TestWebhookIsNeverSentBeyondLoopback(t *testing.T) {
	s := newShop(t)
	r := s.request("webpay", "ORD-1")
	r.WebhookURL = "https://shop.invalid/webhooks/webpay"
	creation, err := s.create("webpay", r)
	require.NoError(t, err)

	visited, err := s.Simulator("webpay").Visit(t.Context(), creation.URL, simulator.Visit{Action: simulator.ActionPay, Webhooks: 1})

	require.NoError(t, err)
	require.ErrorContains(t, visited.Deliveries[0].Err, "it was not sent")
}

func TestBadConfig(t *testing.T) {
	const app = "http://127.0.0.1:8080/webhooks"
	wave := sandbox.Account{Name: "a", Protocol: "wave"}
	for problem, config := range map[string]sandbox.Config{
		"on this machine":   {WebhooksURL: "https://shop.invalid"},
		"the first port":    {WebhooksURL: app, FirstPort: 65535},
		"must be one of":    {WebhooksURL: app, Accounts: []sandbox.Account{{Name: "a", Protocol: "other"}}},
		"empty or repeated": {WebhooksURL: app, Accounts: []sandbox.Account{wave, wave}},
	} {
		_, err := config.Plan()
		require.ErrorIs(t, err, paytype.ErrInvalid)
		require.ErrorContains(t, err, problem)
	}
}
