//go:build long

package server_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/cmd/payonce/internal/server"
)

func TestAnIdleServerWithTwentyMerchantsMakesAtMostFiveTransactionsASecond(t *testing.T) {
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

	// Postgres can take 10 seconds to count those of the start.
	const settling, window = 12 * time.Second, 20 * time.Second
	time.Sleep(settling)
	before := transactions()
	time.Sleep(window)
	rate := (transactions() - before) / window.Seconds()
	t.Logf("%.1f transactions a second", rate)
	require.LessOrEqual(t, rate, 5.0)
}
