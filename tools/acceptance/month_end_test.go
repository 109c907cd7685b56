package acceptance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// closeTheMonth plants differences in a shop's books, and expects those and no others.
// Accounts with a ledger are compared with it, and the rest with a statement.
func closeTheMonth(t *testing.T, s *shop, start time.Time) {
	config := s.config
	config.Now, config.Accounts = s.Clock.Now, slices.Clone(config.Accounts[:len(s.accounts)])
	for i, a := range config.Accounts {
		_, config.Accounts[i].ReadLedger = a.Provider.(sdk.LedgerReader)
	}
	client, err := sdk.Open(t.Context(), config)
	require.NoError(t, err)
	defer client.Close()

	planted, statements := map[*account][]string{}, map[*account][]sdk.LedgerRow{}
	for i, a := range s.accounts {
		if config.Accounts[i].ReadLedger {
			planted[a] = a.plantInLedger()
		} else {
			statements[a], planted[a] = a.plantInStatement()
		}
	}
	var all []string
	for run := range 2 {
		s.Clock.Add(2 * time.Hour)
		all = nil
		for _, a := range s.accounts {
			month := sdk.Reconciliation{Account: a.name, From: start, Until: s.today().AddDate(0, 0, 1)}
			if rows := statements[a]; rows != nil {
				month.Statement = rowsOf(rows...)
			}
			report, err := client.Reconcile(t.Context(), month)
			require.NoError(t, err, a.name)
			var found []string
			for _, f := range report.Findings {
				found, all = append(found, fmt.Sprint(f.Reason, " ", max(f.Theirs.Minor, f.Ours.Minor))), append(all, f.CaseID)
			}
			require.ElementsMatch(t, planted[a], found, "%s, run %d", a.name, run)
			require.True(t, report.Complete, a.name)
			require.GreaterOrEqual(t, report.Matched, 3000/len(s.accounts)-2, a.name)
		}
	}
	var open []string
	for _, c := range s.cases() {
		open = append(open, c.ID)
	}
	require.ElementsMatch(t, all, open)
	s.Drain()
	require.Equal(t, []string{"3000"}, s.column(`SELECT count(*) FROM credits`))
}

func (a *account) plantInLedger() []string {
	t, sales, now := a.shop.t, a.Movements(), a.shop.Clock.Now()
	require.NoError(t, a.HideRow(sales[40].Number))
	require.NoError(t, a.EditRow(sales[80].Number, func(m *simulator.Movement) { m.Gross = sdk.XOF(26_000) }))
	a.counter(3500)
	a.AddMovement(simulator.Movement{Kind: simulator.Payout, Gross: sdk.XOF(90_000)})
	planted := []string{"payment_not_listed 25000", "provider_amount_differs 26000", "no_order 3500"}
	if _, refunds := a.Provider().(paytype.Refunder); !refunds {
		return planted
	}

	record := func(m simulator.Movement, francs int64, outside bool) {
		_, err := a.shop.Client.RecordRefund(t.Context(), sdk.RefundRecord{
			Decision: bookkeeper, Account: a.name, TransactionID: m.PaymentID, Amount: new(sdk.XOF(francs)), OutsideProvider: outside,
		})
		require.NoError(t, err)
	}
	record(sales[100], 4000, false)
	record(sales[101], 25_000, true)
	record(sales[102], 1000, true)
	for _, m := range []simulator.Movement{sales[101], sales[103]} {
		_, err := a.RefundInPortal(m.PaymentID, 0)
		require.NoError(t, err)
	}
	a.AddMovement(simulator.Movement{Kind: simulator.Refund, Refunds: simulator.Counter, Gross: sdk.XOF(800), At: now})
	a.AddMovement(simulator.Movement{Kind: simulator.Counter, Untyped: true, Gross: sdk.XOF(600), At: now})
	a.AddMovement(simulator.Movement{Kind: simulator.Online, PaymentID: sales[120].PaymentID, Gross: price, At: now})
	return append(planted, "refund_not_listed 4000", "refund_exceeds 25000", "refund_of_unknown 800", "unknown_type 600", "ambiguous 25000")
}

func (a *account) plantInStatement() (rows []sdk.LedgerRow, planted []string) {
	for _, m := range a.Movements() {
		rows = append(rows, stated(m))
	}
	rows[80].Gross = sdk.XOF(26_000)
	invented := sdk.LedgerRow{ID: "INVENTED-1", Kind: paytype.LedgerPayment, Status: sdk.StatusSucceeded, Gross: sdk.XOF(900), At: rows[40].At}
	rows[40] = invented
	invented.ID, invented.TransactionID, invented.Gross = "INVENTED-2", "INVENTED-2", sdk.XOF(950)
	return append(rows, invented), []string{"payment_not_listed 25000", "provider_amount_differs 26000", "no_transaction_id 900", "only_in_statement 950"}
}
