// Package layout describes the columns of an aggregator's statement, as data.
// Package statement reads the files, so an adapter that offers layouts compiles
// no spreadsheet code.
package layout

import (
	"errors"

	"github.com/payonce/payonce/sdk/paytype"
)

// Layout says what the cells of one kind of statement mean. Headers and words
// are compared without regard to case, accents, spaces or punctuation.
type Layout struct {
	// Name is shown to people, such as "wave-a".
	Name string

	// Aggregators are those that export it, by their [paytype.Description]. A file in
	// this layout is refused for an account at any other. None refuses nothing.
	Aggregators []string

	// Columns must all be in a row for it to be this layout's header.
	Columns Columns

	// Types gives the meaning of each word of the Type column. Any other word is
	// [paytype.LedgerUnknown]. If rows have no type, all money in is a payment.
	Types map[string]Type

	// TypeFromID takes the letters that begin a row's id as its type.
	TypeFromID bool

	// Statuses gives the meaning of each word of the Status column. Any other word
	// is an error. Without that column, every row succeeded.
	Statuses map[string]paytype.Status

	// CurrencyLabel finds the currency in a cell above the header: "Montant" reads
	// it from "Montant (XAF)".
	CurrencyLabel string

	// DayFirst says that the aggregator itself writes dates such as 05/01/2026,
	// with the day first.
	DayFirst bool

	// InternationalPhones says that phone numbers begin with a country's code, so
	// that a "+" that a spreadsheet dropped is put back.
	InternationalPhones bool
}

// Columns holds the header of each column, or "" if there is none. "Wallet#2" is
// the second column headed "Wallet", and "Compte*" the one that begins so. One
// column may serve several fields.
type Columns struct {
	// ID is the aggregator's id of the movement. It is required.
	ID string

	// TransactionID must be the very id that the payment's webhook carries. Leave
	// it out if in doubt: a payment claimed under another id is credited twice.
	TransactionID string

	// Receipt holds the payment's [paytype.Transaction.Receipt], and Reference the
	// merchant's order reference.
	Receipt, Reference string

	Type, Status string

	// Time is required. Clock holds the time of day, if Time has only the date.
	Time, Clock string

	// The amount is Gross; or else Net with Fee added; or else Credit or Debit.
	// Money went out if Gross or Net is negative, or if Debit is not zero.
	Gross, Net, Credit, Debit string

	Fee, Currency string

	PayerName, PayerPhone string
}

// Type is the meaning of an aggregator's word for a kind of row.
type Type struct {
	Kind paytype.LedgerKind

	// NoCheckout marks a payment that no checkout precedes, such as one to a printed
	// QR code. The row's id is then its transaction id, as it has no other.
	NoCheckout bool
}

// Validate reports what the layout lacks to make rows.
func (l *Layout) Validate() error {
	switch c := l.Columns; {
	case c.ID == "":
		return errors.New("no column is given for id")
	case c.Time == "":
		return errors.New("no column is given for time")
	case c.Gross == "" && c.Net == "" && c.Credit == "":
		return errors.New("no column is given for the amount: name gross, or net and fee, or credit")
	case c.Gross == "" && c.Net != "" && c.Fee == "":
		return errors.New("net needs fee, since amounts are compared gross")
	case (c.Status != "") != (len(l.Statuses) > 0):
		return errors.New("a status column and its words go together, as in status=Statut,paid=ACCEPTED,failed=REFUSED")
	case (c.Type != "" || l.TypeFromID) != (len(l.Types) > 0):
		return errors.New("a type column and its words go together, as in type=Service,payment=Vente,other=Retrait")
	default:
		return nil
	}
}
