package reports

import (
	"regexp"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// reading is one way to understand what a customer says: each of its clauses
// must be met by one of that clause's terms. One that ends in anyEnd is a beginning.
type reading [][]string

// rank is readings that are equally close. A row must fit one of them.
type rank []reading

func (r rank) matches(terms []string) bool {
	has := func(wanted string) bool {
		beginning, open := strings.CutSuffix(wanted, anyEnd)
		return slices.ContainsFunc(terms, func(term string) bool { return term == wanted || (open && strings.HasPrefix(term, beginning)) })
	}
	unmet := func(clause []string) bool { return !slices.ContainsFunc(clause, has) }
	return slices.ContainsFunc(r, func(r reading) bool { return !slices.ContainsFunc(r, unmet) })
}

// tsquery is [rank.matches] for the index.
func (r rank) tsquery() string {
	alternatives := make([]string, len(r))
	for i, reading := range r {
		alternatives[i] = reading.tsquery()
	}
	return strings.Join(alternatives, "|")
}

// tsquery needs no escapes, as terms have only letters and digits.
func (r reading) tsquery() string {
	clauses := make([]string, len(r))
	for i, terms := range r {
		clauses[i] = "('" + strings.Join(terms, "'|'") + "')"
	}
	return strings.ReplaceAll(strings.Join(clauses, "&"), anyEnd+"'", "':*")
}

const anyEnd = "*"

// shortestBeginning keeps a beginning from fitting most of the orders.
const shortestBeginning = 6

// longestLabel is the longest word that may only introduce an id, as "référence" does.
const longestLabel = 9

var (
	plainNumber  = regexp.MustCompile(`^[0-9]+$`)
	spokenAmount = regexp.MustCompile(`^([1-9][0-9]*|[1-9][0-9]{0,2}( [0-9]{3})+)$`)
	gluedUnit    = regexp.MustCompile(`^([0-9]+)([a-z]+)$`)
)

// readings returns the ranks of what some words may mean, best first. Guesses
// leave part of the words out, and are for when no rank finds anything.
func readings(words []string) (ranks []rank, guesses rank) {
	whole := reading{{term(idTerm, words...)}}
	parts, guesses := ofReference(words)
	words = withoutUnits(words)

	var near, far, amountOnly rank
	add := func(rest []string, amount ...[]string) {
		near = append(near, append(describe(rest, longPhone), amount...), append(reading{{term(idTerm, rest...)}}, amount...))
		far = append(far, append(describe(rest, shortPhone), amount...))
	}
	add(words)
	for from := range words {
		for to := from + 1; to <= len(words); to++ {
			if !spokenAmount.MatchString(strings.Join(words[from:to], " ")) {
				continue
			}
			amount := []string{term(amountTerm, words[from:to]...)}
			rest := slices.Concat(words[:from], words[to:])
			if len(rest) == 0 {
				amountOnly = append(amountOnly, reading{amount})
				continue
			}
			add(rest, amount)
			guesses = append(guesses, describe(rest, shortPhone), reading{{term(idTerm, rest...)}})
		}
	}
	if digits, letters := split(words); len(digits) > 0 && len(letters) > 0 {
		guesses = append(guesses, describe(digits, shortPhone))
	}
	for _, word := range words {
		if len(words) > 1 && (len(word) > longestLabel || strings.ContainsAny(word, "0123456789") && !plainNumber.MatchString(word)) {
			guesses = append(guesses, reading{{term(idTerm, word), term(partTerm, word)}})
		}
	}
	// Without a phone number, a far reading is a near one again.
	far = slices.DeleteFunc(far, func(r reading) bool {
		return slices.ContainsFunc(near, func(other reading) bool { return slices.EqualFunc(r, other, slices.Equal) })
	})
	return []rank{{whole}, near, far, amountOnly, {parts}}, guesses
}

// ofReference reads words as whole parts of a reference, and as a reference or a last part that is cut short.
func ofReference(words []string) (parts reading, cutShort rank) {
	for _, word := range words {
		parts = append(parts, []string{term(partTerm, word)})
	}
	if len(strings.Join(words, "")) >= shortestBeginning {
		cutShort = append(cutShort, reading{{term(idTerm, words...) + anyEnd}})
	}
	if last := len(words) - 1; len(words[last]) >= shortestBeginning {
		cutShort = append(cutShort, append(slices.Clone(parts[:last]), []string{parts[last][0] + anyEnd}))
	}
	return parts, cutShort
}

// describe reads letters as the payer's name, and digits as a phone or an order's number.
func describe(words []string, phoneLength int) reading {
	digits, letters := split(words)
	var clauses reading
	for _, word := range letters {
		clauses = append(clauses, []string{term(nameTerm, word)})
	}
	if number := strings.Join(digits, ""); number != "" {
		either := []string{ofNumber(number)}
		if len(number) >= shortPhone {
			either = append(either, ofPhone(number, phoneLength))
		}
		clauses = append(clauses, either)
	}
	return clauses
}

func split(words []string) (digits, letters []string) {
	for _, word := range words {
		if plainNumber.MatchString(word) {
			digits = append(digits, word)
		} else {
			letters = append(letters, word)
		}
	}
	return digits, letters
}

// withoutUnits drops the currency after an amount, as in "25 000 F CFA" or "25000F".
func withoutUnits(words []string) []string {
	isUnit := func(word string) bool {
		_, err := paytype.ParseCurrency(word, "XOF")
		return err == nil
	}
	var kept []string
	for _, word := range words {
		if parts := gluedUnit.FindStringSubmatch(word); parts != nil && isUnit(parts[2]) {
			word = parts[1]
		}
		if len(kept) == 0 || !plainNumber.MatchString(kept[len(kept)-1]) || !isUnit(word) {
			kept = append(kept, word)
		}
	}
	return kept
}
