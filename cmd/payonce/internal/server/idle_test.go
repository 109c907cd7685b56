//go:build long

package server_test

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
)

func TestAnIdleServerWithTwentyMerchantsAsksLittleOfPostgresAndRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, rival, _ := strings.Cut(twoMerchants, "  rival:")
	for i := range 18 {
		name := fmt.Sprint("merchant-", i)
		r.file += "  " + name + ":" + strings.NewReplacer("${RIVAL_KEY}", name+shopKey, "rival", name).Replace(rival)
	}
	r.start(server.RoleAll)
	db, err := sql.Open("pgx", r.getenv("DATABASE_URL"))
	require.NoError(t, err)
	defer db.Close()
	transactions := func() (n float64) {
		require.NoError(t, db.QueryRowContext(t.Context(),
			`SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()`).Scan(&n))
		return n
	}

	options, err := redis.ParseURL(r.getenv("REDIS_URL"))
	require.NoError(t, err)
	rdb := redis.NewClient(options)
	defer rdb.Close()
	commands := func() float64 {
		n, err := strconv.ParseFloat(rdb.InfoMap(t.Context(), "stats").Item("Stats", "total_commands_processed"), 64)
		require.NoError(t, err)
		return n
	}

	// Postgres is slow to count the transactions of the start, so the first windows may have some.
	const window = 15 * time.Second
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		transactionsBefore, commandsBefore := transactions(), commands()
		time.Sleep(window)
		transactionRate, commandRate := (transactions()-transactionsBefore)/window.Seconds(), (commands()-commandsBefore)/window.Seconds()
		t.Logf("%.1f transactions and %.1f commands a second", transactionRate, commandRate)
		assert.LessOrEqual(c, transactionRate, 5.0)
		assert.LessOrEqual(c, commandRate, 15.0)
	}, 5*window, time.Millisecond)
}
