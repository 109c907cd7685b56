package adaptertest

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// variant is a request made from a true one.
type variant struct {
	name    string
	request *paytype.Request
}

func vary(r *paytype.Request, name string, change func(*paytype.Request)) variant {
	r = r.Clone()
	change(r)
	return variant{name, r}
}

func cutOff(r *paytype.Request) []variant {
	var variants []variant
	for n := range len(r.Body) {
		variants = append(variants, vary(r, fmt.Sprintf("a webhook cut off after %d bytes", n), func(r *paytype.Request) { r.Body = r.Body[:n] }))
	}
	return variants
}

// flip changes one bit, which keeps a digit a digit.
func flip(text string, i int) string { return text[:i] + string([]byte{text[i] ^ 1}) + text[i+1:] }

func changedAt(part, text string, i int) string {
	return fmt.Sprintf("a webhook with its %s changed at the end of %q", part, text[max(i-24, 0):i+1])
}

// alteredBodies changes each byte of the body in turn. In a form it also moves a
// character from each value to each other, which a signature over the joined
// values does not notice.
func alteredBodies(r *paytype.Request) []variant {
	var variants []variant
	body := string(r.Body)
	for i := range len(body) {
		variants = append(variants, vary(r, changedAt("body", body, i), func(r *paytype.Request) { r.Body = []byte(flip(body, i)) }))
	}
	form, err := url.ParseQuery(body)
	if err != nil || strings.HasPrefix(body, "{") {
		return variants
	}
	names := slices.Sorted(maps.Keys(form))
	for _, from := range names {
		for _, to := range names {
			value := form.Get(from)
			if from == to || value == "" {
				continue
			}
			moved := maps.Clone(form)
			moved.Set(from, value[:len(value)-1])
			moved.Set(to, value[len(value)-1:]+form.Get(to))
			name := fmt.Sprintf("a webhook with a character moved from %s to %s", from, to)
			variants = append(variants, vary(r, name, func(r *paytype.Request) { r.Body = []byte(moved.Encode()) }))
		}
	}
	return variants
}

// alteredEnvelopes changes each byte of the sub-path, the query and the headers in turn.
func alteredEnvelopes(r *paytype.Request) []variant {
	var variants []variant
	for i := range len(r.SubPath) {
		variants = append(variants, vary(r, changedAt("sub-path", r.SubPath, i), func(r *paytype.Request) { setSubPath(r, flip(r.SubPath, i)) }))
	}
	query := r.URL.RawQuery
	for i := range len(query) {
		variants = append(variants, vary(r, changedAt("query", query, i), func(r *paytype.Request) { r.URL.RawQuery = flip(query, i) }))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if name == "Content-Type" {
			continue // it may choose the parser
		}
		value := r.Header.Get(name)
		for i := range len(value) {
			variants = append(variants, vary(r, changedAt(name+" header", value, i), func(r *paytype.Request) { r.Header.Set(name, flip(value, i)) }))
		}
	}
	return variants
}

func setSubPath(r *paytype.Request, subPath string) {
	r.URL.Path, r.SubPath = strings.TrimSuffix(r.URL.Path, r.SubPath)+subPath, subPath
}

// replace changes text wherever r has it.
func replace(r *paytype.Request, old, replacement string) {
	r.Body = []byte(strings.ReplaceAll(string(r.Body), old, replacement))
	setSubPath(r, strings.ReplaceAll(r.SubPath, old, replacement))
	r.URL.RawQuery = strings.ReplaceAll(r.URL.RawQuery, old, replacement)
	for _, values := range r.Header {
		for i := range values {
			values[i] = strings.ReplaceAll(values[i], old, replacement)
		}
	}
}
