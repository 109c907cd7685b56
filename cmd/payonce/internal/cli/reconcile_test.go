package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
	"github.com/payonce/payonce/wave/wavetest"
)

type booksDocument struct {
	Reconciled         bool
	Matched, Different int
	OnlyProvider       int `json:"only_provider"`
	OnlyOurs           int `json:"only_ours"`
	Totals             []struct{ Gross, Fees, Refunds, Net struct{ Minor int64 } }
	Findings           []struct {
		Reason, Next string
		CaseID       string `json:"case_id"`
	}
}

func (d booksDocument) counts() []int {
	return []int{d.Matched, d.OnlyProvider, d.OnlyOurs, d.Different}
}

func writeStatement(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "statement.csv")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func startWave(t *testing.T) *simulator.Simulator {
	sim, err := simulator.Start(wavetest.Signed(), simulator.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	return sim
}

func TestReconcileWithAStatement(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for i, francs := range []int64{5000, 7000, 9000} {
		sale := paid(fmt.Sprint("TX-", i), fmt.Sprint("ORD-", i), sdk.XOF(francs))
		sale.PaidAt = time.Date(2026, time.January, 15, 10, i, 0, 0, time.UTC)
		s.Notify(sale)
	}
	s.Drain()
	reconcile := func(code int, content string, more ...string) outcome {
		return s.run(t, code, append([]string{
			"reconcile", sdktest.Account, "--from", "2026-01-01", "--to", "2026-01-31", "--file", writeStatement(t, "Id;Date;Montant;Frais\n"+content),
			"--columns", "id=Id,transaction=Id,time=Date,gross=Montant,fee=Frais",
		}, more...)...)
	}
	const agreed = "TX-0;15/01/2026 10:00;5 000;50\n"
	const differing = agreed + "TX-1;15/01/2026 10:01;7 500;75\n"

	require.Contains(t, reconcile(2, differing+"1,2E+17;15/01/2026;1;0\n").stderr, `row 4, column "Id"`)
	require.Contains(t, reconcile(6, differing, "--dry-run").stdout, "nothing was stored")
	require.Empty(t, s.cases())

	for range 2 {
		report := decode[booksDocument](t, reconcile(6, differing, "--json"))
		require.Equal(t, []int{1, 0, 1, 1}, report.counts())
		total := report.Totals[0]
		require.Equal(t, []int64{12_500, 125, 0, 12_375}, []int64{total.Gross.Minor, total.Fees.Minor, total.Refunds.Minor, total.Net.Minor})
		require.Len(t, s.cases(), 2)
	}
	require.Contains(t, reconcile(6, differing).stdout, "The provider does not list this payment. Ask the provider")
	require.Contains(t, s.run(t, 0, "show", "ORD-1").firstLine(), "The provider has another amount (7500 XOF")

	s.run(t, 0, "dismiss", "TX-2", "--why", "a test payment")
	require.Contains(t, reconcile(0, agreed+"TX-1;15/01/2026 10:01;7 000;70\n").stdout,
		"Reconciled, except for days that were not checked: 2026-01-01 to 2026-01-14, 2026-01-16 to 2026-01-31.")
	require.Empty(t, s.cases())

	s.run(t, 0, "refund", "TX-0", "--record", "--why", "months later")
	require.Regexp(t, `TX-0 .*refunded after credit +50 XOF +\S* *4950 XOF\n`, s.run(t, 0, "list", "--state", "refunded", "--from", "2026-01-01", "--to", "2026-01-31").stdout)
	require.Contains(t, s.run(t, 0, "find", "ORD-0").stdout, "2026-01-15 10:00")

	s.run(t, 2, "reconcile", sdktest.Account, "--from", "2026-01-01")
	s.run(t, 3, "reconcile", "nobody", "--from", "2026-01-01", "--to", "2026-01-31")
}

func TestReconcileThroughAWorkerAndAssign(t *testing.T) {
	t.Parallel()
	sim := startWave(t)
	account := sdk.Account{Name: "wave", Provider: sim.Provider()}
	unlisted := sdk.Account{Name: "unlisted", Provider: struct{ sdk.Provider }{sim.Provider()}}
	s := newShop(t, account, unlisted)
	counter := sim.AddMovement(simulator.Movement{Kind: simulator.Counter, Gross: sdk.XOF(3500), Fee: 35, At: time.Date(2026, time.January, 15, 10, 0, 0, 0, time.UTC)})
	day := []string{"reconcile", "wave", "--from", "2026-01-15", "--to", "2026-01-15", "--json"}
	require.Contains(t, s.run(t, 7, day...).stderr, "no worker")

	client, err := sdk.Open(t.Context(), sdk.Config{DatabaseURL: s.servers.DatabaseURL, Accounts: []sdk.Account{account, unlisted}, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	s.startWorker(client, s.worker)
	require.Contains(t, s.run(t, 1, "reconcile", "unlisted", "--from", "2026-01-15", "--to", "2026-01-15").stderr, "has no ledger")
	require.Equal(t, []int{0, 1, 0, 0}, decode[booksDocument](t, s.run(t, 6, append(day, "--dry-run")...)).counts())
	require.Empty(t, s.cases())

	report := decode[booksDocument](t, s.run(t, 6, day...))
	require.Contains(t, s.run(t, 0, "show", counter.ID).stdout, "payonce assign "+report.Findings[0].CaseID)
	s.run(t, 2, "assign", counter.ID, "--why", "no order given")
	s.run(t, 0, "assign", counter.ID, "--to", "ORD-7", "--why", "the customer showed the receipt")
	require.True(t, decode[booksDocument](t, s.run(t, 0, day...)).Reconciled)
	require.Eventually(t, func() bool { return len(s.credits(counter.ID)) == 1 }, time.Minute, 50*time.Millisecond)
}

func TestShowTellsOfMoneyThatWasOnlyAnnounced(t *testing.T) {
	t.Parallel()
	sim := startWave(t)
	s := newShop(t, sdk.Account{Name: "wave", Provider: sim.Provider()})
	counter, err := sim.PayAtCounter(sdk.XOF(3500), sdk.Payer{})
	require.NoError(t, err)
	event, err := sim.LedgerHint(counter.PaymentID)
	require.NoError(t, err)
	code, err := simulator.ToHandler(s.Client.Handler("/webhooks"), "/webhooks/wave")(t.Context(), event)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, code)
	require.Contains(t, s.run(t, 0, "show", counter.ID).firstLine(), "Announced through wave")
	s.Advance(10 * time.Second)
	require.Contains(t, s.run(t, 0, "show", counter.ID).firstLine(), "A webhook announced money without an order (3500 XOF")
}

func TestARowWithoutATransactionIDGoesByItsOwn(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.run(t, 6, "reconcile", sdktest.Account, "--from", "2026-01-15", "--to", "2026-01-15", "--currency", "XOF",
		"--file", writeStatement(t, "Id;Date;Montant\nMP-1;15/01/2026;5000\n"), "--columns", "id=Id,time=Date,gross=Montant")
	s.Clock.Add(10 * time.Minute)
	s.Drain()

	require.Contains(t, s.run(t, 0, "list", "cases").stdout, "receipt MP-1")
	require.Contains(t, s.run(t, 0, "show", "MP-1").stdout, "--transaction-id")
	s.run(t, 0, "dismiss", "MP-1", "--why", "not ours")
	require.Contains(t, s.run(t, 0, "show", "MP-1").firstLine(), "dismissed")
	s.run(t, 3, "refund", "MP-1", "--record", "--why", "no money is known to have come")
}

func TestAStatementIsListedAndRemoved(t *testing.T) {
	t.Parallel()
	s := newShop(t, sdk.Account{Name: "wave", Provider: startWave(t).Provider()})
	keep := func(code int, content string) outcome {
		return s.run(t, code, "reconcile", "wave", "--from", "2026-01-15", "--to", "2026-01-15", "--by", "accountant-1", "--file", writeStatement(t, content))
	}
	list := func(more ...string) []struct{ ID, Name string } {
		return decode[struct{ Statements []struct{ ID, Name string } }](t, s.run(t, 0, append([]string{"list", "statements", "--json"}, more...)...)).Statements
	}
	const header = "timestamp,transaction_id,transaction_type,amount,fee,currency,counterparty_mobile,client_reference,checkout_api_session_id\n"
	require.Contains(t, keep(6, header).stdout, "has no rows")
	require.Contains(t, keep(2, "ID transaction,ID Operator,Statut,Date Creation,Montant Payé,Commission\n").stderr, "has the layout cinetpay-v2")
	require.Empty(t, list())

	const rows = header + "2026-01-15 10:00,T_1,merchant_payment,3465,35,XOF,,,\n2026-01-15 11:00,T_1,merchant_payment_refund,-3465,-35,XOF,,,\n"
	require.Regexp(t, `(?s)If a real run does not settle it: Look it up.*If its payment is among the differences`,
		s.run(t, 6, "reconcile", "wave", "--from", "2026-01-15", "--to", "2026-01-15", "--dry-run", "--file", writeStatement(t, rows)).stdout)
	report := keep(6, rows).stdout
	require.Regexp(t, `provider +1 +3500 XOF +35 XOF +3500 XOF +35 XOF +0 XOF\nours +0 +0 XOF`, report)
	kept := list()[0]
	require.Equal(t, "statement.csv", kept.Name)
	require.Contains(t, report, kept.ID)
	require.Contains(t, s.run(t, 0, "list", "statements").stdout, "accountant-1")

	s.run(t, 2, "remove-statement", kept.ID)
	s.run(t, 0, "remove-statement", kept.ID, "--why", "the wrong file")
	s.run(t, 3, "remove-statement", kept.ID, "--why", "again")
	require.Empty(t, list())
	require.Equal(t, kept, list("--removed")[0])
}
