package scratch

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func redisClient(t *testing.T, url string) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestRedisRestartsEmptyOnTheSamePort(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]string{"default": installedRedis(), "miniredis": ""} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			server, err := startRedis(ctx, program, takenPortFirst(t))
			require.NoError(t, err)
			defer server.Close()
			require.Equal(t, program != "", server.Real())
			require.Equal(t, server.Real(), server.PID() != 0)
			client := redisClient(t, server.URL())
			require.NoError(t, client.Set(ctx, "lasting", 1, 0).Err())
			require.NoError(t, client.Set(ctx, "brief", 1, time.Millisecond).Err())
			require.Eventually(t, func() bool { return client.Exists(ctx, "lasting", "brief").Val() == 1 }, patience, pollInterval)
			require.ErrorContains(t, server.Start(ctx), "already running")

			require.NoError(t, server.Kill())
			require.Zero(t, server.PID())
			require.Error(t, client.Ping(ctx).Err())
			require.NoError(t, server.Start(ctx))
			require.ErrorIs(t, client.Get(ctx, "lasting").Err(), redis.Nil)

			require.NoError(t, server.Close())
			require.Error(t, client.Ping(ctx).Err())
			require.Error(t, server.Start(ctx))
		})
	}
}

// namedRedis names a server in the environment and puts someone else's key in
// each of its first 16 logical databases but the last free ones.
func namedRedis(t *testing.T, free int) (theirs []*redis.Client) {
	t.Helper()
	server, err := StartRedis(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	t.Setenv(RedisURLVariable, server.URL()+"?db=0")
	for index := range 16 - free {
		client := redisClient(t, strings.TrimSuffix(server.URL(), "0")+strconv.Itoa(index))
		require.NoError(t, client.Set(t.Context(), "theirs", index, 0).Err())
		theirs = append(theirs, client)
	}
	return theirs
}

func TestNewKeyspaceGivesContendersTurns(t *testing.T) {
	theirs := namedRedis(t, 2)
	var contenders errgroup.Group
	counts := make([]int64, 8)
	for i := range counts {
		contenders.Go(func() error {
			lease, err := NewKeyspace(t.Context())
			if err != nil {
				return err
			}
			client := redisClient(t, lease.URL)
			for range 50 {
				counts[i] = client.Incr(t.Context(), "mine").Val()
			}
			return lease.Close()
		})
	}
	require.NoError(t, contenders.Wait())
	for _, count := range counts {
		require.EqualValues(t, 50, count)
	}
	for _, client := range theirs {
		require.Equal(t, []string{"theirs"}, client.Keys(t.Context(), "*").Val())
	}
}

func TestKeyspaceStaysReservedAfterAFlushAndIsEmptiedOnRelease(t *testing.T) {
	namedRedis(t, 1)
	lease, err := NewKeyspace(t.Context())
	require.NoError(t, err)
	client := redisClient(t, lease.URL)
	require.NoError(t, client.FlushDB(t.Context()).Err())

	server, err := parseServerURL(lease.URL, "redis")
	require.NoError(t, err)
	_, err = reserve(t.Context(), server, client.Options().DB)
	require.ErrorIs(t, err, errReserved)

	require.NoError(t, client.Set(t.Context(), "mine", 1, 0).Err())
	require.NoError(t, lease.Close())
	keys, err := client.Keys(t.Context(), "*").Result()
	require.NoError(t, err)
	require.Empty(t, keys)
}

func TestNewKeyspaceReclaimsWhatAKilledProcessLeft(t *testing.T) {
	abandoned := namedRedis(t, 0)[3]
	require.NoError(t, abandoned.Set(t.Context(), reservedKey, 1, 0).Err())
	lease, err := NewKeyspace(t.Context())
	require.NoError(t, err)
	defer lease.Close()
	require.Equal(t, []string{reservedKey}, abandoned.Keys(t.Context(), "*").Val())
}

func TestNewKeyspaceStopsWithItsContext(t *testing.T) {
	namedRedis(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := NewKeyspace(ctx)
	require.ErrorIs(t, err, context.Canceled)
}
