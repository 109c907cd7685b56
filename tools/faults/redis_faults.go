//go:build unix

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// pendingLists matches asynq's lists of undelivered tasks. An empty one does not exist.
const pendingLists = "asynq:*:pending"

// killRedis strikes when there are tasks to lose.
func killRedis(ctx context.Context, w *world, random *rand.Rand) error {
	pending, err := w.rdb.Keys(ctx, pendingLists).Result()
	if err != nil {
		return err
	}
	if len(pending) == 0 {
		return errMissed
	}
	if err := w.redis.Kill(); err != nil {
		return err
	}
	sleep(ctx, between(random, 0.2, 2))
	return w.redis.Start(ctx)
}

// hangRedis takes effect when a ping has gone unanswered all the while. That
// sometimes outlasts the 3 s that the app's client waits.
func hangRedis(ctx context.Context, w *world, random *rand.Rand) error {
	pid := w.redis.PID()
	if pid == 0 {
		return errors.New("the Redis server is not running")
	}
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	hold, cancel := context.WithTimeout(ctx, between(random, 1, 6))
	defer cancel()
	answered := w.rdb.Ping(hold).Err() == nil
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil || !answered {
		return err
	}
	return errMissed
}

// fillRedis takes effect when Redis has refused a command for lack of memory.
func fillRedis(ctx context.Context, w *world, random *rand.Rand) error {
	if err := w.rdb.ConfigSet(ctx, "maxmemory", "1").Err(); err != nil {
		return err
	}
	err := holdUntilRise(ctx, between(random, 1, 3), func() int {
		// The line is "errorstat_OOM:count=3", and is missing until the first refusal.
		count, _ := strconv.Atoi(strings.TrimPrefix(w.rdb.InfoMap(ctx, "errorstats").Item("Errorstats", "errorstat_OOM"), "count="))
		return count
	})
	return errors.Join(err, w.rdb.ConfigSet(ctx, "maxmemory", "0").Err())
}

var wipeIfPending = redis.NewScript(`
	if #redis.call('KEYS', ARGV[1]) == 0 then return 0 end
	redis.call('FLUSHALL')
	return 1`)

// wipeRedis takes effect when it has destroyed a task.
func wipeRedis(ctx context.Context, w *world, _ *rand.Rand) error {
	if wiped, err := wipeIfPending.Run(ctx, w.rdb, nil, pendingLists).Bool(); err != nil || wiped {
		return err
	}
	return errMissed
}

var deleteLists = redis.NewScript(`
	local ids = {}
	for _, list in ipairs(redis.call('KEYS', ARGV[1])) do
		for _, id in ipairs(redis.call('LRANGE', list, 0, -1)) do table.insert(ids, id) end
		redis.call('DEL', list)
	end
	return ids`)

// deletePendingLists leaves the tasks' records, which still say that they are
// pending. It takes effect when there was one, and fails if it is not sent again.
func deletePendingLists(ctx context.Context, w *world, _ *rand.Rand) error {
	ids, err := deleteLists.Run(ctx, w.rdb, nil, pendingLists).StringSlice()
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return errMissed
	}
	return recovers(ctx, "send the lost tasks again", func() (sent bool) {
		return w.db.QueryRow(ctx, `SELECT NOT EXISTS (SELECT FROM payonce.jobs WHERE lease = ANY ($1))`, ids).Scan(&sent) == nil && sent
	})
}
