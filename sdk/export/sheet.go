package export

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/printable"
	"github.com/payonce/payonce/sdk"
)

// column is a header in English, which is a released format, and in French.
type column struct{ en, fr string }

// Add new columns at the end.
var (
	paymentColumns = []column{
		{"received_at", "Reçu le"}, {"time_zone", "Fuseau horaire"}, {"merchant", "Marchand"}, {"account", "Compte"}, {"transaction_id", "Transaction"},
		{"reference", "Commande"}, {"receipt", "N° de reçu"}, {"state", "Statut"}, {"reason", "Motif"}, {"amount", "Montant"}, {"currency", "Devise"},
		{"amount_unverified", "Montant non vérifié"}, {"declared_amount", "Montant attendu"}, {"declared_currency", "Devise attendue"},
		{"paid_at", "Payé le"}, {"credited_at", "Crédité le"}, {"source", "Signalé par"}, {"fee", "Frais"}, {"refunded", "Remboursé"}, {"net", "Net"},
		{"returned_fee", "Frais rendus"}, {"test", "Test"},
	}
	refundColumns = []column{
		{"refunded_at", "Remboursé le"}, {"time_zone", "Fuseau horaire"}, {"merchant", "Marchand"}, {"account", "Compte"}, {"transaction_id", "Transaction"},
		{"reference", "Commande"}, {"id", "Remboursement"}, {"amount", "Montant"}, {"currency", "Devise"}, {"returned_fee", "Frais rendus"},
		{"outside_provider", "Hors prestataire"}, {"source", "Origine"}, {"by", "Par"}, {"why", "Motif"}, {"test", "Test"},
	}
)

// formulaStart also looks after a comma or a semicolon: a spreadsheet that splits
// on the other separator starts a cell there, whatever the quoting.
var formulaStart = regexp.MustCompile(`(^|[,;])([\p{Zs}"]*[-+=@－＋＝＠])`)

// sheet writes CSV in which no cell can run as a formula or span lines.
type sheet struct {
	*csv.Writer
	french bool
	zone   *time.Location
}

func newSheet(w io.Writer, french bool, zone *time.Location) sheet {
	// csv.Writer adopts this buffer, and so flushes the mark with the first rows.
	buffer := bufio.NewWriter(w)
	s := sheet{Writer: csv.NewWriter(buffer), french: french, zone: zone}
	if french {
		// Without the byte order mark, Excel reads UTF-8 as Windows-1252.
		_, _ = buffer.WriteString("\uFEFF")
		s.Comma, s.UseCRLF = ';', true
	}
	return s
}

func (s sheet) writeHeader(columns []column) error {
	headers := make([]string, len(columns))
	for i, c := range columns {
		if headers[i] = c.en; s.french {
			headers[i] = c.fr
		}
	}
	return s.Write(headers)
}

func (s sheet) writeRefund(r sdk.Refund) error {
	return s.Write([]string{
		s.time(r.RefundedAt), inert(s.zone.String()), inert(r.Merchant), inert(r.Account), inert(r.TransactionID), inert(r.Reference), r.ID,
		s.number(r.Amount), r.Amount.Currency, s.number(r.ReturnedFee), strconv.FormatBool(r.OutsideProvider), string(r.Source),
		inert(r.By), inert(r.Why), strconv.FormatBool(r.Test),
	})
}

func (s sheet) writePayment(p sdk.Payment) error {
	if !p.BroughtMoney() {
		// No money came, or it counts under another payment, so nothing may be added up.
		p.Amount, p.Refunded, p.Fee, p.ReturnedFee, p.Net = sdk.Money{}, sdk.Money{}, sdk.Money{}, sdk.Money{}, sdk.Money{}
	}
	return s.Write([]string{
		s.time(p.ReceivedAt), inert(s.zone.String()), inert(p.Merchant), inert(p.Account), inert(p.TransactionID), inert(p.Reference),
		inert(p.Receipt), string(p.State), string(p.Reason), s.number(p.Amount), p.Amount.Currency, strconv.FormatBool(p.AmountUnverified),
		s.number(p.DeclaredAmount), p.DeclaredAmount.Currency, s.time(p.PaidAt), s.time(p.CreditedAt), string(p.Source),
		s.number(p.Fee), s.number(p.Refunded), s.number(p.Net), s.number(p.ReturnedFee), strconv.FormatBool(p.Test),
	})
}

func inert(text string) string { return formulaStart.ReplaceAllString(printable.Text(text), "$1'$2") }

func (s sheet) number(m sdk.Money) string {
	switch {
	case m.Currency == "":
		return ""
	case s.french:
		return strings.Replace(m.Decimal(), ".", ",", 1)
	default:
		return m.Decimal()
	}
}

func (s sheet) time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(s.zone).Format(time.DateTime)
}
