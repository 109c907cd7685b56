package due

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/pgtest"
)

func TestNextStopsAtEachTimeThatWorkFallsDue(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t, 1, pg.ForSDK)
	pgtest.Exec(t, pool, `
		INSERT INTO payonce.jobs (kind, account_key, account, transaction_id, reference, state, due_at)
		VALUES ('success', 'k', 'k', 'T1', '', 'waiting', to_timestamp(1)), ('success', 'k', 'k', 'T2', '', 'dead', to_timestamp(2));
		INSERT INTO payonce.checks (account_key, account, transaction_id, reference, asked, polling, due_at) VALUES ('k', 'k', 'T3', '', true, false, to_timestamp(3));
		INSERT INTO payonce.check_gates (account_key, paused_until, probe_at) VALUES ('k', to_timestamp(4), to_timestamp(5))`)
	var stops []int64
	for after := time.Unix(0, 0); len(stops) < 10; {
		next, found, err := Next(t.Context(), pool, after)
		require.NoError(t, err)
		if !found {
			break
		}
		stops = append(stops, next.Unix())
		after = next
	}
	require.Equal(t, []int64{1, 3, 4, 5}, stops, "dead work is never due")
}
