package statement

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// movement reads the current record. A row with no ID is an attempt that failed
// before it got one.
func (p *pass) movement() (row paytype.LedgerRow, err error) {
	if row.Status, err = p.status(); err != nil {
		return row, err
	}
	for f, id := range [...]*string{fieldID: &row.ID, fieldTransaction: &row.TransactionID, fieldReceipt: &row.Receipt, fieldReference: &row.Reference} {
		if *id, err = p.ids[f].read(p.cell(field(f)), p.place(field(f))); err != nil {
			return row, err
		}
	}
	if row.ID == "" && row.Status == paytype.StatusSucceeded {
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
	switch {
	case row.Kind == paytype.LedgerOther:
		row.Ref, row.Receipt = paytype.Ref{}, ""
	case row.Kind == paytype.LedgerPayment && meaning.NoCheckout:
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
	for _, f := range []field{fieldGross, fieldNet, fieldCredit, fieldDebit, fieldFee} {
		if signed[f], err = p.amounts.read(p.cell(f), &row.Gross.Currency); err != nil {
			return p.place(f).fault(err)
		}
	}
	gross, net, credit, debit, fee := signed[fieldGross], signed[fieldNet], signed[fieldCredit], signed[fieldDebit], signed[fieldFee]
	if credit != 0 && debit != 0 {
		return p.place(fieldDebit).fault(errors.New("the row is both a debit and a credit"))
	}
	row.Outgoing = gross < 0 || net < 0 || credit < 0 || debit != 0
	if row.Kind == paytype.LedgerPayment && row.Outgoing || row.Kind == paytype.LedgerRefund && !row.Outgoing {
		row.Kind = paytype.LedgerUnknown
	}
	if !isBlank(p.cell(fieldFee)) {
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
	if source != fieldNet {
		return nil
	}
	isSale := row.Kind == paytype.LedgerPayment || row.Kind == paytype.LedgerRefund
	switch {
	case abs(fee) > math.MaxInt64-abs(net):
		return p.place(fieldFee).fault(errors.New("the amount and its fee are too large"))
	case isSale && row.Fee == nil && row.Status == paytype.StatusSucceeded:
		return p.place(fieldFee).fault(errors.New("the fee is missing, so the gross amount is unknown: write 0 if there was none"))
	case isSale: // the fee is part of what the payer paid or got back, whichever its sign
		row.Gross.Minor = abs(net) + abs(fee)
	default: // a payout's fee comes on top of it
		row.Gross.Minor = abs(net + fee)
	}
	return nil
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
