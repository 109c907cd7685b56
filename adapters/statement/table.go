package statement

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// table streams a file's rows, whatever its format. A record is only valid until
// the next one.
type table = iter.Seq2[*record, error]

// maxColumns is all that an .xls sheet holds. Cells further right are not read.
const maxColumns = 256

type record struct {
	sheet  string
	number int
	cells  []cell

	// delimited rows have cells that a stray separator can shift.
	delimited bool

	// unterminated marks a last line with no line break, which may have been cut.
	unterminated bool

	// dayFirst is set if the file was saved in a region that puts the day first.
	dayFirst bool

	// from1904 is set if the workbook counts days from 1904, as old Macs did.
	from1904 bool
}

// cell is a cell's content. That of a numeric one is a plain decimal number.
type cell struct {
	text    string
	numeric bool
}

// textCell drops the padding, and the marks that keep a spreadsheet from reading
// text as a number.
func textCell(text string) cell {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) })
	if len(text) > 2 && strings.HasPrefix(text, `="`) && strings.HasSuffix(text, `"`) {
		text = text[2 : len(text)-1]
	}
	if len(text) > maxCell {
		text = strings.Clone(strings.ToValidUTF8(text[:maxCell], ""))
	}
	return cell{text: strings.TrimPrefix(text, "'")}
}

func (r *record) set(column int, c cell) {
	if column < maxColumns {
		for len(r.cells) <= column {
			r.cells = append(r.cells, cell{})
		}
		r.cells[column] = c
	}
}

func (r *record) fault(column string, err error) *Error {
	return &Error{Sheet: r.sheet, Row: r.number, Column: column, Err: err}
}

// ungarble undoes "Ã©" for "é": what Excel makes of Wave's CSV, and then saves.
func ungarble(text string) string {
	if strings.ContainsAny(text, "ÃÂ") {
		if original, err := charmap.Windows1252.NewEncoder().String(text); err == nil && utf8.ValidString(original) {
			return original
		}
	}
	return text
}

// fold reduces a header or a word to its letters and digits, in lower case and
// without accents. One that has neither stays as it is.
func fold(text string) string {
	folded := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(ungarble(text)))
	if folded == "" {
		return text
	}
	return folded
}
