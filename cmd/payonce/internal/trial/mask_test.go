package trial

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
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

		"data%5Bhash%5D=ab12&data%5Bstatus%5D=completed&n=Awa+Sow": "data%5Bhash%5D=xx99&data%5Bstatus%5D=completed&n=Xxx+Xxx",
		`{"name":"Awa Sow","cut`:                                   `{"xxxx":"Xxx Xxx","xxx`,
		"<p>Awa</p>":                                               "<x>Xxx</x>",
		"":                                                         "",
	} {
		require.Equal(t, want, m.body(body))
	}
}
