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

// Lab is what the scenarios share: scratch servers and a source of webhooks.
type Lab struct {
	options
	progress  io.Writer
	childArgs []string

	// abort ends the run when a child process dies.
	abort context.CancelCauseFunc

	Database *Database
	RedisURL string
	redis    *redis.Client
	Wave     *Sender
	profiles int
	closers  []func() error
}

func (l *Lab) open(ctx context.Context) error {
	if l.profileDir != "" {
		if err := os.MkdirAll(l.profileDir, 0o750); err != nil {
			return err
		}
	}
	l.Say("Starting scratch servers")
	redisServer, err := scratch.StartRedis(ctx)
	if err != nil {
		return err
	}
	l.OnClose(redisServer.Close)
	if !redisServer.Real() {
		return errors.New("the benchmark needs a real Redis: install redis-server or valkey-server and put it on the PATH")
	}
	l.RedisURL = redisServer.URL()
	if l.redis, err = openRedis(l.RedisURL); err != nil {
		return err
	}
	l.OnClose(l.redis.Close)

	postgres, err := scratch.StartPostgres(ctx, scratch.PostgresConfig{Settings: map[string]string{"min_wal_size": "256MB", "shared_buffers": "512MB"}})
	if err != nil {
		return err
	}
	l.OnClose(postgres.Close)
	if l.Database, err = OpenDatabase(postgres.URL(), LabConnections); err != nil {
		return err
	}
	l.OnClose(l.Database.Close)
	// A server in service reuses its WAL files. A new one stops every commit to
	// create each, which would decide either side's p99 by chance.
	newFile := []string{`SELECT pg_logical_emit_message(false, 'bench', '')`, `SELECT pg_switch_wal()`}
	if err := l.Database.ExecAll(ctx, append(slices.Repeat(newFile, 16), `CHECKPOINT`)...); err != nil {
		return err
	}

	if l.Wave, err = StartSender(wavetest.Signed(), SignedAccount); err != nil {
		return err
	}
	l.OnClose(l.Wave.Close)
	return nil
}

// OnClose is for what must be undone when the run ends.
func (l *Lab) OnClose(closer func() error) { l.closers = append(l.closers, closer) }

func (l *Lab) close() (err error) {
	for _, closer := range slices.Backward(l.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// Say prints a line of progress.
func (l *Lab) Say(format string, args ...any) { fmt.Fprintf(l.progress, format+"\n", args...) }

// LabConnections is the size of the benchmark's own pool.
const LabConnections = 4

// Database is a pool, and the URL that it was opened with.
type Database struct {
	*bun.DB
	URL string
}

// OpenDatabase opens a pool that prepares no statements.
func OpenDatabase(url string, connections int) (*Database, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return &Database{DB: bun.NewDB(pool, pgdialect.New()), URL: url}, nil
}

// ExecAll commits each statement by itself.
func (d *Database) ExecAll(ctx context.Context, statements ...string) error {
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
	config.PoolSize = Connections
	return redis.NewClient(config), nil
}

// Sleep returns the cause if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
