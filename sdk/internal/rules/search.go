package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/paytype"
)

// Reading is one way to understand what a customer says: each of its clauses
// must be met by one of that clause's terms. The search's migration lists the terms.
type Reading [][]string

// A phone number is known by its end, which is the same with or without a
// country's prefix. The ninth digit tells Côte d'Ivoire's networks apart.
const (
	shortPhone = 8
	longPhone  = 9
)

const (
	longestTerm  = 100
	longestLabel = 9
)

var (
	plainNumber  = regexp.MustCompile(`^[0-9]+$`)
	spokenAmount = regexp.MustCompile(`^([1-9][0-9]*|[1-9][0-9]{0,2}( [0-9]{3})+)$`)
	gluedUnit    = regexp.MustCompile(`^([0-9]+)([a-z]+)$`)
)

// Readings returns the ranks of what some words may mean, best first. Guesses
// leave part of the words out, and are for when no rank finds anything.
func Readings(words []string) (ranks [][]Reading, guesses []Reading) {
	if len(words) == 0 {
		return nil, nil
	}
	whole := Reading{{term("i", words...)}}
	words = withoutUnits(words)

	var near, far, amountOnly []Reading
	add := func(rest []string, amount ...[]string) {
		near = append(near, append(describe(rest, longPhone), amount...), append(Reading{{term("i", rest...)}}, amount...))
		far = append(far, append(describe(rest, shortPhone), amount...))
	}
	add(words)
	for from := range words {
		for to := from + 1; to <= len(words); to++ {
			if !spokenAmount.MatchString(strings.Join(words[from:to], " ")) {
				continue
			}
			amount := []string{term("a", words[from:to]...)}
			rest := slices.Concat(words[:from], words[to:])
			if len(rest) == 0 {
				amountOnly = append(amountOnly, Reading{amount})
				continue
			}
			add(rest, amount)
			guesses = append(guesses, describe(rest, shortPhone), Reading{{term("i", rest...)}})
		}
	}
	if digits, letters := split(words); len(digits) > 0 && len(letters) > 0 {
		guesses = append(guesses, describe(digits, shortPhone))
	}
	for _, word := range words {
		if len(words) > 1 && (len(word) > longestLabel || strings.ContainsAny(word, "0123456789") && !plainNumber.MatchString(word)) {
			guesses = append(guesses, Reading{{term("i", word)}})
		}
	}
	// Without a phone number, a far reading is a near one again.
	far = slices.DeleteFunc(far, func(r Reading) bool {
		return slices.ContainsFunc(near, func(other Reading) bool { return slices.EqualFunc(r, other, slices.Equal) })
	})
	return [][]Reading{{whole}, near, far, amountOnly}, guesses
}

// describe reads letters as the payer's name, and digits as a phone or an order's number.
func describe(words []string, phoneLength int) Reading {
	digits, letters := split(words)
	var reading Reading
	for _, word := range letters {
		reading = append(reading, []string{term("w", word)})
	}
	if number := strings.Join(digits, ""); number != "" {
		either := []string{term("n", strings.TrimLeft(number, "0"))}
		if len(number) >= shortPhone {
			either = append(either, term("p", number[max(len(number)-phoneLength, 0):]))
		}
		reading = append(reading, either)
	}
	return reading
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

func term(kind string, words ...string) string {
	runes := []rune(kind + strings.Join(words, ""))
	return string(runes[:min(len(runes), longestTerm)])
}
