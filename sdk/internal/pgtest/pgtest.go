// Package pgtest gives the stages' tests a migrated database.
package pgtest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// NewPool returns a pool on a new database, which is dropped when the test ends.
func NewPool(t testing.TB, size int, use pg.Use) *pg.Pool {
	t.Helper()
	scratch.KeepPostgres()
	lease, err := scratch.NewDatabase(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lease.Close()) })
	database, err := pg.Parse(lease.URL, pg.DefaultSchema)
	require.NoError(t, err)
	pool := database.Open(size, use)
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	require.NoError(t, pool.Migrate(t.Context()))
	return pool
}
