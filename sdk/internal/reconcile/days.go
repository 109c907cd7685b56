package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Days says which days agree and what differs, from what is stored. edges are the days'
// starts, and the last one's end.
func (k Reconciler) Days(
	ctx context.Context, account accounts.Record, edges []time.Time,
) (days []paytype.BookDay, found []paytype.Finding, figures paytype.Figures, err error) {
	days = make([]paytype.BookDay, len(edges)-1)
	period := rules.Period{Since: edges[0], Until: edges[len(days)]}
	err = book{Reconciler: k, account: account}.look(ctx, func(s *survey) (err error) {
		if s.known, err = knownPeriods(ctx, s.q, account.Key); err != nil {
			return err
		}
		for i := range days {
			days[i] = paytype.BookDay{Start: edges[i], State: paytype.DayUnchecked}
			if s.known.Covers(rules.Period{Since: edges[i], Until: edges[i+1]}) {
				days[i].State = paytype.DayAgrees
			}
		}
		s.found = func(f paytype.Finding) {
			i, exact := slices.BinarySearchFunc(edges, f.At, time.Time.Compare)
			if !exact {
				i--
			}
			// On a day that nobody has compared, only a case is a difference.
			differs := f.CaseID != "" || s.known.Covers(rules.Period{Since: edges[i], Until: edges[i+1]})
			if day := &days[i]; differs {
				day.State, day.Differences = paytype.DayDiffers, day.Differences+1
			}
			// The provider's rows are in its totals all the same.
			if differs || f.Kind != paytype.FindingOnlyOurs {
				found = withFinding(found, f)
			}
		}
		if err := s.theirs(ctx, period); err != nil {
			return err
		}
		if touched := s.known.Span().Within(period); !touched.Empty() {
			if err := s.ours(ctx, touched); err != nil {
				return err
			}
		}
		if figures, _, err = s.figures(ctx, period); err != nil {
			return err
		}
		sums, err := s.ledger.Sums(ctx, edges)
		for _, sum := range sums {
			days[sum.Day].Totals = append(days[sum.Day].Totals, totals(sum))
		}
		return err
	})
	return days, earliest(found), figures, err
}
