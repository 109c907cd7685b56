package rules

import (
	"bytes"
	"regexp"
)

const hiddenToken = "REDACTED"

// echoedToken is a link's token in the return URLs that its page gives a provider,
// as they come back in JSON or in a form.
var echoedToken = regexp.MustCompile(`[A-Z2-7]{26}((?:(?:\\?/|%2[Ff])return)?(?:\?|%3[Ff])lang)`)

// HideLinkTokens masks the links' tokens in a webhook that repeats its return URLs.
func HideLinkTokens(body []byte) []byte {
	if !bytes.Contains(body, []byte("lang")) {
		return body
	}
	return echoedToken.ReplaceAll(body, []byte(hiddenToken+"$1"))
}

// HideLinkToken masks one token in a provider's message, which may have cut it short or changed its case.
func HideLinkToken(message, token string) string {
	const telling = 8
	return regexp.MustCompile(`(?i)`+regexp.QuoteMeta(token[:min(len(token), telling)])+`[A-Z2-7]*`).ReplaceAllString(message, hiddenToken)
}
