package rules

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestAnOrdersPrice(t *testing.T) {
	check(t, []row[paytype.Money]{
		{"what was asked last", order(try(1), try(2, asking(9))).Due(), xof(9)},
		{"not a withdrawn attempt's", order(try(1), try(2, asking(9), withdrawn)).Due(), xof(price)},
		{"not the balance that was asked after a part", order(try(1), try(2, asking(9))).with(pay(1, of(100))).Due(), xof(price)},
		{"the new one, though the old was paid", order(try(1, withdrawn), try(2, asking(9))).with(pay(1)).Due(), xof(9)},
	})
}

func TestWhenAnOrderExpires(t *testing.T) {
	over := func(payments ...Payment) Order { return order(try(1, lapsed)).with(payments...) }
	check(t, []row[bool]{
		{"every attempt lapsed", over().Expires(noon), true},
		{"after a failure", over(pay(1, failure)).Expires(noon), true},
		{"despite another site's money", over(pay(2), pay(3, held(paytype.ReasonUndeclared))).Expires(noon), true},
		{"despite an open attempt that is withdrawn", order(try(1, withdrawn), try(2, lapsed)).Expires(noon), true},
		{"only once", edited(over(), expired).Expires(noon), false},
		{"not while an attempt is open", order(try(1), try(2, lapsed)).Expires(noon), false},
		{"not on a failure alone", order(try(1)).with(pay(1, failure)).Expires(noon), false},
		{"not once money came", over(pay(1, held(paytype.ReasonAmountDiffers))).Expires(noon), false},
		{"not even if that was dismissed", over(pay(1, dismissed)).Expires(noon), false},
		{"not if paid before adoption", edited(over(), adopted).Expires(noon), false},
		{"not if cancelled", order(try(1, lapsed, withdrawn)).Expires(noon), false},
		{"not if never declared", order().Expires(noon), false},
	})
}

func ranOut(p *Payment)  { p.ProviderStatus = "EXPIRED" }
func nextDay(p *Payment) { p.ClaimedAt = noon.AddDate(0, 0, 1) }

func TestALapseIsNotShownAsAFailure(t *testing.T) {
	state := func(p Payment) paytype.AttemptState {
		return OrderSnapshot{Order: order(try(1)).with(p), Policy: shop}.Status().Attempts[0].State
	}
	check(t, []row[paytype.AttemptState]{
		{"a refusal", state(pay(1, failure)), paytype.AttemptFailed},
		{"by the provider's word", state(pay(1, failure, ranOut)), paytype.AttemptLapsed},
		{"by the time", state(pay(1, failure, nextDay)), paytype.AttemptLapsed},
	})
}

func TestWhichFailuresTheAppHearsOf(t *testing.T) {
	check(t, []row[bool]{
		{"a declared attempt's", shop.Minds(order(try(1)), pay(1, failure)), true},
		{"a declared reference's", shop.Minds(order(try(1, withoutID)), pay(2, failure)), true},
		{"any, where nothing is declared", receiveOnly.Minds(order(), pay(1, failure)), true},
		{"not another site's", shop.Minds(order(try(1)), pay(2, failure)), false},
		{"not a withdrawn attempt's", shop.Minds(order(try(1, withdrawn)), pay(1, failure)), false},
		{"not a link's that the provider calls expired", shop.Minds(order(try(1)), pay(1, failure, ranOut)), false},
		{"not one that comes once the link is over", shop.Minds(order(try(1)), pay(1, failure, nextDay)), false},
		{"not a lapse, where nothing is declared", receiveOnly.Minds(order(), pay(1, failure, ranOut)), false},
		{"not a paid order's", shop.Minds(order(try(1), try(2)).with(pay(1, credited)), pay(2, failure)), false},
	})
}

func TestAPaymentClosesTheOtherStartedAttempts(t *testing.T) {
	o := order(try(1, started), try(2, started), try(3), try(4, started, lapsed), try(5, started, closed), try(6, started, linkless))
	require.Equal(t, []int64{2}, attemptIDs(o.Needless(pay(1))))
}
