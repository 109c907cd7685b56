package rules

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALinksTokenIsHidden(t *testing.T) {
	const token = "ABCDEFGHIJKLMNOPQRSTUVW234"
	for _, body := range []string{
		`{"url":"https://shop.example/pay/@/return?lang=fr","other":"https://shop.example/pay/@?lang=fr"}`,
		`{"url":"https:\/\/shop.example\/pay\/@\/return?lang=fr"}`,
		`url=https%3A%2F%2Fshop.example%2Fpay%2F@%2Freturn%3Flang%3Dfr&other=pay%2f@%3flang%3den`,
	} {
		assert.Equal(t, strings.ReplaceAll(body, "@", "REDACTED"), string(HideLinkTokens([]byte(strings.ReplaceAll(body, "@", token)))))
	}
	alike := `{"id":"` + token + `","lang":"fr"}`
	assert.Equal(t, alike, string(HideLinkTokens([]byte(alike))))

	for _, said := range []string{token, strings.ToLower(token), token[:20]} {
		assert.Equal(t, "bad URL /pay/REDACTED.", HideLinkToken("bad URL /pay/"+said+".", token))
	}
}
