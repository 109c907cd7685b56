package adapters

import (
	"errors"
	"strconv"
	"strings"
)

// scrubbedError matches like its cause, but has no Unwrap that would give the
// cause's text away.
type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string        { return e.text }
func (e *scrubbedError) Is(target error) bool { return errors.Is(e.cause, target) }
func (e *scrubbedError) As(target any) bool   { return errors.As(e.cause, target) }

// scrub hides the secrets in err's text, also where a message quotes them, cuts
// them short or changes their case.
func scrub(err error, secrets []string) error {
	text := storable(err.Error())
	folded := lowerASCII(text)
	hidden := make([]bool, len(text))
	for _, secret := range spellings(secrets) {
		quoted := strconv.Quote(secret)
		markFragments(hidden, folded, lowerASCII(secret))
		markFragments(hidden, folded, lowerASCII(quoted[1:len(quoted)-1]))
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Masked)
		}
	}
	return &scrubbedError{text: storable(out.String()), cause: err}
}

func markFragments(hidden []bool, text, secret string) {
	size := min(len(secret), secretFragment)
	for start := 0; start+size <= len(text); start++ {
		if strings.Contains(secret, text[start:start+size]) {
			for i := range size {
				hidden[start+i] = true
			}
		}
	}
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
