package console

import (
	"slices"

	"github.com/payonce/payonce/sdk"
)

// rejections are the verdicts that blame the sender. A 503 is the receiver's fault.
var rejections = []sdk.Verdict{sdk.VerdictNotAuthentic, sdk.VerdictStale, sdk.VerdictWrongMethod, sdk.VerdictTooLarge}

// activity is an account's figures for a period.
type activity struct {
	Payments, Polled               int
	Requests, Duplicates, Rejected int

	// Totals has one sum for each currency.
	Totals []sdk.Money
}

func sumActivity(account sdk.AccountStats) activity {
	a := activity{Duplicates: account.Webhooks[sdk.VerdictDuplicate]}
	for _, day := range account.Days {
		a.Payments += day.Payments
		a.Polled += day.Polled
		for _, total := range day.Totals {
			a.add(total)
		}
	}
	for verdict, n := range account.Webhooks {
		a.Requests += n
		if slices.Contains(rejections, verdict) {
			a.Rejected += n
		}
	}
	return a
}

func (a *activity) add(amount sdk.Money) {
	if i := slices.IndexFunc(a.Totals, func(m sdk.Money) bool { return m.Currency == amount.Currency }); i >= 0 {
		a.Totals[i].Minor += amount.Minor
		return
	}
	a.Totals = append(a.Totals, amount)
}
