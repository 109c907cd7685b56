package console

import (
	"time"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk"
)

// periodSum is the money of all the visitor's accounts in a period.
type periodSum struct {
	sdk.Totals
	Name string

	// URL is the list that has the same sum.
	URL string
}

// periodSums returns today, yesterday, this month and last month.
func (v *visit) periodSums() ([]periodSum, error) {
	today := v.now().In(v.location)
	thisMonth := 1 - today.Day()
	lastMonth := thisMonth - clock.Midnight(today, thisMonth-1, v.location).Day()

	var sums []periodSum
	// first and last count days from today.
	for _, p := range []struct {
		name        string
		first, last int
	}{
		{v.say("period.today"), 0, 0}, {v.say("period.yesterday"), -1, -1},
		{v.say("period.this_month"), thisMonth, 0}, {v.say("period.last_month"), lastMonth, thisMonth - 1},
	} {
		from, last := clock.Midnight(today, p.first, v.location), clock.Midnight(today, p.last, v.location)
		totals, err := v.client.Totals(v.r.Context(), sdk.PaymentQuery{Scope: v.access.scope(), From: from, Until: clock.Midnight(last, 1, v.location)})
		if err != nil {
			return nil, err
		}
		sums = append(sums, periodSum{
			Totals: totals, Name: p.name, URL: v.mount.link("/payments", "from", from.Format(time.DateOnly), "until", last.Format(time.DateOnly)),
		})
	}
	return sums, nil
}
