package pg

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/internal/scratch"
)

func migratedPool(t *testing.T) *Pool {
	scratch.KeepPostgres()
	lease, err := scratch.NewDatabase(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lease.Close()) })
	database, err := Parse(lease.URL, DefaultSchema)
	require.NoError(t, err)
	pool := database.Open(1, ForRoutine)
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	require.NoError(t, pool.Migrate(t.Context()))
	return pool
}

func TestAPlanIsMadeAgainOnceItIsOld(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	run := func(query string) {
		_, err := pool.Query(query).Exec(t.Context())
		require.NoError(t, err)
	}
	plan := func() []string {
		lines, err := List[string](t.Context(), pool.Query(`EXPLAIN EXECUTE everything`))
		require.NoError(t, err)
		return lines
	}
	run(`CREATE TABLE growing (n int) WITH (autovacuum_enabled = false)`)
	run(`PREPARE everything AS SELECT n FROM growing`)
	// Postgres also drops a plan when other tests' schema changes flood its catalog's messages.
	var whileSmaller []string
	for try := 0; try == 0 || !slices.Equal(whileSmaller, plan()); try++ {
		require.Less(t, try, 10, "the plan is never kept")
		whileSmaller = plan()
		run(`INSERT INTO growing SELECT generate_series(1, 10000)`)
	}

	conn, err := pool.db.Conn(t.Context())
	require.NoError(t, err)
	require.NoError(t, conn.Raw(func(driverConn any) error {
		c := driverConn.(*connection)
		c.replanAt = c.replanAt.Add(-planLifetime)
		return nil
	}))
	require.NoError(t, conn.Close())
	require.NotEqual(t, whileSmaller, plan())
}
