package reconcile

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	maxListed = 10_000

	waitPause = 100 * time.Millisecond

	// A run stops waiting when a reading, or the provider's answers, have not moved for so long.
	readPatience   = 90 * time.Second
	answerPatience = 10 * time.Second
)

// Request describes a reconciliation. sdk.Reconciliation describes its fields.
type Request struct {
	Account   accounts.Record
	Period    rules.Period
	Statement iter.Seq2[paytype.LedgerRow, error]
	File      paytype.StatementFile
	By        string
	DryRun    bool
	Progress  func(paytype.ReconcileStep, int)
}

// run is one reconciliation.
type run struct {
	book
	Request

	// own is nil unless this process has the account's keys.
	own *accounts.Account

	// proven is the part of the period that the ledger or statement speaks for.
	proven rules.Period

	currency string

	// rows counts the statement's.
	rows int
}

// Reconcile compares a period of the provider's books with ours.
func (k Reconciler) Reconcile(ctx context.Context, request Request) (paytype.BooksReport, error) {
	r := &run{book: book{Reconciler: k, account: request.Account}, Request: request}
	if account, err := k.Accounts.Keyed(ctx, request.Account.Key); err == nil {
		r.own = &account
	}
	report := paytype.BooksReport{From: r.Period.Since, Until: earlier(r.Period.Until, k.Now()), Complete: true}

	add := func(ctx context.Context) error { return r.addStatement(ctx, &report) }
	if r.Statement != nil {
		if err := r.checkStatement(ctx, &report); err != nil {
			return paytype.BooksReport{}, err
		}
	} else {
		read, err := r.readLedger(ctx)
		if r.DryRun {
			defer r.forget(ctx, read)
		}
		if err != nil {
			return paytype.BooksReport{}, err
		}
		r.proven = rules.Period{Since: read.PassFrom, Until: read.ReadUntil}
		add = func(ctx context.Context) error { return r.addDraft(ctx, read) }
	}

	if r.DryRun {
		end, err := r.beginDraft(ctx)
		if err != nil {
			return paytype.BooksReport{}, err
		}
		defer end()
	}
	for _, step := range []func(context.Context) error{add, r.contradict, r.matchAgain, r.awaitAnswers, r.conclude} {
		if err := step(ctx); err != nil {
			return paytype.BooksReport{}, err
		}
	}
	if err := r.look(ctx, func(s *survey) error { return r.fill(ctx, s, &report) }); err != nil {
		return paytype.BooksReport{}, err
	}
	return report, nil
}

func (r *run) beginDraft(ctx context.Context) (end func(), err error) {
	tx, err := r.Pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	end = func() { _ = tx.Bun.Rollback() }
	ledger, err := openLedger(ctx, tx, r.account.Key)
	copied := r.Period.Widened(24 * time.Hour)
	if r.Statement != nil {
		copied, ledger.alone = rules.Period{}, r.Period
	}
	if err == nil {
		ledger, err = ledger.Draft(ctx, copied)
	}
	if err != nil {
		end()
		return nil, err
	}
	r.draft = &draft{tx: tx, ledger: ledger}
	return end, nil
}

func (r *run) addDraft(ctx context.Context, read LedgerRead) error {
	for page := int64(0); r.DryRun && page < read.Pages; page++ {
		rows, err := draftPage(ctx, r.draft.tx, read.ID, page)
		if err == nil {
			_, err = r.add(ctx, rows, r.Period)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// contradict sets the files' rows against the ledger, wherever both speak of the period.
func (r *run) contradict(ctx context.Context) (err error) {
	read := rules.Coverage{r.compared()}
	if r.Statement != nil {
		err = r.within(ctx, func(tx *pg.Tx, _ Ledger) (err error) {
			read, err = readPeriods(ctx, tx, r.account.Key)
			return err
		})
	}
	for _, p := range read {
		if err == nil {
			err = r.markMissing(ctx, p.Within(r.Period))
		}
	}
	return err
}

// compared leaves out the last hour, for which rows may yet come.
func (r *run) compared() rules.Period {
	p := r.proven.Within(r.Period)
	return rules.Period{Since: p.Since, Until: earlier(p.Until, r.Now().Add(-rules.LedgerLag))}
}

// matchAgain looks at the rows that were open, since our side may have changed.
func (r *run) matchAgain(ctx context.Context) error {
	for after, count := (rules.LedgerRow{}), 0; ; {
		var rows []rules.LedgerRow
		err := r.within(ctx, func(_ *pg.Tx, ledger Ledger) (err error) {
			rows, err = ledger.Unsettled(ctx, r.Period, after, batchSize)
			return err
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		var ids []int64
		for _, row := range rows {
			// A question that is due stays so.
			if row.Outcome != rules.RowAsks || r.DryRun {
				ids = append(ids, row.ID)
			}
		}
		if err := r.match(ctx, ids); err != nil {
			return err
		}
		after, count = rows[len(rows)-1], count+len(rows)
		r.Progress(paytype.StepComparing, count)
	}
}

// awaitAnswers waits for as long as the provider's answers settle rows.
func (r *run) awaitAnswers(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	err := r.findWorker(ctx)
	if err != nil && !errors.Is(err, errNoWorker) {
		return err
	}
	workers := err == nil
	for left, movedAt := -1, time.Now(); time.Since(movedAt) < answerPatience; {
		asked := false
		if r.own != nil {
			if asked, err = r.askAboutRow(ctx, *r.own); err != nil {
				return err
			}
		}
		awaited, err := awaited(ctx, r.Pool, r.account.Key, r.Period)
		if err != nil || awaited == 0 || (!asked && !workers) {
			return err
		}
		if awaited != left {
			left, movedAt = awaited, time.Now()
			r.Progress(paytype.StepAsking, left)
		}
		if !asked && !loop.Sleep(ctx, waitPause) {
			return ctx.Err()
		}
	}
	return nil
}

// conclude opens the cases of what only we have, and records that the period was compared.
func (r *run) conclude(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	known, err := r.coverage(ctx, r.Pool.Queries, r.proven)
	if err == nil {
		err = r.openAbsent(ctx, r.Period, known)
	}
	if err != nil {
		return err
	}
	return addKnownPeriod(ctx, r.Pool, r.account.Key, r.compared(), r.statement)
}

// coverage is what is known together with a period of this run.
func (r *run) coverage(ctx context.Context, q pg.DB, own rules.Period) (rules.Coverage, error) {
	if r.DryRun && r.Statement != nil {
		return rules.Coverage{own}, nil
	}
	known, err := knownPeriods(ctx, q, r.account.Key)
	return append(known, own), err
}

func (r *run) fill(ctx context.Context, s *survey, report *paytype.BooksReport) (err error) {
	if err := r.checkKept(ctx, s.q); err != nil {
		return err
	}
	if s.known, err = r.coverage(ctx, s.q, r.proven); err != nil {
		return err
	}
	checked, err := r.coverage(ctx, s.q, r.compared())
	if err != nil {
		return err
	}
	report.Unchecked = checked.Unchecked(rules.Period{Since: report.From, Until: report.Until})
	counts := map[paytype.FindingKind]*int{
		paytype.FindingOnlyProvider: &report.OnlyProvider, paytype.FindingOnlyOurs: &report.OnlyOurs, paytype.FindingDifferent: &report.Different,
	}
	s.found = func(f paytype.Finding) {
		*counts[f.Kind]++
		report.Findings = withFinding(report.Findings, f)
		if f.Kind == paytype.FindingOnlyOurs && r.Statement != nil && !r.proven.Has(f.At) && !s.known.Covers(rules.Period{Since: f.At, Until: f.At.Add(time.Second)}) {
			report.Complete = false
		}
	}
	if err := errors.Join(s.theirs(ctx, r.Period), s.ours(ctx, r.Period)); err != nil {
		return err
	}
	report.Findings = earliest(report.Findings)
	report.Matched, report.Dismissed = s.matched, s.dismissed

	figures, sums, err := s.figures(ctx, r.Period)
	if err != nil {
		return err
	}
	report.Totals, report.Explained = figures.Totals, figures.Explained
	for _, sum := range sums {
		report.Matched, report.Pending = report.Matched+sum.Matched, report.Pending+sum.Pending
	}
	others, err := s.ledger.Apart(ctx, r.Period, maxListed)
	for _, row := range others {
		report.Others = append(report.Others, publicRow(row))
	}
	return err
}
