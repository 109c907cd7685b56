package scratch

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func newPostgres(t *testing.T, config PostgresConfig) *Postgres {
	t.Helper()
	server, err := StartPostgres(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func queryText(t *testing.T, conn *pgx.Conn, sql string) (text string) {
	t.Helper()
	require.NoError(t, conn.QueryRow(t.Context(), sql).Scan(&text))
	return text
}

// takenPortFirst offers a port that is in use, then random ones.
func takenPortFirst(t *testing.T) func() int {
	t.Helper()
	listener, err := net.Listen("tcp", address(0))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	next := listener.Addr().(*net.TCPAddr).Port
	return func() (port int) {
		port, next = next, randomPort()
		return port
	}
}

func TestPostgresRestartsOnTheSamePortAndData(t *testing.T) {
	t.Parallel()
	server := newPostgres(t, PostgresConfig{Settings: map[string]string{"work_mem": "7MB"}})
	url := server.URL()
	execute(t, connect(t, url), "CREATE TABLE kept AS SELECT 'committed' AS note")

	for _, mode := range []StopMode{Immediate, Fast} {
		pid, open := server.PID(), connect(t, url)
		require.ErrorContains(t, server.Start(t.Context()), "already running")
		require.NoError(t, server.Stop(mode))
		require.Zero(t, server.PID())
		require.Error(t, open.Ping(t.Context()))

		require.NoError(t, server.Start(t.Context()))
		require.NotContains(t, []int{0, pid}, server.PID())
		require.Equal(t, "committed", queryText(t, connect(t, url), "SELECT note FROM kept"))
		require.Equal(t, mode == Immediate, strings.Contains(server.box.output(), "automatic recovery"))
	}

	conn := connect(t, url)
	for setting, want := range map[string]string{
		"work_mem": "7MB", "fsync": "on", "synchronous_commit": "on", "max_connections": "400",
		"server_encoding": "UTF8", "listen_addresses": "127.0.0.1",
	} {
		require.Equal(t, want, queryText(t, conn, "SHOW "+setting), setting)
	}
	_, err := pgx.Connect(t.Context(), strings.Replace(url, server.password, "wrong", 1))
	require.ErrorContains(t, err, "password authentication failed")

	require.NoError(t, server.Close())
	require.NoDirExists(t, server.box.dir)
	require.Error(t, conn.Ping(t.Context()))
	require.Error(t, server.Start(t.Context()))
}

func TestPostgresReportsABadSetting(t *testing.T) {
	t.Parallel()
	_, err := StartPostgres(t.Context(), PostgresConfig{Settings: map[string]string{"no_such_setting": "1"}})
	require.ErrorContains(t, err, "no_such_setting")
}

func TestSharedPostgresStopsWithItsLastLease(t *testing.T) {
	t.Parallel()
	pool := newSharedPostgres()
	first, err := pool.newDatabase(t.Context())
	require.NoError(t, err)
	second, err := pool.newDatabase(t.Context())
	require.NoError(t, err)
	server := pool.server

	require.NoError(t, first.Close())
	require.NoError(t, first.Close())
	require.NoError(t, connect(t, second.URL).Ping(t.Context()))
	require.NoError(t, second.Close())
	require.Zero(t, server.PID())
	require.NoDirExists(t, server.box.dir)
}

func TestNewDatabaseOnANamedServer(t *testing.T) {
	server := newPostgres(t, PostgresConfig{})
	admin := connect(t, server.URL())
	execute(t, admin, "CREATE DATABASE "+databasePrefix+"theirs")
	execute(t, admin, "CREATE DATABASE "+databasePrefix+randomName()) // as a killed process leaves it
	execute(t, admin, "CREATE TABLE theirs ()")
	databases := func() string {
		return queryText(t, admin, "SELECT count(*)::text FROM pg_database WHERE datname LIKE 'payonce%'")
	}
	t.Setenv(DatabaseURLVariable, server.URL()+"&dbname=postgres")

	first, err := NewDatabase(t.Context())
	require.NoError(t, err)
	second, err := NewDatabase(t.Context())
	require.NoError(t, err)
	require.Equal(t, "3", databases(), "the abandoned one goes and the idle one stays")
	execute(t, connect(t, first.URL), "CREATE TABLE theirs ()")
	execute(t, connect(t, second.URL), "CREATE TABLE theirs ()")

	require.NoError(t, first.Close())
	require.NoError(t, second.Close())
	require.Equal(t, "1", databases())
	require.Equal(t, databasePrefix+"theirs", queryText(t, admin, "SELECT datname::text FROM pg_database WHERE datname LIKE 'payonce%'"))
	execute(t, admin, "SELECT FROM theirs")
}
