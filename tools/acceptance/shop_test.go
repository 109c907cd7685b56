// Package acceptance_test holds the SDK's promises to every protocol, through the
// public API and the simulators, on simulated time.
package acceptance_test

import (
	"context"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

var price = sdk.XOF(25_000)

// shop is an app with an account for each of some protocols. Its handlers write
// to tables with no unique constraint, so that a double shows.
type shop struct {
	*sdktest.App
	t        *testing.T
	config   sdk.Config
	accounts []*account
}

// account is one of the shop's accounts, and the provider behind it.
type account struct {
	*simulator.Simulator
	shop *shop
	name string
}

func openShop(t *testing.T, protocols ...simulator.Protocol) *shop {
	return openShopLogging(t, slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}), protocols...)
}

func openShopLogging(t *testing.T, logs slog.Handler, protocols ...simulator.Protocol) *shop {
	return openShopWith(t, logs, func(*sdk.Account) {}, protocols...)
}

func openShopWith(t *testing.T, logs slog.Handler, adjust func(*sdk.Account), protocols ...simulator.Protocol) *shop {
	s := &shop{t: t}
	config := sdk.Config{Logger: slog.New(logs), PublicURL: "https://shop.example/webhooks"}
	for _, protocol := range protocols {
		sim, err := simulator.Start(protocol, simulator.Options{Now: func() time.Time { return s.Clock.Now() }})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, sim.Close()) })
		s.accounts = append(s.accounts, &account{Simulator: sim, shop: s, name: protocol.Name})
		// Rate limits keep to real time.
		config.Accounts = append(config.Accounts, sdk.Account{Name: protocol.Name, Provider: sim.Provider(), ChecksPerSecond: 1e6, CheckConcurrency: 32})
		adjust(&config.Accounts[len(config.Accounts)-1])
	}
	config.DatabaseURL = sdktest.NewServers(t).DatabaseURL
	s.config = config
	s.App = sdktest.NewApp(t, config, sdk.WorkerConfig{
		OnSuccess: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES (?, ?, ?, ?, ?)`, p.Account, p.TransactionID, p.Reference, p.Amount.Minor, p.Source)
			return err
		},
		OnFailure: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO failures VALUES (?)`, p.Reference)
			return err
		},
		OnHeld: func(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO holds VALUES (?)`, p.Reason)
			return err
		},
		OnRefund: func(ctx context.Context, tx *sdk.Tx, r sdk.Refund) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO refunds VALUES (?, ?)`, r.TransactionID, r.Amount.Minor)
			return err
		},
		OnExpired: func(ctx context.Context, tx *sdk.Tx, o sdk.Order) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO expiries VALUES (?)`, o.Reference)
			return err
		},
	})
	_, err := s.DB.ExecContext(t.Context(), `
		CREATE TABLE credits (account text, transaction_id text, reference text, amount bigint, source text);
		CREATE TABLE refunds (transaction_id text, amount bigint);
		CREATE TABLE failures (reference text);
		CREATE TABLE holds (reason text);
		CREATE TABLE expiries (reference text)`)
	require.NoError(t, err)
	return s
}

// forEachProtocol runs a test on a new shop for each protocol.
func forEachProtocol(t *testing.T, test func(*testing.T, *shop, *account)) {
	t.Parallel()
	for _, protocol := range protocols() {
		t.Run(protocol.Name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t, protocol)
			test(t, s, s.accounts[0])
		})
	}
}

// skip lets time pass in a few steps, and works after each. Unlike Advance, it
// does not stop for every poll.
func (s *shop) skip(d time.Duration) {
	const steps = 6
	for range steps {
		s.Clock.Add(d / steps)
		s.Drain()
	}
}

// column returns a query's only column.
func (s *shop) column(query string) []string {
	s.t.Helper()
	rows, err := s.DB.QueryContext(s.t.Context(), query)
	require.NoError(s.t, err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		require.NoError(s.t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(s.t, rows.Err())
	return values
}

// requireCredits checks that these payments, and no others, were credited once.
func (s *shop) requireCredits(payments ...simulator.Payment) {
	s.t.Helper()
	var want []string
	for _, p := range payments {
		want = append(want, p.ID+" "+p.Reference+" "+p.Amount.Decimal())
	}
	require.ElementsMatch(s.t, want, s.column(`SELECT concat_ws(' ', transaction_id, reference, amount) FROM credits`))
}

func (s *shop) cases() []sdk.Case {
	s.t.Helper()
	page, err := s.Client.Cases(s.t.Context(), sdk.CaseQuery{})
	require.NoError(s.t, err)
	return page.Items
}

// requireSettled waits out every poll and retry, and checks the credits and that
// nothing is left for a person.
func (s *shop) requireSettled(payments ...simulator.Payment) {
	s.t.Helper()
	s.skip(48 * time.Hour)
	s.requireCredits(payments...)
	require.Empty(s.t, s.cases())
}

func (a *account) create(order simulator.Order) simulator.Payment {
	a.shop.t.Helper()
	p, err := a.Create(order)
	require.NoError(a.shop.t, err)
	return p
}

// declare tells the SDK that p is for the shop's price.
func (a *account) declare(p simulator.Payment) {
	a.shop.t.Helper()
	require.NoError(a.shop.t, a.shop.Client.Expect(a.shop.t.Context(), sdk.Declaration{
		Account: a.name, Reference: p.Reference, Amount: price,
		TransactionID: p.Creation.TransactionID, Token: p.Creation.Token, Data: p.Creation.Data,
	}))
}

// checkout creates a payment at the provider and declares it.
func (a *account) checkout(reference string) simulator.Payment {
	a.shop.t.Helper()
	p := a.create(simulator.Order{Reference: reference, Amount: price})
	a.declare(p)
	return p
}

func (a *account) pay(p simulator.Payment) {
	a.shop.t.Helper()
	_, err := a.Pay(p.ID)
	require.NoError(a.shop.t, err)
}

func (a *account) webhook(p simulator.Payment, options simulator.WebhookOptions) simulator.Webhook {
	a.shop.t.Helper()
	w, err := a.Webhook(p.ID, options)
	require.NoError(a.shop.t, err)
	return w
}

func (a *account) target() simulator.Target {
	return simulator.ToHandler(a.shop.Client.Handler("/webhooks"), "/webhooks/"+a.name)
}

// post returns the answer to a webhook.
func (a *account) post(w simulator.Webhook) int {
	a.shop.t.Helper()
	code, err := a.target()(a.shop.t.Context(), w)
	require.NoError(a.shop.t, err)
	return code
}

// notify sends p's true webhook, and does the work that follows.
func (a *account) notify(p simulator.Payment) {
	a.shop.t.Helper()
	require.Equal(a.shop.t, http.StatusOK, a.post(a.webhook(p, simulator.WebhookOptions{})))
	a.shop.Drain()
}
