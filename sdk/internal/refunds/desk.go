// Package refunds gives money back through a provider, and keeps a person's word
// that it went back another way.
package refunds

import (
	"context"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// lockTries outlasts a handler that holds the payment for its default timeout.
const lockTries = 6

// Desk commits what people decide about refunds.
type Desk struct {
	stage.Env
	Pool *store.Pool
}

var errNoCall = fmt.Errorf("%w: the account's provider has no refund call; pay the money back another way, and record that", paytype.ErrUnsupported)

// CheckCall returns [paytype.ErrUnsupported] if an account's provider has no refund
// call. A process that lacks the account goes by what the others have registered.
func (d Desk) CheckCall(ctx context.Context, accountKey string) error {
	if account, unknown := d.Accounts.Keyed(ctx, accountKey); unknown == nil {
		if _, able := account.Provider.(paytype.Refunder); able {
			return nil
		}
		return errNoCall
	}
	lacks, err := d.Pool.LacksRefunds(ctx, accountKey)
	if lacks {
		return errNoCall
	}
	return err
}

// Request reserves a whole payment, and has a worker call the provider.
func (d Desk) Request(ctx context.Context, payment store.Subject, decision stage.Decision) (store.Refund, error) {
	if err := d.CheckCall(ctx, payment.AccountKey); err != nil {
		return store.Refund{}, err
	}
	entry := d.DecisionEntry(payment, paytype.VerdictRefundRequested, decision)
	return d.decide(ctx, entry, func(b rules.Refundable) (store.Refund, error) { return b.Request(entry.Actor, entry.Detail, entry.At) })
}

// Record keeps a person's word that money went back.
func (d Desk) Record(ctx context.Context, payment store.Subject, decision stage.Decision, word rules.Record) (store.Refund, error) {
	entry := d.DecisionEntry(payment, paytype.VerdictRefundRecorded, decision)
	word.By, word.Why = entry.Actor, entry.Detail
	return d.decide(ctx, entry, func(b rules.Refundable) (store.Refund, error) { return b.Record(word, entry.At) })
}

// decide commits a refund and its audit row together. A repeat leaves no audit row.
func (d Desk) decide(ctx context.Context, entry store.Entry, rule func(rules.Refundable) (store.Refund, error)) (r store.Refund, err error) {
	for range lockTries {
		err = d.Pool.InTx(ctx, func(tx *store.Tx) error {
			locked, err := tx.LockRefunds(ctx, entry.Subject)
			if err != nil {
				return err
			}
			if r, err = rule(locked.Refundable); err != nil {
				return err
			}
			if entry.Subject = r.Subject; !slices.Contains(locked.Refunds, r) {
				if err := tx.Log(ctx, entry); err != nil {
					return err
				}
			}
			if r, err = locked.Save(ctx, r, entry.At, entry.At); err != nil || r.Kept == 0 || locked.Payment.State == paytype.StateCredited {
				return err
			}
			return refuseOutdatedWorker(ctx, tx)
		})
		if !store.Contended(err) {
			break
		}
	}
	return r, err
}

// refuseOutdatedWorker keeps a part from going back unseen by a worker that would credit the whole.
func refuseOutdatedWorker(ctx context.Context, tx *store.Tx) error {
	workers, err := tx.LiveWorkers(ctx, engine.DefaultLease)
	if i := slices.IndexFunc(workers, store.Worker.Outdated); i >= 0 {
		return fmt.Errorf("%w on %s, and would credit the whole payment: upgrade or stop it first", paytype.ErrWorkerOutdated, workers[i].Host)
	}
	return err
}
