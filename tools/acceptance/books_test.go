package acceptance_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/export"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

var (
	bookkeeper = sdk.Decision{By: "bookkeeper", Why: "the customer showed the receipt"}
	walkIn     = sdk.Payer{Name: "Counter Payer", Phone: "+221700000009"}
)

// openBooks opens a shop early on a UTC day, with every ledger on or off.
func openBooks(t *testing.T, ledgers bool, protocols ...simulator.Protocol) (*shop, *account) {
	return openBooksWith(t, func(a *sdk.Account) {
		_, lists := a.Provider.(sdk.LedgerReader)
		a.ReadLedger = ledgers && lists
	}, protocols...)
}

func openBooksWith(t *testing.T, adjust func(*sdk.Account), protocols ...simulator.Protocol) (*shop, *account) {
	s := openShopWith(t, slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}), adjust, protocols...)
	s.Clock.Add(s.today().Add(26 * time.Hour).Sub(s.Clock.Now()))
	// The first pass after the jump may be one of several pages.
	s.Advance(10 * time.Second)
	return s, s.accounts[0]
}

// forEachLedger runs a test for each protocol that has a ledger.
func forEachLedger(t *testing.T, test func(*testing.T, *shop, *account)) {
	t.Parallel()
	for _, protocol := range protocols() {
		if protocol.Books.Lists {
			t.Run(protocol.Name, func(t *testing.T) {
				t.Parallel()
				s, a := openBooks(t, true, protocol)
				test(t, s, a)
			})
		}
	}
}

func (s *shop) today() time.Time { return s.Clock.Now().UTC().Truncate(24 * time.Hour) }

func (a *account) day(start time.Time) sdk.Reconciliation {
	return sdk.Reconciliation{Account: a.name, From: start, Until: start.Add(24 * time.Hour)}
}

func (s *shop) reconcile(r sdk.Reconciliation) sdk.BooksReport {
	s.t.Helper()
	report, err := s.Client.Reconcile(s.t.Context(), r)
	require.NoError(s.t, err)
	s.Drain()
	return report
}

func (a *account) sell(reference string) simulator.Payment {
	a.shop.t.Helper()
	p := a.checkout(reference)
	a.pay(p)
	a.notify(p)
	return p
}

func (a *account) counter(francs int64) simulator.Movement {
	a.shop.t.Helper()
	m, err := a.PayAtCounter(sdk.XOF(francs), walkIn)
	require.NoError(a.shop.t, err)
	return m
}

func (a *account) movement(p simulator.Payment) simulator.Movement {
	a.shop.t.Helper()
	m, err := a.Movement(p.ID)
	require.NoError(a.shop.t, err)
	return m
}

func (a *account) announce(paymentID string) {
	a.shop.t.Helper()
	w, err := a.LedgerHint(paymentID)
	require.NoError(a.shop.t, err)
	require.Equal(a.shop.t, http.StatusOK, a.post(w))
}

func (s *shop) onlyCase(kind sdk.CaseKind, reason sdk.Reason) sdk.Case {
	s.t.Helper()
	cases := s.cases()
	require.Len(s.t, cases, 1)
	require.Equal(s.t, fmt.Sprint(kind, " ", reason), fmt.Sprint(cases[0].Kind, " ", cases[0].Reason))
	return cases[0]
}

func (s *shop) caseReasons() (found []sdk.Reason) {
	s.t.Helper()
	for _, c := range s.cases() {
		found = append(found, c.Reason)
	}
	return found
}

func (s *shop) story(search string) sdk.Timeline {
	s.t.Helper()
	timeline, err := s.Client.Timeline(s.t.Context(), sdk.TimelineQuery{Search: search})
	require.NoError(s.t, err)
	return timeline
}

// stored is all that a reconciliation may add to.
func (s *shop) stored() []string {
	var counts []string
	for _, table := range []string{"ledger_rows", "ledger_periods", "ledger_drafts", "statements", "statement_rows", "cases", "payments", "refunds", "processed_events", "audit_log", "jobs"} {
		counts = append(counts, s.column(`SELECT '`+table+` ' || count(*) FROM payonce.`+table)...)
	}
	return counts
}

func reasons(report sdk.BooksReport) []sdk.Reason {
	var found []sdk.Reason
	for _, f := range report.Findings {
		found = append(found, f.Reason)
	}
	return found
}

func rowsOf(rows ...sdk.LedgerRow) iter.Seq2[sdk.LedgerRow, error] {
	return func(yield func(sdk.LedgerRow, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// stated is a movement as Wave's fullest statement has it.
func stated(m simulator.Movement) sdk.LedgerRow {
	row := sdk.LedgerRow{
		ID: m.ID, Receipt: m.ID, Kind: paytype.LedgerOther, Outgoing: m.Outgoing(), Status: m.Status, Gross: m.Gross, Fee: &m.Fee, At: m.At, Payer: m.Payer,
		Ref: sdk.Ref{TransactionID: m.PaymentID, Reference: m.Reference},
	}
	switch m.Kind {
	case simulator.Online, simulator.Counter:
		row.Kind = paytype.LedgerPayment
	case simulator.Refund:
		row.Kind = paytype.LedgerRefund
	}
	return row
}

func (a *account) statement(start time.Time, rows ...sdk.LedgerRow) sdk.Reconciliation {
	r := a.day(start)
	r.Statement = rowsOf(rows...)
	return r
}

func TestLedgerFindsAPaymentWhoseWebhookIsLost(t *testing.T) {
	forEachLedger(t, func(t *testing.T, s *shop, a *account) {
		p := a.checkout("ORD-1")
		s.Advance(time.Second)
		a.pay(p)
		s.Advance(3 * time.Second)
		s.requireCredits(p)
		require.Equal(t, []string{"hint"}, s.column(`SELECT source FROM credits`), "no poll was due yet")

		s.Advance(5 * time.Second)
		got := s.story(p.ID).Payments[0]
		require.NotEmpty(t, got.Payer.Phone)
		if fee := a.movement(p).Fee; fee > 0 {
			require.Equal(t, []sdk.Money{sdk.XOF(fee), sdk.XOF(price.Minor - fee)}, []sdk.Money{got.Fee, got.Net})
		} else {
			require.Zero(t, got.Fee, "an unknown fee is not zero")
		}
		s.requireSettled(p)
	})
}

func TestMoneyWithoutAnOrderIsHeldUntilItIsAssigned(t *testing.T) {
	forEachLedger(t, func(t *testing.T, s *shop, a *account) {
		m := a.counter(3500)
		s.skip(12 * time.Minute)
		held := s.onlyCase(sdk.CaseHeld, sdk.ReasonNoOrder)
		require.Equal(t, sdk.XOF(3500), held.Amount)
		require.Contains(t, walkIn.Phone, s.story(m.ID).Payments[0].Payer.Phone)
		require.Equal(t, []string{"no_order"}, s.column(`SELECT reason FROM holds`))
		require.ErrorContains(t, s.Client.Release(t.Context(), held.ID, sdk.Release{Decision: bookkeeper}), "assign it")
		s.requireCredits()
		report := s.reconcile(a.day(s.today()))
		require.Equal(t, 1, report.OnlyProvider)
		require.Equal(t, held.ID, report.Findings[0].CaseID)

		// The wrong order costs another amount, so the usual rules hold it again.
		a.checkout("ORD-WRONG")
		require.NoError(t, s.Client.Assign(t.Context(), held.ID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-WRONG"}))
		require.ErrorIs(t, s.Client.Assign(t.Context(), held.ID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-7"}), sdk.ErrCaseNotFound)
		s.Drain()
		require.False(t, held.Allows(sdk.VerdictReleased))
		held = s.onlyCase(sdk.CaseHeld, sdk.ReasonAmountDiffers)
		require.True(t, held.Allows(sdk.VerdictAssigned))
		require.NoError(t, s.Client.Assign(t.Context(), held.ID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-7"}))
		s.Drain()
		require.Equal(t, []string{m.ID + " ORD-7 3500"}, s.column(`SELECT concat_ws(' ', transaction_id, reference, amount) FROM credits`))
		require.True(t, s.reconcile(a.day(s.today())).Reconciled())
	})
}

func TestAHoldOnTheLedgersWordLifts(t *testing.T) {
	forEachLedger(t, func(t *testing.T, s *shop, a *account) {
		notified, declared := a.create(simulator.Order{Reference: "ORD-1", Amount: price}), a.create(simulator.Order{Reference: "ORD-2", Amount: price})
		a.pay(notified)
		a.pay(declared)
		s.skip(12 * time.Minute)
		require.Len(t, s.cases(), 2)
		s.requireCredits()

		// A webhook is no proof that the payment is ours, but it gives the hold another reason.
		a.notify(notified)
		s.requireCredits()
		require.ElementsMatch(t, []sdk.Reason{sdk.ReasonUndeclared, sdk.ReasonNoOrder}, s.caseReasons())
		a.declare(notified)
		s.Drain()
		s.requireCredits(notified)
		a.declare(declared)
		s.Drain()
		s.requireCredits(notified, declared)
		a.notify(notified)
		s.requireSettled(notified, declared)
	})
}

func TestAWebhookLiftsTheLedgersHoldWhereUndeclaredMoneyIsCredited(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols() {
		if !protocol.Books.Lists {
			continue
		}
		t.Run(protocol.Name, func(t *testing.T) {
			t.Parallel()
			s, a := openBooksWith(t, func(a *sdk.Account) { a.ReadLedger, a.CreditUndeclared = true, true }, protocol)
			p := a.create(simulator.Order{Reference: "ORD-1", Amount: price})
			a.pay(p)
			s.skip(12 * time.Minute)
			s.onlyCase(sdk.CaseHeld, sdk.ReasonNoOrder)
			s.requireCredits()

			a.notify(p)
			s.requireCredits(p)
			a.notify(p)
			s.requireSettled(p)
		})
	}
}

func TestAnotherSitesPaymentIsNotOursByItsReference(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	a.pay(a.create(simulator.Order{Reference: "ORD-1", Amount: price}))
	s.skip(12 * time.Minute)
	a.checkout("ORD-1")
	s.skip(2 * time.Hour)
	s.requireCredits()
	s.onlyCase(sdk.CaseHeld, sdk.ReasonNoOrder)
}

func TestAPaymentAndItsMerchantEventAreOne(t *testing.T) {
	t.Parallel()
	for name, readings := range map[string]simulator.Readings{
		"plain": 0, "no session": simulator.CheckoutLacksSession, "typed as counter": simulator.CheckoutTypedAsCounter | simulator.CheckoutLacksSession,
		"own row id": simulator.RowIDIsNotReceipt | simulator.HintIsGross, "untyped": simulator.TypesAreEmpty,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, a := openBooks(t, true, wavetest.Signed())
			a.SetBooks(simulator.BookOptions{Readings: readings})
			before, after := a.checkout("ORD-1"), a.sell("ORD-2")
			a.pay(before)
			a.announce(before.ID)
			a.announce(after.ID)
			s.Advance(20 * time.Second)
			a.notify(before)
			s.requireSettled(before, after)
		})
	}
}

func TestMerchantEventHurriesTheLedger(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	m := a.counter(3500)
	a.announce(m.PaymentID)
	a.announce(m.PaymentID)
	s.Advance(10 * time.Second)
	require.Equal(t, m.ID, s.onlyCase(sdk.CaseHeld, sdk.ReasonNoOrder).TransactionID)

	require.NoError(t, s.Client.Dismiss(t.Context(), s.cases()[0].ID, bookkeeper))
	unlisted := a.counter(700)
	require.NoError(t, a.HideRow(unlisted.Number))
	a.announce(unlisted.PaymentID)
	s.skip(3 * time.Hour)
	require.Equal(t, unlisted.ID, s.onlyCase(sdk.CaseDifference, sdk.ReasonNeverListed).TransactionID)
}

func TestLateRowsAndMidnight(t *testing.T) {
	forEachLedger(t, func(t *testing.T, s *shop, a *account) {
		day := s.today()
		late := a.counter(100)
		require.NoError(t, a.HideRow(late.Number))
		for range 2 {
			s.Clock.Add(3 * time.Minute)
			a.sell(fmt.Sprint("ORD-", s.Clock.Now().Unix()))
		}
		s.skip(12 * time.Minute)
		require.NoError(t, a.ShowRow(late.Number))
		s.skip(30 * time.Minute)
		require.Len(t, s.cases(), 1)

		a.SetBooks(simulator.BookOptions{Lag: 4 * time.Second, EmptyPages: true, PageSize: 20})
		s.Clock.Add(day.Add(24*time.Hour - 30*time.Second).Sub(s.Clock.Now()))
		a.checkout("ORD-OPEN")
		s.Advance(29 * time.Second)
		a.counter(200)
		s.Advance(15 * time.Second)
		require.Len(t, s.cases(), 2)
	})
}

func TestOnlyOursIsACaseUntilItsRowTurnsUp(t *testing.T) {
	forEachLedger(t, func(t *testing.T, s *shop, a *account) {
		day := s.today()
		p := a.checkout("ORD-1")
		a.pay(p)
		require.NoError(t, a.HideRow(a.movement(p).Number))
		a.notify(p)
		report := s.reconcile(a.day(day))
		require.Equal(t, 1, report.OnlyOurs)
		require.Empty(t, s.cases(), "the provider may lag")

		s.skip(3 * time.Hour)
		c := s.onlyCase(sdk.CaseDifference, sdk.ReasonPaymentNotListed)
		require.Equal(t, c.ID, s.reconcile(a.day(day)).Findings[0].CaseID)
		s.skip(24 * time.Hour)
		require.Equal(t, []sdk.DayState{sdk.DayDiffers, sdk.DayUnchecked}, a.states(day, 2))

		require.NoError(t, a.ShowRow(a.movement(p).Number))
		require.True(t, s.reconcile(a.day(day)).Reconciled())
		require.Empty(t, s.cases())
		require.Equal(t, []sdk.DayState{sdk.DayUnchecked, sdk.DayAgrees, sdk.DayUnchecked}, a.states(day.Add(-24*time.Hour), 3))
	})
}

func (a *account) states(from time.Time, days int) []sdk.DayState {
	books, err := a.shop.Client.Books(a.shop.t.Context(), sdk.BooksQuery{Account: a.name, From: from, Days: days})
	require.NoError(a.shop.t, err)
	var states []sdk.DayState
	for _, day := range books.Days {
		states = append(states, day.State)
	}
	return states
}

func TestHistoryIsReadOnlyForANamedPeriod(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	a.SetBooks(simulator.BookOptions{PageSize: 2})
	old := s.today().AddDate(0, 0, -10)
	for i := range 5 {
		a.AddMovement(simulator.Movement{Kind: simulator.Counter, Gross: sdk.XOF(1000), Fee: 10, At: old.Add(time.Duration(i) * 10 * time.Hour)})
	}
	a.AddMovement(simulator.Movement{Kind: simulator.Sweep, Gross: sdk.XOF(2000), At: old.Add(time.Hour)})
	s.skip(time.Hour)
	require.Empty(t, s.cases())

	before, dry := s.stored(), a.day(old)
	dry.DryRun = true
	foreseen := s.reconcile(dry)
	require.Equal(t, before, s.stored())

	report := s.reconcile(a.day(old))
	require.Equal(t, 3, report.OnlyProvider)
	require.Equal(t, []sdk.LedgerTotals{{
		Gross: sdk.XOF(3000), Fees: sdk.XOF(30), Refunds: sdk.XOF(0), ReturnedFees: sdk.XOF(0), Payments: 3, OtherIn: sdk.XOF(0), OtherOut: sdk.XOF(2000),
	}}, report.Totals)
	require.Len(t, report.Others, 1)
	require.Equal(t, report.Totals, foreseen.Totals)
	require.Equal(t, reasons(report), reasons(foreseen))
	require.Len(t, s.cases(), 3)

	once := s.stored()
	require.Equal(t, report.Findings, s.reconcile(a.day(old)).Findings)
	require.Equal(t, once, s.stored())

	require.NoError(t, s.Client.Dismiss(t.Context(), report.Findings[0].CaseID, bookkeeper))
	report = s.reconcile(a.day(old))
	require.Equal(t, []int{2, 1}, []int{report.OnlyProvider, report.Dismissed})
}

func TestAKeyWithoutPermissionReconcilesNothing(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	day := s.today()
	a.SetBooks(simulator.BookOptions{NoPermission: true})
	p := a.checkout("ORD-1")
	a.pay(p)
	s.Advance(time.Minute)
	s.requireCredits(p)
	s.skip(48 * time.Hour)

	_, err := s.Client.Reconcile(t.Context(), a.day(day))
	require.ErrorIs(t, err, sdk.ErrCredentials)
	books, err := s.Client.Books(t.Context(), sdk.BooksQuery{Account: a.name, From: day, Days: 1})
	require.NoError(t, err)
	require.Contains(t, books.LedgerError, "Balance")
	health, err := s.Client.Health(t.Context())
	require.NoError(t, err)
	require.Equal(t, []sdk.FailingAccount{{Account: a.name, LastError: books.LedgerError, CredentialsRefused: true}}, health.FailingLedgers)
	require.Equal(t, sdk.DayUnchecked, books.Days[0].State)
	require.Empty(t, s.cases())

	a.SetBooks(simulator.BookOptions{})
	s.Advance(10 * time.Minute)
	s.Advance(time.Minute)
	require.Equal(t, []sdk.DayState{sdk.DayAgrees}, a.states(day, 1))
}

func TestARefundInThePortalIsBookedOnce(t *testing.T) {
	t.Parallel()
	for name, readings := range map[string]simulator.Readings{"plain": 0, "bare": simulator.RefundIsBare, "own id": simulator.RefundHasOwnID} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, a := openBooks(t, true, wavetest.Signed())
			a.SetBooks(simulator.BookOptions{Readings: readings})
			p := a.sell("ORD-1")
			_, err := a.RefundInPortal(p.ID, 0)
			require.NoError(t, err)
			s.skip(12 * time.Minute)
			require.Equal(t, price, s.story(p.ID).Payments[0].Refunded)

			moved := a.Movements()
			for _, r := range []sdk.Reconciliation{a.day(s.today()), a.statement(s.today(), stated(moved[1]), stated(moved[0]))} {
				report := s.reconcile(r)
				require.True(t, report.Reconciled(), report.Findings)
				require.Equal(t, 2, report.Matched)
				require.Equal(t, price, report.Totals[0].Refunds)
			}
			require.Equal(t, []string{"1"}, s.column(`SELECT count(*) FROM payonce.refunds`))
		})
	}
}

func TestAStatementIsNoProof(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day := s.today()
	sold := stated(a.movement(a.sell("ORD-1")))
	sold.Ref = sdk.Ref{}
	foreign, bare := a.create(simulator.Order{Reference: "OTHER-1", Amount: price}), a.create(simulator.Order{Reference: "ORD-2", Amount: price})
	a.pay(foreign)
	a.pay(bare)
	withoutSession := stated(a.movement(bare))
	withoutSession.Ref = sdk.Ref{}
	invented := sdk.LedgerRow{ID: "T_INVENTED", Kind: paytype.LedgerPayment, Status: sdk.StatusSucceeded, Gross: sdk.Money{Minor: 900}, At: s.Clock.Now()}
	invented.TransactionID = "cos-invented"
	s.Clock.Add(time.Minute)

	file := a.statement(day, sold, stated(a.movement(foreign)), withoutSession, invented)
	report := s.reconcile(file)
	require.Equal(t, 1, report.Matched)
	require.Equal(t, []sdk.Reason{sdk.ReasonNoOrder, sdk.ReasonNoTransactionID, sdk.ReasonOnlyInStatement}, reasons(report))
	require.Equal(t, 1, report.Totals[0].UnknownFees)
	require.Len(t, s.cases(), 3)
	require.Len(t, s.column(`SELECT account FROM credits`), 1)

	lacksID := report.Findings[1].CaseID
	require.ErrorContains(t, s.Client.Assign(t.Context(), lacksID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-2"}), "TransactionID is required")
	require.ErrorIs(t, s.Client.Release(t.Context(), lacksID, sdk.Release{Decision: bookkeeper}), sdk.ErrInvalid)
	require.ErrorContains(t, s.Client.Assign(t.Context(), lacksID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-2", TransactionID: foreign.ID}), "no new money")
	require.NoError(t, s.Client.Assign(t.Context(), lacksID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-2", TransactionID: bare.ID}))
	a.notify(bare)
	require.Equal(t, []string{"ORD-1", "ORD-2"}, s.column(`SELECT reference FROM credits ORDER BY 1`))
	require.Equal(t, 2, s.reconcile(file).Matched)
	require.Len(t, s.cases(), 2)
}

func TestARowWithoutAnIDGivesWayToItsWebhook(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	p := a.create(simulator.Order{Reference: "ORD-1", Amount: price})
	a.pay(p)
	row := stated(a.movement(p))
	row.Ref = sdk.Ref{}
	s.reconcile(a.statement(s.today(), row))
	c := s.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNoTransactionID)

	a.declare(p)
	a.notify(p)
	err := s.Client.Assign(t.Context(), c.ID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-9", TransactionID: row.ID})
	require.ErrorContains(t, err, "no new money")
	s.requireSettled(p)
}

func TestABadOrShortStatement(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day := s.today()
	first := stated(a.movement(a.sell("ORD-1")))
	s.Clock.Add(24 * time.Hour)
	second := stated(a.movement(a.sell("ORD-2")))
	s.Clock.Add(48 * time.Hour)

	before, twice, negative := s.stored(), first, second
	twice.Gross, negative.Gross = sdk.XOF(1), sdk.XOF(-1)
	for _, bad := range []sdk.LedgerRow{twice, negative, {}} {
		_, err := s.Client.Reconcile(t.Context(), a.statement(day, first, bad))
		require.ErrorIs(t, err, sdk.ErrInvalid)
	}
	require.Equal(t, before, s.stored())

	require.False(t, s.reconcile(a.statement(day.AddDate(0, 0, -30), first)).Reconciled(), "another month's file")
	short := a.statement(day, first, first)
	short.Until = day.AddDate(0, 0, 2)
	report := s.reconcile(short)
	require.False(t, report.Complete)
	require.Empty(t, s.cases(), "the file says nothing of the second day")
	require.Equal(t, []sdk.DayState{sdk.DayAgrees, sdk.DayUnchecked}, a.states(day, 2))

	wrong := second
	wrong.Gross = sdk.XOF(20_000)
	short.Statement = rowsOf(first, wrong)
	report = s.reconcile(short)
	require.Equal(t, []sdk.Money{sdk.XOF(20_000), price}, []sdk.Money{report.Findings[0].Theirs, report.Findings[0].Ours})
	s.onlyCase(sdk.CaseDifference, sdk.ReasonProviderAmountDiffers)

	short.Statement = rowsOf(second, first)
	require.True(t, s.reconcile(short).Reconciled())
	require.Empty(t, s.cases())
}

func TestPollsStandDownWhileTheLedgerKeepsUp(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	var open []simulator.Payment
	for n := range 100 {
		open = append(open, a.checkout(fmt.Sprint("ORD-", n)))
	}
	calls := a.Calls()
	s.Advance(20 * time.Second)
	a.pay(open[37])
	s.Advance(10 * time.Second)
	s.requireCredits(open[37])
	require.Less(t, a.Calls()-calls, 30, "in 30 s")

	// A payment that the ledger lacks shows that it lags, and polls take over.
	a.SetBooks(simulator.BookOptions{Lag: time.Hour})
	for _, p := range open[:2] {
		a.pay(p)
	}
	a.notify(open[0])
	s.Advance(22 * time.Second)
	s.requireCredits(open[37], open[0], open[1])
}

func TestAReadingThatIsCutOffGoesOnFromItsPage(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	a.SetBooks(simulator.BookOptions{PageSize: 1})
	old := s.today().AddDate(0, 0, -10)
	for i := range 10 {
		a.AddMovement(simulator.Movement{Kind: simulator.Counter, Gross: sdk.XOF(1000), Payer: walkIn, At: old.Add(time.Duration(i) * time.Hour)})
	}
	ctx, cut := context.WithCancel(t.Context())
	defer cut()
	r := a.day(old)
	r.Progress = func(_ sdk.ReconcileStep, rows int) {
		if rows == 7 {
			cut()
		}
	}
	_, err := s.Client.Reconcile(ctx, r)
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, s.column(`SELECT since FROM payonce.ledger_periods`), "a part was taken for the whole")

	calls := a.Calls()
	require.Equal(t, 10, s.reconcile(a.day(old)).OnlyProvider)
	require.Less(t, a.Calls()-calls, 7)

	_, err = s.Client.Purge(t.Context(), sdk.PurgeOptions{Before: s.today().AddDate(0, 0, -5)})
	require.NoError(t, err)
	s.reconcile(a.day(old))
	require.Empty(t, s.column(`SELECT personal FROM payonce.ledger_rows WHERE personal <> ''`))
}

func TestReconciliationsAtOnceAddNothingTwice(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	day := s.today()
	for n := range 5 {
		a.counter(100)
		_, err := a.RefundInPortal(a.sell(fmt.Sprint("ORD-", n)).ID, 0)
		require.NoError(t, err)
	}
	rows := []sdk.LedgerRow{{ID: "T_BARE", Kind: paytype.LedgerPayment, Status: sdk.StatusSucceeded, Gross: price, At: s.Clock.Now()}}
	for _, m := range a.Movements() {
		rows = append(rows, stated(m))
	}
	s.Clock.Add(time.Minute)
	var runs errgroup.Group
	for _, r := range slices.Repeat([]sdk.Reconciliation{a.day(day), a.statement(day, rows...)}, 3) {
		runs.Go(func() error {
			_, err := s.Client.Reconcile(t.Context(), r)
			return err
		})
	}
	require.NoError(t, runs.Wait())
	report := s.reconcile(a.day(day))
	require.Equal(t, []int{10, 6, 6}, []int{report.Matched, report.Differences(), len(s.cases())})
	require.Len(t, s.column(`SELECT amount FROM refunds`), 5)

	// What is dismissed stays so, until it is reopened.
	for _, f := range report.Findings {
		require.NoError(t, s.Client.Dismiss(t.Context(), f.CaseID, bookkeeper))
	}
	require.True(t, s.reconcile(a.statement(day, rows...)).Reconciled())
	for _, f := range report.Findings {
		require.NoError(t, s.Client.Reopen(t.Context(), f.CaseID, bookkeeper))
	}
	require.Equal(t, 6, s.reconcile(a.day(day)).Differences())
}

func TestADryRunKnowsWhetherARefundFits(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	cash, twice := a.sell("ORD-1"), a.sell("ORD-2")
	_, err := s.Client.RecordRefund(t.Context(), sdk.RefundRecord{Decision: bookkeeper, Account: a.name, TransactionID: cash.ID, OutsideProvider: true})
	require.NoError(t, err)
	a.recordRefund(twice.ID, false)
	rows := []sdk.LedgerRow{stated(a.movement(cash)), stated(a.movement(twice))}
	for i, p := range []simulator.Payment{cash, twice, twice} {
		row := stated(a.movement(p))
		row.ID, row.Kind, row.Outgoing = fmt.Sprint("T_BACK", i), paytype.LedgerRefund, true
		rows = append(rows, row)
	}

	file := a.statement(s.today(), rows...)
	for _, file.DryRun = range []bool{true, false, true} {
		report := s.reconcile(file)
		require.Equal(t, []sdk.Reason{sdk.ReasonRefundExceeds, sdk.ReasonRefundExceeds}, reasons(report), "dry run: %t", file.DryRun)
		require.Equal(t, 3, report.Matched)
	}
}

func TestAStatementThatHasTheMerchantsIDsBringsNoMoneyTwice(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, cinetpaytest.V1())
	row := stated(a.movement(a.sell("ORD-1")))
	row.ID, row.Ref, row.Receipt = "ORD-1", sdk.Ref{TransactionID: "ORD-1"}, "MP260115.0930.A00001"
	for range 2 {
		report := s.reconcile(a.statement(s.today(), row))
		require.True(t, report.Reconciled(), report.Findings)
		require.Equal(t, 1, report.Matched)
	}
	require.Empty(t, s.cases())
}

func TestAnAmountThatIsTypedLaterIsStillCompared(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, cinetpaytest.V1())
	p := a.create(simulator.Order{Reference: "ORD-1", Amount: price})
	a.pay(p)
	_, err := s.Client.Check(t.Context(), a.name, sdk.Ref{TransactionID: p.ID})
	require.NoError(t, err)
	s.Drain()
	file := a.statement(s.today(), stated(a.movement(p)))
	require.Equal(t, 1, s.reconcile(file).Matched)

	require.NoError(t, s.Client.Release(t.Context(), s.cases()[0].ID, sdk.Release{Decision: bookkeeper, Amount: new(sdk.XOF(250_000))}))
	s.Drain()
	require.Equal(t, []sdk.Reason{sdk.ReasonProviderAmountDiffers}, reasons(s.reconcile(file)))
}

func TestMoneyWhoseRefundIsRefusedIsStillWithoutAnOrder(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, true, wavetest.Signed())
	paid := a.counter(3500)
	s.skip(3 * time.Minute)
	a.SetBooks(simulator.BookOptions{RefuseRefunds: true})
	_, err := s.Client.Refund(t.Context(), sdk.RefundRequest{Decision: bookkeeper, Account: a.name, TransactionID: paid.PaymentID})
	require.NoError(t, err)
	require.Empty(t, s.reconcile(a.day(s.today())).Findings)

	require.ElementsMatch(t, []sdk.Reason{sdk.ReasonNoOrder, sdk.ReasonRefundRefused}, s.caseReasons())
	require.Equal(t, []sdk.Reason{sdk.ReasonNoOrder}, reasons(s.reconcile(a.day(s.today()))))
}

func TestABetterStatementCorrectsAnUnconfirmedPayment(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	row := sdk.LedgerRow{ID: "T_1", Receipt: "T_1", Kind: paytype.LedgerPayment, Status: sdk.StatusSucceeded, Gross: sdk.XOF(4950), At: s.Clock.Now()}
	s.reconcile(a.statement(s.today(), row))
	first := s.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNoTransactionID)
	require.Equal(t, []sdk.Case{first}, s.story("T_1").Cases)
	require.Len(t, s.story("T_1").Payments, 1)

	row.Gross = sdk.XOF(5000)
	s.reconcile(a.statement(s.today(), row))
	require.Equal(t, row.Gross, s.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonNoTransactionID).Amount)

	row.TransactionID = "cos-1"
	report := s.reconcile(a.statement(s.today(), row))
	c := s.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonOnlyInStatement)
	require.Equal(t, c.ID, report.Findings[0].CaseID)
	require.NoError(t, s.Client.Assign(t.Context(), c.ID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-1"}))
	s.Drain()
	require.Equal(t, []string{"cos-1 5000"}, s.column(`SELECT transaction_id || ' ' || amount FROM credits`))
}

func TestADismissedRowOfAStatementIsNoMoney(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	row := sdk.LedgerRow{ID: "T_1", Kind: paytype.LedgerPayment, Status: sdk.StatusSucceeded, Gross: sdk.XOF(4950), At: s.Clock.Now()}
	file := a.statement(s.today(), row)
	require.NoError(t, s.Client.Dismiss(t.Context(), s.reconcile(file).Findings[0].CaseID, bookkeeper))
	require.True(t, s.reconcile(file).Reconciled())

	var sheet strings.Builder
	report, err := export.CSV(t.Context(), s.Client, &sheet, export.Options{})
	require.NoError(t, err)
	totals, err := s.Client.Totals(t.Context(), sdk.PaymentQuery{})
	require.NoError(t, err)
	require.Equal(t, totals, report.Exported)
	require.Contains(t, sheet.String(), "T_1,dismissed,no_transaction_id,,")
}
