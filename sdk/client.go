package sdk

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/queue"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
)

// The sizes of a client's pools. Connections are opened when first needed.
const (
	intakeConnections  = 2
	lookupConnections  = 2
	generalConnections = 4
)

// Client is an installation of payonce: it receives webhooks, declares payments,
// and answers an operator's questions. It needs Postgres only, and is safe for
// concurrent use.
type Client struct {
	config   Config
	database store.Database

	// general serves the Client's methods. lookups serves what the receiver must
	// read before it can answer.
	general, lookups *store.Pool

	accounts  *accountBook
	intake    *intake
	telemetry *telemetry.Telemetry
	names     queue.Names

	mu    sync.Mutex
	pools []*store.Pool
}

// Open checks the config, connects and applies missing migrations. Any number of
// processes may do so at once. While Postgres cannot be reached, Open logs that
// and waits, until ctx ends; ctx has no effect afterwards.
func Open(ctx context.Context, config Config) (*Client, error) {
	config, err := config.checked()
	if err != nil {
		return nil, err
	}
	c := &Client{config: config}
	if c.database, err = store.Parse(config.DatabaseURL, config.Schema); err != nil {
		return nil, invalid("Config.DatabaseURL", err.Error())
	}
	if c.telemetry, err = telemetry.New(config.TracerProvider, config.MeterProvider); err != nil {
		return nil, fmt.Errorf("create metrics: %w", err)
	}

	c.general, c.lookups = c.openPool(generalConnections, store.ForSDK), c.openPool(lookupConnections, store.ForSDK)
	if err := c.awaitDatabase(ctx); err != nil {
		return nil, errors.Join(err, c.closePools())
	}
	c.intake = newIntake(c.openPool(intakeConnections, store.ForRecord), config)
	return c, nil
}

func (c *Client) awaitDatabase(ctx context.Context) error {
	report := engine.Trouble{Logger: c.config.Logger, Doing: "reach Postgres"}
	var cause error
	for {
		err := c.prepare(ctx)
		if err == nil || errors.Is(err, ErrSchemaOutdated) {
			return err
		}
		if store.Refused(err) {
			return fmt.Errorf("open the database: %w", err)
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		report.Observe(ctx, err)
		if !engine.Sleep(ctx, 250*time.Millisecond) {
			return fmt.Errorf("wait for Postgres: %w: %w", ctx.Err(), cause)
		}
	}
}

func (c *Client) prepare(ctx context.Context) error {
	version, err := c.general.SchemaVersion(ctx)
	if err != nil {
		return err
	}
	// A newer schema is fine: migrations only add, so that a deploy can roll.
	if needed := len(store.Migrations(c.config.Schema)); version < needed {
		if c.config.ManualMigrations {
			return fmt.Errorf("%w: schema %q is at version %d and this release needs %d", ErrSchemaOutdated, c.config.Schema, version, needed)
		}
		if err := c.general.Migrate(ctx); err != nil {
			return err
		}
	}
	if err := c.general.WarnIfNotDurable(ctx, c.config.Logger); err != nil {
		return err
	}
	if c.names.Installation, err = c.general.InstallationID(ctx); err != nil {
		return err
	}
	c.accounts, err = newAccountBook(ctx, c.config, c.lookups)
	return err
}

// Close frees the connections of the client and its workers. Shut the HTTP server down and let
// [Worker.Run] return first; a webhook that comes later is answered 503.
func (c *Client) Close() error {
	c.intake.close()
	return c.closePools()
}

func (c *Client) openPool(size int, use store.Use) *store.Pool {
	c.mu.Lock()
	defer c.mu.Unlock()
	pool := c.database.Open(size, use)
	c.pools = append(c.pools, pool)
	return pool
}

func (c *Client) closePools() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var closing errgroup.Group
	for _, pool := range c.pools {
		closing.Go(pool.Close)
	}
	// Closing a connection waits for its statement, which a handler that timed
	// out may still be running.
	closed := make(chan error, 1)
	go func() { closed <- closing.Wait() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(time.Second):
		return nil
	}
}

// Migration is one version of the database schema.
type Migration struct {
	Version int

	// SQL applies the version and records it. Run it in one transaction.
	SQL string
}

// Migrations returns every version of a schema, oldest first, for teams that
// apply migrations with their own tool. An empty name means "payonce".
func Migrations(schema string) ([]Migration, error) {
	if schema == "" {
		schema = store.DefaultSchema
	}
	if rule := patternRules["schema"]; !rule.pattern.MatchString(schema) {
		return nil, invalid("the schema", rule.wants)
	}
	var migrations []Migration
	for i, script := range store.Migrations(schema) {
		migrations = append(migrations, Migration{Version: i + 1, SQL: script})
	}
	return migrations, nil
}
