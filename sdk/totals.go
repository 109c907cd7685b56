package sdk

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Totals adds up a period. A payment and its fee count on the day that it was paid,
// and a refund on the day that it went back.
type Totals struct {
	// Listed is the number of payments that [Client.Payments] shows: also the
	// failed, the unconfirmed and the imported, which are in no sum.
	Listed int

	// Imported is how many of them came from [Client.MarkSettled].
	Imported int

	// Payments is how many brought money, and Polled how many of those polling
	// found before any webhook came.
	Payments, Polled int

	// Sums has one entry for each currency, in alphabetical order, and then the same for test money.
	Sums []Sums
}

// Sums is the money of one currency.
type Sums struct {
	// Test means that this money is not real.
	Test bool

	Payments int

	// Received is all that came in, before fees. Credited is the payments that the
	// success handler has committed, each in full. Refunded is what went back, of
	// these payments or of earlier ones.
	Received, Credited, Refunded Money

	// Fees adds up the fees that are known. UnknownFees counts the other payments.
	Fees        Money
	UnknownFees int

	// ReturnedFees came back with the refunds.
	ReturnedFees Money

	// Net is Received less Refunded and Fees, plus ReturnedFees. It has an empty
	// Currency while any fee is unknown.
	Net Money
}

// DayTotals is the payments of one day.
type DayTotals struct {
	// Day is the day's first instant.
	Day time.Time
	Totals
}

// MerchantTotals is the payments of one merchant's accounts.
type MerchantTotals struct {
	Merchant string
	Totals
}

// Totals counts and adds up all that [Client.Payments] lists for a query, whatever
// its Limit and Cursor, and the period's refunds. A long period costs little more than a short one.
func (c *Client) Totals(ctx context.Context, q PaymentQuery) (Totals, error) {
	var totals Totals
	err := c.sum(ctx, q, periodOf(q), false, func(_ accounts.Record, row reports.Total) { totals.add(row) })
	return totals, err
}

// mostDays is ten years.
const mostDays = 3660

// TotalsByDay is [Client.Totals] for every day from q.From to q.Until, oldest first.
// Both are required. Days are those of zone, or of UTC if it is nil.
func (c *Client) TotalsByDay(ctx context.Context, q PaymentQuery, zone *time.Location) ([]DayTotals, error) {
	if q.From.IsZero() || q.Until.IsZero() || q.Until.Sub(q.From) > mostDays*day {
		return nil, valid.Error("PaymentQuery.From", "and Until are required, at most ten years apart")
	}
	zone = cmp.Or(zone, time.UTC)
	period := periodOf(q)
	var days []DayTotals
	var bounds []time.Time
	for start := clock.Midnight(period[0].In(zone), 0, zone); start.Before(period[1]); start = clock.Midnight(period[0].In(zone), len(days), zone) {
		days, bounds = append(days, DayTotals{Day: start}), append(bounds, start)
	}
	if len(days) == 0 {
		return nil, nil
	}
	bounds[0] = period[0]
	err := c.sum(ctx, q, append(bounds, period[1]), false, func(_ accounts.Record, row reports.Total) { days[row.Interval].add(row) })
	return days, err
}

// TotalsByMerchant is [Client.Totals] for each merchant that has such payments, by name.
func (c *Client) TotalsByMerchant(ctx context.Context, q PaymentQuery) ([]MerchantTotals, error) {
	byName := make(map[string]Totals)
	err := c.sum(ctx, q, periodOf(q), true, func(account accounts.Record, row reports.Total) {
		totals := byName[account.Merchant]
		totals.add(row)
		byName[account.Merchant] = totals
	})
	var merchants []MerchantTotals
	for name, totals := range byName {
		merchants = append(merchants, MerchantTotals{Merchant: name, Totals: totals})
	}
	slices.SortFunc(merchants, func(a, b MerchantTotals) int { return cmp.Compare(a.Merchant, b.Merchant) })
	return merchants, err
}

// periodOf gives a query both bounds, in years that Postgres and the stored sums share.
func periodOf(q PaymentQuery) []time.Time {
	earliest, latest := time.Unix(0, 0), time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
	middle := func(times ...time.Time) time.Time {
		slices.SortFunc(times, time.Time.Compare)
		return times[1].Truncate(time.Microsecond)
	}
	from := middle(earliest, q.From, latest)
	if q.Until.IsZero() {
		return []time.Time{from, latest}
	}
	return []time.Time{from, middle(from, q.Until, latest)}
}

func (c *Client) sum(ctx context.Context, q PaymentQuery, bounds []time.Time, byAccount bool, add func(accounts.Record, reports.Total)) error {
	if err := valid.Struct(q); err != nil {
		return err
	}
	filter := reports.Filter{Bounds: bounds}
	byKey := make(map[string]accounts.Record)
	if byAccount || q.Scope.merchants != nil || q.Account != "" {
		known, err := c.inScope(ctx, q.Scope, q.Account)
		if err != nil {
			return err
		}
		filter.AccountKeys = accounts.Keys(known)
		for _, account := range known {
			byKey[account.Key] = account
		}
	}
	rows, err := c.totalRows(ctx, filter)
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row reports.Total) bool { return q.State != "" && q.State != row.State })
	if q.State == StateRefunded {
		credited, err := reports.RefundedAfterCredit(ctx, c.general, filter)
		if err != nil {
			return fmt.Errorf("add up refunded payments: %w", err)
		}
		rows = append(rows, credited...)
	}
	for _, row := range rows {
		if !q.WithoutImported || !row.Imported {
			add(byKey[row.AccountKey], row)
		}
	}
	return nil
}

func (c *Client) totalRows(ctx context.Context, filter reports.Filter) ([]reports.Total, error) {
	payments, err := reports.Totals(ctx, c.general, filter)
	if err != nil {
		return nil, fmt.Errorf("add up payments: %w", err)
	}
	refunds, err := reports.Refunds(ctx, c.general, filter)
	if err != nil {
		return nil, fmt.Errorf("add up refunds: %w", err)
	}
	return append(payments, refunds...), nil
}

// Add counts one more payment, with its refunds whatever their day.
func (t *Totals) Add(p Payment) {
	row := reports.Total{
		State: p.State, Currency: p.Amount.Currency, Imported: p.Source == SourceImport, Test: p.Test,
		Unconfirmed: !p.BroughtMoney(),
		Count:       1, Amount: p.Amount.Minor, Refunded: p.Refunded.Minor, Fees: p.Fee.Minor, ReturnedFees: p.ReturnedFee.Minor,
	}
	if p.Source == SourcePoll {
		row.Polled = 1
	}
	if p.Fee.Currency != "" {
		row.FeesKnown = 1
	}
	t.add(row)
}

func (t *Totals) add(row reports.Total) {
	t.Listed += row.Count
	if row.Imported {
		t.Imported += row.Count
	}
	if row.Imported || row.Unconfirmed || row.State == StateFailed {
		return
	}
	t.Payments += row.Count
	t.Polled += row.Polled
	if row.Currency == "" {
		return
	}
	i, found := slices.BinarySearchFunc(t.Sums, row, func(s Sums, row reports.Total) int {
		switch {
		case s.Test == row.Test:
			return cmp.Compare(s.Received.Currency, row.Currency)
		case s.Test:
			return 1
		default:
			return -1
		}
	})
	if none := (Money{Currency: row.Currency}); !found {
		t.Sums = slices.Insert(t.Sums, i, Sums{Test: row.Test, Received: none, Credited: none, Refunded: none, Fees: none, ReturnedFees: none})
	}
	s := &t.Sums[i]
	s.Payments += row.Count
	s.UnknownFees += row.Count - row.FeesKnown
	raise(&s.Received, row.Amount)
	raise(&s.Refunded, row.Refunded)
	raise(&s.Fees, row.Fees)
	raise(&s.ReturnedFees, row.ReturnedFees)
	if row.State == StateCredited {
		raise(&s.Credited, row.Amount)
	}
	if s.Net = (Money{}); s.UnknownFees == 0 {
		s.Net = net(s.Received, s.Refunded, s.Fees, s.ReturnedFees)
	}
}

// raise stops at the largest amount, so that one absurd payment turns no sum negative.
func raise(sum *Money, by int64) { sum.Minor += min(by, math.MaxInt64-max(sum.Minor, 0)) }

func net(received, refunded, fees, returnedFees Money) Money {
	return Money{Minor: received.Minor - refunded.Minor - fees.Minor + returnedFees.Minor, Currency: received.Currency}
}
