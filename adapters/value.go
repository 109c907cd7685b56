package adapters

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/payonce/payonce/sdk/paytype"
)

// DecodeJSON reads a JSON object into a struct whose leaves are of type [Value].
// A nested struct that arrives as another JSON type stays empty, so an odd
// optional part does not lose the payment.
//
// It fails only if body is not a JSON object. The error has no class: it is
// [paytype.ErrMalformed] for a webhook, and [paytype.ErrUnavailable] for a status answer.
func DecodeJSON[T any](body []byte, into *T) error {
	if !bytes.HasPrefix(bytes.TrimLeft(body, jsonSpace), []byte("{")) {
		return errors.New("the body is not a JSON object")
	}
	err := json.Unmarshal(body, into)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); err == nil || mismatch {
		return nil
	}
	return fmt.Errorf("the body is not valid JSON: %w", err)
}

const jsonSpace = " \t\r\n"

// Value is a JSON value of any type, kept as it was written. Decoding one never
// fails; its methods say how strictly it is read. The zero Value is absent, and
// so is null.
type Value struct{ raw string }

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(raw []byte) error {
	v.raw = ""
	if string(raw) != "null" {
		v.raw = string(raw)
	}
	return nil
}

// Absent reports whether the value was null or missing.
func (v Value) Absent() bool { return v.raw == "" }

// JSON returns the value as it was written, to decode a nested part.
func (v Value) JSON() []byte { return []byte(v.raw) }

// Text reads a string, or a number or boolean as it was written. Anything else
// is empty, and bad bytes and NUL become U+FFFD. Use [Value.ID] for text that
// identifies something.
func (v Value) Text() string {
	if v.Absent() || v.raw[0] == '{' || v.raw[0] == '[' {
		return ""
	}
	return strings.ReplaceAll(v.scalar(), "\x00", "\uFFFD")
}

// ID reads an id or a reference exactly, from a string or a number; absent is
// empty. What encoding/json would silently replace with U+FFFD, making two ids
// one, is an [paytype.ErrMalformed] that names field.
func (v Value) ID(field string) (string, error) {
	switch {
	case v.Absent():
		return "", nil
	case !strings.ContainsAny(v.raw[:1], `"-0123456789`):
		return "", fmt.Errorf("%w: %s is neither a string nor a number", paytype.ErrMalformed, field)
	case !utf8.ValidString(v.raw):
		return "", fmt.Errorf("%w: %s is not valid UTF-8", paytype.ErrMalformed, field)
	case hasLoneSurrogate(v.raw):
		return "", fmt.Errorf("%w: %s is not valid UTF-8: it has half of a surrogate pair", paytype.ErrMalformed, field)
	}
	return v.scalar(), nil
}

// Money reads an amount of major units, such as 7500, "7500" or 7500.0, with
// [paytype.ParseMoney]. It returns nil if the value is absent.
func (v Value) Money(currency string) (*paytype.Money, error) {
	if v.Absent() {
		return nil, nil
	}
	money, err := paytype.ParseMoney(v.scalar(), currency)
	if err != nil {
		return nil, err
	}
	return &money, nil
}

// MoneyIn is [Value.Money] for a unit that the provider wrote. A local name, such
// as "FCFA", is read as the account's currency or, if that is empty, as the
// declared amount's, which may be nil. See [paytype.ParseCurrency].
func (v Value) MoneyIn(unit, accountCurrency string, declared *paytype.Money) (*paytype.Money, error) {
	if v.Absent() {
		return nil, nil
	}
	expected := accountCurrency
	if expected == "" && declared != nil {
		expected = declared.Currency
	}
	currency, err := paytype.ParseCurrency(unit, expected)
	if err != nil {
		return nil, err
	}
	return v.Money(currency)
}

// isoLayouts also take a fraction of a second.
var isoLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07", time.DateTime,
}

// Time reads a time in one of the layouts or in ISO 8601, as UTC if it names no
// zone. A blank is the zero time. So is anything else, since no payment should
// wait over its date, but that is logged as a warning with [slog.Default].
func (v Value) Time(layouts ...string) time.Time {
	text := strings.TrimSpace(v.scalar())
	if text == "" {
		return time.Time{}
	}
	for _, layout := range slices.Concat(layouts, isoLayouts) {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	slog.Warn("a provider's time cannot be read, and is left empty", "time", fmt.Sprintf("%.40s", storable(text)))
	return time.Time{}
}

// Seconds reads a count of seconds, such as a token's 3600 or "3600". It
// returns zero if the value is anything else.
func (v Value) Seconds() time.Duration {
	d, _ := time.ParseDuration(v.Text() + "s")
	return max(d, 0)
}

// Map reads an object as metadata: scalars as [Value.Text] does, nested values
// as their JSON. It returns nil for an empty object or any other type.
func (v Value) Map() map[string]string {
	var fields map[string]Value
	if v.Absent() || json.Unmarshal(v.JSON(), &fields) != nil || len(fields) == 0 {
		return nil
	}
	texts := make(map[string]string, len(fields))
	for name, field := range fields {
		if !field.Absent() {
			texts[storable(name)] = storable(field.scalar())
		}
	}
	return texts
}

// scalar returns a string's content, and any other value as it was written.
func (v Value) scalar() string {
	if len(v.raw) < 2 || v.raw[0] != '"' {
		return v.raw
	}
	if !strings.Contains(v.raw, `\`) && utf8.ValidString(v.raw) {
		return v.raw[1 : len(v.raw)-1]
	}
	var text string
	if json.Unmarshal(v.JSON(), &text) != nil {
		return v.raw
	}
	return text
}

// storable replaces what a Postgres text column refuses.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func hasLoneSurrogate(raw string) bool {
	for i := 0; i < len(raw); i++ {
		if raw[i] != '\\' {
			continue
		}
		if first := escapedRune(raw[i:]); utf16.IsSurrogate(first) {
			i += len(`\uD800`)
			if utf16.DecodeRune(first, escapedRune(raw[i:])) == utf8.RuneError {
				return true
			}
		}
		i++
	}
	return false
}

// escapedRune returns the code unit of a leading \uXXXX, or zero.
func escapedRune(s string) rune {
	if len(s) < len(`\uD800`) || !strings.HasPrefix(s, `\u`) {
		return 0
	}
	unit, _ := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit)
}
