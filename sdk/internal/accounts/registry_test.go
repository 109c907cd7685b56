package accounts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/paytype"
)

// described is a provider that only describes itself.
type described struct {
	paytype.Provider
	description paytype.Description
}

func (d described) Describe() paytype.Description { return d.description }

func account(name, key, merchant, aggregator string, mode paytype.Mode) Account {
	return Account{Name: name, Key: key, Merchant: merchant, Provider: described{description: paytype.Description{Aggregator: aggregator, Mode: mode}}}.WithDefaults()
}

// platform is a database, a clock and a source of accounts, which processes share.
type platform struct {
	pool    *pg.Pool
	elapsed atomic.Int64
	loads   int

	// err is the source's answer. during runs once, after it is decided.
	err    error
	during func()
}

func newPlatform(t *testing.T) *platform { return &platform{pool: pgtest.NewPool(t, 2, pg.ForSDK)} }

func (p *platform) pass(d time.Duration) { p.elapsed.Add(int64(d)) }

func (p *platform) open(t *testing.T, fixed ...Account) (*Registry, error) {
	find := func(context.Context, string) (Account, error) {
		p.loads++
		err, during := p.err, p.during
		p.during = nil
		if during != nil {
			during()
		}
		return account("shop", "key", "m", "wave", paytype.ModeLive), err
	}
	registry, err := NewRegistry(t.Context(), Config{
		Accounts: fixed, Source: &Source{ByName: find, ByKey: find}, CacheLifetime: time.Hour,
		Pool: p.pool, Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return time.Unix(1e9, p.elapsed.Load()) },
	})
	if err == nil {
		t.Cleanup(registry.Close)
	}
	return registry, err
}

func (p *platform) process(t *testing.T) *Registry {
	t.Helper()
	registry, err := p.open(t)
	require.NoError(t, err)
	return registry
}

func TestAnAccountsIdentityCannotChange(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	require.NoError(t, pgtest.Err(p.open(t, account("shop", "key", "m", "wave", paytype.ModeLive))))
	for cause, changed := range map[string]Account{
		`belongs to merchant "m"`: account("shop", "key", "other", "wave", paytype.ModeLive),
		"is an account at wave":   account("shop", "key", "m", "cinetpay", paytype.ModeLive),
		"is in live mode":         account("shop", "key", "m", "wave", paytype.ModeTest),
		`has had the key "key"`:   account("shop", "new-key", "m", "wave", paytype.ModeLive),
	} {
		require.ErrorContains(t, pgtest.Err(p.open(t, account("beside", "a", "m", "wave", paytype.ModeLive), changed)), cause)
	}

	require.NoError(t, pgtest.Err(p.open(t, account("renamed", "key", "m", "", ""))))
	require.Equal(t, []string{"key renamed m wave live {shop,renamed}"},
		pgtest.Strings(t, p.pool, `SELECT concat_ws(' ', key, name, merchant, aggregator, mode, names) FROM payonce.accounts`))
}

func TestTheCacheKeepsAnAccountForItsLifetimeAndNoError(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), newPlatform(t)
	registry := p.process(t)
	for _, failure := range []error{paytype.ErrUnknownAccount, errors.New("the table is down")} {
		p.err = failure
		require.ErrorIs(t, pgtest.Err(registry.Named(ctx, "shop")), failure)
	}
	require.Equal(t, []string{"the table is down"}, pgtest.Strings(t, p.pool, `SELECT error FROM payonce.account_health`))

	p.err, p.loads = nil, 0
	for _, step := range []struct {
		after time.Duration
		loads int
	}{{0, 1}, {59 * time.Minute, 1}, {time.Minute, 2}} {
		p.pass(step.after)
		shop, err := registry.Named(ctx, "shop")
		require.NoError(t, err)
		require.True(t, shop.ConfirmWithProvider, "a tenant could sign its own webhooks")
		require.Equal(t, step.loads, p.loads)
	}
	require.Empty(t, pgtest.Strings(t, p.pool, `SELECT error FROM payonce.account_health`))
	require.ErrorContains(t, pgtest.Err(registry.Named(ctx, "neighbour")), "returned another account")
}

func TestAReloadByNameOrKeyReachesEveryProcess(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), newPlatform(t)
	this, other := p.process(t), p.process(t)
	for _, named := range []string{"shop", "key", "key"} {
		p.err = nil
		require.NoError(t, errors.Join(pgtest.Err(this.Named(ctx, "shop")), pgtest.Err(other.Keyed(ctx, "key"))))
		p.err = paytype.ErrUnknownAccount

		require.NoError(t, this.Reload(ctx, named))
		require.ErrorIs(t, pgtest.Err(this.Named(ctx, "shop")), paytype.ErrUnknownAccount)
		p.pass(changesInterval)
		require.ErrorIs(t, pgtest.Err(other.Keyed(ctx, "key")), paytype.ErrUnknownAccount)
	}
}

func TestAReloadDiscardsALookUpThatIsUnderWay(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), newPlatform(t)
	registry := p.process(t)
	var reloadErr error
	p.during = func() {
		p.err = paytype.ErrUnknownAccount
		reloadErr = registry.Reload(ctx, "shop")
	}
	require.NoError(t, pgtest.Err(registry.Named(ctx, "shop")))
	require.NoError(t, reloadErr)
	require.ErrorIs(t, pgtest.Err(registry.Named(ctx, "shop")), paytype.ErrUnknownAccount)
}

func TestFailuresAreReportedOnceInAWhileAndForSoManyNames(t *testing.T) {
	f, now := failures{reported: map[string]time.Time{}}, time.Unix(1e9, 0)
	for i := range maxFailures {
		require.True(t, f.admit(fmt.Sprint(i), now))
	}
	require.False(t, f.admit("0", now))
	require.False(t, f.admit("one more", now))
	require.True(t, f.admit("0", now.Add(failureInterval)))
	require.True(t, f.admit("one more", now.Add(failureInterval)))
	require.Len(t, f.reported, 2)
}
