// Package stagetest gives a stage's tests an installation without a client or a worker.
package stagetest

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/paytype"
)

// Installation is a new database and a process's view of it. Its clock stands still.
type Installation struct {
	stage.Env
	Pool *pg.Pool
	t    *testing.T
}

// New registers some accounts, and "ours" and "theirs", whose merchants have their names.
func New(t *testing.T, more ...accounts.Account) Installation {
	t.Helper()
	started := time.Now().UTC().Truncate(time.Second)
	now := func() time.Time { return started }
	pool, logger := pgtest.NewPool(t, 4, pg.ForSDK), slog.New(slog.DiscardHandler)
	all := append([]accounts.Account{{Name: "ours", Merchant: "ours"}, {Name: "theirs", Merchant: "theirs"}}, more...)
	for i := range all {
		all[i] = all[i].WithDefaults()
	}
	registry, err := accounts.NewRegistry(t.Context(), accounts.Config{Accounts: all, Pool: pool, Logger: logger, Now: now})
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	silent, err := telemetry.New(tracenoop.NewTracerProvider(), metricnoop.NewMeterProvider(), 1, now)
	require.NoError(t, err)
	return Installation{Env: stage.Env{Accounts: registry, Telemetry: silent, Logger: logger, Now: now, Vault: accounts.Vault{Pool: pool}}, Pool: pool, t: t}
}

// Account returns the account that has a name.
func (in Installation) Account(name string) accounts.Account {
	in.t.Helper()
	account, err := in.Accounts.Named(in.t.Context(), name)
	require.NoError(in.t, err)
	return account
}

// Claim records an outcome of 5,000 XOF as a webhook would, and returns the transaction's payment.
func (in Installation) Claim(account, transactionID, reference string, status paytype.Status) rules.Payment {
	in.t.Helper()
	owner := in.Account(account)
	outcome := paytype.Transaction{
		Ref: paytype.Ref{TransactionID: transactionID, Reference: reference}, Status: status,
		Amount: &paytype.Money{Minor: 5000, Currency: "XOF"}, Payer: paytype.Payer{Phone: "+221700000000"},
	}
	notice := &claim.Notice{Entry: in.Entry(owner.Subject(outcome.Ref), paytype.EventWebhook, "", ""), Claim: claim.New(outcome, owner.Stamp(), paytype.SourceWebhook)}
	notice.Body = []byte("the webhook")
	_, err := claim.Record(in.t.Context(), in.Pool, []*claim.Notice{notice})
	require.NoError(in.t, err)
	return in.Payment(notice.Subject)
}

// Settle records a success whose job has run, and has left it in a state.
func (in Installation) Settle(account, transactionID, reference string, state paytype.State, reason paytype.Reason) rules.Payment {
	in.t.Helper()
	ctx, p := in.t.Context(), in.Claim(account, transactionID, reference, paytype.StatusSucceeded)
	p.State, p.Reason = state, reason
	require.NoError(in.t, in.Pool.InTx(ctx, func(tx *pg.Tx) error {
		if err := tx.Query(`DELETE FROM payonce.jobs WHERE kind = 'success' AND target_id = @id`, pg.Args{"id": p.ID}).Run(ctx); err != nil {
			return err
		}
		return payments.Save(ctx, tx, p)
	}))
	return p
}

// Payment returns a transaction's payment as it now is.
func (in Installation) Payment(s rules.Subject) rules.Payment {
	in.t.Helper()
	p, found, err := payments.Find(in.t.Context(), in.Pool, s)
	require.NoError(in.t, err)
	require.True(in.t, found)
	return p
}
