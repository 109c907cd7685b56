package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

// inParts returns an order of the usual price with one attempt for each amount. The first has been credited.
func inParts(amounts ...int64) Order {
	o := Order{Reference: orderRef, Total: price, Currency: "XOF"}
	for i, amount := range amounts {
		o.Attempts = append(o.Attempts, try(int64(i+1), asking(amount)))
	}
	o.Payments = []Payment{shop.Decide(o, pay(1, of(amounts[0])))}
	return o
}

func cancelledAt(at time.Time) func(*Order) {
	return func(o *Order) {
		for i := range o.Attempts {
			o.Attempts[i].WithdrawnAt = at
		}
		o.MarkedCancelled = true
	}
}

func TestAPartIsCreditedIfItFitsWhatRemains(t *testing.T) {
	t.Parallel()
	several := Policy{Declares: true, AllowSeveralPayments: true}
	firstRefunded := func(o *Order) { o.Payments[0].Refunded = o.Payments[0].Amount }
	pastItsDate := func(o *Order) { o.Link.ID, o.MarkedExpired = 1, true }
	for name, c := range map[string]struct {
		policy    Policy
		order     Order
		part      Payment
		reason    paytype.Reason
		remaining int64
	}{
		"a middle part":                 {shop, inParts(10_000, 5000), pay(2, of(5000)), "", 10_000},
		"the last part":                 {shop, inParts(10_000, 15_000), pay(2, of(15_000)), "", 0},
		"one franc too many":            {shop, inParts(10_000, 15_001), pay(2, of(15_001)), paytype.ReasonExceedsRemaining, 0},
		"whatever the settings":         {several, inParts(10_000, 15_001), pay(2, of(15_001)), paytype.ReasonExceedsRemaining, 0},
		"after the last":                {several, inParts(price, 5000), pay(2, of(5000)), paytype.ReasonOrderAlreadyPaid, 0},
		"a refund makes no room":        {shop, edited(inParts(10_000, price), firstRefunded), pay(2), paytype.ReasonExceedsRemaining, 0},
		"too much, released":            {shop, inParts(10_000, price), pay(2, releasedFrom(paytype.ReasonExceedsRemaining)), "", 0},
		"too much, released for less":   {shop, inParts(10_000, 5000), pay(2, releasedFrom(paytype.ReasonAmountDiffers)), paytype.ReasonExceedsRemaining, 0},
		"less than asked":               {shop, inParts(10_000, 5000), pay(2, of(4000)), paytype.ReasonAmountDiffers, 0},
		"less than asked, released":     {shop, inParts(10_000, 5000), pay(2, of(4000), releasedFrom(paytype.ReasonAmountDiffers)), "", 11_000},
		"partly refunded before":        {shop, inParts(10_000, 5000), pay(2, of(5000), refunded(1000)), "", 11_000},
		"another currency":              {shop, inParts(10_000, 5000), pay(2, of(5000), inEuros), paytype.ReasonExceedsRemaining, 0},
		"another site's":                {shop, inParts(10_000), pay(2, of(5000)), paytype.ReasonUndeclared, 0},
		"counter money, assigned":       {shop, inParts(10_000), pay(2, of(3000), orderless, assigned), "", 12_000},
		"after a cancellation":          {shop, edited(inParts(10_000, 5000), cancelledAt(noon)), pay(2, of(5000)), paytype.ReasonWithdrawn, 0},
		"just before a cancellation":    {shop, edited(inParts(10_000, 5000), cancelledAt(noon.Add(1))), pay(2, of(5000)), "", 10_000},
		"the last, racing cancellation": {shop, edited(inParts(10_000, 15_000), cancelledAt(noon.Add(1))), pay(2, of(15_000)), paytype.ReasonWithdrawn, 0},
		"after the link's date":         {shop, edited(inParts(10_000, 5000), pastItsDate), pay(2, of(5000)), paytype.ReasonWithdrawn, 0},
	} {
		decided := c.policy.Decide(c.order, c.part)
		require.Equal(t, c.reason, decided.Reason, name)
		require.Equal(t, c.reason == "", decided.Part, name)
		require.Equal(t, c.remaining, decided.Remaining, name)
	}
}

func TestALinksWindowEndsAtItsDate(t *testing.T) {
	t.Parallel()
	dated := Link{ID: 1, ExpiresAt: noon}
	require.Equal(t, noon, dated.Until(noon.Add(time.Hour)))
	require.Equal(t, noon.Add(-time.Hour), dated.Until(noon.Add(-time.Hour)))
	require.Equal(t, noon, Link{}.Until(noon))

	waiting := Order{Link: dated}
	require.Equal(t, noon, waiting.NextLookAtLink(noon.Add(-time.Hour)))
	require.Equal(t, noon.Add(2*time.Hour), waiting.NextLookAtLink(noon.Add(time.Hour)))
	require.Zero(t, edited(waiting, expired).NextLookAtLink(noon))
}
