package tables

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestTheArchiveHasTheColumnsOfItsTablesInOrderAndAPaymentsAreAllRead(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t, 1, pg.ForSDK)
	columns := func(table string) []string {
		return pgtest.Strings(t, pool, `SELECT column_name FROM information_schema.columns
			WHERE table_schema = 'payonce' AND table_name = '`+table+`' ORDER BY ordinal_position`)
	}
	require.ElementsMatch(t, columns("payments"), strings.Split(PaymentColumns, ", "))
	// Rows move both ways with SELECT *.
	require.Equal(t, columns("payments"), columns("archived_payments"))
	require.Equal(t, columns("audit_log"), columns("archived_audit_log"))
}
