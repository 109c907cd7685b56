package catalogue_test

import (
	"fmt"
	"net/http"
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
