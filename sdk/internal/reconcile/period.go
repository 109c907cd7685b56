package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/paytype"
)

// readLedger has the period read, by this process if it can and by workers, and waits for all of it.
func (r *run) readLedger(ctx context.Context) (read LedgerRead, err error) {
	if r.own == nil {
		if err := r.findWorker(ctx); err != nil {
			return read, err
		}
	} else if _, able := r.own.Provider.(paytype.LedgerReader); !able {
		return read, errNoLedger
	}
	kind := readPeriod
	if r.DryRun {
		kind = readDraft
	}
	id, err := requestRead(ctx, r.Pool, r.account.Key, kind, r.Period, r.Now())
	if err != nil {
		return read, err
	}
	read.ID = id
	for movedAt := time.Now(); ; {
		worked := false
		if r.own != nil {
			if worked, err = r.readPage(ctx, *r.own); err != nil {
				return read, err
			}
		}
		latest, found, err := findRead(ctx, r.Pool, id)
		if err != nil {
			return read, err
		}
		if !found {
			return read, fmt.Errorf("%w: the reading is gone, as after a restore: reconcile again", paytype.ErrUnavailable)
		}
		if latest.Pages != read.Pages {
			movedAt = time.Now()
			r.Progress(paytype.StepReading, int(latest.RowsRead))
		}
		switch read = latest; {
		case !read.ReadUntil.IsZero():
			return read, nil
		case read.DueAt.IsZero() || time.Since(movedAt) > readPatience:
			return read, partlyRead(read)
		case !worked && !loop.Sleep(ctx, waitPause):
			return read, ctx.Err()
		}
	}
}

func partlyRead(read LedgerRead) error {
	kind, cause := paytype.ErrUnavailable, read.LastError
	if strings.HasPrefix(cause, paytype.ErrUnsupported.Error()) {
		return partError{paytype.ErrUnsupported, cause}
	}
	if read.Refused {
		kind = paytype.ErrCredentials
	}
	if cause == "" {
		cause = "no worker that has the account reads it"
	}
	return partError{kind, fmt.Sprintf("the ledger could not be read to the period's end, after %d rows: %s", read.RowsRead, cause)}
}

type partError struct {
	kind    error
	message string
}

func (e partError) Error() string { return e.message }
func (e partError) Unwrap() error { return e.kind }

var errNoWorker = fmt.Errorf("%w: no worker is running, and only workers have the account's keys: start one, or give a statement", paytype.ErrUnavailable)

func (r *run) findWorker(ctx context.Context) error {
	workers, err := jobs.LiveWorkers(ctx, r.Pool, jobs.DefaultLease)
	if err == nil && !slices.ContainsFunc(workers, func(w jobs.Worker) bool { return slices.Contains(w.Lanes, jobs.LaneEvents) }) {
		return errNoWorker
	}
	return err
}

func (r *run) forget(ctx context.Context, read LedgerRead) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pg.Timeout)
	defer cancel()
	// A later run removes what is left.
	_ = deleteRead(ctx, r.Pool, read.ID)
}
