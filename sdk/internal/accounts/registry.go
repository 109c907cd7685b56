package accounts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// Source looks accounts up at run time.
type Source struct {
	ByName, ByKey func(context.Context, string) (Account, error)
}

// Config describes a [Registry].
type Config struct {
	Accounts []Account

	// Source may be nil. Its accounts are kept for CacheLifetime, which may be zero.
	Source        *Source
	CacheLifetime time.Duration

	// PublicURL, if this process has one, means that it declares payments.
	PublicURL string

	Pool   *pg.Pool
	Logger *slog.Logger
	Now    func() time.Time
}

// Registry resolves accounts, and registers each in the database before
// anything about it is stored.
type Registry struct {
	Config
	byName, byKey map[string]Account
	cache         *cache
	failures      failures
	unpolled      sync.Map
	registrar     *registrar

	// holdsAll is set once this process has a worker that holds undeclared payments.
	holdsAll atomic.Bool
}

// NewRegistry registers the fixed accounts.
func NewRegistry(ctx context.Context, config Config) (*Registry, error) {
	r := &Registry{Config: config, byName: map[string]Account{}, byKey: map[string]Account{}, failures: failures{reported: map[string]time.Time{}}}
	r.registrar = &registrar{Config: config, done: map[query]registration{}}
	if config.CacheLifetime > 0 {
		r.cache = &cache{lifetime: config.CacheLifetime, now: config.Now, pool: config.Pool, load: r.load, entries: map[query]*entry{}}
	}
	for _, account := range config.Accounts {
		r.byName[account.Name] = account
		if _, taken := r.byKey[account.Key]; !taken {
			r.byKey[account.Key] = account
		}
	}
	if err := r.registrar.start(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// Close must precede that of the pool.
func (r *Registry) Close() { r.registrar.close() }

// Declare must precede a declaration: from then on, undeclared payments are held.
func (r *Registry) Declare(ctx context.Context) error { return r.registrar.declare(ctx) }

// HoldUndeclared has this process hold the undeclared payments of every account.
func (r *Registry) HoldUndeclared() { r.holdsAll.Store(true) }

// inProcess adds what this process knows to an account's settings. The stamp then
// holds a payment even in a database that a restore has made forget.
func (r *Registry) inProcess(account Account, err error) (Account, error) {
	account.HoldUndeclared = account.HoldUndeclared || r.holdsAll.Load() || (r.registrar.declares.Load() && !account.CreditUndeclared)
	return account, err
}

// Named returns the account that has a name.
func (r *Registry) Named(ctx context.Context, name string) (Account, error) {
	if account, ok := r.byName[name]; ok {
		return r.inProcess(account, nil)
	}
	if r.Source == nil || valid.Matches("route", "", name) != nil {
		return Account{}, fmt.Errorf("%w %.64q", paytype.ErrUnknownAccount, name)
	}
	return r.lookUp(ctx, query{wanted: name})
}

// Keyed returns the account that has a key.
func (r *Registry) Keyed(ctx context.Context, key string) (Account, error) {
	if account, ok := r.byKey[key]; ok {
		return r.inProcess(account, nil)
	}
	if r.Source == nil {
		return Account{}, fmt.Errorf("%w with key %q", paytype.ErrUnknownAccount, key)
	}
	return r.lookUp(ctx, query{wanted: key, byKey: true})
}

// Reload makes every process look an account up again.
func (r *Registry) Reload(ctx context.Context, account string) error {
	if err := recordChange(ctx, r.Pool, account); err != nil || r.cache == nil {
		return err
	}
	return r.cache.readChanges(ctx)
}

func (r *Registry) lookUp(ctx context.Context, q query) (Account, error) {
	if r.cache != nil {
		return r.inProcess(r.cache.get(ctx, q))
	}
	return r.inProcess(r.load(ctx, q))
}

func (r *Registry) load(ctx context.Context, q query) (Account, error) {
	account, err := r.ask(ctx, q)
	if err == nil {
		err = r.registrar.register(ctx, newRegistration(q, account))
	}
	switch {
	case errors.Is(err, paytype.ErrUnknownAccount):
		// It may be retired meanwhile, which registering it again must undo.
		r.registrar.forget(q)
		return Account{}, lookUpError(q, err)
	case err != nil:
		if !errors.Is(ctx.Err(), context.Canceled) {
			r.reportFailure(ctx, q.wanted, err)
		}
		return Account{}, lookUpError(q, err)
	}
	r.reportSuccess(ctx, q.wanted, account)
	return account, nil
}

func lookUpError(q query, cause error) error {
	return fmt.Errorf("look up account %q: %w", q.wanted, cause)
}

// ask returns the source's answer, checked.
func (r *Registry) ask(ctx context.Context, q query) (Account, error) {
	find, identity := r.Source.ByName, func(a Account) string { return a.Name }
	if q.byKey {
		find, identity = r.Source.ByKey, func(a Account) string { return a.Key }
	}
	account, err := guard.Value(ctx, func() (Account, error) { return find(ctx, q.wanted) })
	if err != nil {
		return Account{}, err
	}
	merchant := account.Merchant
	account = account.WithDefaults()
	switch {
	case merchant == "":
		err = valid.Error("Account.Merchant", "is required from an AccountSource, or tenants would share their orders")
	case valid.IsNil(account.Provider):
		err = valid.Error("Account.Provider", "is required")
	case account.LacksLedger():
		err = valid.Error("Account.ReadLedger", NoLedger)
	case identity(account) != q.wanted:
		err = errors.New("the source returned another account")
	default:
		err = valid.Struct(account)
		// A tenant knows its own webhook secret, and can take away the keys of the status API.
		account.ConfirmWithProvider = account.ConfirmWithProvider || !account.TrustSignature
	}
	return account, err
}

// InCurrency reads a local name of an account's currency, such as "FCFA", as its
// code. It leaves any other unit as it is, to be checked.
func (r *Registry) InCurrency(ctx context.Context, name string, amount paytype.Money) paytype.Money {
	if paytype.IsCurrency(amount.Currency) {
		return amount
	}
	account, err := r.Named(ctx, name)
	if err != nil {
		return amount
	}
	return rules.InCurrency(amount, account.Describe().Currency)
}

// Fixed returns the accounts that the config lists.
func (r *Registry) Fixed() []Account { return r.Accounts }

// Dynamic reports whether there may be others.
func (r *Registry) Dynamic() bool { return r.Source != nil }
