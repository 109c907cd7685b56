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
			return w.openCases(ctx, tx, stored.AliveAt, stored.Now)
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

// openCases opens a case for each merchant, whose staff and shop may see no other's.
// Unless there is just one merchant, the installation has one too, which stands for them all.
func (w *restoreWatch) openCases(ctx context.Context, tx *pg.Tx, from, until time.Time) error {
	accounts, err := List(ctx, tx, Scope{})
	if err != nil {
		return err
	}
	subjects := onePerMerchant(accounts)
	if len(subjects) != 1 {
		subjects = slices.Insert(subjects, 0, rules.Subject{})
	}
	const layout = "2006-01-02 15:04:05 UTC"
	w.logger.Error("the database was restored or replaced, and may lack a period", "from", from, "until", until)
	restore := cases.Case{
		Finding: cases.RestoreKey(until), Kind: paytype.CaseFlagged, Reason: paytype.ReasonRestored, Since: from,
		Detail: fmt.Sprintf("the database was restored, copied or failed over, and may lack what happened on any account from %s to %s. "+
			"Before you release or refund anything, reconcile that period and record its refunds again, oldest first: "+
			"a new refund just like a forgotten one would be taken for it. Then dismiss this case.", from.UTC().Format(layout), until.UTC().Format(layout)),
	}
	for _, restore.Subject = range subjects {
		if err := cases.Open(ctx, tx, restore); err != nil {
			return err
		}
	}
	return nil
}

// onePerMerchant picks the account that a merchant's case is filed under: a live
// one if there is any, since a shop may ignore a case about test money.
func onePerMerchant(accounts []Record) []rules.Subject {
	var subjects []rules.Subject
	picked := make(map[string]bool)
	for _, test := range []bool{false, true} {
		for _, a := range accounts {
			if a.Test == test && !picked[a.Merchant] {
				picked[a.Merchant] = true
				subjects = append(subjects, rules.Subject{AccountKey: a.Key, Account: a.Name})
			}
		}
	}
	return subjects
}

// tellOfRestores gives a new account's merchant the open cases of restores that it
// lacks: the database may have forgotten the merchant too.
func tellOfRestores(ctx context.Context, tx *pg.Tx, account Record) error {
	restores, err := cases.RestoresUnknownTo(ctx, tx, account.Merchant)
	if err != nil {
		return err
	}
	for _, restore := range restores {
		restore.Subject = rules.Subject{AccountKey: account.Key, Account: account.Name}
		if err := cases.Open(ctx, tx, restore); err != nil {
			return err
		}
	}
	return nil
}
