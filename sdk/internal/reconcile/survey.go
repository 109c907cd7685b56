package reconcile

import (
	"cmp"
	"context"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// survey walks through what is not matched in a period, and writes nothing.
type survey struct {
	book
	q      pg.DB
	ledger Ledger
	known  rules.Coverage
	found  func(paytype.Finding)

	// tried holds payments as they would be with their rows' refunds booked.
	tried map[int64]*rules.Refundable

	// matched counts rows that agree though they are not yet stored as such.
	matched, dismissed int

	// explained are the first differences that a person has dismissed.
	explained []paytype.Finding
}

// look lets fn see the books at one moment.
func (b book) look(ctx context.Context, fn func(*survey) error) error {
	if b.draft != nil {
		return fn(&survey{book: b, q: b.draft.tx, ledger: b.draft.ledger, tried: map[int64]*rules.Refundable{}})
	}
	return b.Pool.InSnapshot(ctx, func(q pg.DB) error {
		ledger, err := openLedger(ctx, q, b.account.Key)
		if err != nil {
			return err
		}
		return fn(&survey{book: b, q: q, ledger: ledger, tried: map[int64]*rules.Refundable{}})
	})
}

func (s *survey) theirs(ctx context.Context, p rules.Period) error {
	for after := (rules.LedgerRow{}); ; {
		rows, err := s.ledger.Unsettled(ctx, p, after, batchSize)
		if err != nil || len(rows) == 0 {
			return err
		}
		found, err := compare(ctx, s.ledger, rows, s.Now())
		if err != nil {
			return err
		}
		if err := s.tryRefunds(ctx, found); err != nil {
			return err
		}
		var keys []string
		var payments []int64
		for _, f := range found {
			if key := f.caseKey(); key != "" {
				keys = append(keys, key)
			} else if id := f.inCase().ID; id != 0 {
				payments = append(payments, id)
			}
		}
		open, err := cases.Differences(ctx, s.q, s.account.Key, keys)
		if err != nil {
			return err
		}
		caseIDs, err := cases.IDsOfPayments(ctx, s.q, payments)
		if err != nil {
			return err
		}
		for _, f := range found {
			own := open[f.caseKey()]
			if p := f.inCase(); p.ID != 0 {
				own = cases.Difference{CaseID: caseIDs[p.ID], Dismissed: p.State == paytype.StateDismissed}
			}
			s.count(f, own)
		}
		after = rows[len(rows)-1]
	}
}

// tryRefunds marks the rows of refunds that could not be booked.
func (s *survey) tryRefunds(ctx context.Context, found []finding) error {
	var unread []rules.Payment
	for _, f := range found {
		if p := f.Payment; f.Outcome == rules.RowRefunds && s.tried[p.ID] == nil {
			s.tried[p.ID] = &rules.Refundable{Payment: rules.Payment{ID: p.ID, Status: p.Status, Amount: p.Amount, Currency: p.Currency}}
			unread = append(unread, s.tried[p.ID].Payment)
		}
	}
	if len(unread) > 0 {
		refunds, err := payments.Refunds(ctx, s.q, unread...)
		if err != nil {
			return err
		}
		for _, r := range refunds {
			s.tried[r.PaymentID].Keep(r)
		}
	}
	for i, f := range found {
		if f.Outcome != rules.RowRefunds {
			continue
		}
		if r, reason := s.tried[f.Payment.ID].Listed(f.listed(s.Now())); reason == "" {
			s.tried[f.Payment.ID].Keep(r)
		} else {
			found[i].Outcome, found[i].Reason = rules.RowDiffers, reason
		}
	}
	return nil
}

func (s *survey) count(f finding, own cases.Difference) {
	switch f.Outcome {
	case rules.RowApart, rules.RowUnpaid:
		return
	case rules.RowMatched, rules.RowFits, rules.RowRefunds:
		s.matched++
		return
	}
	// An announcement is in neither side's sums, and held money in both.
	if own.Dismissed && (f.row.Status == rules.StatusAnnounced || f.Outcome == rules.RowHeld) {
		s.dismissed++
		return
	}
	out := paytype.Finding{
		Kind: rules.FindingOf(f.Reason), Reason: cmp.Or(f.Reason, paytype.ReasonNoOrder), Refund: f.row.Outgoing, CaseID: own.CaseID,
		NextStep: rules.NextStepForRow(f.Match, s.draft != nil), ProviderID: f.row.ProviderID, Ref: f.ref(), Theirs: f.theirs(), At: f.row.At, Payer: payer(f.row),
	}
	if out.Kind == paytype.FindingDifferent {
		out.Ours = f.ours()
	}
	s.note(out, own.Dismissed)
}

func (s *survey) note(f paytype.Finding, dismissed bool) {
	if !dismissed {
		s.found(f)
		return
	}
	s.dismissed++
	f.Dismissed, f.NextStep = true, ""
	s.explained = withFinding(s.explained, f)
}

// inCase returns the payment whose case is the row's, if there is one.
func (f finding) inCase() rules.Booked {
	switch f.Outcome {
	case rules.RowHeld:
		return f.Payment
	case rules.RowUnconfirmed:
		return f.Placeholder
	default:
		return rules.Booked{}
	}
}

func (s *survey) ours(ctx context.Context, p rules.Period) error {
	for _, sort := range sorts {
		for after, more := (Unlisted{}), true; more; {
			page, err := s.absents(ctx, s.q, s.ledger, sort, p, s.known, after)
			if err != nil {
				return err
			}
			for _, a := range page {
				after = a.Unlisted
				s.note(paytype.Finding{
					Kind: paytype.FindingOnlyOurs, Reason: sort.reason, Refund: sort.reason == paytype.ReasonRefundNotListed, CaseID: a.known.CaseID,
					NextStep: rules.NextStepForAbsence(a.absence, sort.reason), Ref: paytype.Ref{TransactionID: a.TransactionID, Reference: a.Reference},
					Ours: paytype.Money{Minor: a.Amount, Currency: a.Currency}, At: a.Until,
				}, a.known.Dismissed)
			}
			more = len(page) == batchSize
		}
	}
	return nil
}
