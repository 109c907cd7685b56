package rules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestTheSameMoneyTwice(t *testing.T) {
	sameAs := func(p Payment, sameAggregator *bool, others ...Payment) string {
		var namesakes []Namesake
		for _, other := range others {
			namesakes = append(namesakes, Namesake{Payment: other, SameAggregator: sameAggregator})
		}
		return p.Among(Twins(p, namesakes)).SameAs
	}
	one, two, first := new(true), new(false), pay(1, credited)
	otherMoney := func(p *Payment) { p.OtherMoney = true }
	check(t, []row[string]{
		{"at one aggregator, whatever the amount", sameAs(pay(2, of(100), named("X")), one, first), "T1"},
		{"at two aggregators", sameAs(pay(2), two, first), ""},
		{"aggregator unknown, nothing differs", sameAs(pay(2), nil, first), "T1"},
		{"aggregator unknown, amount and reference missing", sameAs(pay(2, noAmount, named("")), nil, first), "T1"},
		{"aggregator unknown, another amount", sameAs(pay(2, of(100)), nil, first), ""},
		{"aggregator unknown, another currency", sameAs(pay(2, inEuros), nil, first), ""},
		{"aggregator unknown, another reference", sameAs(pay(2, named("X")), nil, first), ""},
		{"of two that wait, the later is the copy", sameAs(pay(2), one, pay(1)), "T1"},
		{"of two that wait, the earlier is not", sameAs(pay(1), one, pay(2)), ""},
		{"the later one was credited first", sameAs(pay(1), one, pay(2, credited)), "T2"},
		{"one not yet stored is the later", sameAs(pay(0), one, pay(1)), "T1"},
		{"a payment does not follow its own copy", sameAs(pay(1), one, pay(2, aCopy)), ""},
		{"nor one that was found to be other money", sameAs(pay(1), one, pay(2, credited, otherMoney)), ""},
		{"a third follows the original", sameAs(pay(3), one, first, pay(2, aCopy)), "T1"},
		{"other money can have a copy too", sameAs(pay(3), one, pay(2, credited, otherMoney)), "T2"},
		{"a person said that it is other money", sameAs(pay(2, otherMoney), one, first), ""},
		{"the original was refunded", sameAs(pay(2), one, pay(1, credited, refunded(price))), "T1"},
		{"the original was dismissed", sameAs(pay(2), one, pay(1, held(paytype.ReasonUndeclared), dismissed)), "T1"},
		{"a row without an order gives way to its webhook", sameAs(pay(2), one, pay(1, orderless)), ""},
		{"also once dismissed", sameAs(pay(2), one, pay(1, orderless, dismissed)), ""},
		{"but not once assigned", sameAs(pay(2), one, pay(1, orderless, assigned)), "T1"},
		{"nor once partly refunded", sameAs(pay(2), one, pay(1, orderless, refunded(1))), "T1"},
		{"nor while it is being refunded", sameAs(pay(2), one, pay(1, orderless, in(paytype.StateRefunding))), "T1"},
		{"nor to another row", sameAs(pay(2, fromLedger), one, pay(1, orderless)), "T1"},
	})
}

func TestARowThatGivesWayBecomesTheCopy(t *testing.T) {
	require.Equal(t, pay(2, fromLedger, aCopy), Displaced(pay(2, orderless), pay(1)))
}

func TestACopyOfACopyIsTheSameMoneyToo(t *testing.T) {
	second := pay(2, aCopy)
	third := pay(3, otherAccount, func(p *Payment) { p.TransactionID = second.TransactionID })
	require.True(t, third.Among(Twins(third, []Namesake{{Payment: second, SameAggregator: new(true)}})).Repeats())
}
