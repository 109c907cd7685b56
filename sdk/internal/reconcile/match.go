package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// book is one account's books.
type book struct {
	Reconciler
	account accounts.Record

	// draft is set in a dry run. It is a copy of the rows that is thrown away, and
	// nothing else is written.
	draft *draft

	// statement is the number of the one that is being kept, or zero, and stated how many
	// rows it had once they were stored.
	statement int64
	stated    int
}

type draft struct {
	tx     *pg.Tx
	ledger Ledger
}

// within runs fn in a transaction.
func (b book) within(ctx context.Context, fn func(*pg.Tx, Ledger) error) error {
	if b.draft != nil {
		return fn(b.draft.tx, b.draft.ledger)
	}
	return b.Pool.InTx(ctx, func(tx *pg.Tx) error {
		ledger, err := openLedger(ctx, tx, b.account.Key)
		if err != nil {
			return err
		}
		return fn(tx, ledger)
	})
}

// locked is within, for one writer of the account's rows at a time.
func (b book) locked(ctx context.Context, fn func(*pg.Tx, Ledger) error) error {
	return b.within(ctx, func(tx *pg.Tx, ledger Ledger) error {
		if b.draft == nil {
			if err := ledger.Lock(ctx); err != nil {
				return err
			}
		}
		return fn(tx, ledger)
	})
}

// finding is a row with its match.
type finding struct {
	row rules.LedgerRow
	rules.Match
}

func (f finding) result(now time.Time) RowResult {
	return RowResult{
		ID: f.row.ID, Revision: f.row.Revision, Outcome: f.Outcome, CaseKey: f.row.CaseKey, PaymentID: f.Payment.ID,
		Gave: f.row.Gave, ImpliedFee: f.ImpliedFee, DueAt: rules.NextMatch(f.row, f.Outcome, now),
	}
}

func (f finding) listed(now time.Time) rules.ListedRefund {
	return rules.ListedRefund{
		RowID: f.row.ProviderID, Gross: gross(f.row), Fee: *cmp.Or(f.row.Fee, new(int64)), ImpliedFee: f.ImpliedFee,
		Stated: !f.row.Confirmed, Whole: f.row.Whole, At: f.row.At, Now: now,
	}
}

// add stores rows and matches those that are new or have changed, which it counts.
func (b book) add(ctx context.Context, rows []rules.LedgerRow, wanted rules.Period) (news int, err error) {
	for batch := range slices.Chunk(distinct(rows), batchSize) {
		var found []finding
		err := b.locked(ctx, func(tx *pg.Tx, ledger Ledger) error {
			// Another file may have been kept since this one was checked.
			if b.statement != 0 {
				if err := ledger.checkConflicts(ctx, batch, wanted.Since.Location()); err != nil {
					return err
				}
			}
			ids, err := ledger.Add(ctx, batch, wanted, b.Now())
			if err == nil && b.statement != 0 {
				err = ledger.Attribute(ctx, b.statement, batch)
			}
			if err == nil {
				found, err = b.decide(ctx, tx, ledger, ids)
			}
			return err
		})
		if err != nil {
			return news, err
		}
		news += len(found)
		if err := b.followUp(ctx, found); err != nil {
			return news, err
		}
	}
	return news, nil
}

// markMissing is [Ledger.MarkMissing].
func (b book) markMissing(ctx context.Context, p rules.Period) error {
	if p.Empty() {
		return nil
	}
	return b.locked(ctx, func(_ *pg.Tx, ledger Ledger) error { return ledger.MarkMissing(ctx, p, b.Now()) })
}

// match looks at stored rows again.
func (b book) match(ctx context.Context, ids []int64) error {
	found, err := b.decideAlone(ctx, ids)
	if err != nil {
		return err
	}
	return b.followUp(ctx, found)
}

func (b book) decideAlone(ctx context.Context, ids []int64) (found []finding, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = b.locked(ctx, func(tx *pg.Tx, ledger Ledger) error {
		found, err = b.decide(ctx, tx, ledger, ids)
		return err
	})
	return found, err
}

// decide matches rows, and writes what follows that needs no payment's lock.
func (b book) decide(ctx context.Context, tx *pg.Tx, ledger Ledger, ids []int64) ([]finding, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := ledger.Rows(ctx, ids)
	if err != nil {
		return nil, err
	}
	now := b.Now()
	found, err := compare(ctx, ledger, rows, now)
	if err != nil {
		return nil, err
	}
	var busy map[int64]bool
	if b.draft == nil {
		if busy, err = addDetails(ctx, tx, found); err != nil {
			return nil, err
		}
		if err := b.report(ctx, tx, found); err != nil {
			return nil, err
		}
	}
	results := make([]RowResult, len(found))
	for i, f := range found {
		results[i] = f.result(now)
		if busy[f.Payment.ID] {
			results[i].DueAt = now.Add(time.Second)
		}
	}
	return found, ledger.Save(ctx, results)
}

// compare asks the rules about each row, and writes nothing.
func compare(ctx context.Context, ledger Ledger, rows []rules.LedgerRow, now time.Time) ([]finding, error) {
	ours, err := ledger.Ours(ctx, rows)
	if err != nil {
		return nil, err
	}
	found, rowOf := make([]finding, len(rows)), make(map[int64]int, len(rows))
	for i, row := range rows {
		for j, p := range ours[i].Payments {
			if earlier, taken := rowOf[p.ID]; taken {
				ours[i].Payments[j].RowID, ours[i].Payments[j].Fee = rows[earlier].ID, cmp.Or(rows[earlier].Fee, p.Fee)
			}
		}
		found[i] = finding{row, rules.MatchRow(row, ours[i], now)}
		if id := found[i].Payment.ID; id != 0 && !row.Outgoing {
			rowOf[id] = i
		}
	}
	return found, nil
}
