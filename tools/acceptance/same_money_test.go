package acceptance_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/wave/wavetest"
)

// requireCountedOnce checks that the totals have one payment of the shop's price.
func (s *shop) requireCountedOnce() {
	s.t.Helper()
	totals, err := s.Client.Totals(s.t.Context(), sdk.PaymentQuery{})
	require.NoError(s.t, err)
	require.Equal(s.t, 1, totals.Payments)
	require.Equal(s.t, price, totals.Sums[0].Received)
}

func (s *shop) requireNoRefund(c sdk.Case) {
	s.t.Helper()
	_, err := s.Client.Refund(s.t.Context(), sdk.RefundRequest{Decision: bookkeeper, Account: c.Account, TransactionID: c.TransactionID})
	require.ErrorIs(s.t, err, sdk.ErrNotRefundable)
	_, err = s.Client.RecordRefund(s.t.Context(), sdk.RefundRecord{Decision: bookkeeper, Account: c.Account, TransactionID: c.TransactionID})
	require.ErrorIs(s.t, err, sdk.ErrNotRefundable)
}

// requireBooksAgree checks that a reconciliation matches the day's one payment, and opens no case.
func (s *shop) requireBooksAgree(r sdk.Reconciliation) {
	s.t.Helper()
	report := s.reconcile(r)
	require.True(s.t, report.Reconciled(), "%+v", report)
	require.Equal(s.t, 1, report.Matched)
	require.Empty(s.t, s.cases())
	s.requireCountedOnce()
}

func TestSameMoneyOfARowAssignedUnderItsReceipt(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	p := a.create(simulator.Order{Reference: "ORD-1", Amount: price})
	a.pay(p)
	row := stated(a.movement(p))
	row.Ref = sdk.Ref{}
	file := a.statement(s.today(), row)
	s.reconcile(file)
	lacksID := s.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNoTransactionID)
	require.NoError(t, s.Client.Assign(t.Context(), lacksID.ID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-7", TransactionID: row.Receipt}))
	s.Drain()

	a.notify(p)
	late := s.onlyCase(sdk.CaseHeld, sdk.ReasonSameMoney)
	require.Equal(t, []string{p.ID, row.Receipt}, []string{late.TransactionID, late.SameAs})
	s.requireCountedOnce()
	s.requireNoRefund(late)

	require.NoError(t, s.Client.Dismiss(t.Context(), late.ID, bookkeeper))
	s.requireBooksAgree(file)
	p.ID, p.Reference = row.Receipt, "ORD-7"
	s.requireSettled(p)
}

func TestSameMoneyOfALedgersRowGivesWayToItsWebhook(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	p := a.create(simulator.Order{Reference: "ORD-1", Amount: price})
	a.pay(p)
	// The ledger shows it as paid at the counter, with only its receipt.
	require.NoError(t, a.EditRow(a.movement(p).Number, func(m *simulator.Movement) { m.Kind, m.PaymentID, m.Reference = simulator.Counter, m.ID, "" }))
	s.skip(12 * time.Minute)
	row := s.onlyCase(sdk.CaseHeld, sdk.ReasonNoOrder)
	require.NotEqual(t, p.ID, row.TransactionID)

	a.declare(p)
	a.notify(p)
	s.requireCredits(p)
	copied := s.onlyCase(sdk.CaseHeld, sdk.ReasonSameMoney)
	require.Equal(t, []string{row.TransactionID, p.ID}, []string{copied.TransactionID, copied.SameAs})
	s.requireCountedOnce()
	s.requireNoRefund(copied)

	require.NoError(t, s.Client.Dismiss(t.Context(), copied.ID, bookkeeper))
	s.requireBooksAgree(a.day(s.today()))
	s.requireSettled(p)
}

func TestSameMoneyInARenamedAccountsLedger(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	p := a.sell("ORD-1")
	s.skip(12 * time.Minute)

	// It lacks the old name as its Key, so it is another account on the same wallet.
	config := s.config
	config.Now, config.Accounts = s.Clock.Now, []sdk.Account{{Name: "renamed", Provider: a.Provider(), ReadLedger: true, ChecksPerSecond: 1e6}}
	client, err := sdk.Open(t.Context(), config)
	require.NoError(t, err)
	defer client.Close()
	// Draining never connects to Redis.
	worker, err := client.NewWorker(sdk.WorkerConfig{RedisURL: "redis://unused.invalid", OnSuccess: func(context.Context, *sdk.Tx, sdk.Payment) error {
		t.Error("the payment was credited again")
		return nil
	}})
	require.NoError(t, err)
	reconcile := func() {
		t.Helper()
		day := a.day(s.today())
		day.Account = "renamed"
		report, err := client.Reconcile(t.Context(), day)
		require.NoError(t, err)
		require.NoError(t, worker.Drain(t.Context()))
		require.Equal(t, price, report.Totals[0].Gross)
		s.requireCountedOnce()
		for _, c := range s.cases() {
			require.Equal(t, sdk.ReasonSameMoney, c.Reason)
			s.requireNoRefund(c)
		}
	}
	reconcile()

	code, err := simulator.ToHandler(client.Handler("/webhooks"), "/webhooks/renamed")(t.Context(), a.webhook(p, simulator.WebhookOptions{}))
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, code)
	reconcile()
	require.NotEmpty(t, s.cases())
	s.requireCredits(p)
}
