package acceptance_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

func TestALaterFileMovesNothingThatAKeptOneGave(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day, p := s.today(), a.sell("ORD-1")
	sold, counter, back := stated(a.movement(p)), stated(a.counter(50_000)), stated(a.refundInPortal(p, 0))
	s.Clock.Add(72 * time.Hour)
	a.recordRefund(p.ID, false)
	first := s.reconcile(a.statement(day, sold, counter, back))
	require.NoError(t, s.Client.Assign(t.Context(), first.Findings[0].CaseID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-2"}))
	s.Drain()
	closed, before := s.sums(day, 1), s.stored()

	edited := func(row sdk.LedgerRow, edit func(*sdk.LedgerRow)) sdk.LedgerRow {
		edit(&row)
		return row
	}
	later := func(row *sdk.LedgerRow) { row.At = s.Clock.Now() }
	moved := edited(counter, later)
	for cause, row := range map[string]sdk.LedgerRow{
		`dates row "` + counter.ID:             moved,
		`dates row "` + back.ID:                edited(back, later),
		"time zone":                            edited(sold, func(row *sdk.LedgerRow) { row.At = row.At.Add(time.Hour) }),
		"a fee of 49000 XOF, which is 500 XOF": edited(counter, func(row *sdk.LedgerRow) { row.Fee = new(int64(49_000)) }),
		"for 30000 XOF, which is for 25000":    edited(back, func(row *sdk.LedgerRow) { row.Gross.Minor = 30_000 }),
		"another type":                         edited(counter, func(row *sdk.LedgerRow) { row.Kind = paytype.LedgerOther }),
	} {
		for _, dry := range []bool{true, false} {
			file := a.statement(row.At.Truncate(24*time.Hour), row)
			file.DryRun = dry
			_, err := s.Client.Reconcile(t.Context(), file)
			require.ErrorIs(t, err, sdk.ErrInvalid, cause)
			require.ErrorContains(t, err, cause)
			require.ErrorContains(t, err, first.StatementID)
		}
	}
	require.Equal(t, before, s.stored())

	resaved := s.reconcile(a.statement(day, edited(counter, func(row *sdk.LedgerRow) { row.At, row.Fee = row.At.Truncate(time.Minute), nil })))
	require.Equal(t, closed, s.sums(day, 1))
	s.remove(resaved.StatementID)
	s.remove(first.StatementID)
	s.reconcile(a.statement(s.today(), moved))
	require.Equal(t, counter.Gross, s.sums(s.today(), 1).Received, "once the wrong file is removed")
}

func TestAMisfiledPaymentLocksNobodyOutAndLosesItsPayer(t *testing.T) {
	t.Parallel()
	s, a := openBooksWith(t, func(a *sdk.Account) {
		if a.Name == wavetest.Bearer().Name {
			a.Merchant = "rival"
		}
	}, wavetest.Signed(), wavetest.Bearer())
	row := stated(a.counter(700))
	misfiled := s.reconcile(s.accounts[1].statement(s.today(), row))
	require.NoError(t, s.Client.Assign(t.Context(), misfiled.Findings[0].CaseID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-1"}))
	s.Drain()
	byPhone := func() []sdk.Payment {
		found, err := s.Client.Find(t.Context(), sdk.FindQuery{Text: walkIn.Phone, Scope: sdk.OnlyMerchants("rival")})
		require.NoError(t, err)
		return found.Payments
	}
	require.Len(t, byPhone(), 1)

	stayed := s.remove(misfiled.StatementID).Stayed
	require.Len(t, stayed, 1)
	require.Zero(t, stayed[0].Payer)
	require.Empty(t, byPhone())
	require.NotEmpty(t, s.reconcile(a.statement(s.today(), row)).StatementID)
}

func TestAFileThatIsRemovedWhileItIsKeptIsNotReconciled(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day := s.today()
	file := a.statement(day, stated(a.movement(a.sell("ORD-1"))), stated(a.counter(700)))
	s.Clock.Add(72 * time.Hour)
	file.Progress = func(step sdk.ReconcileStep, _ int) {
		if step == paytype.StepComparing {
			kept, err := s.Client.Statements(t.Context(), sdk.StatementQuery{})
			require.NoError(t, err)
			s.remove(kept[0].ID)
		}
	}
	_, err := s.Client.Reconcile(t.Context(), file)
	require.ErrorContains(t, err, "was removed while it was being kept")
	require.Empty(t, s.cases())
	require.Equal(t, []sdk.DayState{sdk.DayUnchecked}, a.states(day, 1))
}

func TestWhatIsExplainedAddsUpToTheGap(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day, cash, unrecorded := s.today(), a.sell("ORD-1"), a.sell("ORD-2")
	a.recordRefund(cash.ID, true)
	a.refundInPortal(cash, 0)
	a.refundInPortal(unrecorded, 0)
	foreign := a.create(simulator.Order{Reference: "OTHER-1", Amount: price})
	a.pay(foreign)
	var rows []sdk.LedgerRow
	for _, m := range a.Movements() {
		rows = append(rows, stated(m))
	}
	a.announce(a.counter(3500).PaymentID)
	s.Advance(10 * time.Second)
	s.Clock.Add(72 * time.Hour)
	s.reconcile(a.statement(day, rows...))
	require.ElementsMatch(t, []sdk.Reason{sdk.ReasonRefundExceeds, sdk.ReasonRefundNotRecorded, sdk.ReasonNoOrder, sdk.ReasonOnlyAnnounced}, s.caseReasons())
	for _, c := range s.cases() {
		require.NoError(t, s.Client.Dismiss(t.Context(), c.ID, bookkeeper))
	}

	books, err := s.Client.Books(t.Context(), sdk.BooksQuery{Account: a.name, From: day, Days: 1})
	require.NoError(t, err)
	var gap int64
	for _, f := range books.Explained {
		require.True(t, f.Refund, f)
		gap += f.Theirs.Minor - f.Ours.Minor
	}
	require.Equal(t, books.Totals[0].Gross, books.Ours[0].Gross)
	require.Equal(t, []int64{25_000, 25_000}, []int64{gap, books.Totals[0].Refunds.Minor - books.Ours[0].Refunds.Minor})
}
