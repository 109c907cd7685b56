package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/payonce/payonce/internal/printable"
	"github.com/payonce/payonce/sdk"
)

// printer escapes all that it prints, so that no caller can forget to. It keeps
// the first write error.
type printer struct {
	w   io.Writer
	err error
}

func (p *printer) Write(data []byte) (int, error) {
	n, err := p.w.Write(data)
	p.err = cmp.Or(p.err, err)
	return n, err
}

func (p *printer) line(format string, args ...any) {
	_, _ = io.WriteString(p, printable.Text(fmt.Sprintf(format, args...))+"\n")
}

func (p *printer) table(header []string, rows [][]string) {
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(printable.Text(cell), "-")
		}
		_, _ = io.WriteString(table, strings.Join(cells, "\t")+"\n")
	}
	_ = table.Flush()
}

// printJSON also escapes what encoding/json lets through to a terminal, such as
// C1 controls and direction overrides.
func printJSON[Document any](p *printer, document Document) {
	encoded, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		p.err = err
		return
	}
	var safe strings.Builder
	for _, r := range string(encoded) + "\n" {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, _ = io.WriteString(p, safe.String())
}

// shorten cuts an error or a comment to fit a line.
func shorten(text string) string {
	const most = 100
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

func joinNonEmpty(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func amountCell(m sdk.Money) string {
	if m.Currency == "" {
		return ""
	}
	return m.String()
}

// moneyCell is amountCell for a row that may be about test money.
func moneyCell(m sdk.Money, test bool) string {
	if test {
		return joinNonEmpty(" ", amountCell(m), "(test)")
	}
	return amountCell(m)
}

// testNote follows a sentence.
func testNote(test bool) string {
	if test {
		return " It is test money."
	}
	return ""
}

func (s *session) timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(s.zone.Location).Format(time.DateTime)
}

func (s *session) timeHeader(name string) string { return name + " (" + s.zone.String() + ")" }
