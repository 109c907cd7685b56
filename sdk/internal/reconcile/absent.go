package reconcile

import (
	"context"
	"slices"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// sort is payments or refunds.
type sort struct {
	unlisted func(Ledger, context.Context, rules.Period, Unlisted, int) ([]Unlisted, error)
	caseKey  func(int64) string
	reason   paytype.Reason
}

var sorts = []sort{
	{Ledger.UnlistedPayments, paymentCaseKey, paytype.ReasonPaymentNotListed},
	{Ledger.UnlistedRefunds, refundCaseKey, paytype.ReasonRefundNotListed},
}

// absent is a movement of ours that has no row.
type absent struct {
	Unlisted
	key     string
	absence rules.Absence

	// known is its case, if it has one.
	known cases.Difference
}

// absents returns a page of a period's movements that have no row.
func (b book) absents(
	ctx context.Context, q pg.DB, ledger Ledger, s sort, p rules.Period, known rules.Coverage, after Unlisted,
) ([]absent, error) {
	page, err := s.unlisted(ledger, ctx, p, after, batchSize)
	if err != nil {
		return nil, err
	}
	found, keys := make([]absent, len(page)), make([]string, len(page))
	for i, ours := range page {
		keys[i] = s.caseKey(ours.ID)
	}
	cases, err := cases.Differences(ctx, q, b.account.Key, keys)
	for i, ours := range page {
		found[i] = absent{Unlisted: ours, key: keys[i], absence: rules.Absent(ours.Period, known, b.Now()), known: cases[keys[i]]}
	}
	return found, err
}

func (a absent) needsCase() bool { return a.absence == rules.AbsentForGood && a.known.Finding == "" }

// openAbsent opens a case for each movement of a period that the provider will not list.
func (b book) openAbsent(ctx context.Context, p rules.Period, known rules.Coverage) error {
	if p.Empty() {
		return nil
	}
	for _, s := range sorts {
		for after, more := (Unlisted{}), true; more; {
			var page []absent
			err := b.within(ctx, func(tx *pg.Tx, ledger Ledger) (err error) {
				if page, err = b.absents(ctx, tx, ledger, s, p, known, after); err != nil || !slices.ContainsFunc(page, absent.needsCase) {
					return err
				}
				// A row that is matched from here on finds the case, and closes it.
				if err := ledger.Lock(ctx); err != nil {
					return err
				}
				if err := b.checkKept(ctx, tx); err != nil {
					return err
				}
				if page, err = b.absents(ctx, tx, ledger, s, p, known, after); err != nil {
					return err
				}
				return b.openPage(ctx, tx, s, page)
			})
			if err != nil {
				return err
			}
			if more = len(page) == batchSize; more {
				after = page[len(page)-1].Unlisted
			}
		}
	}
	return nil
}

func (b book) openPage(ctx context.Context, tx *pg.Tx, s sort, page []absent) error {
	for _, a := range page {
		if !a.needsCase() {
			continue
		}
		err := b.openCase(ctx, tx, cases.Case{
			Finding: a.key, Subject: a.Subject, Reason: s.reason, Detail: "no row around " + a.Until.UTC().Format("2006-01-02 15:04 UTC"),
			Amount: a.Amount, Currency: a.Currency,
		})
		if err != nil {
			return err
		}
	}
	return nil
}
