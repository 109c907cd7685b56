package sdk

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/health"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/valid"
)

const day = 24 * time.Hour

// StatsQuery selects accounts and a period.
type StatsQuery struct {
	Scope Scope

	// Accounts are names or keys. None means every account in Scope; with thousands,
	// ask for a page of [Client.Accounts] at a time.
	Accounts []string

	// Days is the number of days that end with today. The default is 7.
	Days int `validate:"gte=0,lte=366"`

	// Location is the time zone of those days. The default is UTC.
	Location *time.Location `validate:"-"`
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

// DayStats is the successful payments that were received on one day, archived
// ones included and imported ones not.
type DayStats struct {
	Day      time.Time
	Payments int

	// Polled is how many of them polling found before any webhook came.
	Polled int

	// Totals has what was received in each currency.
	Totals []Money
}

// Stats returns each account's recent activity, by merchant and name.
func (c *Client) Stats(ctx context.Context, q StatsQuery) ([]AccountStats, error) {
	if err := valid.Struct(q); err != nil {
		return nil, err
	}
	known, err := c.inScope(ctx, q.Scope, q.Accounts...)
	if err != nil {
		return nil, err
	}
	days, zone := cmp.Or(q.Days, 7), cmp.Or(q.Location, time.UTC)
	today := c.config.Now().In(zone)
	bounds := make([]time.Time, days+1)
	for n := range bounds {
		bounds[n] = clock.Midnight(today, n+1-days, zone)
	}
	keys := accounts.Keys(known)

	var (
		totals   []reports.Total
		verdicts []reports.VerdictCount
		latest   []health.LastWebhook
		open     []cases.Count
		failing  []health.ProviderHealth
	)
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(generalConnections / 2)
	reads.Go(func() (err error) {
		totals, err = reports.Totals(readCtx, c.general, reports.Filter{AccountKeys: keys, Bounds: bounds, WithoutFailed: true})
		return err
	})
	reads.Go(func() (err error) {
		verdicts, err = reports.CountWebhooks(readCtx, c.general, keys, bounds[0])
		return err
	})
	reads.Go(func() (err error) { latest, err = health.LastWebhooks(readCtx, c.general, keys); return err })
	reads.Go(func() (err error) { open, err = cases.Counts(readCtx, c.general); return err })
	reads.Go(func() (err error) { failing, err = health.FailingProviders(readCtx, c.general); return err })
	if err := reads.Wait(); err != nil {
		return nil, fmt.Errorf("read statistics: %w", err)
	}

	stats := make([]AccountStats, len(known))
	byKey := make(map[string]*AccountStats, len(known))
	for i, account := range known {
		stats[i] = AccountStats{Account: account.Name, Merchant: account.Merchant, Webhooks: map[Verdict]int{}, Cases: map[CaseKind]int{}}
		stats[i].Days = make([]DayStats, days)
		for n := range days {
			stats[i].Days[n].Day = bounds[n]
		}
		byKey[account.Key] = &stats[i]
	}
	sums := make(map[*DayStats]Totals)
	for _, row := range totals {
		d := &byKey[row.AccountKey].Days[row.Interval]
		sum := sums[d]
		sum.add(row)
		sums[d] = sum
	}
	for d, sum := range sums {
		d.Payments, d.Polled = sum.Payments, sum.Polled
		for _, currency := range sum.Sums {
			d.Totals = append(d.Totals, currency.Received)
		}
	}
	for _, count := range verdicts {
		byKey[count.AccountKey].Webhooks[count.Verdict] = count.Count
	}
	for _, webhook := range latest {
		byKey[webhook.AccountKey].LastWebhookAt = webhook.At
	}
	for _, row := range failing {
		if account, visible := byKey[row.AccountKey]; visible {
			account.Failing = new(newFailingAccount(account.Account, row))
		}
	}
	for _, count := range open {
		if account, visible := byKey[count.AccountKey]; visible {
			account.Cases[count.Kind] = count.Count
		}
	}
	return stats, nil
}
