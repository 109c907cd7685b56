package statement

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// pass is one reading of a file from the top. It tells movements from the titles,
// headers and totals around them.
type pass struct {
	*File
	header *header
	record *record

	// labelledCurrency was last named above a header.
	labelledCurrency string

	amounts amountReader
	dates   dateReader
	ids     [fieldCount]idReader
}

// read reports whether the record is a movement, and returns it.
func (p *pass) read(r *record) (paytype.LedgerRow, bool, error) {
	p.record = r
	signs := p.signs()
	underHeader := p.header != nil && p.header.sheet == r.sheet
	if !signs.time && (underHeader || r.number <= maxPreamble) {
		h, err := asHeader(r, p.layouts, &nearMiss{})
		if h != nil || err != nil {
			p.header = h
			return paytype.LedgerRow{}, false, err
		}
	}
	switch {
	case !underHeader && signs.count() > 2:
		return paytype.LedgerRow{}, false, r.fault("", errors.New("this sheet has movements with no header above them: copy the header to its top"))
	case !underHeader || signs.count() < 2 || p.isTotal(signs):
		p.noteCurrency()
		return paytype.LedgerRow{}, false, nil
	}
	if err := p.checkWidth(); err != nil {
		return paytype.LedgerRow{}, false, err
	}
	row, err := p.movement()
	return row, row.ID != "", err
}

// signs are what a row has of a movement. Two make it one, so that a movement with
// a damaged cell is an error and is never passed over.
type signs struct{ id, time, amount, word bool }

func (s signs) count() int {
	n := 0
	for _, sign := range []bool{s.id, s.time, s.amount, s.word} {
		if sign {
			n++
		}
	}
	return n
}

func (p *pass) signs() signs {
	if p.header == nil {
		return signs{}
	}
	_, knownType := p.header.types[fold(p.cell(fieldType).text)]
	_, knownStatus := p.header.statuses[fold(p.cell(fieldStatus).text)]
	return signs{
		id:     p.cell(fieldID).text != "",
		time:   looksLikeDate(p.cell(fieldTime).text),
		amount: slices.ContainsFunc([]field{fieldGross, fieldNet, fieldCredit, fieldDebit}, func(f field) bool { return strings.ContainsAny(p.cell(f).text, digits) }),
		word:   knownType || knownStatus,
	}
}

var totalLabel = regexp.MustCompile(`(?i)^(sous.?|sub.?|grand )?(total|totals|totaux|somme|sum|solde|balance)([ :]|$)`)

func (p *pass) isTotal(s signs) bool {
	if s.word || s.id && s.time {
		return false
	}
	first := slices.IndexFunc(p.record.cells, func(c cell) bool { return c.text != "" })
	if totalLabel.MatchString(p.record.cells[first].text) {
		return true
	}
	// Orange puts the label in a data column, beside a title in that of the id. A payer may be called Total.
	return p.cell(fieldTime).text == "" && !strings.ContainsAny(p.cell(fieldID).text, digits) &&
		slices.ContainsFunc(p.record.cells, func(c cell) bool { return c != p.cell(fieldName) && totalLabel.MatchString(c.text) })
}

func (p *pass) checkWidth() error {
	r, width := p.record, p.header.width
	switch {
	case r.delimited && len(r.cells) > width && slices.ContainsFunc(r.cells[width:], func(c cell) bool { return c.text != "" }):
		return r.fault("", errors.New("the row has more cells than the header: a cell that holds the separator needs quotes"))
	case r.unterminated && len(r.cells) < width:
		return r.fault("", errors.New("the file ends in the middle of this row: download it again"))
	default:
		return nil
	}
}

var labelledUnit = regexp.MustCompile(`^(.+)\((.+)\)$`)

func (p *pass) noteCurrency() {
	for _, c := range p.record.cells {
		parts := labelledUnit.FindStringSubmatch(c.text)
		if parts != nil && slices.ContainsFunc(p.layouts, func(m *matcher) bool { return fold(m.CurrencyLabel) == fold(parts[1]) }) {
			p.labelledCurrency = parts[2]
		}
	}
}

// doubt returns what only the whole file could have cleared up, and did not.
func (p *pass) doubt() error {
	doubt := p.dates.doubt()
	for _, ids := range p.ids {
		doubt = cmp.Or(doubt, ids.doubt())
	}
	return doubt
}

func (p *pass) cell(f field) cell { return p.header.cell(p.record, f) }

// place is a cell that an error can name later.
type place struct {
	record *record
	column string
}

func (p *pass) place(f field) place { return place{p.record, p.header.titles[f]} }

func (p place) fault(err error) error { return p.record.fault(p.column, err) }
