package reports_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/reports"
	"github.com/payonce/payonce/sdk/internal/retention"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// requireTotals checks the first two days, for one account and for all, before and after a refresh.
func (r rig) requireTotals(want ...string) {
	r.t.Helper()
	for range 2 {
		for _, keys := range [][]string{nil, {"a"}} {
			totals, err := reports.Totals(r.t.Context(), r.pool, reports.Filter{
				AccountKeys: keys, Bounds: []time.Time{monday, monday.Add(day), monday.Add(2 * day)},
			})
			require.NoError(r.t, err)
			var got []string
			for _, t := range totals {
				got = append(got, fmt.Sprintf("%s: %d %s, %d less %d", []string{"monday", "tuesday"}[t.Interval], t.Count, t.State, t.Amount, t.Fees))
			}
			require.ElementsMatch(r.t, want, got)
		}
		r.refresh(later)
	}
}

func TestACommitAfterItsPeriodWasStoredCounts(t *testing.T) {
	r := newRig(t)
	r.claim("1", monday, paytype.StateCredited)
	slow := r.begin(`UPDATE payonce.payments SET fee = 7`)
	_, err := claim.Record(t.Context(), slow, webhook("2", monday, paytype.StateHeld))
	require.NoError(t, err)
	r.claim("3", monday, paytype.StateCredited)
	r.requireTotals("monday: 2 credited, 2000 less 0")
	require.Zero(t, r.count(`payonce.stale_periods`), "an open transaction holds nothing up")

	require.NoError(t, slow.Bun.Commit())
	r.requireTotals("monday: 2 credited, 2000 less 7", "monday: 1 held, 1000 less 0")
}

func TestACreditWritesNoNoteAndCountsHoweverLate(t *testing.T) {
	r := newRig(t)
	r.claim("1", monday, paytype.StateReceived)
	credit := r.begin(`UPDATE payonce.payments SET state = 'credited', reference = reference`)
	r.requireTotals("monday: 1 received, 1000 less 0")
	require.NoError(t, credit.Bun.Commit())
	require.Zero(t, r.count(`payonce.changed_rows`))
	r.requireTotals("monday: 1 credited, 1000 less 0")
	require.Zero(t, r.count(`payonce.stale_periods`))
}

func TestASuccessHidesAFailureOfAnotherPeriod(t *testing.T) {
	r := newRig(t)
	r.claim("1", monday, paytype.StateFailed)
	r.requireTotals("monday: 1 failed, 0 less 0")
	r.claim("1", monday.Add(day), paytype.StateCredited)
	r.requireTotals("tuesday: 1 credited, 1000 less 0")
	require.Zero(t, r.count(`payonce.totals WHERE state = 'failed'`))
}

func TestAnUnconfirmedHintIsListedAndFoundUntilItsSuccess(t *testing.T) {
	r := newRig(t)
	hint := rules.Payment{Subject: webhook("1", monday, "")[0].Subject, ClaimedAt: monday}
	require.NoError(t, r.pool.InTx(t.Context(), func(tx *pg.Tx) error { return payments.AddUnconfirmed(t.Context(), tx, hint) }))
	require.Equal(t, []string{"ORD-1"}, r.search("ord 1"))
	r.requireTotals("monday: 1 unconfirmed, 0 less 0")
	r.claim("1", monday.Add(day), paytype.StateReceived)
	r.requireTotals("tuesday: 1 received, 1000 less 0")
}

func TestTotalsFollowEveryChange(t *testing.T) {
	r := newRig(t)
	r.claim("1", monday, paytype.StateHeld)
	r.requireTotals("monday: 1 held, 1000 less 0")
	r.exec(`UPDATE payonce.payments SET reason = 'same_money'`)
	r.requireTotals("monday: 1 held, 0 less 0")
	r.exec(`UPDATE payonce.payments SET reason = '', state = 'credited', claimed_at = @at`, pg.Args{"at": monday.Add(day)})
	r.requireTotals("tuesday: 1 credited, 1000 less 0")

	r.exec(`DELETE FROM payonce.jobs`)
	_, err := retention.Archive(t.Context(), r.pool, later, nil)
	require.NoError(t, err)
	require.Equal(t, 1, r.count(`payonce.archived_payments`))
	require.Zero(t, r.count(`payonce.changed_rows`), "archiving makes nothing stale")
	r.exec(`UPDATE payonce.archived_payments SET fee = 7`)
	r.requireTotals("tuesday: 1 credited, 1000 less 7")
	r.exec(`DELETE FROM payonce.archived_payments`)
	r.requireTotals()
}

func TestTheClockOnlyDecidesWhatIsStored(t *testing.T) {
	r := newRig(t)
	r.claim("1", monday, paytype.StateCredited)
	r.refresh(monday.Add(14 * time.Minute))
	require.Zero(t, r.count(`payonce.totals`))
	r.refresh(later)
	require.NotZero(t, r.count(`payonce.totals`))
	r.claim("2", monday, paytype.StateCredited)
	r.refresh(monday.Add(-day))
	r.requireTotals("monday: 2 credited, 2000 less 0")
}

func TestARebuildMendsBothCaches(t *testing.T) {
	r := newRig(t)
	const claims = 200 // more periods than a first batch
	for i := range claims {
		r.claim(fmt.Sprint(i), monday.Add(time.Duration(i)*15*time.Minute), paytype.StateCredited)
	}
	r.refresh(later)
	r.exec(`UPDATE payonce.totals SET count = 99; DELETE FROM payonce.search_terms; SELECT payonce.rebuild_reports()`)
	for range 2 {
		counts, err := reports.CountWebhooks(t.Context(), r.pool, []string{"a", "b"}, monday.Add(time.Hour))
		require.NoError(t, err)
		require.Equal(t, []reports.VerdictCount{{AccountKey: "a", Verdict: paytype.VerdictAccepted, Count: claims - 4}}, counts)
		require.Equal(t, []string{"ORD-7"}, r.search("ord 7"))
		r.requireTotals("monday: 96 credited, 96000 less 0", "tuesday: 96 credited, 96000 less 0")
	}
	require.Zero(t, r.count(`payonce.stale_periods`)+r.count(`payonce.search_terms WHERE terms IS NULL`))
}

func TestWorkersAndWritersAtOnceLoseNothing(t *testing.T) {
	r := newRig(t)
	var writers, workers errgroup.Group
	for writer := range 3 {
		writers.Go(func() error {
			for i := range 40 {
				id := fmt.Sprint(writer, "-", i)
				if _, err := claim.Record(t.Context(), r.pool, webhook(id, monday.Add(time.Duration(i)*5*time.Minute), paytype.StateReceived)); err != nil {
					return err
				}
				for _, change := range []string{`state = 'credited'`, `fee = 1`} {
					if err := r.pool.Query(`UPDATE payonce.payments SET `+change+` WHERE transaction_id = @id`, pg.Args{"id": id}).Run(t.Context()); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	written := make(chan struct{})
	for range 2 {
		workers.Go(func() error {
			for {
				select {
				case <-written:
					return nil
				default:
					if err := reports.Refresh(t.Context(), r.pool, later); err != nil {
						return err
					}
				}
			}
		})
	}
	err := writers.Wait()
	close(written)
	require.NoError(t, workers.Wait())
	require.NoError(t, err)
	r.requireTotals("monday: 120 credited, 120000 less 120")
}

func TestAPaymentMovesToTheDayThatItWasPaid(t *testing.T) {
	r := newRig(t)
	claimed := monday.Add(day)
	r.claim("1", claimed, paytype.StateCredited)
	for _, paid := range []time.Time{monday, time.Unix(0, 0), claimed.Add(time.Hour), claimed.Add(day)} {
		r.exec(`UPDATE payonce.payments SET paid_at = @paid`, pg.Args{"paid": paid})
		weekday := rules.Payment{PaidAt: paid, ClaimedAt: claimed}.CountedAt().Weekday()
		r.requireTotals(strings.ToLower(weekday.String()) + ": 1 credited, 1000 less 0")
	}
}
