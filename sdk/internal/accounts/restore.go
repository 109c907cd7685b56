package accounts

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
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
	pool        *store.Pool
	logger      *slog.Logger
	hasTimeline bool

	// restored is called in each running process, whichever of them noticed.
	restored func(context.Context) error
	last     store.Pulse
}

func (w *restoreWatch) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	found, readable, err := w.pool.Pulse(ctx, w.hasTimeline)
	if !readable {
		return err
	}
	wentBack := (found.Fingerprint != "" && found.Fingerprint != found.Actual) || found.AliveAt.Before(w.last.AliveAt)
	if wentBack || (!w.last.Now.IsZero() && !found.RestoredAt.Equal(w.last.RestoredAt)) {
		if err := w.restored(ctx); err != nil {
			return err
		}
	}
	next, saved := found, true
	next.Fingerprint, next.AliveAt = found.Actual, found.Now
	switch {
	case wentBack:
		next.RestoredAt = found.Now
		err = w.pool.InTx(ctx, func(tx *store.Tx) (err error) {
			if saved, err = tx.SavePulse(ctx, found, next); !saved {
				return err
			}
			// The backup may hold sessions that have ended since.
			if err := tx.RemoveAllSessions(ctx); err != nil {
				return err
			}
			return w.openCase(ctx, tx, found.AliveAt, found.Now)
		})
	case found.Fingerprint == "" || found.Now.Sub(found.AliveAt) >= pulseInterval:
		saved, err = w.pool.SavePulse(ctx, found, next)
	default:
		next = found
	}
	if err == nil && saved {
		w.last = next
	}
	return err
}

// openCase opens the one case of a restore. It is the installation's, unless there is
// only one merchant, whose staff and shop may see no other.
func (w *restoreWatch) openCase(ctx context.Context, tx *store.Tx, from, until time.Time) error {
	accounts, err := tx.Accounts(ctx, store.Scope{})
	if err != nil {
		return err
	}
	var subject store.Subject
	if len(accounts) > 0 && !slices.ContainsFunc(accounts, func(a store.Account) bool { return a.Merchant != accounts[0].Merchant }) {
		subject = store.Subject{AccountKey: accounts[0].Key, Account: accounts[0].Name}
	}
	const layout = "2006-01-02 15:04:05 UTC"
	w.logger.Error("the database was restored or replaced, and may lack a period", "from", from, "until", until)
	return tx.OpenCase(ctx, store.Case{
		Finding: store.RestoreKey(until), Subject: subject, Kind: paytype.CaseFlagged, Reason: paytype.ReasonRestored, Since: from,
		Detail: fmt.Sprintf("the database was restored, copied or failed over, and may lack what happened on any account from %s to %s. "+
			"Before you release or refund anything, reconcile that period and record its refunds again, oldest first: "+
			"a new refund just like a forgotten one would be taken for it. Then dismiss this case.", from.UTC().Format(layout), until.UTC().Format(layout)),
	})
}
