// Package refunds gives money back through a provider, and keeps a person's word
// that it went back another way.
package refunds

import (
	"context"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/paytype"
)

// lockTries outlasts a handler that holds the payment for its default timeout.
const lockTries = 6

// Desk commits what people decide about refunds.
type Desk struct {
	stage.Env
	Pool *pg.Pool

	// MerchantWideKeys refuses a key that names a refund of another of the merchant's payments.
	MerchantWideKeys bool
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
	lacks, err := accounts.LacksRefunds(ctx, d.Pool, accountKey)
	if lacks {
		return errNoCall
	}
	return err
}

// Outcome is a refund after a person's decision.
type Outcome struct {
	rules.Refund

	// Repeat means that the decision added nothing to it.
	Repeat bool
}

// Request reserves a whole payment, and has a worker call the provider.
func (d Desk) Request(ctx context.Context, payment rules.Subject, decision stage.Decision, key string) (Outcome, error) {
	if err := d.CheckCall(ctx, payment.AccountKey); err != nil {
		return Outcome{}, err
	}
	entry := d.DecisionEntry(payment, paytype.VerdictRefundRequested, decision)
	return d.decide(ctx, entry, key, func(b rules.Refundable) (rules.Refund, error) {
		return b.Request(key, entry.Actor, entry.Detail, entry.At)
	})
}

// Record keeps a person's word that money went back.
func (d Desk) Record(ctx context.Context, payment rules.Subject, decision stage.Decision, word rules.Record) (Outcome, error) {
	entry := d.DecisionEntry(payment, paytype.VerdictRefundRecorded, decision)
	word.By, word.Why = entry.Actor, entry.Detail
	return d.decide(ctx, entry, word.Key, func(b rules.Refundable) (rules.Refund, error) { return b.Record(word, entry.At) })
}

// decide commits a refund and its audit row together. A repeat writes nothing.
func (d Desk) decide(ctx context.Context, entry audit.Entry, key string, rule func(rules.Refundable) (rules.Refund, error)) (outcome Outcome, err error) {
	for range lockTries {
		err = d.Pool.InTx(ctx, func(tx *pg.Tx) error {
			locked, err := Lock(ctx, tx, entry.Subject)
			if err != nil {
				return err
			}
			if _, known := locked.Named(key); d.MerchantWideKeys && !known {
				if err := locked.reserveKey(ctx, key); err != nil {
					return err
				}
			}
			r, err := rule(locked.Refundable)
			if err != nil {
				return err
			}
			outcome.Repeat = locked.Knows(r)
			if outcome.Refund = r; slices.Contains(locked.Refunds, r) {
				return nil
			}
			entry.Subject = r.Subject
			if err := audit.Log(ctx, tx, entry); err != nil {
				return err
			}
			outcome.Refund, err = locked.Save(ctx, r, entry.At, entry.At)
			return err
		})
		if !pg.Contended(err) {
			break
		}
	}
	return outcome, err
}
