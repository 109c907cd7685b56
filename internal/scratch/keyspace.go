package scratch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// reservedKey marks a logical database whose contents are ours to discard.
const reservedKey = "payonce-scratch:reserved"

// adoptScript takes a database that is empty, or that holds what a dead
// process of ours left.
const adoptScript = `
if redis.call('DBSIZE') > 0 and redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
redis.call('FLUSHDB')
redis.call('SET', KEYS[1], '1')
return 1`

var (
	errReserved = errors.New("reserved by another test")
	errHasData  = errors.New("holds other data")
)

// NewKeyspace reserves an empty logical database, other than 0, on the Redis
// named by [RedisURLVariable], waiting while other leases hold them all.
// Without that variable it starts a server for this lease alone.
func NewKeyspace(ctx context.Context) (*Lease, error) {
	if serverURL := os.Getenv(RedisURLVariable); serverURL != "" {
		lease, err := reserveKeyspace(ctx, serverURL)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", RedisURLVariable, err)
		}
		return lease, nil
	}
	server, err := StartRedis(ctx)
	if err != nil {
		return nil, err
	}
	return newLease(server.URL(), func(context.Context) error { return server.Close() }), nil
}

func reserveKeyspace(ctx context.Context, serverURL string) (*Lease, error) {
	server, err := parseServerURL(serverURL, "redis", "rediss")
	if err != nil {
		return nil, err
	}
	for {
		lease, err := reserveAny(ctx, server)
		if !errors.Is(err, errReserved) {
			return lease, err
		}
		// The jitter separates two contenders that both backed off.
		if err := sleep(ctx, 20*time.Millisecond+rand.N(100*time.Millisecond)); err != nil {
			return nil, fmt.Errorf("wait for a free logical database: %w", err)
		}
	}
}

func reserveAny(ctx context.Context, server *url.URL) (*Lease, error) {
	outcome := errors.New("no logical database above 0 is empty")
	for index := 1; ; index++ {
		lease, err := reserve(ctx, server, index)
		switch {
		case err == nil:
			return lease, nil
		case errors.Is(err, errReserved):
			outcome = err
		case errors.Is(err, errHasData):
		case strings.Contains(err.Error(), "DB index is out of range"):
			return nil, outcome
		default:
			return nil, err
		}
	}
}

func reserve(ctx context.Context, server *url.URL, index int) (*Lease, error) {
	databaseURL := withDatabase(*server, strconv.Itoa(index), "db")
	options, err := redis.ParseURL(databaseURL)
	if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled = true
	client := redis.NewClient(options)
	subscription := client.Subscribe(ctx)
	disconnect := func() error { return errors.Join(subscription.Close(), client.Close()) }
	if err := claim(ctx, client, subscription, index); err != nil {
		_ = disconnect()
		return nil, err
	}
	return newLease(databaseURL, func(ctx context.Context) error {
		return errors.Join(client.FlushDB(ctx).Err(), disconnect())
	}), nil
}

// claim locks a database by being the only subscriber to its channel. Unlike a
// key, that survives a test's FLUSHDB and ends with the process that holds it.
func claim(ctx context.Context, client *redis.Client, subscription *redis.PubSub, index int) error {
	// Fails plainly on an index out of range, which a subscription would log.
	if err := client.Ping(ctx).Err(); err != nil {
		return err
	}
	channel := reservedKey + ":" + strconv.Itoa(index)
	if err := subscription.Subscribe(ctx, channel); err != nil {
		return err
	}
	if _, err := subscription.ReceiveTimeout(ctx, patience); err != nil {
		return err
	}
	subscribers, err := client.PubSubNumSub(ctx, channel).Result()
	if err != nil {
		return err
	}
	if subscribers[channel] != 1 {
		return errReserved
	}
	adopted, err := client.Eval(ctx, adoptScript, []string{reservedKey}).Bool()
	if err == nil && !adopted {
		return errHasData
	}
	return err
}
