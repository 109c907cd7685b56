package statement

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// field is a column's part in a row.
type field int

const (
	fieldID field = iota
	fieldTransaction
	fieldReceipt
	fieldReference
	fieldType
	fieldStatus
	fieldTime
	fieldClock
	fieldGross
	fieldNet
	fieldCredit
	fieldDebit
	fieldFee
	fieldCurrency
	fieldName
	fieldPhone
	fieldCount
)

// column ties a field to its key in [ParseColumns] and its header in a layout.
type column struct {
	key    string
	header *string
}

func columnsOf(c *layout.Columns) [fieldCount]column {
	return [...]column{
		fieldID: {"id", &c.ID}, fieldTransaction: {"transaction", &c.TransactionID},
		fieldReceipt: {"receipt", &c.Receipt}, fieldReference: {"reference", &c.Reference},
		fieldType: {"type", &c.Type}, fieldStatus: {"status", &c.Status},
		fieldTime: {"time", &c.Time}, fieldClock: {"clock", &c.Clock},
		fieldGross: {"gross", &c.Gross}, fieldNet: {"net", &c.Net},
		fieldCredit: {"credit", &c.Credit}, fieldDebit: {"debit", &c.Debit},
		fieldFee: {"fee", &c.Fee}, fieldCurrency: {"currency", &c.Currency},
		fieldName: {"name", &c.PayerName}, fieldPhone: {"phone", &c.PayerPhone},
	}
}

var (
	statusKeys = map[string]paytype.Status{"paid": paytype.StatusSucceeded, "failed": paytype.StatusFailed, "pending": paytype.StatusPending}
	kindKeys   = map[string]paytype.LedgerKind{"payment": paytype.LedgerPayment, "refund": paytype.LedgerRefund, "other": paytype.LedgerOther}
)

// ParseColumns reads the value of a --columns flag into a layout named "custom":
//
//	id=Référence,time=Date,gross=Montant,status=Etat,paid=OK,failed=Echec|Annulé
//
// The keys id, transaction, receipt, reference, type, status, time, clock, gross,
// net, credit, debit, fee, currency, name and phone each take a header, as in
// [layout.Columns]; receipt defaults to id. The keys paid, failed and pending take
// the words of the status column, and payment, refund and other those of the type
// column. A pair that holds a comma goes in double quotes.
func ParseColumns(spec string) (layout.Layout, error) {
	reader := csv.NewReader(strings.NewReader(spec))
	reader.TrimLeadingSpace = true
	lines, err := reader.ReadAll()
	if err != nil || len(lines) != 1 {
		return layout.Layout{}, errors.New(`write the columns on one line, as id=Référence,time=Date,"gross=Montant, TTC"`)
	}
	l := layout.Layout{Name: "custom", Types: map[string]layout.Type{}, Statuses: map[string]paytype.Status{}}
	for _, pair := range lines[0] {
		key, value, _ := strings.Cut(pair, "=")
		if err := setKey(&l, strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)); err != nil {
			return layout.Layout{}, fmt.Errorf("%.60q: %w", pair, err)
		}
	}
	if l.Columns.Receipt == "" {
		l.Columns.Receipt = l.Columns.ID
	}
	return l, l.Validate()
}

func setKey(l *layout.Layout, key, value string) error {
	if value == "" {
		return errors.New("write a key, then =, then a header or words")
	}
	if status, found := statusKeys[key]; found {
		return addWords(l.Statuses, value, status)
	}
	if kind, found := kindKeys[key]; found {
		return addWords(l.Types, value, layout.Type{Kind: kind})
	}
	var keys []string
	for _, c := range columnsOf(&l.Columns) {
		if c.key == key {
			if *c.header != "" {
				return fmt.Errorf("%s is given twice", key)
			}
			*c.header = value
			return nil
		}
		keys = append(keys, c.key)
	}
	keys = slices.Concat(keys, slices.Sorted(maps.Keys(statusKeys)), slices.Sorted(maps.Keys(kindKeys)))
	return fmt.Errorf("the key must be one of: %s", strings.Join(keys, ", "))
}

func addWords[Meaning any](meanings map[string]Meaning, words string, meaning Meaning) error {
	for word := range strings.SplitSeq(words, "|") {
		if _, taken := meanings[fold(word)]; taken {
			return fmt.Errorf("the word %q is given twice", word)
		}
		meanings[fold(word)] = meaning
	}
	return nil
}
