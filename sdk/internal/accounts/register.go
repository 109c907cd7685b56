package accounts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// registration is what a process tells the database of an account.
type registration struct {
	Record
	query      query
	readLedger bool
	warnings   []string
}

func newRegistration(q query, a Account) registration {
	described := a.Describe()
	_, refunds := a.Provider.(paytype.Refunder)
	return registration{query: q, readLedger: a.ReadLedger, warnings: described.Warnings, Record: Record{
		Key: a.Key, Name: a.Name, Test: a.Stamp().Test, Currency: described.Currency, Refunds: refunds,
		Identity: rules.Identity{Merchant: a.Merchant, Aggregator: described.Aggregator, Mode: described.Mode},
	}}
}

// registrar remembers what this process has registered, and registers it again if
// the database forgets.
type registrar struct {
	Config
	declares atomic.Bool

	mu   sync.Mutex
	done map[query]registration

	stop     context.CancelFunc
	watching sync.WaitGroup
}

// start registers the fixed accounts, and watches for a restore until close.
func (r *registrar) start(ctx context.Context) error {
	fixed := make([]registration, len(r.Accounts))
	for i, account := range r.Accounts {
		fixed[i] = newRegistration(query{wanted: account.Name}, account)
	}
	if err := r.register(ctx, fixed...); err != nil {
		return err
	}
	if r.PublicURL != "" {
		if err := cmp.Or(r.declare(ctx), savePublicURL(ctx, r.Pool, r.PublicURL)); err != nil {
			return err
		}
	}
	watch := &restoreWatch{pool: r.Pool, logger: r.Logger, restored: r.registerAgain}
	var err error
	if watch.hasTimeline, err = hasTimeline(ctx, r.Pool); err != nil {
		return err
	}
	// A tool that may only read still opens, and whoever needs the database reports an outage.
	_ = watch.look(ctx)
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.watching.Go(func() {
		for tick := time.Tick(lookInterval); ; {
			select {
			case <-tick:
				_ = watch.look(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

func (r *registrar) close() {
	r.stop()
	r.watching.Wait()
}

func (r *registrar) declare(ctx context.Context) error {
	if r.declares.Load() {
		return nil
	}
	if err := setDeclares(ctx, r.Pool); err != nil {
		return err
	}
	r.declares.Store(true)
	return nil
}

// register stores all of the accounts or, if one contradicts what is on record, none.
func (r *registrar) register(ctx context.Context, wanted ...registration) error {
	r.mu.Lock()
	wanted = slices.DeleteFunc(wanted, func(w registration) bool {
		done := r.done[w.query]
		return done.Record == w.Record && done.readLedger == w.readLedger
	})
	r.mu.Unlock()
	if len(wanted) == 0 {
		return nil
	}
	// Sorted keys keep processes that start together from deadlocking.
	slices.SortStableFunc(wanted, func(a, b registration) int { return cmp.Compare(a.Key, b.Key) })
	if err := r.Pool.InTx(ctx, func(tx *pg.Tx) error { return r.save(ctx, tx, wanted) }); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range wanted {
		if r.done[query{wanted: w.Name}].Key == "" && r.done[query{wanted: w.Key, byKey: true}].Key == "" {
			for _, warning := range w.warnings {
				r.Logger.Warn(warning, "account", w.Name)
			}
		}
		r.done[w.query] = w
	}
	return nil
}

func (r *registrar) save(ctx context.Context, tx *pg.Tx, wanted []registration) error {
	var added []Record
	for _, w := range wanted {
		stored, err := saveRecord(ctx, tx, w.Record)
		if err == nil && w.readLedger {
			err = turnLedgerOn(ctx, tx, w.Key, r.Now())
		}
		if err != nil {
			return fmt.Errorf("register account %q: %w", w.Name, err)
		}
		if how := w.Contradicts(stored.Identity); how != "" {
			return valid.Error(fmt.Sprintf("account %q", w.Name), fmt.Sprintf(
				"has the key %q, which %s, and that never changes: correct the config or, for another wallet, give it a name or a key that was never used", w.Key, how))
		}
		if stored.New {
			added = append(added, w.Record)
		}
	}
	// Only now, since the same config may have given the old key another name.
	for _, account := range added {
		if err := refuseNewKey(ctx, tx, account); err != nil {
			return err
		}
		if err := tellOfRestores(ctx, tx, account); err != nil {
			return err
		}
	}
	return nil
}

// refuseNewKey keeps an account from forgetting its claims by changing its key.
func refuseNewKey(ctx context.Context, tx *pg.Tx, account Record) error {
	others, err := List(ctx, tx, Scope{Accounts: []string{account.Name}})
	for _, other := range others {
		if other.Key != account.Key && other.Name == account.Name && !other.Retired && account.Contradicts(other.Identity) == "" {
			return valid.Error(fmt.Sprintf("account %q", account.Name), fmt.Sprintf(
				"has had the key %q, and under %q its old webhooks would be new again: keep the old key or, for another wallet, use another name or retire the old account first",
				other.Key, account.Key))
		}
	}
	return err
}

func (r *registrar) forget(q query) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.done, q)
}

// registerAgain puts back what a restore may have erased.
func (r *registrar) registerAgain(ctx context.Context) error {
	var all []Record
	var ledgers []string
	r.mu.Lock()
	for _, done := range r.done {
		all = append(all, done.Record)
		if done.readLedger {
			ledgers = append(ledgers, done.Key)
		}
	}
	r.mu.Unlock()
	var err error
	if len(all) > 0 {
		err = restoreRecords(ctx, r.Pool, all)
	}
	if err == nil && r.declares.Load() {
		err = setDeclares(ctx, r.Pool)
	}
	for _, key := range ledgers {
		if err == nil {
			err = turnLedgerOn(ctx, r.Pool, key, r.Now())
		}
	}
	return err
}
