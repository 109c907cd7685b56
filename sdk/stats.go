package sdk

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/valid"
)

const day = 24 * time.Hour

// StatsQuery selects accounts and a period.
type StatsQuery struct {
	Scope Scope

	// Days is the number of UTC days that end with today. The default is 7.
	// Archived history is not counted.
	Days int `validate:"gte=0,lte=366"`
}

// AccountStats is an account's activity over a period.
type AccountStats struct {
	Account  string
	Merchant string

	// Days has every day of the period, oldest first.
	Days []DayStats

	// Webhooks counts the period's requests.
	Webhooks map[Verdict]int

	// LastWebhookAt is the latest authentic webhook about a payment, also before
	// the period; zero if there is none outside the archive.
	LastWebhookAt time.Time

	// Cases counts what awaits a person now.
	Cases map[CaseKind]int

	// Failing is set if the account's status calls get no answer now.
	Failing *FailingAccount
}

// DayStats is the successful payments that were received on one UTC day.
type DayStats struct {
	Day      time.Time
	Payments int

	// Polled is how many of them polling found before any webhook came.
	Polled int

	// Totals has one sum for each currency.
	Totals []Money
}

// Stats returns each account's recent activity, by merchant and name.
func (c *Client) Stats(ctx context.Context, q StatsQuery) ([]AccountStats, error) {
	if err := valid.Struct(q); err != nil {
		return nil, err
	}
	accounts, err := c.inScope(ctx, q.Scope, "")
	if err != nil {
		return nil, err
	}
	days := cmp.Or(q.Days, 7)
	since := c.config.Now().UTC().Truncate(day).AddDate(0, 0, 1-days)
	keys := store.Keys(accounts)

	var (
		totals   []store.DayTotal
		verdicts []store.VerdictCount
		latest   []store.LastWebhook
		cases    []store.CaseCount
		failing  map[string]FailingAccount
	)
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(generalConnections / 2)
	reads.Go(func() (err error) { totals, err = c.general.DayTotals(readCtx, keys, since); return err })
	reads.Go(func() (err error) { verdicts, err = c.general.CountWebhooks(readCtx, keys, since); return err })
	reads.Go(func() (err error) { latest, err = c.general.LastWebhooks(readCtx, keys); return err })
	reads.Go(func() (err error) { cases, err = c.general.CountCases(readCtx); return err })
	reads.Go(func() (err error) { failing, err = c.failingAccounts(readCtx, accounts); return err })
	if err := reads.Wait(); err != nil {
		return nil, fmt.Errorf("read statistics: %w", err)
	}

	stats := make([]AccountStats, len(accounts))
	byKey := make(map[string]*AccountStats, len(accounts))
	for i, account := range accounts {
		stats[i] = AccountStats{Account: account.Name, Merchant: account.Merchant, Webhooks: map[Verdict]int{}, Cases: map[CaseKind]int{}}
		for n := range days {
			stats[i].Days = append(stats[i].Days, DayStats{Day: since.AddDate(0, 0, n)})
		}
		if f, ok := failing[account.Key]; ok {
			stats[i].Failing = &f
		}
		byKey[account.Key] = &stats[i]
	}
	for _, total := range totals {
		// A receiver whose clock is ahead may already be in tomorrow.
		byKey[total.AccountKey].Days[min(int(total.Day.Sub(since)/day), days-1)].add(total)
	}
	for _, count := range verdicts {
		byKey[count.AccountKey].Webhooks[count.Verdict] = count.Count
	}
	for _, webhook := range latest {
		byKey[webhook.AccountKey].LastWebhookAt = webhook.At
	}
	for _, count := range cases {
		if account, visible := byKey[count.AccountKey]; visible {
			account.Cases[count.Kind] = count.Count
		}
	}
	return stats, nil
}

func (d *DayStats) add(total store.DayTotal) {
	d.Payments += total.Payments
	d.Polled += total.Polled
	if total.Currency == "" {
		return
	}
	for i := range d.Totals {
		if d.Totals[i].Currency == total.Currency {
			d.Totals[i].Minor += total.Amount
			return
		}
	}
	d.Totals = append(d.Totals, Money{Minor: total.Amount, Currency: total.Currency})
}
