package catalogue_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

var creationRequest = paytype.CreationRequest{
	Reference: "ORD-1", Amount: paytype.XOF(2500), WebhookURL: "https://shop.example/webhooks",
	ReturnURL: "https://shop.example/paid", CancelURL: "https://shop.example/basket", ShopName: "Chez Awa", Description: "Un pagne", Language: "fr",
	Payer: paytype.Buyer{FirstName: "Awa", LastName: "Diop", Email: "buyer@shop.example"},
}

// The conformance suite skips its rules of creation for an adapter that cannot create.
func TestEveryProtocolInServiceCanCreate(t *testing.T) {
	for _, p := range catalogue.All() {
		provider, err := p.Simulator.NewProvider("http://127.0.0.1:1", p.Simulator.Credentials)
		require.NoError(t, err)
		creator, creates := provider.(paytype.Creator)
		require.Equal(t, p.Name != "cinetpay-v2", creates, p.Name)
		if creates {
			require.NoError(t, creator.CheckCreation(creationRequest), p.Name)
		}
	}
}

// These are the shapes that providers are known to send and simulators do not.
func TestAnswersToCreation(t *testing.T) {
	const cinetPayHead = `"code":200,"status":"OK","transaction_id":"ER-P-7-ORD-1","notify_token":"n1","payment_token":"p1"`
	for _, test := range []struct {
		protocol   string
		statusCode int
		body       string
		class      error
		says       string
	}{
		{"wave", 400, `{"error":{"code":"request-validation-error","message":"No."}}`, paytype.ErrRefused, "request-validation-error: No."},
		{"wave", 400, `{"error":"request-validation-error","message":"No."}`, paytype.ErrRefused, "request-validation-error: No."},
		{"wave", 400, `{"code":"request-validation-error","details":[{"loc":["body","amount"]}]}`, paytype.ErrRefused, "amount"},
		{"wave", 403, `{"code":"ip-not-allowed","message":"No."}`, paytype.ErrCredentials, "allow-list"},
		{"wave", 500, `{"code":"internal-server-error","message":"No."}`, paytype.ErrUnavailable, "internal-server-error"},
		{"wave", 200, `{"id":"cos-1"}`, paytype.ErrUnavailable, "unrecognised"},

		{"cinetpay", 200, `{"code":1200,"status":"TRANSACTION_EXIST"}`, paytype.ErrRefused, "1200"},
		{"cinetpay", 200, `{` + cinetPayHead + `,"details":{"code":1004,"status":"INVALID_PARAMS","errors":{"client_email":["Adresse refusée"]}}}`, paytype.ErrRefused, "client_email"},
		{"cinetpay", 200, `{` + cinetPayHead + `,"payment_url":"https://pay.example/p1","details":{"code":2010,"status":"FAILED"}}`, paytype.ErrRefused, "FAILED"},
		{"cinetpay", 200, `{` + cinetPayHead + `,"details":{"code":2001,"status":"INITIATED"}}`, paytype.ErrUnavailable, "unrecognised"},
		{"cinetpay", 200, `{` + cinetPayHead + `,"payment_url":"https://pay.example/p1"}`, nil, "https://pay.example/p1"},

		{"paydunya", 200, `{"response_code":"4003","response_text":"Montant trop petit"}`, paytype.ErrRefused, "4003: Montant trop petit"},
		{"paydunya", 200, `{"response_code":"1001","response_text":"Clé inconnue"}`, paytype.ErrCredentials, "check MasterKey"},
		{"paydunya", 200, `{"response_code":"00","response_text":"Créée","token":"Ab12Cd34Ef"}`, paytype.ErrUnavailable, "unrecognised"},

		{"webpay", 403, `{"code":50,"message":"Access denied"}`, paytype.ErrCredentials, "Country"},
		{"webpay", 403, `{"code":1202,"message":"Forbidden"}`, paytype.ErrCredentials, "MerchantKey"},
		{"webpay", 403, `{"code":1203,"message":"Forbidden","description":"Wrong currency"}`, paytype.ErrRefused, "Wrong currency"},
		{"webpay", 201, `{"pay_token":"p1","payment_url":"https://pay.example/p1"}`, paytype.ErrUnavailable, "unrecognised"},

		{"sonatel", 400, `{"status":400,"violations":[{"field":"validity","message":"too long"}]}`, paytype.ErrRefused, "validity"},
		{"sonatel", 200, `{"qrCode":"not base64","deepLinks":{"OM":"https://pay.example/om"},"shortLink":""}`, nil, "https://pay.example/om"},
		{"sonatel", 200, `{"deepLink":"https://pay.example/q","deepLinks":[],"validFor":null}`, nil, "https://pay.example/q"},
	} {
		t.Run(test.protocol+"/"+test.says, func(t *testing.T) {
			p, err := catalogue.Find(test.protocol)
			require.NoError(t, err)
			protocol := p.Simulator
			protocol.API = func(backend *simulator.Backend) http.Handler {
				api := p.Simulator.API(backend)
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == protocol.LoginPath {
						api.ServeHTTP(w, r)
						return
					}
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(test.statusCode)
					fmt.Fprint(w, test.body)
				})
			}
			sim, err := simulator.Start(protocol, simulator.Options{})
			require.NoError(t, err)
			defer sim.Close()

			creation, err := sim.Provider().(paytype.Creator).CreatePayment(t.Context(), creationRequest)

			require.ErrorIs(t, err, test.class)
			require.Contains(t, fmt.Sprint(creation.URL, err), test.says)
			require.Equal(t, 1, sim.Calls())
		})
	}
}

// sent makes a creation call at a simulator, and returns the requests that reached it.
func sent(t *testing.T, name string, extra catalogue.Values, r paytype.CreationRequest) (requests string, err error) {
	p := find(t, name)
	protocol := p.Simulator
	var seen strings.Builder
	protocol.API = func(backend *simulator.Backend) http.Handler {
		api := p.Simulator.API(backend)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != protocol.LoginPath {
				dump, _ := httputil.DumpRequest(r, true) // what is missing fails the test
				seen.Write(dump)
			}
			api.ServeHTTP(w, r)
		})
	}
	sim, err := simulator.Start(protocol, simulator.Options{})
	require.NoError(t, err)
	defer sim.Close()
	values := settings(sim.Credentials())[name]
	values["base_url"] = []string{sim.URL()}
	maps.Copy(values, extra)
	provider, err := p.Open(values)
	require.NoError(t, err)
	_, err = provider.(paytype.Creator).CreatePayment(t.Context(), r)
	return seen.String(), err
}

func TestWhatACreationSends(t *testing.T) {
	type request = paytype.CreationRequest
	merchant := catalogue.Values{"merchant_code": {"123456"}, "api_key": {"by-contract"}}
	phone := func(number string) func(*request) { return func(r *request) { r.Payer.Phone = number } }
	back := func(address string) func(*request) {
		return func(r *request) { r.ReturnURL, r.CancelURL = address, address }
	}
	method := func(code string) func(*request) { return func(r *request) { r.Method = code } }
	amount := func(minor int64, currency string) func(*request) {
		return func(r *request) { r.Amount = paytype.Money{Minor: minor, Currency: currency} }
	}
	for _, test := range []struct {
		name, protocol string
		values         catalogue.Values
		change         func(*request)
		calls          int
		has, lacks     string
		badField       string
	}{
		{name: "a long name", protocol: "sonatel", values: merchant, change: func(r *request) { r.ShopName = strings.Repeat("é", 31) }, calls: 1, has: `"` + strings.Repeat("é", 30) + `"`},
		{name: "a contract's key", protocol: "sonatel", values: merchant, change: method(""), calls: 1, has: "X-Api-Key: by-contract"},
		{name: "no return URL", protocol: "sonatel", values: merchant, change: back(""), calls: 1, lacks: "callbackSuccessUrl"},
		{name: "an app's URL", protocol: "sonatel", values: merchant, change: back("myshop://paid"), calls: 1, has: "myshop://paid"},
		{name: "a refused host", protocol: "sonatel", values: merchant, change: back("https://shop.invalid/"), calls: 1, badField: "ReturnURL"},
		{name: "a script", protocol: "sonatel", values: merchant, change: back("JavaScript://%0Aalert(1)"), badField: "ReturnURL"},

		{name: "a mobile", protocol: "cinetpay", change: phone("+225 07 00 00 00 00"), calls: 1, has: `"+2250700000000"`},
		{name: "a landline", protocol: "cinetpay", change: phone("+2252720000000"), calls: 1, lacks: "client_phone_number"},
		{name: "a local number", protocol: "cinetpay", change: phone("07 00 00 00 00"), calls: 1, lacks: "client_phone_number"},
		{name: "a mobile that is refused", protocol: "cinetpay", change: phone("+221770000000"), calls: 2},
		{name: "few dollars", protocol: "cinetpay", change: amount(2500, "USD"), calls: 1, has: `"amount":25,`},
		{name: "many Guinean francs", protocol: "cinetpay", change: amount(3_000_000, "GNF"), calls: 1, has: `"amount":3000000,`},
		{name: "too many CFA francs", protocol: "cinetpay", change: amount(3_000_000, "XAF"), badField: "Amount"},
		{name: "a method", protocol: "cinetpay", change: method("WAVE_CI"), calls: 1, has: `"payment_method":"WAVE_CI"`},
		{name: "an unknown method", protocol: "cinetpay", change: method("OM_XX"), calls: 1, badField: "Method"},
		{name: "no return URL", protocol: "cinetpay", change: back(""), badField: "ReturnURL"},

		{name: "a card", protocol: "paydunya", change: method("card"), calls: 1, has: `"channels":["card"]`},
		{name: "no return URL", protocol: "paydunya", change: back(""), calls: 1, lacks: "return_url"},

		{name: "an aggregator's merchant", protocol: "wave", values: catalogue.Values{"aggregated_merchant_id": {"am-1"}}, change: method(""), calls: 1, has: `"aggregated_merchant_id":"am-1"`},
		{name: "no such merchant", protocol: "wave", change: method(""), calls: 1, lacks: "aggregated_merchant_id"},
		{name: "an app's URL", protocol: "wave", change: back("myshop://paid"), badField: "ReturnURL"},
		{name: "a method", protocol: "wave", change: method("card"), badField: "Method"},
	} {
		t.Run(test.protocol+"/"+test.name, func(t *testing.T) {
			r := creationRequest
			test.change(&r)
			requests, err := sent(t, test.protocol, test.values, r)
			if test.badField == "" {
				require.NoError(t, err)
			} else {
				var field *paytype.FieldError
				require.ErrorAs(t, err, &field)
				require.Equal(t, test.badField, field.Field)
			}
			require.Equal(t, test.calls, strings.Count(requests, "POST /"))
			require.Contains(t, requests, test.has)
			if test.lacks != "" {
				require.NotContains(t, requests, test.lacks)
			}
		})
	}
}
