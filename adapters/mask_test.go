package adapters_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

const secret = "k3y/Zq8+Lm4vXw7Rt2Np"

var masker = adapters.NewMasker(adapters.MaskConfig{Headers: []string{"x-token"}, Fields: []string{"token", "data[hash]"}, Secrets: []string{secret, ""}})

var maskedBodies = map[string]string{
	`{ "a": 1.0,  "token" : "t\"1", "b":"token"}`: `{ "a": 1.0,  "token" : "REDACTED", "b":"token"}`,
	`{"a":{"TO\u006ben":12},"token":["x","]"]}`:   `{"a":{"TO\u006ben":"REDACTED"},"token":"REDACTED"}`,
	`{"token":null,"a":"é&token=1"}`:              `{"token":null,"a":"é&token=1"}`,
	`{"a":"x"", "token":"cut`:                     `{"a":"x"", "token":"REDACTED"`,
	`{"a":"k3y\/Zq8+Lm4vXw7Rt2Np"}`:               `{"a":"REDACTED"}`,
	`{"a":"` + secret[:15]:                        `{"a":"REDACTED`,
	`a=%zz&data%5bhash%5D=h&data[x][hash]=a+b%c3`: `a=%zz&data%5bhash%5D=REDACTED&data[x][hash]=a+b%c3`,
	`a=k3y%2fZq8%2bLm4vXw7Rt2Np`:                  `a=REDACTED`,
	`data=%7B%22token%22%3A%22cut%2`:              `data=%7B%22token%22%3A%22REDACTED%22`,
	"\xff\x00":                                    "\xff\x00",
}

func maskBody(body string) string {
	r := &paytype.Request{Body: []byte(body)}
	masker.Mask(r)
	return string(r.Body)
}

func TestMaskBody(t *testing.T) {
	for body, want := range maskedBodies {
		require.Equal(t, want, maskBody(body))
	}
}

func TestMaskHeadersAndURL(t *testing.T) {
	r := &paytype.Request{
		URL:     &url.URL{Path: "/hook/" + secret, RawQuery: "order=1&token=t"},
		SubPath: secret,
		Header:  http.Header{"Authorization": {"a", "b"}, "X-Token": {"t"}, "X-Uri": {"/hook?token=t"}, "X-Echo": {"is " + secret}, "Accept": {"*/*"}},
	}
	masker.Mask(r)
	require.Equal(t, "/hook/REDACTED?order=1&token=REDACTED", r.URL.String())
	require.Equal(t, "REDACTED", r.SubPath)
	require.Equal(t, http.Header{
		"Authorization": {"REDACTED", "REDACTED"}, "X-Token": {"REDACTED"}, "X-Uri": {"/hook?token=REDACTED"}, "X-Echo": {"is REDACTED"}, "Accept": {"*/*"},
	}, r.Header)
}

func FuzzMask(f *testing.F) {
	for body := range maskedBodies {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		require.NotContains(t, maskBody(body+secret+body), secret)
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(body), &fields) == nil && strings.HasPrefix(body, "{") {
			require.NoError(t, json.Unmarshal([]byte(maskBody(body)), &fields))
			require.Contains(t, []string{"", "null", `""`, `"REDACTED"`}, string(fields["token"]))
		}
	})
}
