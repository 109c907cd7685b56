package cli

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"
	"strings"

	"github.com/payonce/payonce/sdk"
)

// formulaStart also looks after a comma or a semicolon: a spreadsheet that splits
// on the other separator starts a cell there, whatever the quoting.
var formulaStart = regexp.MustCompile(`(^|[,;])([\p{Zs}"]*[-+=@－＋＝＠])`)

// sheet writes CSV in which no cell can run as a formula or span lines.
type sheet struct {
	csv    *csv.Writer
	french bool
}

func newSheet(w io.Writer, french bool) *sheet {
	// csv.Writer adopts this buffer, and so flushes the mark with the first rows.
	buffer := bufio.NewWriter(w)
	s := &sheet{csv: csv.NewWriter(buffer), french: french}
	if french {
		// Without the byte order mark, Excel reads UTF-8 as Windows-1252.
		_, _ = buffer.WriteString("\uFEFF")
		s.csv.Comma, s.csv.UseCRLF = ';', true
	}
	return s
}

func (s *sheet) write(cells []string) error { return s.csv.Write(mapped(cells, inertCell)) }

func inertCell(text string) string {
	return formulaStart.ReplaceAllString(printable(text), "$1'$2")
}

func (s *sheet) number(m sdk.Money) string {
	switch {
	case m.Currency == "":
		return ""
	case s.french:
		return strings.Replace(m.Decimal(), ".", ",", 1)
	default:
		return m.Decimal()
	}
}

func (s *sheet) flush() error {
	s.csv.Flush()
	return s.csv.Error()
}
