package statement

import (
	"encoding/csv"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine keeps a quote that is never closed from drawing the file into memory.
const maxLine = 1 << 20

var errLongLine = errors.New("the row is over 1 MB long: a quote is not closed, or this is not a statement")

func csvTable(content *io.SectionReader, separator rune) table {
	return func(yield func(*record, error) bool) {
		text := &meteredReader{text: transform.NewReader(fromStart(content), unicode.BOMOverride(transform.Nop))}
		reader := csv.NewReader(text)
		reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
		// Spreadsheets use semicolons where the comma is decimal, and there the day is first.
		r := &record{delimited: true, dayFirst: separator == ';'}
		for {
			text.limit = reader.InputOffset() + maxLine
			fields, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				r.number++
				if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
					r.number, err = syntax.StartLine, syntax.Err
				}
				yield(nil, r.fault("", err))
				return
			}
			r.number, _ = reader.FieldPos(0)
			r.unterminated = reader.InputOffset() == text.count && text.last != '\n'
			r.cells = r.cells[:0]
			for i, field := range fields {
				// By cell, since a file's first accent may come after any number of rows.
				if !utf8.ValidString(field) {
					field, _ = charmap.Windows1252.NewDecoder().String(field)
				}
				r.set(i, textCell(field))
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

// meteredReader fails once more than limit bytes have been read. It ends each line with
// LF, since package csv takes a Mac's lone CR for text.
type meteredReader struct {
	text         io.Reader
	count, limit int64
	last         byte
	afterCR      bool
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.count > m.limit {
		return 0, errLongLine
	}
	read, err := m.text.Read(p)
	n := 0
	for _, b := range p[:read] {
		repeated := b == '\n' && m.afterCR
		if m.afterCR = b == '\r'; m.afterCR {
			b = '\n'
		}
		if !repeated {
			p[n], n = b, n+1
		}
	}
	if n > 0 {
		m.count, m.last = m.count+int64(n), p[n-1]
	}
	return n, err
}
