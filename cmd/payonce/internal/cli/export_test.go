package cli_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/cmd/payonce/internal/cli"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/sdktest"
)

func column(t *testing.T, o outcome, separator rune, name string) (cells []string) {
	t.Helper()
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(o.stdout, "\uFEFF")))
	reader.Comma = separator
	rows, err := reader.ReadAll()
	require.NoError(t, err)
	require.Contains(t, rows[0], name)
	for _, row := range rows[1:] {
		for i, cell := range row {
			if rows[0][i] == name {
				cells = append(cells, cell)
			}
		}
	}
	return cells
}

func TestExportAddsUpToWhatWasCredited(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	failed := paid("tx-1", "ORD-1", sdk.XOF(5000))
	failed.Status = sdk.StatusFailed
	s.Notify(failed)
	s.pay("tx-1", "ORD-1", 5000)
	s.pay("tx-1", "ORD-1", 5000)
	s.pay("tx-2", "ORD-1", 700)
	failed.Ref = sdk.Ref{TransactionID: "tx-3", Reference: "ORD-3"}
	s.Notify(failed)
	s.Notify(paid("tx-4", "Crème", sdk.Money{Minor: 1250, Currency: "EUR"}))
	s.Drain()
	_, err := s.Client.MarkSettled(t.Context(), []sdk.PastPayment{{Account: sdktest.Account, TransactionID: "tx-old", Amount: new(sdk.XOF(9))}})
	require.NoError(t, err)

	o := s.run(t, 0, "export")
	assert.True(t, strings.HasPrefix(o.stdout, "received_at,"))
	assert.Equal(t, []string{"12.50", "5000"}, column(t, o, ',', "amount"))
	assert.Contains(t, o.stderr, "Exported credited: 2 payments, 12.50 EUR and 5000 XOF.")
	assert.Contains(t, o.stderr, "held, 1 payment, 700 XOF")
	assert.Contains(t, o.stderr, "imported, 1 payment, 9 XOF")
	assert.Equal(t, []string{"", "700"}, column(t, s.run(t, 0, "export", "--state", "failed,held"), ',', "amount"))

	french := s.run(t, 0, "export", "--french")
	assert.True(t, strings.HasPrefix(french.stdout, "\xef\xbb\xbfReçu le;"))
	assert.Equal(t, []string{"12,50", "5000"}, column(t, french, ';', "Montant"))
	assert.Equal(t, []string{"Crème", "ORD-1"}, column(t, french, ';', "Commande"))
	assert.Empty(t, s.run(t, 3, "export", "--french", "--account", "wave").stdout)
}

func TestExportDaysAreWholeAndInTheZone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, at := range []string{"2031-02-28 22:59:59", "2031-02-28 23:00:00", "2031-03-01 00:00:00", "2031-03-31 23:59:59", "2031-04-01 00:00:00"} {
		moment, err := time.Parse(time.DateTime, at)
		require.NoError(t, err)
		s.Clock.Add(moment.Sub(s.Clock.Now()))
		s.pay(at, at, 100)
	}
	march := []string{"export", "--from", "2031-03-01", "--to", "2031-03-31"}
	assert.Equal(t, []string{"2031-03-31 23:59:59", "2031-03-01 00:00:00"}, column(t, s.run(t, 0, march...), ',', "received_at"))
	benin := s.run(t, 0, append(march, "--time-zone", "Africa/Porto-Novo")...)
	assert.Equal(t, []string{"2031-03-01 00:00:00", "2031-02-28 23:00:00"}, column(t, benin, ',', "reference"))
	assert.Equal(t, []string{"2031-03-01 01:00:00", "2031-03-01 00:00:00"}, column(t, benin, ',', "received_at"))
	s.run(t, 2, "export", "--from", "2031-03-02", "--to", "2031-03-01")
}

func TestExportHasNoFormula(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	references := []string{"=1+1", "+1", "-1", "@SUM(A1)", " =1", "\u00a0=1", "\t=1", "\r=1", "a\n=1", "a;=1", "a,=1", `a;"=1`, `"=1`, "＝1", "a;;=1,-2"}
	for _, reference := range references {
		s.Notify(paid(reference, reference, sdk.XOF(100)))
	}
	s.Drain()

	// Whichever separator the spreadsheet takes, and however it reads quotes.
	formula := regexp.MustCompile(`(?m)(^|[,;\t])[\s\x{a0}"]*[-+=@＝]`)
	for _, args := range [][]string{{"export"}, {"export", "--french"}} {
		o := s.run(t, 0, args...)
		assert.Equal(t, len(references)+1, strings.Count(o.stdout, "\n"))
		assert.Empty(t, formula.FindAllString(o.stdout, -1))
	}
	assert.Contains(t, column(t, s.run(t, 0, "export"), ',', "reference"), "'=1+1")
}

func TestExportSpansPagesAndReportsAFailedWrite(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	var past []sdk.PastPayment
	var want []string
	for i := range 2100 {
		want = append(want, fmt.Sprint("tx-", i))
		past = append(past, sdk.PastPayment{Account: sdktest.Account, TransactionID: want[i]})
	}
	_, err := s.Client.MarkSettled(t.Context(), past)
	require.NoError(t, err)
	assert.ElementsMatch(t, want, column(t, s.try(t.Context(), "export", "--imported"), ',', "transaction_id"))

	for _, args := range [][]string{{"export", "--imported"}, {"list"}} {
		reader, closed := io.Pipe()
		require.NoError(t, reader.Close())
		var stderr bytes.Buffer
		process := s.process(args)
		process.Stdout, process.Stderr = closed, &stderr
		assert.Equal(t, 1, cli.Run(t.Context(), process))
		assert.Contains(t, stderr.String(), io.ErrClosedPipe.Error())
	}
}

func TestExportAndListTellFeesRefundsAndNetApart(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, id := range []string{"no-fee", "fee", "refunded"} {
		s.pay(id, id, 5000)
	}
	_, err := s.DB.ExecContext(t.Context(), `UPDATE payonce.payments SET fee = 50 WHERE transaction_id <> 'no-fee'`)
	require.NoError(t, err)
	s.run(t, 0, "refund", "refunded", "--record", "--why", "=1+1")
	assert.Equal(t, []string{"'=1+1"}, column(t, s.run(t, 0, "export", "--refunds"), ',', "why"))
	assert.Contains(t, s.run(t, 0, "export", "--state", "held").stderr, "went back in this period: 1 refund, 5000 XOF")

	o := s.run(t, 0, "export")
	assert.Contains(t, o.stdout, ",source,fee,refunded,net,returned_fee,test\n")
	assert.Equal(t, []string{"50", "50", ""}, column(t, o, ',', "fee"))
	assert.Equal(t, []string{"5000", "0", "0"}, column(t, o, ',', "refunded"))
	assert.Equal(t, []string{"-50", "4950", ""}, column(t, o, ',', "net"))
	assert.Regexp(t, `3 +15000 XOF +5000 XOF +100 XOF and 1 unknown +unknown\n`, o.stderr)

	o = s.run(t, 0, "list", "--limit", "1")
	assert.Regexp(t, `refunded after credit +50 XOF +5000 XOF +-50 XOF\n`, o.stdout)
	assert.Contains(t, o.stderr, "In all: 3 payments. Received 15000 XOF, credited 15000 XOF, refunded 5000 XOF, fees 100 XOF and 1 unknown, net unknown.")
}
