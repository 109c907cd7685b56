package statement

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/payonce/payonce/sdk/paytype"
)

// wholeUnits stands in for a currency that nobody has named.
const wholeUnits = "XOF"

// amountReader reads a file's amounts. It remembers what the point and the comma
// have meant, since "25.000" beside "2500.000" is not twenty-five thousand.
type amountReader struct {
	// asDecimal and asGrouping hold an amount that used each mark in that way.
	asDecimal, asGrouping map[string]string
}

// isBlank also takes the dash with which accounting formats fill a cell.
func isBlank(c cell) bool { return c.text == "" || c.text == "-" || c.text == "–" }

var (
	// writtenAmount is a sign or a unit, a number, and a unit or a sign.
	writtenAmount = regexp.MustCompile(`^([^0-9,]*)([0-9](?:[0-9 .,]*[0-9])?)([^0-9,]*)$`)
	groupedNumber = regexp.MustCompile(`^[1-9][0-9]{0,2}(?:( )[0-9]{3}(?: [0-9]{3})*|(,)[0-9]{3}(?:,[0-9]{3})*|(\.)[0-9]{3}(?:\.[0-9]{3})*)(?:([.,])([0-9]+))?$`)
	plainNumber   = regexp.MustCompile(`^([0-9]+)(?:([.,])([0-9]+))?$`)
)

// read returns signed minor units, and zero for a blank. A unit in the cell must be
// the row's currency, and names it if nothing else has.
func (a *amountReader) read(c cell, currency *string) (int64, error) {
	if isBlank(c) {
		return 0, nil
	}
	number, negative := strings.CutPrefix(c.text, "-")
	if !c.numeric && !isDigits(number) {
		var err error
		if number, negative, err = a.readWritten(c.text, currency); err != nil {
			return 0, err
		}
	}
	money, err := paytype.ParseMoney(number, cmp.Or(*currency, wholeUnits))
	switch {
	case err != nil && *currency == "":
		return 0, fmt.Errorf("%.40q is not an amount in whole units, and neither the file nor --currency names a currency", c.text)
	case money.Minor > paytype.MaxLedgerAmount:
		return 0, fmt.Errorf("%.40q is more than any wallet holds", c.text)
	case negative:
		return -money.Minor, err
	default:
		return money.Minor, err
	}
}

func (a *amountReader) readWritten(text string, currency *string) (number string, negative bool, err error) {
	parts := writtenAmount.FindStringSubmatch(strings.Map(plainMark, ungarble(text)))
	if isScientific(strings.TrimPrefix(text, "-")) {
		return "", false, fmt.Errorf("the amount %.40q may have been rounded: format this column as numbers, and save again", text)
	}
	if parts == nil || strings.HasSuffix(parts[1], ".") || strings.HasPrefix(text, "#") {
		return "", false, errNotAmount(text)
	}
	var sign string
	unit := strings.TrimSpace(strings.Map(func(r rune) rune {
		if strings.ContainsRune("+-()", r) {
			sign += string(r)
			return -1
		}
		return r
	}, parts[1]+parts[3]))
	if negative = sign == "-" || sign == "()"; !negative && sign != "" && sign != "+" {
		return "", false, errNotAmount(text)
	}
	if unit != "" {
		named, err := paytype.ParseCurrency(unit, *currency)
		if err != nil {
			return "", false, fmt.Errorf("in the amount %.40q: %w", text, err)
		}
		if *currency = cmp.Or(*currency, named); named != *currency {
			return "", false, fmt.Errorf("the amount %.40q is not in the row's currency, %s", text, *currency)
		}
	}
	number, err = a.readNumber(parts[2], cmp.Or(*currency, wholeUnits))
	return number, negative, err
}

// readNumber returns the number with no grouping, and a point before any decimals.
func (a *amountReader) readNumber(text, currency string) (string, error) {
	var whole, grouping, point, fraction string
	plain := plainNumber.FindStringSubmatch(text)
	if parts := groupedNumber.FindStringSubmatch(text); parts != nil {
		grouping, point, fraction = parts[1]+parts[2]+parts[3], parts[4], parts[5]
		whole = strings.ReplaceAll(strings.TrimSuffix(text, point+fraction), grouping, "")
		if plain != nil && hasDecimals(currency) && !a.groups(grouping) {
			return "", fmt.Errorf("in %.40q, %q may mark thousands or decimals of %s: save the amounts with no mark for thousands", text, grouping, currency)
		}
	} else if plain != nil {
		whole, point, fraction = plain[1], plain[2], plain[3]
	} else {
		return "", errNotAmount(text)
	}
	if a.asDecimal == nil {
		a.asDecimal, a.asGrouping = map[string]string{}, map[string]string{}
	}
	a.asDecimal[point], a.asGrouping[grouping] = text, text
	for _, mark := range []string{".", ","} {
		if a.asDecimal[mark] != "" && a.groups(mark) {
			return "", fmt.Errorf("%q marks decimals in %.40q and seems to mark thousands in %.40q: save all amounts in one format", mark, a.asDecimal[mark], a.asGrouping[mark])
		}
	}
	return strings.TrimSuffix(whole+"."+fraction, "."), nil
}

func (a *amountReader) groups(mark string) bool { return a.asGrouping[mark] != "" }

func hasDecimals(currency string) bool {
	return paytype.Money{Minor: 1, Currency: currency}.Decimal() != "1"
}

// plainMark gives the many spaces and minus signs of typography one form each.
func plainMark(r rune) rune {
	switch {
	case unicode.IsSpace(r), r == '\'', r == '’':
		return ' '
	case r == '−', r == '–':
		return '-'
	default:
		return r
	}
}

func errNotAmount(text string) error { return fmt.Errorf("%.40q is not an amount", text) }
