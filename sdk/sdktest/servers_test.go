package sdktest_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/sdktest"
)

func TestNewServersIsolatesParallelTests(t *testing.T) {
	t.Parallel()
	for i := range 4 {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			servers := sdktest.NewServers(t)

			conn, err := pgx.Connect(t.Context(), servers.DatabaseURL)
			require.NoError(t, err)
			defer conn.Close(t.Context())
			_, err = conn.Exec(t.Context(), "CREATE TABLE mine ()")
			require.NoError(t, err)

			options, err := redis.ParseURL(servers.RedisURL)
			require.NoError(t, err)
			client := redis.NewClient(options)
			defer client.Close()
			require.EqualValues(t, 1, client.Incr(t.Context(), "mine").Val())
		})
	}
}

func TestServersIgnoreTheAppsOwnVariables(t *testing.T) {
	t.Setenv("DATABASE_URL", "not a URL")
	t.Setenv("REDIS_URL", "not a URL")
	require.NotEmpty(t, sdktest.NewServers(t).DatabaseURL)
}

func TestServersOutliveTheirContextUntilClosed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	servers, err := sdktest.StartServers(ctx)
	cancel()
	require.NoError(t, err)
	conn, err := pgx.Connect(t.Context(), servers.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())

	require.NoError(t, servers.Close())
	require.NoError(t, servers.Close())
	require.Error(t, conn.Ping(t.Context()))
	_, err = pgx.Connect(t.Context(), servers.DatabaseURL)
	require.Error(t, err)
}

func TestStartServersNamesABadVariableWithoutItsPassword(t *testing.T) {
	for _, variable := range []string{"PAYONCE_TEST_DATABASE_URL", "PAYONCE_TEST_REDIS_URL"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "mysql://user:hunter2@%zz")
			_, err := sdktest.StartServers(t.Context())
			require.ErrorContains(t, err, variable)
			require.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func BenchmarkServers(b *testing.B) {
	sdktest.NewServers(b) // starts the shared Postgres
	for b.Loop() {
		servers, err := sdktest.StartServers(b.Context())
		require.NoError(b, err)
		require.NoError(b, servers.Close())
	}
}
