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

	// Declares means that this process has a PublicURL.
	Declares bool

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
	book := &Registry{Config: config, byName: map[string]Account{}, byKey: map[string]Account{}, failures: failures{reported: map[string]time.Time{}}}
	book.registrar = &registrar{Config: config, done: map[query]registration{}}
	if config.CacheLifetime > 0 {
		book.cache = &cache{lifetime: config.CacheLifetime, now: config.Now, pool: config.Pool, load: book.load, entries: map[query]*entry{}}
	}
	for _, account := range config.Accounts {
		book.byName[account.Name] = account
		if _, taken := book.byKey[account.Key]; !taken {
			book.byKey[account.Key] = account
		}
	}
	if err := book.registrar.start(ctx); err != nil {
		return nil, err
	}
	return book, nil
}

// Close must precede that of the pool.
func (b *Registry) Close() { b.registrar.close() }

// Declare must precede a declaration: from then on, undeclared payments are held.
func (b *Registry) Declare(ctx context.Context) error { return b.registrar.declare(ctx) }

// HoldUndeclared has this process hold the undeclared payments of every account.
func (b *Registry) HoldUndeclared() { b.holdsAll.Store(true) }

// inProcess adds what this process knows to an account's settings. The stamp then
// holds a payment even in a database that a restore has made forget.
func (b *Registry) inProcess(account Account, err error) (Account, error) {
	account.HoldUndeclared = account.HoldUndeclared || b.holdsAll.Load() || (b.registrar.declares.Load() && !account.CreditUndeclared)
	return account, err
}

// Named returns the account that has a name.
func (b *Registry) Named(ctx context.Context, name string) (Account, error) {
	if account, ok := b.byName[name]; ok {
		return b.inProcess(account, nil)
	}
	if b.Source == nil || valid.Matches("route", "", name) != nil {
		return Account{}, fmt.Errorf("%w %.64q", paytype.ErrUnknownAccount, name)
	}
	return b.lookUp(ctx, query{wanted: name})
}

// Keyed returns the account that has a key.
func (b *Registry) Keyed(ctx context.Context, key string) (Account, error) {
	if account, ok := b.byKey[key]; ok {
		return b.inProcess(account, nil)
	}
	if b.Source == nil {
		return Account{}, fmt.Errorf("%w with key %q", paytype.ErrUnknownAccount, key)
	}
	return b.lookUp(ctx, query{wanted: key, byKey: true})
}

// Reload makes every process look an account up again.
func (b *Registry) Reload(ctx context.Context, account string) error {
	if err := announceAccountChange(ctx, b.Pool, account); err != nil || b.cache == nil {
		return err
	}
	return b.cache.readChanges(ctx)
}

func (b *Registry) lookUp(ctx context.Context, q query) (Account, error) {
	if b.cache != nil {
		return b.inProcess(b.cache.get(ctx, q))
	}
	return b.inProcess(b.load(ctx, q))
}

func (b *Registry) load(ctx context.Context, q query) (Account, error) {
	account, err := b.ask(ctx, q)
	if err == nil {
		err = b.registrar.register(ctx, newRegistration(q, account))
	}
	switch {
	case errors.Is(err, paytype.ErrUnknownAccount):
		// It may be retired meanwhile, which registering it again must undo.
		b.registrar.forget(q)
		return Account{}, lookUpError(q, err)
	case err != nil:
		if !errors.Is(ctx.Err(), context.Canceled) {
			b.reportFailure(ctx, q.wanted, err)
		}
		return Account{}, lookUpError(q, err)
	}
	b.reportSuccess(ctx, q.wanted, account)
	return account, nil
}

func lookUpError(q query, cause error) error {
	return fmt.Errorf("look up account %q: %w", q.wanted, cause)
}

// ask returns the source's answer, checked.
func (b *Registry) ask(ctx context.Context, q query) (Account, error) {
	find, identity := b.Source.ByName, func(a Account) string { return a.Name }
	if q.byKey {
		find, identity = b.Source.ByKey, func(a Account) string { return a.Key }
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
func (b *Registry) InCurrency(ctx context.Context, name string, amount paytype.Money) paytype.Money {
	if paytype.IsCurrency(amount.Currency) {
		return amount
	}
	account, err := b.Named(ctx, name)
	if err != nil {
		return amount
	}
	return rules.InCurrency(amount, account.Describe().Currency)
}

// Fixed returns the accounts that the config lists.
func (b *Registry) Fixed() []Account { return b.Accounts }

// Dynamic reports whether there may be others.
func (b *Registry) Dynamic() bool { return b.Source != nil }
