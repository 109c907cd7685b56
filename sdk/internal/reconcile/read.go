package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// readLease outlasts a call. If the matching takes longer, the page is read twice.
	readLease = 30 * time.Second

	// hurriedRest is the tail's rest while a buyer may be paying.
	hurriedRest = 2 * time.Second

	// A ledger lags if it lacks a payment that came between these two times ago.
	lagFrom, lagUntil = 5 * time.Minute, 10 * time.Second

	// After staleCursor errors a pass starts again, and after maxErrors a period is given up.
	staleCursor, maxErrors = 4, 6

	// longestGap is how long a ledger can be off and still be caught up with.
	longestGap = 24 * time.Hour
)

// pace is the manner of a standing reading.
type pace struct {
	// A pass goes back over the last by overlap, and to rows that have been pending
	// for less than pendingFor.
	overlap, pendingFor time.Duration

	// rest follows a pass, and pause a page that had nothing new.
	rest, pause time.Duration
}

// Together they make fewer than one call a second.
var paces = map[ReadKind]pace{
	readTail:  {overlap: time.Minute, pendingFor: 15 * time.Minute, rest: 2 * time.Minute, pause: 2 * time.Second},
	readSweep: {overlap: rules.LedgerLag, pendingFor: 72 * time.Hour, rest: 15 * time.Minute, pause: 3 * time.Second},
}

// readPage takes one of an account's readings a page further, if one is due.
func (k Reconciler) readPage(ctx context.Context, account accounts.Account) (bool, error) {
	r, found, err := leaseRead(ctx, k.Pool, account.Key, k.Now(), rand.Text(), readLease)
	if err != nil || !found {
		return false, err
	}
	if reader, able := account.Provider.(paytype.LedgerReader); able && (account.ReadLedger || !r.Standing()) {
		err = k.advance(ctx, account, reader, &r)
	} else {
		err = k.turnOff(ctx, &r)
	}
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		k.setBack(account, &r, err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pg.Timeout)
	defer cancel()
	return true, saveRead(ctx, k.Pool, r)
}

func (k Reconciler) advance(ctx context.Context, account accounts.Account, reader paytype.LedgerReader, r *LedgerRead) error {
	if err := k.begin(ctx, r); err != nil {
		return err
	}
	query := paytype.LedgerQuery{From: r.PassFrom, Until: r.PassAt, Cursor: r.Cursor}
	page, err := call(ctx, k, account, func(ctx context.Context) (paytype.LedgerPage, error) { return reader.ReadLedger(ctx, query) })
	if err != nil {
		return err
	}
	if page.Next != "" && page.Next == r.Cursor {
		return fmt.Errorf("%w: the ledger's next page is the same page", paytype.ErrMalformed)
	}
	if err := errors.Join(text.Check(page.Next), text.Check(page.Tail)); err != nil {
		return fmt.Errorf("%w: the ledger's cursor %w", paytype.ErrMalformed, err)
	}
	news, err := k.keep(ctx, account, *r, page.Rows)
	if err != nil {
		return err
	}
	if page.Next == "" {
		err = k.finish(ctx, account, r, page.Tail)
	} else if r.Cursor, r.DueAt, r.HurryAt = page.Next, k.Now(), (time.Time{}); news == 0 && len(page.Rows) > 0 {
		r.DueAt = r.DueAt.Add(paces[r.Kind].pause)
	}
	if err == nil {
		r.Pages, r.RowsRead, r.Errors, r.LastError, r.Refused = r.Pages+1, r.RowsRead+int64(len(page.Rows)), 0, "", false
	}
	return err
}

// begin starts a pass, unless one is under way.
func (k Reconciler) begin(ctx context.Context, r *LedgerRead) error {
	now := k.Now()
	if r.Off && now.Sub(later(r.Since, r.ReadUntil)) > longestGap {
		if r.Kind == readSweep {
			if err := addKnownPeriod(ctx, k.Pool, r.AccountKey, rules.Period{Since: r.Since, Until: r.ReadUntil.Add(-rules.LedgerLag)}, 0); err != nil {
				return err
			}
		}
		r.Since, r.ReadUntil = now, time.Time{}
	}
	r.Off = false
	switch {
	case !r.PassAt.IsZero():
	case !r.Standing():
		// A payment of ours at the period's edge may have its row just beyond.
		r.PassFrom, r.PassAt = r.Since.Add(-rules.ClockGap), earlier(r.Until.Add(rules.ClockGap), now)
	case r.Tail != "":
		r.PassAt, r.Cursor = now, r.Tail
	default:
		from := later(r.Since, r.ReadUntil).Add(-paces[r.Kind].overlap)
		pending, err := oldestPendingRow(ctx, k.Pool, r.AccountKey, now.Add(-paces[r.Kind].pendingFor))
		if err != nil {
			return err
		}
		if from = later(from, r.Since.Add(-time.Second)); !pending.IsZero() {
			from = earlier(from, pending.Add(-time.Second))
		}
		r.PassFrom, r.PassAt = from, now
	}
	return nil
}

// keep stores and matches a page, and returns how many of its rows were news.
func (k Reconciler) keep(ctx context.Context, account accounts.Account, r LedgerRead, listed []paytype.LedgerRow) (int, error) {
	rows := make([]rules.LedgerRow, len(listed))
	for i, row := range listed {
		if r.Kind == readDraft {
			row.Payer = paytype.Payer{}
		}
		var err error
		if rows[i], err = newRow(row); err != nil {
			return 0, fmt.Errorf("%w: %w", paytype.ErrMalformed, err)
		}
		rows[i].Confirmed, rows[i].Listed = true, true
	}
	if r.Kind == readDraft {
		return len(rows), addDraftPage(ctx, k.Pool, r, rows)
	}
	// Ledgers give whole seconds, and a row of the first one must not be lost.
	return k.bookOf(account).add(ctx, rows, rules.Period{Since: r.Since.Truncate(time.Second), Until: r.Until})
}

// finish ends a pass whose last page has been matched.
func (k Reconciler) finish(ctx context.Context, account accounts.Account, r *LedgerRead, tail string) error {
	now, pace := k.Now(), paces[r.Kind]
	r.DueAt, r.HurryAt = now.Add(pace.rest), time.Time{}
	switch r.Kind {
	case readTail:
		if err := k.cover(ctx, *r); err != nil {
			return err
		}
		// A ledger may be kept by the day. Just after midnight, yesterday is still read.
		if r.PassAt.Sub(r.PassAt.Truncate(24*time.Hour)) >= pace.overlap {
			r.Tail = tail
		}
		r.HurryAt, r.HurrySince = now.Add(hurriedRest), now.Add(-k.Window)
	case readSweep:
		read := rules.Period{Since: r.Since, Until: r.PassAt}
		settled := rules.Period{Since: r.PassFrom.Add(-rules.ClockGap), Until: r.PassAt.Add(-rules.LedgerLag)}.Within(read)
		if err := k.bookOf(account).markMissing(ctx, settled); err != nil {
			return err
		}
		if err := k.bookOf(account).openAbsent(ctx, settled, rules.Coverage{read}); err != nil {
			return err
		}
	default:
		r.DueAt = time.Time{}
	}
	r.ReadUntil, r.PassAt, r.Cursor = r.PassAt, time.Time{}, ""
	return nil
}

// cover lets the account's polls stand down, unless its ledger lags.
func (k Reconciler) cover(ctx context.Context, r LedgerRead) error {
	lags, err := ledgerLacks(ctx, k.Pool, r.AccountKey, rules.Period{Since: later(r.Since, r.PassAt.Add(-lagFrom)), Until: r.PassAt.Add(-lagUntil)})
	if err != nil || lags {
		return err
	}
	return setLedgerCover(ctx, k.Pool, r.AccountKey, r.Since, r.PassAt)
}

// turnOff looks again now and then: during a deploy, another worker may have it on.
func (k Reconciler) turnOff(ctx context.Context, r *LedgerRead) error {
	if !r.Standing() {
		return errNoLedger
	}
	now := k.Now()
	r.Off, r.PassAt, r.Cursor, r.Tail, r.Errors, r.LastError = true, time.Time{}, "", "", 0, ""
	r.DueAt, r.HurryAt = now.Add(min(max(now.Sub(later(r.Since, r.ReadUntil))/4, 5*time.Second), time.Hour)), time.Time{}
	return setLedgerCover(ctx, k.Pool, r.AccountKey, time.Time{}, time.Time{})
}

var errNoLedger = fmt.Errorf("%w: the account's provider has no ledger to read: give a statement", paytype.ErrUnsupported)

// setBack plans what follows a page that could not be read.
func (k Reconciler) setBack(account accounts.Account, r *LedgerRead, err error) {
	r.LastError, r.Refused = text.Clean(err.Error(), text.MaxDetailLength), errors.Is(err, paytype.ErrCredentials)
	wait := min(time.Second<<min(r.Errors, 10), 5*time.Minute)
	limit, limited := errors.AsType[*paytype.RateLimitError](err)
	if limited {
		wait = min(max(limit.RetryAfter, time.Second), time.Hour)
	} else {
		r.Errors++
	}
	r.DueAt, r.HurryAt = k.Now().Add(wait), time.Time{}
	switch {
	case limited:
		return
	case !r.Standing() && (r.Errors >= maxErrors || r.Refused || errors.Is(err, paytype.ErrUnsupported)):
		r.DueAt = time.Time{}
	case r.Standing() && r.Errors >= staleCursor:
		r.PassAt, r.Cursor, r.Tail = time.Time{}, "", ""
	}
	if r.Errors == 1 || r.Errors%12 == 0 {
		k.Logger.Warn("cannot read an account's ledger", "account", account.Name, "reading", r.Kind, "error", r.LastError)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
