package acceptance_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cinetpay/cinetpaytest"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/export"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

func (s *shop) sums(from time.Time, days int) sdk.Sums {
	s.t.Helper()
	totals, err := s.Client.Totals(s.t.Context(), sdk.PaymentQuery{From: from, Until: from.AddDate(0, 0, days)})
	require.NoError(s.t, err)
	if len(totals.Sums) == 0 {
		return sdk.Sums{}
	}
	return totals.Sums[0]
}

func (s *shop) exported(from time.Time) string {
	s.t.Helper()
	var sheet strings.Builder
	_, err := export.CSV(s.t.Context(), s.Client, &sheet, export.Options{Query: sdk.PaymentQuery{From: from, Until: from.AddDate(0, 0, 1)}})
	require.NoError(s.t, err)
	return sheet.String()
}

func (s *shop) remove(statementID string) sdk.RemovedStatement {
	s.t.Helper()
	removed, err := s.Client.RemoveStatement(s.t.Context(), statementID, bookkeeper)
	require.NoError(s.t, err)
	s.Drain()
	return removed
}

func (a *account) refundInPortal(p simulator.Payment, francs int64) simulator.Movement {
	a.shop.t.Helper()
	m, err := a.RefundInPortal(p.ID, francs)
	require.NoError(a.shop.t, err)
	return m
}

func (a *account) recordRefund(transactionID string, outside bool) {
	a.shop.t.Helper()
	_, err := a.shop.Client.RecordRefund(a.shop.t.Context(), sdk.RefundRecord{Decision: bookkeeper, Account: a.name, TransactionID: transactionID, OutsideProvider: outside})
	require.NoError(a.shop.t, err)
	a.shop.Drain()
}

func TestMoneyCountsOnTheDayThatItMoved(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day, p := s.today(), a.sell("ORD-1")
	file := a.statement(day, stated(a.movement(p)), stated(a.counter(50_000)))
	s.Clock.Add(72 * time.Hour)
	require.NoError(t, s.Client.Assign(t.Context(), s.reconcile(file).Findings[0].CaseID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-2"}))
	s.Drain()
	closed, sheet := s.sums(day, 1), s.exported(day)
	require.Equal(t, []sdk.Money{sdk.XOF(75_000), sdk.XOF(74_250)}, []sdk.Money{closed.Received, closed.Net})
	require.Contains(t, sheet, "ORD-2")
	require.Zero(t, s.sums(s.today(), 1))

	a.refundInPortal(p, 0)
	refundDay := s.today()
	s.Clock.Add(48 * time.Hour)
	report := s.reconcile(a.day(refundDay))
	require.Equal(t, report.Totals, report.Ours)
	require.Equal(t, sdk.XOF(-24_750), s.sums(refundDay, 1).Net)
	require.Equal(t, closed, s.sums(day, 1))
	require.Equal(t, sheet, s.exported(day))
	require.Equal(t, sdk.XOF(0), s.story(p.ID).Payments[0].Net)
	refunded, err := s.Client.Payments(t.Context(), sdk.PaymentQuery{State: sdk.StateRefunded})
	require.NoError(t, err)
	require.Len(t, refunded.Items, 1)
	var added sdk.Totals
	added.Add(refunded.Items[0])
	totals, err := s.Client.Totals(t.Context(), sdk.PaymentQuery{State: sdk.StateRefunded})
	require.NoError(t, err)
	require.Equal(t, added, totals)
	listed, err := s.Client.Refunds(t.Context(), sdk.RefundQuery{From: refundDay, Until: refundDay.AddDate(0, 0, 1)})
	require.NoError(t, err)
	require.Len(t, listed.Items, 1)
}

func TestWaveRefundsOnlyWholePayments(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	whole, part := a.sell("ORD-1"), a.sell("ORD-2")
	require.NoError(t, a.EditRow(a.refundInPortal(whole, 0).Number, func(m *simulator.Movement) { m.Gross.Minor, m.Fee = m.Gross.Minor-m.Fee, 0 }))
	a.refundInPortal(part, 10_000)
	s.Clock.Add(time.Minute)

	dry := a.day(s.today())
	dry.DryRun = true
	foreseen, report := s.reconcile(dry), s.reconcile(a.day(s.today()))
	require.Equal(t, foreseen.Totals, report.Totals)
	require.Equal(t, []sdk.Money{sdk.XOF(35_000), sdk.XOF(250)}, []sdk.Money{report.Totals[0].Refunds, report.Totals[0].ReturnedFees})
	require.Equal(t, []string{whole.ID + " 25000"}, s.column(`SELECT transaction_id || ' ' || amount FROM refunds`))
	require.Equal(t, sdk.XOF(10_000), s.onlyCase(sdk.CaseDifference, sdk.ReasonRefundNotRecorded).Amount)
}

func TestAFileRefundsNothingAndTheLedgerContradictsIt(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day, p := s.today(), a.sell("ORD-1")
	back := stated(a.movement(p))
	back.Kind, back.Outgoing = paytype.LedgerRefund, true
	file := a.statement(day, stated(a.movement(p)), back)
	file.By = "support-1"
	s.Clock.Add(48 * time.Hour)

	kept := s.reconcile(file).StatementID
	s.onlyCase(sdk.CaseDifference, sdk.ReasonRefundNotRecorded)
	require.Empty(t, s.column(`SELECT amount FROM payonce.refunds`))
	require.Equal(t, kept, s.reconcile(file).StatementID, "the same file again")

	a.recordRefund(p.ID, false)
	require.Empty(t, s.cases())
	require.Equal(t, price, s.sums(day, 1).Refunded, "on the row's day")

	require.Equal(t, []sdk.Reason{sdk.ReasonNotInLedger}, reasons(s.reconcile(a.day(day))))
	s.onlyCase(sdk.CaseDifference, sdk.ReasonNotInLedger)

	require.Equal(t, "support-1", s.remove(kept).KeptBy)
	require.Empty(t, s.cases())
	require.Equal(t, sdk.XOF(0), s.sums(day, 1).Refunded)
	require.Equal(t, sdk.XOF(250), s.sums(day, 1).Fees, "the ledger's")
	_, err := s.Client.RemoveStatement(t.Context(), kept, bookkeeper)
	require.ErrorIs(t, err, sdk.ErrStatementNotFound)
	removed, err := s.Client.Statements(t.Context(), sdk.StatementQuery{Removed: true})
	require.NoError(t, err)
	require.Equal(t, bookkeeper.Why, removed[0].RemovedWhy)
}

func TestAssigningAPaymentBringsItsRefundUpAtOnce(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	paid := a.counter(3500)
	back := a.refundInPortal(simulator.Payment{Order: simulator.Order{ID: paid.PaymentID}}, 0)
	kept := s.reconcile(a.statement(s.today(), stated(paid), stated(back))).StatementID
	s.skip(96 * time.Hour)
	require.ElementsMatch(t, []sdk.Reason{sdk.ReasonOnlyInStatement, sdk.ReasonRefundOfUnknown}, s.caseReasons())

	require.NoError(t, s.Client.Assign(t.Context(), s.cases()[0].ID, sdk.Assignment{Decision: bookkeeper, Reference: "ORD-1"}))
	s.Drain()
	c := s.onlyCase(sdk.CaseDifference, sdk.ReasonRefundNotRecorded)
	require.Equal(t, "ORD-1", c.Reference)
	require.Zero(t, c.DeclaredAmount, "we have no refund")

	stayed := s.remove(kept).Stayed
	require.Len(t, stayed, 1)
	require.Equal(t, sdk.StateCredited, stayed[0].State)
	require.Empty(t, s.cases())
}

func TestAFileWithNoRowsProvesNothing(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	before := s.stored()
	require.False(t, s.reconcile(a.statement(s.today())).Reconciled())
	elsewhen := s.reconcile(a.statement(s.today().AddDate(0, 0, -30), stated(a.counter(700))))
	require.True(t, elsewhen.NoRows)
	require.Equal(t, before, s.stored())
}

func TestAnotherAccountsFileIsRefused(t *testing.T) {
	t.Parallel()
	s, a := openBooksWith(t, func(a *sdk.Account) {
		if a.Name == wavetest.Bearer().Name {
			a.Merchant = "rival"
		}
	}, wavetest.Signed(), cinetpaytest.V1(), wavetest.Bearer())
	sibling, rival := s.accounts[1], s.accounts[2]
	sold, stray, own := stated(a.movement(a.sell("ORD-1"))), stated(a.counter(700)), stated(rival.movement(rival.sell("ORD-2")))
	kept := s.reconcile(a.statement(s.today(), stray)).StatementID
	byLayout := sibling.statement(s.today(), stated(a.counter(900)))
	byLayout.File = sdk.StatementFile{Layout: "wave-b", Aggregators: []string{"wave"}}
	vast := sold
	vast.Gross.Minor = 9e18

	before := s.stored()
	for cause, file := range map[string]sdk.Reconciliation{
		"has the layout wave-b":               byLayout,
		fmt.Sprintf("for account %q", a.name): sibling.statement(s.today(), sold),
		"for another merchant's account":      rival.statement(s.today(), own, sold),
		"remove the statement that was kept":  rival.statement(s.today(), stray),
		"more than any wallet holds":          a.statement(s.today(), vast),
	} {
		_, err := s.Client.Reconcile(t.Context(), file)
		require.ErrorIs(t, err, sdk.ErrInvalid, cause)
		require.ErrorContains(t, err, cause)
	}
	require.Equal(t, before, s.stored())
	_, err := s.Client.RemoveStatement(t.Context(), kept, sdk.Decision{By: "rival", Why: "not mine", Scope: sdk.OnlyMerchants("rival")})
	require.ErrorIs(t, err, sdk.ErrStatementNotFound)
}

func TestAPreviewIsOfItsFileAlone(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day, first, second := s.today(), stated(a.movement(a.sell("ORD-1"))), stated(a.movement(a.sell("ORD-2")))
	s.Clock.Add(48 * time.Hour)
	s.reconcile(a.statement(day, first, second))
	preview := a.statement(day, first)
	preview.DryRun = true
	report := s.reconcile(preview)
	require.Equal(t, price, report.Totals[0].Gross)
	require.Equal(t, []sdk.Reason{sdk.ReasonPaymentNotListed}, reasons(report))
}

func TestWhatSetsTheSidesApartIsListed(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	day, cash, late := s.today(), a.sell("ORD-1"), stated(a.movement(a.sell("ORD-2")))
	a.recordRefund(cash.ID, true)
	imported, stray := stated(a.counter(300)), stated(a.counter(700))
	_, err := s.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: a.name, TransactionID: imported.ID, Amount: &imported.Gross}})
	require.NoError(t, err)
	late.At = day.AddDate(0, 0, 1)
	s.Clock.Add(72 * time.Hour)
	file := a.statement(day, stated(a.movement(cash)), late, imported, stray)
	require.NoError(t, s.Client.Dismiss(t.Context(), s.reconcile(file).Findings[0].CaseID, bookkeeper))

	books, err := s.Client.Books(t.Context(), sdk.BooksQuery{Account: a.name, From: day, Days: 1})
	require.NoError(t, err)
	report := s.reconcile(file)
	require.Equal(t, sdk.Figures{Totals: report.Totals, Ours: report.Ours, Explained: report.Explained}, books.Figures)
	var explained []string
	for _, f := range books.Explained {
		explained = append(explained, fmt.Sprint(f.Reason, " ", f.Theirs.Minor-f.Ours.Minor, " ", f.Dismissed))
	}
	require.ElementsMatch(t, []string{"outside_provider -25000 false", "other_period -25000 false", "imported 300 false", "only_in_statement 700 true"}, explained)
	require.EqualValues(t, -25_000+300+700, books.Totals[0].Gross.Minor-books.Ours[0].Gross.Minor)
}

func TestWithTheLedgerOffMoneyAtTheCounterIsShown(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, wavetest.Signed())
	app := httptest.NewServer(s.Client.AccountHandler(a.name))
	defer app.Close()
	a.SetWebhookURL(app.URL)
	page, err := http.PostForm(a.URL()+simulator.CounterPath, url.Values{"amount": {"3500"}, "phone": {walkIn.Phone}})
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	// A checkout may be announced too, and its own webhook may be late.
	p := a.create(simulator.Order{Reference: "ORD-1", Amount: price})
	a.pay(p)
	a.announce(p.ID)
	s.Advance(10 * time.Second)
	require.Len(t, s.cases(), 2)
	a.declare(p)
	a.notify(p)
	s.Advance(10 * time.Second)

	shown := s.onlyCase(sdk.CaseUnconfirmed, sdk.ReasonOnlyAnnounced)
	require.Equal(t, sdk.XOF(3500), shown.Amount)
	found, err := s.Client.Find(t.Context(), sdk.FindQuery{Text: "70 000 00 09"})
	require.NoError(t, err)
	require.Len(t, found.Payments, 1)
	s.requireCredits(p)

	s.remove(s.reconcile(a.statement(s.today(), stated(a.Movements()[0]))).StatementID)
	s.Advance(10 * time.Second)
	require.Len(t, s.cases(), 1, "a statement does not take the announcement with it")

	s.reconcile(a.day(s.today()))
	s.onlyCase(sdk.CaseHeld, sdk.ReasonNoOrder)
}

func TestOnlyAProviderWithALedgerCanBeAskedForIt(t *testing.T) {
	t.Parallel()
	s, a := openBooks(t, false, cinetpaytest.V1())
	_, err := s.Client.Reconcile(t.Context(), a.day(s.today()))
	require.ErrorIs(t, err, sdk.ErrUnsupported)
}
