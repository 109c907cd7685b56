package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// sellers is a platform's table of accounts. The key of "shop" is "key-of-shop".
type sellers struct {
	mu       sync.Mutex
	provider sdk.Provider
	answers  map[string]error
	loads    int
}

func (s *sellers) set(name string, answer error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[name] = answer
}

func (s *sellers) loaded() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.loads
}

func (s *sellers) AccountByName(_ context.Context, name string) (sdk.Account, error) {
	s.mu.Lock()
	s.loads++
	err, listed := s.answers[name]
	s.mu.Unlock()
	if !listed {
		err = sdk.ErrUnknownAccount
	}
	return sdk.Account{Name: name, Key: "key-of-" + name, Merchant: name, Provider: s.provider, ChecksPerSecond: 1e6}, err
}

func (s *sellers) AccountByKey(ctx context.Context, key string) (sdk.Account, error) {
	return s.AccountByName(ctx, strings.TrimPrefix(key, "key-of-"))
}

func newPlatform(t *testing.T, adjust ...func(*rig)) (*rig, *sellers) {
	t.Helper()
	source := &sellers{answers: map[string]error{"shop": nil}}
	return newRig(t, append([]func(*rig){func(r *rig) {
		source.provider, r.config.AccountSource, r.config.AccountCacheLifetime = r.b, source, time.Hour
	}}, adjust...)...), source
}

func (r *rig) unloaded() []sdk.UnloadedAccount {
	r.t.Helper()
	health, err := r.Client.Health(r.t.Context())
	require.NoError(r.t, err)
	return health.UnloadedAccounts
}

func TestCachedAccountIsLoadedOncePerLifetime(t *testing.T) {
	t.Parallel()
	r, source := newPlatform(t)

	for _, code := range atOnce(20, func(i int) int { return send(r.Client, "shop", paid(fmt.Sprint("T", i), "")) }) {
		require.Equal(t, 200, code)
	}
	r.Clock.Add(59 * time.Minute)
	require.Equal(t, 200, send(r.Client, "shop", paid("T1", "")))
	require.Equal(t, 1, source.loaded())

	r.Clock.Add(time.Minute)
	require.Equal(t, 200, send(r.Client, "shop", paid("T1", "")))
	require.Equal(t, 2, source.loaded())

	require.Equal(t, 404, send(r.Client, "new", paid("T1", "")))
	source.set("new", nil)
	require.Equal(t, 200, send(r.Client, "new", paid("T1", "")), "an absence is not cached")
}

func TestReloadReachesEveryProcess(t *testing.T) {
	t.Parallel()
	r, source := newPlatform(t)
	other := r.open()
	require.Equal(t, 200, send(other, "shop", paid("T1", "")))
	source.set("shop", sdk.ErrUnknownAccount)

	require.NoError(t, r.Client.ReloadAccount(t.Context(), "shop"))

	r.Clock.Add(time.Second)
	require.Equal(t, 404, send(other, "shop", paid("T1", "")))
}

func TestAccountThatCannotBeLoadedIsNamed(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	r, source := newPlatform(t, func(r *rig) { r.config.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	source.set("shop", errors.New("its key cannot be decrypted"))

	require.Equal(t, 404, send(r.Client, "typo", paid("T1", "")))
	for range 3 {
		require.Equal(t, 503, send(r.Client, "shop", paid("T1", "")))
	}

	require.Equal(t, 1, strings.Count(log.String(), `msg="cannot load an account" account=shop `))
	require.Contains(t, log.String(), `msg="webhook refused" account=shop `)
	require.Equal(t, []sdk.UnloadedAccount{{Account: "shop", Error: "its key cannot be decrypted"}}, r.unloaded())

	source.set("shop", nil)
	require.Equal(t, 200, send(r.Client, "shop", paid("T1", "")))
	require.Empty(t, r.unloaded())
}

func TestFailuresOfMadeUpNamesAreBounded(t *testing.T) {
	t.Parallel()
	r, source := newPlatform(t, func(r *rig) { r.config.Logger = slog.New(slog.DiscardHandler) })
	for i := range 120 {
		name := fmt.Sprint("made-up-", i)
		source.set(name, errors.New("the table is down"))
		require.Equal(t, 503, send(r.Client, name, paid("T1", "")))
	}
	health, err := r.Client.Health(t.Context())
	require.NoError(t, err)
	require.Equal(t, 100, health.UnloadedCount)
	require.Len(t, health.UnloadedAccounts, 10)
}

func TestRetiringAnAccountEndsItsWaits(t *testing.T) {
	t.Parallel()
	r, source := newPlatform(t)
	ctx := t.Context()
	r.b.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	require.Equal(t, 200, send(r.Client, "shop", paid("T1", "ORD-1")))
	r.Drain()
	require.Equal(t, 200, send(r.Client, "shop", hook{id: "T2"}))
	require.NoError(t, r.Client.Expect(ctx, sdk.Declaration{Account: "shop", TransactionID: "T3", Reference: "ORD-3", Amount: sdk.XOF(5000)}))
	require.ErrorContains(t, r.Client.RetireAccount(ctx, "shop", support), "still supplied")

	source.set("shop", sdk.ErrUnknownAccount)
	_ = r.newWorker(r.open(), r.worker).Drain(ctx)
	require.Equal(t, []sdk.UnloadedAccount{{Account: "shop", Error: `look up account "key-of-shop": unknown account`}}, r.unloaded())
	require.ErrorIs(t, r.Client.RetireAccount(ctx, "shop", sdk.Decision{By: "x", Why: "y", Scope: sdk.OnlyMerchants("another")}), sdk.ErrUnknownAccount)

	require.NoError(t, r.Client.RetireAccount(ctx, "shop", support))
	r.Advance(26 * time.Hour)

	require.Zero(t, r.count(`payonce.checks`))
	require.Equal(t, sdk.StateCredited, r.payment("T1").State)
	require.Equal(t, sdk.StateUnconfirmed, r.payment("T2").State)
	require.Equal(t, sdk.StateUnconfirmed, r.payment("T3").State, "it may have been paid, and nothing else will tell")
	require.NotContains(t, r.told(), "expired ORD-3", "the provider never said that it was unpaid")
	health, err := r.Client.Health(ctx)
	require.NoError(t, err)
	require.Empty(t, health.UnloadedAccounts)
	require.Empty(t, health.FailingAccounts)
	account, err := r.Client.FindAccount(ctx, sdk.Scope{}, "shop")
	require.NoError(t, err)
	require.True(t, account.Retired)

	source.set("shop", nil)
	r.b.set("T2", "ORD-2", sdk.StatusSucceeded, 5000)
	require.NoError(t, r.Client.Expect(ctx, sdk.Declaration{Account: "shop", TransactionID: "T2", Reference: "ORD-2", Amount: sdk.XOF(5000)}))
	require.Equal(t, 200, send(r.Client, "shop", hook{id: "T2"}))
	r.Drain()
	require.Equal(t, []string{"T1", "T2"}, r.credited())
	account, err = r.Client.FindAccount(ctx, sdk.Scope{}, "shop")
	require.NoError(t, err)
	require.False(t, account.Retired)
}

func TestToolFindsAnUnusedAccountThroughAWorker(t *testing.T) {
	t.Parallel()
	r, source := newPlatform(t)
	ctx := t.Context()
	source.set("broken", errors.New("its key cannot be decrypted"))
	r.b.set("T1", "ORD-1", sdk.StatusSucceeded, 5000)
	tool := r.open(func(c *sdk.Config) { c.Accounts, c.AccountSource = nil, nil })
	require.ErrorIs(t, tool.RequestCheck(ctx, "shop", sdk.Ref{TransactionID: "T1"}, support), sdk.ErrUnknownAccount)

	r.run(r.newWorker(r.Client, r.worker))
	r.await(1, `payonce.workers`)

	require.NoError(t, tool.RequestCheck(ctx, "shop", sdk.Ref{TransactionID: "T1"}, support))
	r.await(1, `credits`)
	_, err := tool.FindAccount(ctx, sdk.Scope{}, "typo")
	require.ErrorIs(t, err, sdk.ErrUnknownAccount)
	_, err = tool.FindAccount(ctx, sdk.Scope{}, "broken")
	require.ErrorContains(t, err, "its key cannot be decrypted")
}

func TestReadyOnlyWhileAWebhookCouldBeCommitted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.openBehindProxy()
	ready := func() int { return post(client.ReadyHandler(), "/healthz", "").Code }
	require.Equal(t, http.StatusOK, ready())

	proxy.Refuse()
	require.Equal(t, http.StatusServiceUnavailable, ready())
	proxy.Restore()
	require.Equal(t, http.StatusOK, ready())

	readOnly := func(value string) {
		r.exec(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = ` + value + `', current_database()); END $$`)
	}
	readOnly("on")
	proxy.Refuse()
	proxy.Restore()
	for range 3 {
		require.Equal(t, http.StatusServiceUnavailable, ready())
	}
	readOnly("off")
	require.Equal(t, http.StatusOK, ready())

	require.NoError(t, client.Close())
	require.Equal(t, http.StatusServiceUnavailable, ready())
}
