package sessions

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestASessionLastsUntilItExpiresOrIsRemoved(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), pgtest.NewPool(t, 1, pg.ForSDK)
	start := time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)
	end := start.Add(time.Hour)
	add := func(holder, secret string, at time.Time) {
		require.NoError(t, Add(ctx, pool, Session{TokenDigest: []byte(holder), SecretDigest: []byte(secret), Holder: holder, StartedAt: at, ExpiresAt: at.Add(time.Hour)}))
	}
	holder := func(startedAfter, now time.Time) string {
		name, _, err := Holder(ctx, pool, []byte("support"), startedAfter, now)
		require.NoError(t, err)
		return name
	}
	stored := func() []string { return pgtest.Strings(t, pool, `SELECT holder FROM payonce.sessions ORDER BY 1`) }

	add("support", "ours", start)
	require.Equal(t, "support", holder(start.Add(-time.Second), end.Add(-time.Second)))
	require.Empty(t, holder(start.Add(-time.Second), end), "it has expired")
	require.Empty(t, holder(start, start), "the lifetime was shortened")

	add("admin", "ours", end)
	add("cashier", "ours", end)
	add("owner", "ours", end)
	add("neighbour", "theirs", end)
	require.Equal(t, []string{"admin", "cashier", "neighbour", "owner"}, stored())
	require.NoError(t, Remove(ctx, pool, []byte("owner")))
	require.NoError(t, RemoveExcept(ctx, pool, []byte("ours"), []string{"admin", "owner"}))
	require.Equal(t, []string{"admin", "neighbour"}, stored())
	require.NoError(t, RemoveExcept(ctx, pool, []byte("ours"), nil))
	require.Equal(t, []string{"neighbour"}, stored())
}
