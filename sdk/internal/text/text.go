// Package text decides which outside text can be stored. Postgres refuses NUL,
// and bun turns invalid UTF-8 into U+FFFD, which would merge distinct keys.
package text

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxKeyLength is the most characters in an id or a reference.
const MaxKeyLength = 255

// MaxDetailLength is the most bytes kept of a cause or an answer.
const MaxDetailLength = 1000

// Check returns why s cannot be stored exactly, if it cannot.
func Check(s string) error {
	switch {
	case !utf8.ValidString(s):
		return errors.New("is not valid UTF-8")
	case strings.ContainsRune(s, 0):
		return errors.New("contains a NUL byte")
	default:
		return nil
	}
}

// CheckKey is [Check] for an id or a reference.
func CheckKey(s string) error {
	if err := Check(s); err != nil || utf8.RuneCountInString(s) <= MaxKeyLength {
		return err
	}
	return fmt.Errorf("is longer than %d characters", MaxKeyLength)
}

// Clean makes s storable and cuts it to about maxBytes. It loses information,
// so it is for text that people read, never for keys.
func Clean(s string, maxBytes int) string {
	if len(s) > maxBytes {
		s = s[:maxBytes] + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
