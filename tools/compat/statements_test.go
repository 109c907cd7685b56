//go:build compat

package compat_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// testStatements takes back a file that a release kept with no record of it.
func testStatements(t *testing.T, released, today version) {
	f := &shopFloor{site: newSite(t)}
	worker := f.open(released, releasedAccounts)
	f.pay("till", "sold")
	file := filepath.Join(t.TempDir(), "statement.csv")
	require.NoError(t, os.WriteFile(file, []byte("Id,Date,Montant,Frais\nT-sold,2026-01-15,5000,50\nT-stray,2026-01-15,900,9\n"), 0o600))
	f.payonceExits(exitUnhealthy, released, "reconcile", "till", "--from", "2026-01-15", "--to", "2026-01-15", "--file", file,
		"--columns", "id=Id,time=Date,gross=Montant,fee=Frais")
	f.awaitCases(released, "unconfirmed ")
	worker.stop()
	f.receiver.stop()

	f.migrate(today)
	var list struct{ Statements []struct{ ID string } }
	require.NoError(t, json.Unmarshal([]byte(f.payonce(today, "list", "statements", "--json")), &list))
	require.Len(t, list.Statements, 1)
	f.payonce(today, "remove-statement", list.Statements[0].ID, "--why", "the wrong file")
	require.Empty(t, f.cases(t, today, "cases"))
	require.Equal(t, []string{"T-sold"}, f.rows(t, `SELECT transaction_id || coalesce(' ' || fee, '') FROM payonce.payments`))
	require.Empty(t, f.rows(t, `SELECT account_key FROM payonce.ledger_rows UNION ALL SELECT account_key FROM payonce.ledger_periods`))
}
