package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// removal takes a statement's rows away, a batch to a transaction.
type removal struct {
	book
	kept Statement

	// stayed are the ids of the payments that have been claimed since.
	stayed []int64
}

// Remove takes a statement back, and returns it with the payments that stay. It is marked
// removed last, so that a removal which is cut off can be made again.
func (k Reconciler) Remove(ctx context.Context, account accounts.Record, s Statement, d stage.Decision) (Statement, []rules.Payment, error) {
	r := &removal{book: book{Reconciler: k, account: account}, kept: s}
	if err := r.empty(ctx, nil); err != nil {
		return s, nil, err
	}
	if err := r.fitAbsent(ctx); err != nil {
		return s, nil, err
	}
	s.RemovedBy, s.RemovedWhy, s.RemovedAt = d.By, text.Clean(d.Why, len(d.Why)), k.Now()
	// Someone may have kept the same file again meanwhile.
	err := r.empty(ctx, func(tx *pg.Tx) error {
		return tx.Query(`
			UPDATE payonce.statements SET removed_by = @removed_by, removed_why = @removed_why, removed_at = @removed_at
			WHERE number = @number AND removed_at IS NULL`, pg.Fields(s)).Run(ctx)
	})
	if err != nil {
		return s, nil, err
	}
	stayed, err := pg.List[rules.Payment](ctx, k.Pool.Query(`SELECT * FROM `+tables.AllPayments+` p WHERE id = ANY (@ids) ORDER BY id`,
		pg.Args{"ids": r.stayed}))
	return s, stayed, err
}

// empty removes the statement's rows and periods. last, if set, commits once none is left.
func (r *removal) empty(ctx context.Context, last func(*pg.Tx) error) error {
	for more := true; more; {
		var found []finding
		err := r.locked(ctx, func(tx *pg.Tx, ledger Ledger) error {
			keys, err := ledger.Disown(ctx, r.kept.Number, batchSize)
			switch more = len(keys) > 0; {
			case err != nil:
			case more:
				found, err = r.takeBack(ctx, tx, ledger, keys)
			case last != nil:
				err = last(tx)
			}
			if err != nil {
				return err
			}
			return tx.Query(`DELETE FROM payonce.ledger_periods WHERE account_key = @account_key AND statement = @number`, pg.Fields(r.kept)).Run(ctx)
		})
		if err == nil {
			err = r.followUp(ctx, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeBack undoes what some rows did, makes them again from whoever else tells of them,
// and matches those that are left.
func (r *removal) takeBack(ctx context.Context, tx *pg.Tx, ledger Ledger, ids []int64) ([]finding, error) {
	rows, err := ledger.Rows(ctx, ids)
	if err != nil {
		return nil, err
	}
	before, err := compare(ctx, ledger, rows, r.Now())
	if err != nil {
		return nil, err
	}
	gone, err := r.restate(ctx, ledger, rows)
	if err != nil {
		return nil, err
	}
	if err := r.undo(ctx, tx, before, gone); err != nil {
		return nil, err
	}
	found, err := r.decide(ctx, tx, ledger, ids)
	if err != nil {
		return nil, err
	}
	// A placeholder that stays may have been made of this statement's row.
	var details []PaymentDetails
	for _, f := range found {
		if p := f.Placeholder; !f.row.Outgoing && p.Source == paytype.SourceLedger {
			details = append(details, PaymentDetails{PaymentID: p.ID, Fee: f.row.Fee, PaidAt: p.PaidAt, Personal: f.row.Personal})
		}
	}
	return found, replaceDetails(ctx, tx, details)
}

// restate returns the ids of the rows that nobody else tells of, which it deletes.
func (r *removal) restate(ctx context.Context, ledger Ledger, rows []rules.LedgerRow) (gone map[int64]bool, err error) {
	stated, err := ledger.Stated(ctx, rows)
	if err != nil {
		return nil, err
	}
	told := map[rowKey]bool{}
	for _, row := range slices.Concat(stated...) {
		told[rowKey{row.ProviderID, row.Outgoing}] = true
	}
	gone = map[int64]bool{}
	var left []int64
	for _, row := range rows {
		if row.Listed || told[rowKey{row.ProviderID, row.Outgoing}] {
			left = append(left, row.ID)
		} else {
			gone[row.ID] = true
		}
	}
	if err := ledger.Reset(ctx, left, slices.Collect(maps.Keys(gone)), r.Now()); err != nil {
		return nil, err
	}
	for _, rows := range stated {
		if _, err := ledger.Add(ctx, rows, rules.Period{}, r.Now()); err != nil {
			return nil, err
		}
	}
	return gone, nil
}

// undo takes from our side what rows have given it. Those that are left give it again when they are matched.
func (r *removal) undo(ctx context.Context, tx *pg.Tx, before []finding, gone map[int64]bool) error {
	var details []PaymentDetails
	var placeholders []int64
	var caseKeys []string
	for _, f := range before {
		gone := gone[f.row.ID]
		if gone && f.row.CaseKey != "" {
			caseKeys = append(caseKeys, f.row.CaseKey)
		}
		if gone && !f.row.Outgoing && f.Placeholder.Source == paytype.SourceLedger {
			placeholders = append(placeholders, f.Placeholder.ID)
		}
		switch p := f.Payment; {
		case p.ID == 0, f.row.Outgoing && f.row.Listed:
		case f.row.Outgoing:
			if err := refunds.Unlist(ctx, tx, r.subjectOf(p), f.row.ProviderID); err != nil {
				return err
			}
		default:
			madeOfRow := p.FromRow() && f.row.Gave&rules.DetailTime == 0
			// A person has vouched for the money. Who paid it came from the file.
			if gone && madeOfRow && p.Source == paytype.SourcePerson {
				f.row.Gave |= rules.DetailName | rules.DetailPhone | rules.DetailEmail
			}
			if details = append(details, f.withoutDetails()); p.ID > r.kept.Number || gone && madeOfRow {
				r.stayed = append(r.stayed, p.ID)
			}
		}
	}
	if err := replaceDetails(ctx, tx, details); err != nil {
		return err
	}
	if err := deletePlaceholders(ctx, tx, placeholders); err != nil {
		return err
	}
	return r.endCases(ctx, tx, caseKeys)
}

// endCases is closeCases without saying that the two sides now agree.
func (b book) endCases(ctx context.Context, tx *pg.Tx, keys []string) error {
	for _, key := range keys {
		if err := cases.EndFinding(ctx, tx, b.account.Key, key); err != nil {
			return err
		}
	}
	return nil
}

// fitAbsent ends the cases of what the statement lacked, and opens those of what only it had.
func (r *removal) fitAbsent(ctx context.Context) error {
	known, err := knownPeriods(ctx, r.Pool, r.account.Key)
	if err != nil {
		return err
	}
	// Its last day may have vouched for the first minutes of the next.
	around := r.kept.Widened(rules.ClockGap)
	for _, s := range sorts {
		for after, more := (Unlisted{}), true; more; {
			err := r.locked(ctx, func(tx *pg.Tx, ledger Ledger) error {
				page, err := r.absents(ctx, tx, ledger, s, around, known, after)
				if err != nil {
					return err
				}
				var unfounded []string
				for _, a := range page {
					if after = a.Unlisted; a.known.Finding != "" && a.absence != rules.AbsentForGood {
						unfounded = append(unfounded, a.key)
					}
				}
				more = len(page) == batchSize
				return r.endCases(ctx, tx, unfounded)
			})
			if err != nil {
				return err
			}
		}
	}
	return r.openAbsent(ctx, r.kept.Period, known)
}

// Disown forgets some of what a statement says, and returns the ids of those rows.
func (l Ledger) Disown(ctx context.Context, statement int64, limit int) ([]int64, error) {
	return pg.List[int64](ctx, l.query(`
		WITH said AS (
			DELETE FROM payonce.statement_rows WHERE ctid = ANY (ARRAY(SELECT ctid FROM payonce.statement_rows WHERE statement = @statement LIMIT @limit)) RETURNING *
		)
		SELECT coalesce((SELECT id FROM {rows} r WHERE r.provider_id = said.provider_id AND r.outgoing = said.outgoing
			AND r.account_key || '' = @account_key), 0)
		FROM said`, pg.Args{"statement": statement, "limit": limit}))
}

// Stated returns what each statement says of some rows, in the order that they were kept.
func (l Ledger) Stated(ctx context.Context, rows []rules.LedgerRow) ([][]rules.LedgerRow, error) {
	said, err := pg.List[struct {
		Turn int64
		rules.LedgerRow
	}](ctx, l.query(`
		SELECT coalesce((SELECT turn FROM payonce.statements WHERE number = statement), 0) AS turn, `+statedColumns+` FROM `+givenRows+`, LATERAL (
			SELECT * FROM payonce.statement_rows WHERE provider_id = "ProviderID" AND outgoing = "Outgoing" AND account_key || '' = @account_key OFFSET 0) s
		ORDER BY turn`, pg.Args{"rows": pg.JSON(rows)}))
	var stated [][]rules.LedgerRow
	for i, row := range said {
		if i == 0 || row.Turn != said[i-1].Turn {
			stated = append(stated, nil)
		}
		stated[len(stated)-1] = append(stated[len(stated)-1], row.LedgerRow)
	}
	return stated, err
}

// Reset deletes the rows that are gone, and leaves of the others what the provider's API has said.
func (l Ledger) Reset(ctx context.Context, left, gone []int64, now time.Time) error {
	const cleared = `fee = listed_fee, stated_gross = NULL, gave = 0, outcome = '', due_at = @now, revision = revision + 1`
	return l.query(`
		WITH deleted AS (DELETE FROM {rows} WHERE id = ANY (@gone)),
			confirmed AS (UPDATE {rows} SET `+cleared+` WHERE id = ANY (@left) AND confirmed)
		UPDATE {rows} SET `+cleared+`, status = '', transaction_id = '', reference = '', personal = '' WHERE id = ANY (@left) AND NOT confirmed`,
		pg.Args{"left": left, "gone": gone, "now": now}).Run(ctx)
}

// deletePlaceholders removes unconfirmed payments with their cases, dismissed ones too.
func deletePlaceholders(ctx context.Context, tx *pg.Tx, ids []int64) error {
	const named = `id = ANY (@ids) AND status = 'unconfirmed'`
	return tx.Query(`
		WITH gone AS (DELETE FROM payonce.payments WHERE `+named+` RETURNING id), `+cases.EndingOfPayments(`TABLE gone`)+`
		DELETE FROM payonce.archived_payments WHERE `+named, pg.Args{"ids": ids}).Run(ctx)
}
