package accounts

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/sessions"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	// lookInterval is how long a restore from backup can hide an account.
	lookInterval = 2 * time.Second
	lookTimeout  = time.Minute

	// pulseInterval is how closely a backup can be dated.
	pulseInterval = 5 * time.Second
)

// restoreWatch notices that the database has gone back in time: it is not the one
// that its rows were written in, or it has lost a pulse that this process saw.
type restoreWatch struct {
	pool        *pg.Pool
	logger      *slog.Logger
	hasTimeline bool

	// restored is called in each running process, whichever of them noticed.
	restored func(context.Context) error
	last     pulse
}

func (w *restoreWatch) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	stored, readable, err := readPulse(ctx, w.pool, w.hasTimeline)
	if !readable {
		return err
	}
	wentBack := (stored.Fingerprint != "" && stored.Fingerprint != stored.Actual) || stored.AliveAt.Before(w.last.AliveAt)
	if wentBack || (!w.last.Now.IsZero() && !stored.RestoredAt.Equal(w.last.RestoredAt)) {
		if err := w.restored(ctx); err != nil {
			return err
		}
	}
	next, saved := stored, true
	next.Fingerprint, next.AliveAt = stored.Actual, stored.Now
	switch {
	case wentBack:
		next.RestoredAt = stored.Now
		err = w.pool.InTx(ctx, func(tx *pg.Tx) (err error) {
			if saved, err = savePulse(ctx, tx, stored, next); !saved {
				return err
			}
			// The backup may hold sessions that have ended since.
			if err := sessions.RemoveAll(ctx, tx); err != nil {
				return err
			}
			return w.openCase(ctx, tx, stored.AliveAt, stored.Now)
		})
	case stored.Fingerprint == "" || stored.Now.Sub(stored.AliveAt) >= pulseInterval:
		saved, err = savePulse(ctx, w.pool, stored, next)
	default:
		next = stored
	}
	if err == nil && saved {
		w.last = next
	}
	return err
}

// openCase opens the one case of a restore. It is the installation's, unless there is
// only one merchant, whose staff and shop may see no other.
func (w *restoreWatch) openCase(ctx context.Context, tx *pg.Tx, from, until time.Time) error {
	accounts, err := List(ctx, tx, Scope{})
	if err != nil {
		return err
	}
	var subject rules.Subject
	if len(accounts) > 0 && !slices.ContainsFunc(accounts, func(a Record) bool { return a.Merchant != accounts[0].Merchant }) {
		subject = rules.Subject{AccountKey: accounts[0].Key, Account: accounts[0].Name}
	}
	const layout = "2006-01-02 15:04:05 UTC"
	w.logger.Error("the database was restored or replaced, and may lack a period", "from", from, "until", until)
	return cases.Open(ctx, tx, cases.Case{
		Finding: cases.RestoreKey(until), Subject: subject, Kind: paytype.CaseFlagged, Reason: paytype.ReasonRestored, Since: from,
		Detail: fmt.Sprintf("the database was restored, copied or failed over, and may lack what happened on any account from %s to %s. "+
			"Before you release or refund anything, reconcile that period and record its refunds again, oldest first: "+
			"a new refund just like a forgotten one would be taken for it. Then dismiss this case.", from.UTC().Format(layout), until.UTC().Format(layout)),
	})
}
