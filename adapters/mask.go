package adapters

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// Masked stands where a secret was. It needs no escaping in JSON, forms or URLs.
const Masked = "REDACTED"

// secretFragment is the length from which a part of a secret is hidden too,
// since bodies and messages get cut off.
const secretFragment = 12

// MaskConfig says which parts of a webhook are secret.
type MaskConfig struct {
	// Headers are masked, besides Authorization, Proxy-Authorization and Cookie.
	Headers []string

	// Fields are masked, in any case, as query parameters, as form fields (by
	// their whole decoded name, such as "data[hash]") and as JSON keys at any depth.
	Fields []string

	// Params are masked like Fields, but not as JSON keys: for a name such as
	// "key", which the merchant's own data may use.
	Params []string

	// Secrets are configured values, masked wherever they appear, plain or
	// escaped. Empty ones are ignored.
	Secrets []string

	// Tokens is for a provider that puts its credential in the body. It lists how
	// the names of such fields end. The word after one is masked whatever the
	// syntax around it, and wherever else the request repeats it. With Tokens,
	// parts of Secrets are masked too, however they are escaped.
	Tokens []string

	// TokenShape, with Tokens, is masked in a body that names no token. It is
	// matched against unescaped, lower-case text.
	TokenShape *regexp.Regexp
}

// Masker hides secrets in the audit log's copy of a request. It does not need a
// well-formed body or a truthful content type, and leaves all other bytes as
// they are. It is safe for concurrent use.
type Masker struct {
	headers []string
	fields  []string
	params  []string // with the fields
	secrets []string
	sweeper *sweeper // nil without MaskConfig.Tokens
}

// NewMasker returns a Masker.
func NewMasker(config MaskConfig) *Masker {
	return &Masker{
		headers: append([]string{"Authorization", "Proxy-Authorization", "Cookie"}, config.Headers...),
		fields:  slices.Clone(config.Fields),
		params:  slices.Concat(config.Fields, config.Params),
		secrets: spellings(config.Secrets),
		sweeper: newSweeper(config),
	}
}

// Mask implements [paytype.Masker].
func (m *Masker) Mask(r *paytype.Request) {
	if m.sweeper == nil {
		m.maskKnownPlaces(r)
		return
	}
	found := m.sweeper.find(r)
	m.maskKnownPlaces(r)
	m.sweeper.sweep(r, found)
}

func (m *Masker) maskKnownPlaces(r *paytype.Request) {
	m.maskHeader(r.Header)
	r.SubPath = m.maskSecrets(r.SubPath)
	if u := r.URL; u != nil {
		u.User = nil
		u.RawQuery = m.maskForm(u.RawQuery)
		if path := m.maskSecrets(u.Path); path != u.Path {
			u.Path, u.RawPath = path, ""
		}
	}
	body := string(r.Body)
	masked := m.maskJSON(body)
	if bytes.HasPrefix(bytes.TrimLeft(r.Body, jsonSpace), []byte("{")) {
		masked = m.maskSecrets(masked)
	} else {
		masked = m.maskForm(masked)
	}
	if masked = m.maskCutOffSecret(masked); masked != body {
		r.Body = []byte(masked)
	}
}

func (m *Masker) maskHeader(header http.Header) {
	for name, values := range header {
		secret := containsFold(m.headers, name)
		for i, value := range values {
			if secret {
				values[i] = Masked
			} else if path, query, found := strings.Cut(value, "?"); found {
				// Proxies repeat the URL in headers such as X-Original-Uri.
				values[i] = m.maskSecrets(path + "?" + m.maskForm(query))
			} else {
				values[i] = m.maskSecrets(value)
			}
		}
	}
}

func (m *Masker) maskSecrets(text string) string {
	for _, secret := range m.secrets {
		if len(text) >= len(secret) && strings.Contains(text, secret) {
			text = strings.ReplaceAll(text, secret, Masked)
		}
	}
	return text
}

func (m *Masker) maskCutOffSecret(text string) string {
	for _, secret := range m.secrets {
		for n := len(secret) - 1; n >= secretFragment; n-- {
			if rest, found := strings.CutSuffix(text, secret[:n]); found {
				return rest + Masked
			}
		}
	}
	return text
}

func (m *Masker) maskForm(form string) string {
	if form == "" {
		return ""
	}
	pairs := strings.Split(m.maskSecrets(form), "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if value == "" {
			continue
		}
		if containsFold(m.params, strings.TrimSpace(unescape(name))) {
			pairs[i] = name + "=" + Masked
			continue
		}
		// A field may hold a whole JSON document, or a secret escaped another way.
		plain := unescape(value)
		if masked := m.maskSecrets(m.maskJSON(plain)); masked != plain {
			pairs[i] = name + "=" + url.QueryEscape(masked)
		}
	}
	return strings.Join(pairs, "&")
}

// unescape decodes a form value, even one cut off inside its last escape.
func unescape(text string) string {
	whole := text
	if i := strings.LastIndexByte(text, '%'); i >= 0 && i >= len(text)-2 {
		whole = text[:i]
	}
	if plain, err := url.QueryUnescape(whole); err == nil {
		return plain
	}
	return text
}

// maskJSON tries the text between every two quotes as a key, so that one stray
// quote cannot hide the keys after it.
func (m *Masker) maskJSON(text string) string {
	if len(m.fields) == 0 {
		return text
	}
	var out strings.Builder
	copied := 0
	for open := strings.IndexByte(text, '"'); open >= 0 && open < len(text); {
		closing := closingQuote(text, open)
		if closing == len(text) {
			break
		}
		key := Value{raw: text[open : closing+1]}
		open = closing
		rest, isKey := strings.CutPrefix(strings.TrimLeft(text[closing+1:], jsonSpace), ":")
		if !isKey || !containsFold(m.fields, key.scalar()) {
			continue
		}
		start := len(text) - len(strings.TrimLeft(rest, jsonSpace))
		end := valueEnd(text, start)
		if value := text[start:end]; value == "" || value == "null" || value == `""` {
			continue
		}
		out.WriteString(text[copied:start])
		out.WriteString(`"` + Masked + `"`)
		copied, open = end, end-1
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// closingQuote returns the index of the next unescaped quote, or len(text).
func closingQuote(text string, open int) int {
	for i := open + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text)
}

// valueEnd returns the index after the JSON value at start, or len(text).
func valueEnd(text string, start int) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = closingQuote(text, i)
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && strings.IndexByte(",}]"+jsonSpace, c) >= 0:
			return i
		}
	}
	return len(text)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// spellings returns the secrets as they are and as URLs and JSON escape them.
// The longest come first, so that a secret which holds another is hidden whole.
func spellings(secrets []string) []string {
	var all []string
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		quoted, _ := json.Marshal(secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		all = append(all, secret, url.QueryEscape(secret), url.PathEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}
