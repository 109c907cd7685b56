package faultproxy_test

import (
	"context"
	"io"
	"net"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/payonce/payonce/internal/faultproxy"
	"github.com/payonce/payonce/internal/scratch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// proxiedRedis returns a client that does not retry, so that each fault shows.
func proxiedRedis(t *testing.T, serverURL string) (*faultproxy.Proxy, *redis.Client) {
	t.Helper()
	proxy := faultproxy.New(t, serverURL)
	options, err := redis.ParseURL(proxy.URL())
	require.NoError(t, err)
	options.MaxRetries = -1
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return proxy, client
}

func dial(t *testing.T, proxy *faultproxy.Proxy) net.Conn {
	t.Helper()
	u, err := url.Parse(proxy.URL())
	require.NoError(t, err)
	conn, err := net.Dial("tcp", u.Host)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

const (
	ping = "*1\r\n$4\r\nPING\r\n"
	pong = "+PONG\r\n"
)

// exchange sends text and reads a PONG's worth of reply.
func exchange(conn net.Conn, text string) error {
	if _, err := io.WriteString(conn, text); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, len(pong)))
	return err
}

func TestRefuseCutsOldAndNewConnectionsUntilRestored(t *testing.T) {
	proxy, client := proxiedRedis(t, "redis://"+miniredis.RunT(t).Addr())
	old := dial(t, proxy)
	require.NoError(t, exchange(old, ping))

	proxy.Refuse()
	require.Error(t, exchange(old, ping))
	require.Error(t, client.Ping(t.Context()).Err())
	proxy.Restore()
	require.NoError(t, client.Ping(t.Context()).Err())
}

func TestCutAffectsCurrentConnectionsOnly(t *testing.T) {
	proxy := faultproxy.New(t, "redis://"+miniredis.RunT(t).Addr())
	old := dial(t, proxy)
	require.NoError(t, exchange(old, ping))
	proxy.Cut()
	require.Error(t, exchange(old, ping))
	require.NoError(t, exchange(dial(t, proxy), ping))
}

func TestHangHoldsTrafficUntilRestored(t *testing.T) {
	server := miniredis.RunT(t)
	proxy := faultproxy.New(t, "redis://"+server.Addr())
	old := dial(t, proxy)
	require.NoError(t, exchange(old, ping))

	proxy.Hang()
	conns := []net.Conn{old, dial(t, proxy)}
	for _, conn := range conns {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
		require.ErrorIs(t, exchange(conn, ping), os.ErrDeadlineExceeded)
	}
	require.Equal(t, 1, server.CommandCount())

	proxy.Restore()
	for _, conn := range conns {
		require.NoError(t, conn.SetReadDeadline(time.Time{}))
		require.NoError(t, exchange(conn, ""))
	}

	proxy.Hang()
	proxy.Close()
	require.Error(t, exchange(old, ping))
}

func TestAStoppedServerShowsThrough(t *testing.T) {
	server := miniredis.RunT(t)
	proxy, client := proxiedRedis(t, "redis://"+server.Addr())
	old := dial(t, proxy)
	require.NoError(t, exchange(old, ping))
	server.Close()
	require.Error(t, exchange(old, ping))
	require.Error(t, client.Ping(t.Context()).Err())
}

func TestLoseReplyLosesOneReplyOfAnAppliedCommand(t *testing.T) {
	keyspace, err := scratch.NewKeyspace(t.Context())
	require.NoError(t, err)
	defer keyspace.Close()
	for _, serverURL := range []string{keyspace.URL, "redis://" + miniredis.RunT(t).Addr()} {
		proxy, client := proxiedRedis(t, serverURL)
		fired := proxy.LoseReply("INCR")
		require.NoError(t, client.Set(t.Context(), "count", 10, 0).Err())
		select {
		case <-fired:
			t.Fatal("fired before the pattern was sent")
		default:
		}
		require.Error(t, client.Incr(t.Context(), "count").Err())
		<-fired
		require.EqualValues(t, 12, client.Incr(t.Context(), "count").Val())
	}
}

func TestLoseReplyMatchesAcrossReads(t *testing.T) {
	proxy := faultproxy.New(t, "redis://"+miniredis.RunT(t).Addr())
	conn := dial(t, proxy)
	fired := proxy.LoseReply(ping + ping)
	require.NoError(t, exchange(conn, ping))
	require.Error(t, exchange(conn, ping))
	<-fired
}

func TestLoseReplyAfterAimsAtTheConnectionThatSentTheMarker(t *testing.T) {
	proxy := faultproxy.New(t, "redis://"+miniredis.RunT(t).Addr())
	marked, other := dial(t, proxy), dial(t, proxy)
	fired := proxy.LoseReplyAfter(ping+ping, ping)
	require.NoError(t, exchange(marked, ping))
	require.NoError(t, exchange(marked, ping))
	require.NoError(t, exchange(other, ping))
	require.Error(t, exchange(marked, ping))
	<-fired
}

func TestLoseReplyLeavesACommitApplied(t *testing.T) {
	ctx := t.Context()
	database, err := scratch.NewDatabase(ctx)
	require.NoError(t, err)
	defer database.Close()
	proxy := faultproxy.New(t, database.URL)
	connect := func() *pgx.Conn {
		conn, err := pgx.Connect(ctx, proxy.URL())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		return conn
	}

	fired := proxy.LoseReply("commit\x00")
	tx, err := connect().BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	require.NoError(t, err)
	_, err = tx.Exec(ctx, "CREATE TABLE credits AS SELECT 5000 AS amount")
	require.NoError(t, err)
	require.Error(t, tx.Commit(ctx))
	<-fired

	var amount int
	require.NoError(t, connect().QueryRow(ctx, "SELECT amount FROM credits").Scan(&amount))
	require.Equal(t, 5000, amount)
}

func TestStartRejectsOtherURLsWithoutQuotingThem(t *testing.T) {
	for _, bad := range []string{"", "mysql://u:hunter2@127.0.0.1", "postgres://u:hunter2@%zz", "postgres:///db?host=/tmp"} {
		_, err := faultproxy.Start(bad)
		require.ErrorContains(t, err, "want a postgres://")
		require.NotContains(t, err.Error(), "hunter2")
	}
}
