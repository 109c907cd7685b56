package pgtest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// Exec runs a statement that must succeed.
func Exec(t testing.TB, q pg.DB, statement string) {
	t.Helper()
	require.NoError(t, q.Query(statement).Run(t.Context()))
}

// Strings returns the one column of a query.
func Strings(t testing.TB, q pg.DB, query string) []string {
	t.Helper()
	rows, err := pg.List[string](t.Context(), q.Query(query))
	require.NoError(t, err)
	return rows
}
