package statement

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// movement reads the current record. A row with no ID moved no money, and either never
// got one or cannot be read: it feeds no figure, so it stops no file.
func (p *pass) movement() (paytype.LedgerRow, error) {
	status, err := p.status()
	if err != nil {
		return paytype.LedgerRow{}, err
	}
	row, err := p.readRow(status)
	if err != nil && status != paytype.StatusSucceeded {
		return paytype.LedgerRow{}, nil
	}
	return row, err
}

func (p *pass) readID(f field) (string, error) { return p.ids[f].read(p.cell(f), p.place(f)) }

func (p *pass) readRow(status paytype.Status) (row paytype.LedgerRow, err error) {
	row.Status = status
	if row.ID, err = p.readID(fieldID); err != nil {
		return row, err
	}
	if row.ID == "" {
		return row, p.place(fieldID).fault(errors.New("the id is missing"))
	}
	if row.At, err = p.time(); err != nil {
		return row, err
	}
	row.ProviderType = readable(p.cell(fieldType).text)
	if p.header.TypeFromID {
		row.ProviderType = row.ID[:len(row.ID)-len(strings.TrimLeftFunc(row.ID, unicode.IsLetter))]
	}
	meaning := layout.Type{Kind: paytype.LedgerPayment}
	if len(p.header.types) > 0 {
		meaning = p.header.types[fold(row.ProviderType)]
	}
	row.Kind = cmp.Or(meaning.Kind, paytype.LedgerUnknown)
	if err := p.readMoney(&row); err != nil {
		return row, err
	}
	// What is no income is matched to nothing, whatever its other ids say.
	for f, id := range [...]*string{fieldTransaction: &row.TransactionID, fieldReceipt: &row.Receipt, fieldReference: &row.Reference} {
		if id != nil && row.Kind != paytype.LedgerOther {
			if *id, err = p.readID(field(f)); err != nil {
				return row, err
			}
		}
	}
	if row.Kind == paytype.LedgerPayment && meaning.NoCheckout {
		row.TransactionID = cmp.Or(row.TransactionID, row.ID)
	}
	row.Payer = paytype.Payer{Name: readable(p.cell(fieldName).text), Phone: p.phone()}
	return row, nil
}

func (p *pass) status() (paytype.Status, error) {
	if !p.header.has(fieldStatus) {
		return paytype.StatusSucceeded, nil
	}
	word := p.cell(fieldStatus).text
	status, known := p.header.statuses[fold(word)]
	if !known {
		return "", p.place(fieldStatus).fault(fmt.Errorf("the status %.40q does not say whether money moved: list it under paid, failed or pending in --columns", word))
	}
	return status, nil
}

func (p *pass) currency() (string, error) {
	unit := p.cell(fieldCurrency).text
	if unit == "" && p.header.CurrencyLabel != "" {
		unit = p.labelledCurrency
	}
	if unit == "" {
		return p.options.Currency, nil
	}
	currency, err := paytype.ParseCurrency(unit, p.options.Currency)
	if err != nil {
		return "", p.place(fieldCurrency).fault(err)
	}
	return currency, nil
}

// readMoney sets the row's amounts and direction. A payment that goes out, or a
// refund that comes in, is not what its type says, and becomes unknown.
func (p *pass) readMoney(row *paytype.LedgerRow) (err error) {
	if row.Gross.Currency, err = p.currency(); err != nil {
		return err
	}
	var signed [fieldCount]int64
	for _, f := range []field{fieldGross, fieldNet, fieldCredit, fieldDebit} {
		if signed[f], err = p.amounts.read(p.cell(f), &row.Gross.Currency); err != nil {
			return p.place(f).fault(err)
		}
	}
	// The fee of a payout or a transfer is in no figure, unless its amount is net of it.
	feeRead := !isBlank(p.cell(fieldFee))
	if signed[fieldFee], err = p.amounts.read(p.cell(fieldFee), &row.Gross.Currency); err != nil {
		if row.Kind != paytype.LedgerOther || p.header.has(fieldNet) && !p.header.has(fieldGross) {
			return p.place(fieldFee).fault(err)
		}
		feeRead = false
	}
	gross, net, credit, debit, fee := signed[fieldGross], signed[fieldNet], signed[fieldCredit], signed[fieldDebit], signed[fieldFee]
	if credit != 0 && debit != 0 {
		return p.place(fieldDebit).fault(errors.New("the row is both a debit and a credit"))
	}
	row.Outgoing = gross < 0 || net < 0 || credit < 0 || debit != 0
	if row.Kind == paytype.LedgerPayment && row.Outgoing || row.Kind == paytype.LedgerRefund && !row.Outgoing {
		row.Kind = paytype.LedgerUnknown
	}
	if feeRead {
		row.Fee = new(abs(fee))
	}

	source := fieldCredit
	switch {
	case p.header.has(fieldGross):
		source = fieldGross
	case p.header.has(fieldNet):
		source = fieldNet
	case !isBlank(p.cell(fieldDebit)) && credit == 0:
		source = fieldDebit
	}
	if isBlank(p.cell(source)) && row.Status == paytype.StatusSucceeded {
		return p.place(source).fault(errors.New("the amount is missing"))
	}
	row.Gross.Minor = abs(signed[source])
	isSale := row.Kind == paytype.LedgerPayment || row.Kind == paytype.LedgerRefund
	switch {
	case source != fieldNet && isSale && row.Status == paytype.StatusSucceeded:
		return p.checkFigures(*row, abs(net))
	case source != fieldNet:
	case isSale && row.Fee == nil && row.Status == paytype.StatusSucceeded:
		return p.place(fieldFee).fault(errors.New("the fee is missing, so the gross amount is unknown: write 0 if there was none"))
	case isSale: // the fee is part of what the payer paid or got back, whichever its sign
		row.Gross.Minor = abs(net) + abs(fee)
	default: // a payout's fee comes on top of it
		row.Gross.Minor = abs(net + fee)
	}
	return nil
}

// checkFigures refuses a sale whose figures cannot all be true. Nothing tells which is wrong.
func (p *pass) checkFigures(row paytype.LedgerRow, net int64) error {
	hasNet := !isBlank(p.cell(fieldNet))
	switch {
	case row.Fee != nil && *row.Fee > row.Gross.Minor:
		return p.place(fieldFee).fault(errors.New("the fee is more than the amount"))
	case hasNet && net > row.Gross.Minor, hasNet && row.Fee != nil && net != row.Gross.Minor-*row.Fee:
		return p.place(fieldNet).fault(errors.New("the net amount is not the gross amount less the fee"))
	default:
		return nil
	}
}

func abs(n int64) int64 { return max(n, -n) }

// phone is empty if a spreadsheet has rounded it. That is no error: Excel does it to
// every international number in a CSV file, and nothing is matched by phone.
func (p *pass) phone() string {
	phone := p.cell(fieldPhone).text
	if number := strings.TrimSuffix(plainSpaces(phone), ".0"); groupedNumber.MatchString(number) || isDigits(number) {
		phone = strings.NewReplacer(" ", "", ",", "", ".", "").Replace(number)
	}
	switch {
	case isScientific(phone):
		return ""
	case p.header.InternationalPhones && len(phone) > 10 && isDigits(phone) && phone[0] != '0':
		return "+" + phone
	default:
		return readable(phone)
	}
}

// readable returns text for people, in a form that Postgres can store.
func readable(text string) string { return strings.ReplaceAll(ungarble(text), "\x00", "\uFFFD") }
