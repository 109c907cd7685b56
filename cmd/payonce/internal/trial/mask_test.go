package trial

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/internal/wiretap"
	"github.com/payonce/payonce/sdk/paytype"
)

func TestOnlyWhatIsKnownToBeHarmlessIsKept(t *testing.T) {
	m := &masker{public: map[string]bool{"tx_77": true, "2500.0": true}, secrets: []string{"hunter"}}
	m.addPayer("Awa Diop")
	known := `{"token":"tx_77","state":"paid","amount":2500.0,"ok":true,"at":"` + time.Now().Format(time.RFC3339) + `"}`
	for body, want := range map[string]string{
		known: known,

		`{"expediteur":"DIALLO","debtor":{"first":"ali","dob":"1990-01-02T00:00:00Z"}}`: `{"expediteur":"XXXXXX","debtor":{"first":"xxx","dob":"9999-99-99X99:99:99X"}}`,
		`{"alias":"ali","code_retrait":4821,"last4":"4242","bin":424242,"solde":15000}`: `{"alias":"xxx","code_retrait":9999,"last4":"9999","bin":999999,"solde":99999}`,
		`{"code":"4821","response_code":"4004","address":{"state":"DAKAR"}}`:            `{"code":"9999","response_code":"4004","address":{"state":"XXXXX"}}`,

		`{"customer":{"idType":"MSISDN","id":770000001,"first":"fatou"}}`: `{"customer":{"idType":"MSISDN","id":999999999,"first":"xxxxx"}}`,
		`{"who":["Aïcha Sow","DIOP","07-00-00-00-01","a@b.sn"]}`:          `{"who":["Xxxxx Xxx","XXXX","99-99-99-99-99","x@x.xx"]}`,
		`{"echo":"hunter","access_token":"abc","pin":1234}`:               `{"echo":"xxxxxx","access_token":"xxx","pin":9999}`,
		`{"link":"https://pay.example/1?m=Awa","221770000001":{}}`:        `{"link":"https://masked.example/","999999999999":{}}`,

		// Other encodings, and data where a name should be.
		"eyJuIjoiQXdhIn0=":                           "xxXxXxxxXXxxXx9=",
		"eyJuIjoiQWxpZSJ9Cg==":                       "xxXxXxxxXXxxXXX9Xx==",
		"status=paid&Fatou":                          "xxxxxx=xxxx&Xxxxx",
		`{"a1b2c3d4":1,"tx_77":{"line1":"Dakar"}}`:   `{"x9x9x9x9":9,"tx_77":{"line1":"Xxxxx"}}`,
		`{"state":"paid","balance":1.5E7}`:           `{"state":"paid","balance":9.9e9}`,
		`{"d":"{\"state\":\"paid\",\"n\":\"Ali\"}"}`: `{"d":"{\"state\":\"paid\",\"n\":\"Xxx\"}"}`,
		`{"address":"{\"state\":\"DAKAR\"}"}`:        `{"address":"{\"state\":\"XXXXX\"}"}`,
		"data=%7B%22id%22%3A%22tx_77%22%7D":          "data=%7B%22id%22%3A%22tx_77%22%7D",

		"data%5Bhash%5D=ab12&data%5Bstatus%5D=completed&n=Awa+Sow": "data%5Bhash%5D=xx99&data%5Bstatus%5D=completed&n=Xxx+Xxx",
		`{"name":"Awa Sow","cut`:                                   `{"xxxx":"Xxx Xxx","xxx`,
		"<p>Awa</p>":                                               "<x>Xxx</x>",
		"":                                                         "",
	} {
		require.Equal(t, want, m.body(body))
	}
}

func TestASettingOfAnyTypeMayBeASecret(t *testing.T) {
	protocol := plugin.Protocol{Settings: []plugin.Setting{{Key: "pin", Secret: true}, {Key: "site"}, {Key: "key"}, {Key: "tries"}, {Key: "zone"}}}
	masked := (&masker{public: map[string]bool{}}).settings(protocol, plugin.Values{"pin": {"123"}, "site": {"100200"}, "key": {"sk_4Fz"}, "tries": {"3"}, "zone": {"west"}})
	require.Equal(t, plugin.Values{"pin": {"999"}, "site": {"999999"}, "key": {"xx_9Xx"}, "tries": {"3"}, "zone": {"west"}}, masked)
}

func TestPathsAndDataAreMaskedAndAnIDIsNot(t *testing.T) {
	// The id has the merchant's number in it.
	m := &masker{public: map[string]bool{}, secrets: []string{"100200"}}
	m.addPayer("Awa Diop")
	created := paytype.Creation{TransactionID: "P-100200-7", Token: "tok_5", Data: map[string]string{"token": "tok_5", "order": "A1"}}
	m.learn(recording.Step{}, recording.Outcome{Creation: created})
	step := m.step(recording.Step{
		Fetch: &paytype.StatusQuery{Data: created.Data},
		Calls: []wiretap.Call{{Path: "/v1/payers/diop/221770000001/a@b.sn/sessions/s_8Kq2z/P-100200-7", Answer: `{"id":"P-100200-7","site":100200}`}},
	})
	require.Equal(t, "/v1/payers/xxxx/999999999999/x@x.xx/sessions/x_9Xx9x/P-100200-7", step.Calls[0].Path)
	require.JSONEq(t, `{"id":"P-100200-7","site":999999}`, step.Calls[0].Answer)
	require.Equal(t, map[string]string{"token": "xxx_9", "order": "A1"}, step.Fetch.Data)
}
