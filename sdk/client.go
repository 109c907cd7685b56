package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/queue"
	"github.com/payonce/payonce/sdk/internal/receive"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// The sizes of a client's pools. Connections are opened when first needed.
const (
	orderConnections   = 4
	askConnections     = 4
	lookupConnections  = 2
	generalConnections = 4
	booksConnections   = 4
)

// Client is an installation of payonce: it receives webhooks, declares payments,
// and answers an operator's questions. It needs Postgres only, and is safe for
// concurrent use.
type Client struct {
	config   Config
	database store.Database

	// Each use has connections of its own, so that none can starve another: orders
	// for declaring, asks for return pages, lookups for what the receiver must read
	// before it can answer, and general for reports and decisions.
	orders, asks, lookups, general *store.Pool

	// books serves ledgers and reconciliations, whose statements are long.
	books *store.Pool

	env      stage.Env
	receiver *receive.Receiver
	checker  *checks.Checker
	names    queue.Names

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
	c := &Client{config: config, env: stage.Env{Logger: config.Logger, Now: config.Now}}
	if c.database, err = config.database(); err != nil {
		return nil, err
	}
	if c.env.Telemetry, err = telemetry.New(config.TracerProvider, config.MeterProvider, config.MetricAccounts, config.Now); err != nil {
		return nil, fmt.Errorf("create metrics: %w", err)
	}

	c.general, c.lookups = c.openPool(generalConnections, store.ForSDK), c.openPool(lookupConnections, store.ForRoutine)
	c.env.Vault = store.Vault{Pool: c.openPool(1, store.ForSDK)}
	if err := c.awaitDatabase(ctx); err != nil {
		return nil, errors.Join(err, c.closePools(), c.env.Telemetry.Close())
	}
	c.orders, c.asks = c.openPool(orderConnections, store.ForRoutine), c.openPool(askConnections, store.ForRoutine)
	c.books = c.openPool(booksConnections, store.ForRoutine)
	c.receiver = receive.New(receive.Config{
		Env: c.env, TrustedProxies: config.TrustedProxies, Commits: c.openPool(receive.Connections, store.ForRoutine), Lookups: c.lookups,
	})
	c.checker = c.newChecker(c.asks)
	return c, nil
}

func (c *Client) newChecker(pool *store.Pool) *checks.Checker {
	return checks.New(checks.Config{Env: c.env, Pool: pool, Policy: schedule.Policy{Deadline: c.config.CheckDeadline, Window: c.config.PaymentWindow}})
}

// incurable are the errors of opening that no wait will end.
var incurable = []error{ErrSchemaOutdated, ErrSchemaTooNew, ErrWorkerOutdated, ErrInvalid}

func (c *Client) awaitDatabase(ctx context.Context) error {
	report := engine.Trouble{Logger: c.config.Logger, Doing: "reach Postgres"}
	var cause error
	for {
		err := c.prepare(ctx)
		if err == nil || slices.ContainsFunc(incurable, func(kind error) bool { return errors.Is(err, kind) }) {
			return err
		}
		if store.Refused(err) && !store.Contended(err) {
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
	needed := len(store.Migrations(c.config.Schema))
	if version > needed {
		return fmt.Errorf("%w: schema %q is at version %d and this release knows %d; upgrade this program", ErrSchemaTooNew, c.config.Schema, version, needed)
	}
	if version < needed {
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
	c.env.Accounts, err = accounts.NewBook(ctx, accounts.Config{
		Accounts: c.config.fixedAccounts(), Source: c.config.accountSource(), CacheLifetime: c.config.AccountCacheLifetime,
		Declares: c.config.PublicURL != "", Pool: c.lookups, Logger: c.config.Logger, Now: c.config.Now,
	})
	return err
}

// Close frees the connections of the client and its workers. Shut the HTTP server down and let
// [Worker.Run] return first; a webhook that comes later is answered 503.
func (c *Client) Close() error {
	c.receiver.Close()
	c.env.Accounts.Close()
	return errors.Join(c.closePools(), c.env.Telemetry.Close())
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
	if err := valid.Matches("schema", "the schema", schema); err != nil {
		return nil, err
	}
	var migrations []Migration
	for i, script := range store.Migrations(schema) {
		migrations = append(migrations, Migration{Version: i + 1, SQL: script})
	}
	return migrations, nil
}
