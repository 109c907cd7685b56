package e2e_test

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

// The shop's accounts. Wave signs its outcomes; an Orange Money webhook is a hint.
const (
	wave   = "wave-sn"
	orange = "orange-money-sn"
)

// shop is an installation on simulated time, with a simulator for each account.
type shop struct {
	*sdktest.App
	t         *testing.T
	providers map[string]*simulator.Simulator

	// admin has the console show all merchants, and the workers.
	admin atomic.Bool

	// zone is the console's. Nil means UTC.
	zone *time.Location
}

func credit(ctx context.Context, tx *sdk.Tx, p sdk.Payment) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO credits VALUES (?, ?)`, p.Reference, p.Amount.Minor)
	return err
}

func newShop(t *testing.T, onSuccess sdk.PaymentHandler) *shop {
	t.Helper()
	s := &shop{t: t, providers: map[string]*simulator.Simulator{}}
	config := sdk.Config{Logger: slog.New(slog.DiscardHandler), CheckDeadline: 2 * time.Minute, PaymentWindow: time.Minute}
	for name, protocol := range map[string]simulator.Protocol{wave: wavetest.Signed(), orange: orangemoneytest.SonatelStaticKey()} {
		sim, err := simulator.Start(protocol, simulator.Options{Now: func() time.Time { return s.Clock.Now() }})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, sim.Close()) })
		s.providers[name] = sim
		config.Accounts = append(config.Accounts, sdk.Account{Name: name, Merchant: "boutique", Provider: sim.Provider(), ChecksPerSecond: 1e6, CreditUndeclared: true})
	}
	s.App = sdktest.NewApp(t, config, sdk.WorkerConfig{OnSuccess: onSuccess})
	_, err := s.DB.ExecContext(t.Context(), `CREATE TABLE credits (reference text, francs bigint)`)
	require.NoError(t, err)
	s.Clock.Add(time.Date(2026, time.March, 14, 10, 30, 0, 0, time.UTC).Sub(s.Clock.Now()))
	return s
}

func (s *shop) create(account, reference string, francs int64) simulator.Payment {
	s.t.Helper()
	payment, err := s.providers[account].Create(simulator.Order{Reference: reference, Amount: sdk.XOF(francs)})
	require.NoError(s.t, err)
	return payment
}

// pay has a customer pay. It sends nothing.
func (s *shop) pay(account, reference string, francs int64) simulator.Payment {
	s.t.Helper()
	payment, err := s.providers[account].Pay(s.create(account, reference, francs).ID)
	require.NoError(s.t, err)
	return payment
}

// send posts a payment's webhook to a path of a handler, and returns the answer's status.
func (s *shop) send(account string, p simulator.Payment, options simulator.WebhookOptions, handler http.Handler, path string) int {
	s.t.Helper()
	webhook, err := s.providers[account].Webhook(p.ID, options)
	require.NoError(s.t, err)
	status, err := simulator.ToHandler(handler, path)(s.t.Context(), webhook)
	require.NoError(s.t, err)
	return status
}

// credits runs the work that is due and returns what the app has credited to an order.
func (s *shop) credits(reference string) (francs []int64) {
	s.t.Helper()
	s.Drain()
	require.NoError(s.t, bun.NewDB(s.DB, pgdialect.New()).NewRaw(`SELECT francs FROM credits WHERE reference = ?`, reference).Scan(s.t.Context(), &francs))
	return francs
}

// console returns the console as the shop's support sees it.
func (s *shop) console(prefix string) http.Handler {
	s.t.Helper()
	actions := append(console.AllActions(), console.ActionRefund, console.ActionRecordRefund, console.ActionAssign, console.ActionReconcile)
	handler, err := console.New(s.Client, console.Config{
		Prefix: prefix, Location: s.zone, Now: s.Clock.Now,
		Authorize: func(*http.Request) (console.Access, error) {
			return console.Access{User: "support-1", Merchants: []string{"boutique"}, AllMerchants: s.admin.Load(), Actions: actions}, nil
		},
	})
	require.NoError(s.t, err)
	return handler
}
