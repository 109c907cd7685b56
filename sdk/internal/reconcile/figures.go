package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// figures returns the provider's side of a period that has been surveyed, and its sums by currency.
func (s *survey) figures(ctx context.Context, p rules.Period) (figures paytype.Figures, sums []DaySum, err error) {
	if sums, err = s.ledger.Sums(ctx, []time.Time{p.Since, p.Until}); err != nil {
		return figures, nil, err
	}
	for _, sum := range sums {
		figures.Totals = append(figures.Totals, totals(sum))
	}
	oneSided, err := s.ledger.OneSided(ctx, p, maxListed)
	figures.Explained = earliest(slices.Concat(s.explained, oneSided))
	return figures, sums, err
}

// earliest returns as many findings as are listed, by time.
func earliest(found []paytype.Finding) []paytype.Finding {
	slices.SortStableFunc(found, func(a, b paytype.Finding) int { return a.At.Compare(b.At) })
	return found[:min(len(found), maxListed)]
}

// withFinding appends, and now and then drops what [earliest] would.
func withFinding(found []paytype.Finding, f paytype.Finding) []paytype.Finding {
	if found = append(found, f); len(found) == 2*maxListed {
		return earliest(found)
	}
	return found
}

func totals(sum DaySum) paytype.LedgerTotals {
	money := func(minor int64) paytype.Money { return paytype.Money{Minor: minor, Currency: sum.Currency} }
	return paytype.LedgerTotals{
		Gross: money(sum.Gross), Fees: money(sum.Fees), Refunds: money(sum.Refunds), ReturnedFees: money(sum.ReturnedFees),
		Payments: sum.Payments, UnknownFees: sum.UnknownFees, OtherIn: money(sum.OtherIn), OtherOut: money(sum.OtherOut),
	}
}

// InCurrenciesOf returns one side with zeros for the currencies that only the other has.
func InCurrenciesOf(side, other []paytype.LedgerTotals) []paytype.LedgerTotals {
	side = slices.Clone(side)
	for _, t := range other {
		i, found := slices.BinarySearchFunc(side, t, func(a, b paytype.LedgerTotals) int { return cmp.Compare(a.Gross.Currency, b.Gross.Currency) })
		if !found {
			side = slices.Insert(side, i, totals(DaySum{Currency: t.Gross.Currency}))
		}
	}
	return side
}

// OneSided returns a period's first movements that are no difference, and yet are in the sums of one side alone.
func (l Ledger) OneSided(ctx context.Context, p rules.Period, limit int) ([]paytype.Finding, error) {
	const counted, refundCounted = tables.CountedAt, tables.RefundCountedAt
	rows, err := pg.List[struct {
		Kind   paytype.FindingKind
		Reason paytype.Reason
		At     time.Time
		paytype.Ref
		ProviderID, Currency string
		Amount               int64
	}](ctx, l.query(`
		SELECT 'only_provider' AS kind, CASE source WHEN 'import' THEN 'imported' ELSE 'other_period' END AS reason,
			at, p.transaction_id, p.reference, provider_id, r.currency, gross AS amount
		FROM {rows} r, LATERAL (SELECT transaction_id, reference, source, claimed_at, paid_at FROM `+tables.AllPayments+` p WHERE id = r.payment_id LIMIT 1) p
		WHERE account_key = @account_key AND at >= @since AND at < @until AND NOT outgoing AND payment_id IS NOT NULL
			AND (source = 'import' OR `+counted+` < @since OR `+counted+` >= @until)
		UNION ALL
		SELECT 'only_ours', 'other_period', `+counted+`, transaction_id, reference, provider_id, currency, amount
		FROM `+tables.AllPayments+` p, LATERAL (SELECT provider_id, at FROM {rows} WHERE payment_id = p.id AND NOT outgoing LIMIT 1) r
		WHERE account_key = @account_key AND `+counted+` >= @since AND `+counted+` < @until AND source <> 'import' AND (at < @since OR at >= @until)
		UNION ALL
		SELECT 'only_ours', 'outside_provider', `+refundCounted+`, transaction_id, reference, '', currency, amount FROM `+tables.AllRefunds+` r
		WHERE account_key = @account_key AND `+refundCounted+` >= @since AND `+refundCounted+` < @until AND state = 'done' AND outside
		ORDER BY at LIMIT @limit`, pg.Args{"limit": limit}, pg.Fields(p)))
	var found []paytype.Finding
	for _, row := range rows {
		f := paytype.Finding{
			Kind: row.Kind, Reason: row.Reason, Refund: row.Reason == paytype.ReasonOutsideProvider, ProviderID: row.ProviderID, Ref: row.Ref, At: row.At,
		}
		if amount := (paytype.Money{Minor: row.Amount, Currency: row.Currency}); row.Kind == paytype.FindingOnlyOurs {
			f.Ours = amount
		} else {
			f.Theirs = amount
		}
		found = append(found, f)
	}
	return found, err
}
