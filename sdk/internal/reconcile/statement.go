package reconcile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strconv"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// eachRow goes through the statement once.
func (r *run) eachRow(ctx context.Context, step paytype.ReconcileStep, fn func(rules.LedgerRow) error) error {
	count := 0
	for given, err := range r.Statement {
		if err == nil && given.Gross.Currency == "" {
			err = r.inUsualCurrency(ctx, &given)
		}
		if _, refused := errors.AsType[*Refusal](err); refused {
			return err
		}
		if err != nil {
			return fmt.Errorf("%w: the statement: %w", paytype.ErrInvalid, err)
		}
		row, err := newRow(given)
		if err != nil {
			return fmt.Errorf("%w: the statement: %w", paytype.ErrInvalid, err)
		}
		if err := fn(row); err != nil {
			return err
		}
		if count++; count%batchSize == 0 {
			if r.Progress(step, count); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return nil
}

// inUsualCurrency is given a row in whole units.
func (r *run) inUsualCurrency(ctx context.Context, row *paytype.LedgerRow) (err error) {
	if r.currency == "" {
		if r.currency, err = usualCurrency(ctx, r.Pool, r.account.Key); err != nil {
			return err
		}
	}
	if r.currency == "" {
		return refuse(noCurrency, r.account.Name)
	}
	if row.Fee != nil {
		fee, err := paytype.ParseMoney(strconv.FormatInt(*row.Fee, 10), r.currency)
		if err != nil {
			return err
		}
		row.Fee = &fee.Minor
	}
	row.Gross, err = paytype.ParseMoney(strconv.FormatInt(row.Gross.Minor, 10), r.currency)
	return err
}

// maxRows bounds the memory that a statement takes.
const maxRows = 2_000_000

// checkStatement reads all of it before anything is stored, and finds what it spans.
func (r *run) checkStatement(ctx context.Context, report *paytype.BooksReport) error {
	if err := r.checkLayout(); err != nil {
		return err
	}
	owners, digest := rowCheck{run: r}, sha256.New()
	// Hashes keep a million rows within a few dozen megabytes.
	seed, seen := maphash.MakeSeed(), map[uint64]uint32{}
	err := r.eachRow(ctx, paytype.StepReading, func(row rules.LedgerRow) error {
		if r.rows++; r.rows > maxRows {
			return refuse(tooManyRows)
		}
		if r.File.SHA256 == "" {
			_, _ = io.WriteString(digest, pg.JSON([]rules.LedgerRow{row}))
		}
		if report.LastRow = later(report.LastRow, row.At); report.FirstRow.IsZero() || row.At.Before(report.FirstRow) {
			report.FirstRow = row.At
		}
		if row.Status != paytype.StatusSucceeded {
			return nil
		}
		key := maphash.Comparable(seed, rowKey{row.ProviderID, row.Outgoing})
		content := uint32(maphash.Comparable(seed, [2]int64{row.Gross, row.At.Unix()})) //nolint:gosec // a hash may be cut
		if other, repeated := seen[key]; repeated && other != content {
			return refuse(repeatedID, row.ProviderID)
		}
		seen[key] = content
		return owners.add(ctx, row)
	})
	if err != nil {
		return err
	}
	r.File.SHA256 = cmp.Or(r.File.SHA256, hex.EncodeToString(digest.Sum(nil)))
	// A file with no rows speaks for no day.
	if r.rows > 0 {
		r.proven = rules.WholeDays(report.FirstRow, report.LastRow, r.Period.Since.Location()).Within(r.Period)
	}
	report.NoRows = r.proven.Empty()
	report.Complete = !report.NoRows
	return owners.conclude(ctx)
}

// addStatement puts it on record first, so that what a crash leaves of it can be removed.
func (r *run) addStatement(ctx context.Context, report *paytype.BooksReport) error {
	if report.NoRows {
		return nil
	}
	if !r.DryRun {
		kept, err := r.record(ctx)
		if err != nil {
			return err
		}
		r.statement, report.StatementID = kept.Number, kept.ID
	}
	batch := make([]rules.LedgerRow, 0, batchSize)
	flush := func() (err error) {
		if r.DryRun {
			err = r.draft.ledger.Copy(ctx, batch)
		}
		if err == nil {
			_, err = r.add(ctx, batch, r.Period)
		}
		batch = batch[:0]
		return err
	}
	err := r.eachRow(ctx, paytype.StepMatching, func(row rules.LedgerRow) error {
		if batch = append(batch, row); len(batch) < batchSize {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil || r.DryRun {
		return err
	}
	r.stated, err = r.countStated(ctx, r.Pool)
	return err
}
