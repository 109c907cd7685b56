package statement

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const (
	digits = "0123456789"

	// keptDigits is how many digits of a number a spreadsheet keeps.
	keptDigits = 15

	// suspectZeros is how many lost digits, all zeros, are too many for chance.
	suspectZeros = 3

	maxIDLength = 255
)

var scientific = regexp.MustCompile(`^\+?[0-9]([.,][0-9]+)?[eE]\+[0-9]+$`)

func isScientific(text string) bool {
	return strings.LastIndexByte(text, '+') > 0 && scientific.MatchString(text)
}

func isDigits(text string) bool { return text != "" && strings.TrimLeft(text, digits) == "" }

// idReader reads one column of ids. One long number that ends in zeros may be
// genuine, but a column in which they all do has been rounded.
type idReader struct {
	zeros   int
	suspect error
	intact  bool
}

func (r *idReader) read(c cell, at place) (string, error) {
	id := ungarble(c.text)
	long := len(id) > keptDigits && isDigits(id)
	switch {
	case isScientific(id), c.numeric && (long || !isDigits(id)):
		return "", at.fault(errRounded(id))
	case len(id) > maxIDLength:
		return "", at.fault(fmt.Errorf("the id %.40q is over %d bytes long", id, maxIDLength))
	case strings.ContainsFunc(id, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }):
		return "", at.fault(fmt.Errorf("the id %.40q has a damaged or invisible character", id))
	case long && strings.Trim(id[keptDigits:], "0") != "":
		r.intact = true
	case long:
		r.zeros += len(id) - keptDigits
		if r.suspect == nil {
			r.suspect = at.fault(errRounded(id))
		}
	}
	return id, nil
}

func (r *idReader) doubt() error {
	if r.intact || r.zeros < suspectZeros {
		return nil
	}
	return r.suspect
}

func errRounded(id string) error {
	return fmt.Errorf("the id %.40q has been rounded by a spreadsheet: use the file as it was downloaded, or import this column as text", id)
}
