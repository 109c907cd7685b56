package adapters_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

const bodyToken = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"

var tokenMasker = adapters.NewMasker(adapters.MaskConfig{Secrets: []string{secret}, Tokens: []string{"token"}, TokenShape: regexp.MustCompile(`[0-9a-f]{16,}`)})

// sweptBodies has @ for the token.
var sweptBodies = []string{
	`{"a_token":"@","id":"aaaabbbbccccddddeeeeffff00001111","echo":"@"}`, `{'a_token': '@'}`, `"{\"a_token\":\"@\"}"`,
	`%7B%22a_token%22%3A%22@%22`, `a_token%253D@`, `<token>@</token>`, "name=\"token\"\r\n\r\n@\r\n", `en":"@"}`, `@`,
	`{"a_token":"","a_long_field_name":"@"}`,
}

func sweepBody(body string) string {
	r := &paytype.Request{Body: []byte(body)}
	tokenMasker.Mask(r)
	return string(r.Body)
}

func TestTokensAreMaskedInAnySyntax(t *testing.T) {
	for _, body := range sweptBodies {
		for _, token := range []string{bodyToken, strings.ToUpper(bodyToken), "%39" + bodyToken[1:], `\u0039` + bodyToken[1:], bodyToken[:20]} {
			require.Equal(t, strings.ReplaceAll(body, "@", adapters.Masked), sweepBody(strings.ReplaceAll(body, "@", token)))
		}
	}
	require.Equal(t, `{"a":"REDACTED`, sweepBody(`{"a":"`+url.QueryEscape(secret[:15])))
}

func TestCopiesOfATokenAreMasked(t *testing.T) {
	r := &paytype.Request{
		URL: &url.URL{Path: "/" + bodyToken, RawQuery: "k=" + bodyToken}, SubPath: bodyToken,
		Header: http.Header{"X-Echo": {bodyToken}}, Body: []byte("token=" + bodyToken),
	}
	tokenMasker.Mask(r)
	require.Equal(t, "/REDACTED?k=REDACTED", r.URL.String())
	require.Equal(t, "REDACTED", r.SubPath)
	require.Equal(t, "REDACTED", r.Header.Get("X-Echo"))
}

func FuzzSweep(f *testing.F) {
	for _, body := range sweptBodies {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, around string) {
		require.NotContains(t, sweepBody(around+`,"token":"`+bodyToken+`"`+around), bodyToken)
	})
}
