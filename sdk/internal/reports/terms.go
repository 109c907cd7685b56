package reports

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// A term is one of these letters, and a value.
const (
	idTerm      = "i" // a reference, transaction id, receipt or email
	partTerm    = "r" // a part of a reference
	numberTerm  = "n" // an order's number
	phoneTerm   = "p" // the end of a phone number
	nameTerm    = "w" // a word of the payer's name
	amountTerm  = "a"
	accountTerm = "k"
)

// A phone number is known by its end, which is the same with or without a
// country's prefix. The ninth digit tells Côte d'Ivoire's networks apart.
const (
	shortPhone = 8
	longPhone  = 9
)

const (
	longestTerm = 100
	mostWords   = 16
)

// searchable is what a payment or an attempt is known by.
type searchable struct {
	ID            int64
	AccountKey    string
	Reference     string
	TransactionID string

	// OtherName is a payment's receipt, or what the provider calls an attempt.
	OtherName string

	Amount   int64
	Personal string
}

// terms has only letters and digits.
func (s searchable) terms() []string {
	payer, _ := claim.Personal(rules.Payment{Personal: s.Personal})
	phone := strings.Join(numbers(payer.Phone), "")
	terms := []string{ofAccount(s.AccountKey), ofPhone(phone, shortPhone), ofPhone(phone, longPhone)}
	if s.Amount > 0 {
		terms = append(terms, term(amountTerm, strconv.FormatInt(s.Amount, 10)))
	}
	if all := numbers(s.Reference); len(all) > 0 {
		terms = append(terms, ofNumber(all[len(all)-1]))
	}
	for _, id := range []string{s.Reference, s.TransactionID, s.OtherName, payer.Email} {
		terms = append(terms, term(idTerm, words(id)...))
	}
	if parts := words(s.Reference); len(parts) > 1 {
		for _, part := range parts[:min(len(parts), mostWords)] {
			terms = append(terms, term(partTerm, part))
		}
	}
	name := words(payer.Name)
	for _, word := range name[:min(len(name), mostWords)] {
		terms = append(terms, term(nameTerm, word))
	}
	// A letter alone stands for something that the row does not have.
	return slices.DeleteFunc(terms, func(t string) bool { return len(t) == 1 })
}

// words are in lower case, without accents or punctuation, for what is stored and what is typed.
func words(text string) []string {
	return strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r == '\'' || r == '’' || unicode.IsMark(r):
			return -1
		case r == 'º' || !unicode.In(r, unicode.Letter, unicode.Digit): // as in "nº 1042"
			return ' '
		default:
			return unicode.ToLower(r)
		}
	}, norm.NFD.String(text)))
}

func numbers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func term(letter string, words ...string) string {
	whole := letter + strings.Join(words, "")
	if len(whole) <= longestTerm {
		return whole
	}
	return strings.ToValidUTF8(whole[:longestTerm], "")
}

func ofNumber(digits string) string { return term(numberTerm, strings.TrimLeft(digits, "0")) }

func ofPhone(digits string, length int) string {
	return term(phoneTerm, digits[max(len(digits)-length, 0):])
}

// ofAccount is a digest, since keys that differ only in punctuation are different accounts.
func ofAccount(key string) string {
	sum := sha256.Sum256([]byte(key))
	return term(accountTerm, hex.EncodeToString(sum[:8]))
}
