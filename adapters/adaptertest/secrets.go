package adaptertest

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk/paytype"
)

// fragment is the length from which a part of a secret counts as a leak.
const fragment = 16

// secrets are the keys and tokens that a bench has seen.
type secrets struct {
	mu     sync.RWMutex
	values []string
}

func (s *secrets) add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		for _, spelling := range []string{value, url.QueryEscape(value)} {
			if spelling != "" && !slices.Contains(s.values, spelling) {
				s.values = append(s.values, spelling)
			}
		}
	}
}

func (s *secrets) all() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.values)
}

// find returns a secret of which text holds a fragment, or nothing.
func (s *secrets) find(text string) string {
	for _, secret := range s.all() {
		size := min(len(secret), fragment)
		for i := 0; i+size <= len(secret); i++ {
			if strings.Contains(text, secret[i:i+size]) {
				return secret
			}
		}
	}
	return ""
}

// in returns the secrets that r carries whole.
func (s *secrets) in(r *paytype.Request) []string {
	text := dump(r)
	return slices.DeleteFunc(s.all(), func(secret string) bool { return !strings.Contains(text, secret) })
}

var longWord = regexp.MustCompile(`[A-Za-z0-9+/_-]{16,}`)

// longWords returns the text in r that could be a key or a signature. A path is
// taken segment by segment, since most of it is public.
func longWords(r *paytype.Request) []string {
	text := fmt.Sprintf("%s\n%s\n%v\n%s", r.URL.RawQuery, strings.ReplaceAll(r.SubPath, "/", " "), r.Header, r.Body)
	return longWord.FindAllString(text, -1)
}

// learnSecrets adds the credentials and what is derived from them, such as a
// constant hash: text that two payments' webhooks share and a forger's lacks.
func (b *bench) learnSecrets() {
	c := b.sim.Credentials()
	b.secrets.add(c.WebhookSecret, c.APIKey, c.APISecret)
	first, second := b.paid(), b.paid()
	other := dump(b.sim.Request(b.webhook(second)))
	forged := dump(b.sim.Request(must(b.sim.Webhook(first.ID, simulator.WebhookOptions{Forged: true}))))
	for _, word := range longWords(b.sim.Request(b.webhook(first))) {
		if strings.Contains(other, word) && !strings.Contains(forged, word) {
			b.secrets.add(word)
		}
	}
}

// dump returns what the audit log would keep of r.
func dump(r *paytype.Request) string {
	return fmt.Sprintf("%s\n%s\n%v\n%s", r.URL, r.SubPath, r.Header, r.Body)
}

func checkMasking(b *bench) {
	r := b.paidRequest()
	v := b.receive(r)
	masked := b.mask(v.request)
	if masked == nil {
		return // the audit log then keeps nothing that could be secret
	}
	b.hidesSecrets("a true webhook", r)
	mislabelled := r.Clone()
	mislabelled.Header.Set("Content-Type", "text/plain")
	b.hidesSecrets("a webhook with another content type", mislabelled)
	for _, c := range cutOff(r) {
		b.hidesSecrets(c.name, c.request)
	}

	again := b.read(verdict{request: masked})
	if v.parseErr == nil && (again.parseErr != nil || again.ref != v.ref || !sameOutcome(again, v)) {
		b.faultf("mask only the secrets, keep the body well-formed, and take a token's payment from Request.Declared",
			"the masked copy of the webhook about %+v reads as %+v (error: %v), with outcome: %v", v.ref, again.ref, again.parseErr, result{again.outcome, again.outcomeErr})
	}
}

func (b *bench) hidesSecrets(name string, r *paytype.Request) {
	if secret := b.secrets.find(dump(b.mask(r))); secret != "" {
		b.faultf("overwrite every key, hash and token in Mask, even in a body that does not parse (adapters.Masker does)",
			"Mask left the secret %.24q in %s", secret, name)
	}
}

// checkExpectedSignature looks in Verify's errors for the signature that would
// have been right. Whoever reads it in a log can send the forgery again, signed.
func checkExpectedSignature(b *bench) {
	p := b.paid()
	genuine := b.webhook(p)
	forged := must(b.sim.Webhook(p.ID, simulator.WebhookOptions{Forged: true}))
	altered, unsigned := genuine, genuine
	altered.Body = append(slices.Clone(genuine.Body), ' ')
	unsigned.Header = http.Header{}
	for _, sent := range []simulator.Webhook{forged, altered, unsigned} {
		r, right := b.sim.Request(sent), sent
		right.Header = b.signature(sent, b.now())
		public := dump(r) + dump(b.sim.Request(forged)) // such as the headers' names
		var expected secrets
		// The genuine webhook has the signature where it travels in the body or the URL.
		for _, word := range slices.Concat(longWords(b.sim.Request(right)), longWords(b.sim.Request(genuine))) {
			if known := (&secrets{values: []string{word}}); known.find(public) == "" {
				expected.add(encodings(word)...)
			}
		}
		if err := b.verify(r).verifyErr; err != nil && expected.find(err.Error()) != "" {
			b.faultf("say only that the signature does not match", "Verify gave away the signature that it expected in %.200q", err)
		}
	}
}

// encodings returns a signature in the ways that an error may print it.
func encodings(signature string) []string {
	raw, err := hex.DecodeString(signature)
	if err != nil {
		raw, err = base64.RawStdEncoding.DecodeString(signature)
	}
	if err != nil {
		return []string{signature}
	}
	return []string{signature, fmt.Sprintf("%x", raw), fmt.Sprintf("%X", raw), fmt.Sprintf("%d", raw), base64.RawStdEncoding.EncodeToString(raw)}
}

// checkEchoedSecrets has the API quote the credentials that it is sent. The
// errors are looked at in fetch and list, like all others.
func checkEchoedSecrets(b *bench) {
	p := b.paid()
	echo := func(secret string, statusCode int) http.HandlerFunc {
		fields := map[string]string{}
		for _, name := range []string{"code", "status", "error", "error_description", "message", "description", "detail", "response_code", "response_text"} {
			fields[name] = secret
		}
		return fixedAnswer(statusCode, string(must(json.Marshal(fields))))
	}
	ask := func(secret string, answer func(http.HandlerFunc)) {
		for _, statusCode := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusInternalServerError} {
			answer(echo(secret, statusCode))
			b.fetch(byID(p))
			_, _ = b.list(b.ctx, byID(p))
		}
	}
	c := b.sim.Credentials()
	for _, secret := range []string{c.APIKey, c.APISecret} {
		ask(secret, b.api.answerAll)
	}
	b.api.answerStatusCalls(func(w http.ResponseWriter, r *http.Request) {
		echo(r.Header.Get("Authorization"), http.StatusBadRequest)(w, r)
	})
	b.fetch(byID(p))
}
