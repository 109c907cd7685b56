package sdk_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

func (r *rig) totals(q sdk.PaymentQuery) sdk.Totals {
	r.t.Helper()
	totals, err := r.Client.Totals(r.t.Context(), q)
	require.NoError(r.t, err)
	return totals
}

// addUp is the totals of a list, payment by payment.
func (r *rig) addUp(q sdk.PaymentQuery) (totals sdk.Totals) {
	r.t.Helper()
	q.Limit = 1000
	page, err := r.Client.Payments(r.t.Context(), q)
	require.NoError(r.t, err)
	require.Empty(r.t, page.Next)
	for _, p := range page.Items {
		totals.Add(p)
	}
	return totals
}

func (r *rig) counter() (count func()) {
	worker := r.newWorker(r.Client, r.worker)
	return func() { require.NoError(r.t, worker.CountTotals(r.t.Context())) }
}

func TestTotalsTellTheSumsApartInTheAskedZone(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[1].Merchant = "other" })
	benin, err := time.LoadLocation("Africa/Porto-Novo")
	require.NoError(t, err)
	first := time.Date(2041, 3, 1, 0, 0, 0, 0, benin)
	r.Clock.Add(first.Add(-time.Second).Sub(r.Clock.Now()))
	r.settle(paid("february", ""))
	r.Clock.Add(time.Second)
	r.settle(failed("credited", "ORD-1"), paid("credited", "ORD-1"), paid("held", "ORD-1"), failed("failed", ""))
	require.Equal(t, 200, send(r.Client, "b", paid("waiting", "")))
	_, err = r.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: "a", TransactionID: "old", Amount: new(sdk.XOF(9))}})
	require.NoError(t, err)
	r.counter()()
	r.exec(`UPDATE payonce.payments SET fee = 50 WHERE reference = 'ORD-1'`)
	_, err = r.Client.RecordRefund(t.Context(), sdk.RefundRecord{
		Decision: sdk.Decision{By: "owner", Why: "one item"}, Account: "a", TransactionID: "held", Amount: new(sdk.XOF(2000)),
	})
	require.NoError(t, err)

	march := sdk.PaymentQuery{From: first, Until: first.AddDate(0, 1, 0)}
	require.Equal(t, sdk.Totals{Listed: 5, Imported: 1, Payments: 3, Sums: []sdk.Sums{{
		Payments: 3, Received: sdk.XOF(15000), Credited: sdk.XOF(5000), Refunded: sdk.XOF(2000), Fees: sdk.XOF(100), ReturnedFees: sdk.XOF(0), UnknownFees: 1,
	}}}, r.totals(march))
	merchants, err := r.Client.TotalsByMerchant(t.Context(), march)
	require.NoError(t, err)
	require.Len(t, merchants, 2)
	require.Equal(t, sdk.XOF(7900), merchants[0].Sums[0].Net)
	require.Equal(t, sdk.MerchantTotals{Merchant: "other", Totals: r.totals(sdk.PaymentQuery{Account: "b"})}, merchants[1])
	require.Equal(t, sdk.XOF(2950), r.payment("held").Net)
	require.Zero(t, r.payment("waiting").Net)
	require.Zero(t, r.totals(sdk.PaymentQuery{Scope: sdk.OnlyMerchants()}))
	require.Zero(t, r.totals(sdk.PaymentQuery{From: march.Until, Until: march.From}))

	stats, err := r.Client.Stats(t.Context(), sdk.StatsQuery{Accounts: []string{"a"}, Days: 2, Location: benin})
	require.NoError(t, err)
	require.Equal(t, []sdk.DayStats{
		{Day: first.AddDate(0, 0, -1), Payments: 1, Totals: []sdk.Money{sdk.XOF(5000)}},
		{Day: first, Payments: 2, Totals: []sdk.Money{sdk.XOF(10000)}},
	}, stats[0].Days)
	for days, accepted := range map[int]int{1: 4, 2: 5, 3: 5} {
		stats, err = r.Client.Stats(t.Context(), sdk.StatsQuery{Accounts: []string{"a"}, Days: days, Location: benin})
		require.NoError(t, err)
		require.Equal(t, map[sdk.Verdict]int{sdk.VerdictAccepted: accepted}, stats[0].Webhooks)
	}

	r.exec(`UPDATE payonce.payments SET amount = 9000000000000000000 WHERE status = 'succeeded'`)
	require.EqualValues(t, math.MaxInt64, r.totals(march).Sums[0].Received.Minor)
}

func TestTotalsEqualTheListWhateverHappensBetweenCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Accounts[1].Merchant = "other" })
	count, start := r.counter(), r.Clock.Now()
	random := rand.New(rand.NewPCG(1, 2))
	id := func() string { return fmt.Sprint(random.IntN(60)) }
	account := func() string { return []string{"a", "b"}[random.IntN(2)] }
	move := func(from, to string) {
		r.exec(fmt.Sprintf(`WITH moved AS (DELETE FROM payonce.%s WHERE id %% 3 = %d AND state IN ('credited', 'failed') RETURNING *)
			INSERT INTO payonce.%s SELECT * FROM moved`, from, random.IntN(3), to))
	}
	steps := []func(){
		func() { send(r.Client, account(), paid(id(), "ORD-"+id())) },
		func() { send(r.Client, account(), paid(id(), "")) },
		func() { send(r.Client, account(), failed(id(), "")) },
		func() {
			r.Clock.Add(time.Duration(random.Int64N(int64([]time.Duration{time.Hour, 3 * day}[random.IntN(2)]))))
		},
		func() {
			_, err := r.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: account(), TransactionID: id()}})
			require.NoError(t, err)
		},
		func() {
			r.exec(fmt.Sprintf(`UPDATE payonce.%s SET fee = %d, paid_at = claimed_at - interval '%d min' WHERE id %% 5 = %d AND status = 'succeeded' AND currency <> ''`,
				[]string{"payments", "archived_payments"}[random.IntN(2)], random.IntN(90), random.IntN(900), random.IntN(5)))
		},
		func() { r.deliver(hook{id: id()}) },
		func() { r.Drain(); move("payments", "archived_payments") },
		func() { move("archived_payments", "payments") },
		r.Drain, count,
	}
	moment := func() time.Time {
		at := start.Add(time.Duration(random.Int64N(int64(r.Clock.Now().Sub(start) + day))))
		return at.Truncate([]time.Duration{time.Microsecond, time.Hour}[random.IntN(2)])
	}
	for step := range 330 {
		steps[random.IntN(len(steps))]()
		if step%6 > 0 {
			continue
		}
		period := []time.Time{moment(), moment()}
		slices.SortFunc(period, time.Time.Compare)
		state := []sdk.State{"", sdk.StateCredited, sdk.StateReceived, sdk.StateHeld, sdk.StateFailed}[random.IntN(5)]
		for _, q := range []sdk.PaymentQuery{{}, {From: period[0], Until: period[1]}, {Account: account(), State: state, WithoutImported: true}} {
			require.Equal(t, r.addUp(q), r.totals(q), "step %d: %+v", step, q)
		}
	}
	require.NotZero(t, r.count(`payonce.totals`))

	// Bounds on the payments' own instants cut their quarters of an hour.
	page, err := r.Client.Payments(t.Context(), sdk.PaymentQuery{Limit: 20})
	require.NoError(t, err)
	for _, p := range page.Items {
		for _, q := range []sdk.PaymentQuery{{From: p.CountedAt()}, {Until: p.CountedAt()}} {
			require.Equal(t, r.addUp(q), r.totals(q))
		}
	}
	zone, err := time.LoadLocation("Asia/Kathmandu")
	require.NoError(t, err)
	// The first day is cut at From, and some payments were dated before the start.
	days, err := r.Client.TotalsByDay(t.Context(), sdk.PaymentQuery{From: start.Add(-day), Until: r.Clock.Now().Add(2 * day)}, zone)
	require.NoError(t, err)
	for _, d := range days {
		require.Equal(t, r.addUp(sdk.PaymentQuery{From: d.Day, Until: d.Day.Add(day)}), d.Totals)
	}

	// So many accounts are read in another way.
	query := sdk.StatsQuery{Days: 366, Location: zone}
	few, err := r.Client.Stats(t.Context(), query)
	require.NoError(t, err)
	r.exec(`INSERT INTO payonce.accounts (key, name, merchant) SELECT n, n, 'z' FROM generate_series(1, 50) n`)
	many, err := r.Client.Stats(t.Context(), query)
	require.NoError(t, err)
	require.Equal(t, few, many[:len(few)])
	require.Equal(t, r.count(`payonce.audit_log WHERE account_key = 'a' AND verdict = 'duplicate'`), few[0].Webhooks[sdk.VerdictDuplicate])
}

func TestPaymentsPageBothWays(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i := range 7 {
		require.Equal(t, 200, send(r.Client, []string{"a", "a", "b"}[i%3], paid(fmt.Sprint(i), "")))
		r.Clock.Add(time.Duration(i%2) * time.Second)
	}
	for _, idleAccounts := range []int{0, 5} {
		r.exec(fmt.Sprintf(`INSERT INTO payonce.accounts (key, name, merchant) SELECT n, n, '' FROM generate_series(1, %d) n`, idleAccounts))
		for _, limit := range []int{1, 3} {
			read := func(cursor string) sdk.Page[sdk.Payment] {
				page, err := r.Client.Payments(t.Context(), sdk.PaymentQuery{Limit: limit, Cursor: cursor})
				require.NoError(t, err)
				return page
			}
			pages := []sdk.Page[sdk.Payment]{read("")}
			for last := pages[0]; last.Next != ""; pages = append(pages, last) {
				last = read(last.Next)
			}
			var ids string
			for i, page := range pages {
				for _, p := range page.Items {
					ids += p.TransactionID
				}
				if i > 0 {
					require.Equal(t, pages[i-1], read(page.Previous))
				}
			}
			require.Equal(t, "6543210", ids)
			require.Empty(t, pages[0].Previous)
		}
	}
}

func TestTestMoneyIsSummedApart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.settle(paid("real", ""), paid("play-1", ""), paid("play-2", ""))
	r.exec(`UPDATE payonce.payments SET test = transaction_id <> 'real'`)
	var got []string
	for _, s := range r.totals(sdk.PaymentQuery{}).Sums {
		got = append(got, fmt.Sprint(s.Received, " ", s.Test))
	}
	require.Equal(t, []string{"5000 XOF false", "10000 XOF true"}, got)
}
