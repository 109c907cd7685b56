package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/payonce/payonce/internal/scratch"
	"github.com/payonce/payonce/wave/wavetest"
)

// lab is what the scenarios share: scratch servers and a source of webhooks.
type lab struct {
	options
	progress  io.Writer
	childArgs []string

	// abort ends the run when a child process dies.
	abort context.CancelCauseFunc

	database *database
	redisURL string
	redis    *redis.Client
	wave     *sender
	profiles int
	closers  []func() error
}

func (l *lab) open(ctx context.Context) error {
	if l.profileDir != "" {
		if err := os.MkdirAll(l.profileDir, 0o750); err != nil {
			return err
		}
	}
	l.say("Starting scratch servers")
	redisServer, err := scratch.StartRedis(ctx)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, redisServer.Close)
	if !redisServer.Real() {
		return errors.New("the benchmark needs a real Redis: install redis-server or valkey-server and put it on the PATH")
	}
	l.redisURL = redisServer.URL()
	if l.redis, err = openRedis(l.redisURL); err != nil {
		return err
	}
	l.closers = append(l.closers, l.redis.Close)

	postgres, err := scratch.StartPostgres(ctx, scratch.PostgresConfig{Settings: map[string]string{"min_wal_size": "256MB", "shared_buffers": "512MB"}})
	if err != nil {
		return err
	}
	l.closers = append(l.closers, postgres.Close)
	if l.database, err = openDatabase(postgres.URL(), labConnections); err != nil {
		return err
	}
	l.closers = append(l.closers, l.database.Close)
	// A server in service reuses its WAL files. A new one stops every commit to
	// create each, which would decide either side's p99 by chance.
	newFile := []string{`SELECT pg_logical_emit_message(false, 'bench', '')`, `SELECT pg_switch_wal()`}
	if err := l.database.execAll(ctx, append(slices.Repeat(newFile, 16), `CHECKPOINT`)...); err != nil {
		return err
	}

	if l.wave, err = startSender(wavetest.Signed(), signedAccount); err != nil {
		return err
	}
	l.closers = append(l.closers, l.wave.Close)
	return nil
}

func (l *lab) close() (err error) {
	for _, closer := range slices.Backward(l.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (l *lab) say(format string, args ...any) { fmt.Fprintf(l.progress, format+"\n", args...) }

const labConnections = 4

type database struct {
	*bun.DB
	url string
}

func openDatabase(url string, connections int) (*database, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return &database{DB: bun.NewDB(pool, pgdialect.New()), url: url}, nil
}

func (d *database) execAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := d.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}

func openRedis(url string) (*redis.Client, error) {
	config, err := redis.ParseURL(url)
	if err != nil {
		return nil, err
	}
	config.PoolSize = connections
	return redis.NewClient(config), nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
