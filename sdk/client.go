package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/sdk/internal/checkout"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/loop"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/receive"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Client is an installation of payonce: it receives webhooks, declares payments,
// and answers an operator's questions. It needs Postgres only, and is safe for
// concurrent use.
type Client struct {
	config Config
	*connections
	limits connectionLimits

	env      stage.Env
	receiver *receive.Receiver
	checker  *checks.Checker

	// installation is the random name that the first migration chose.
	installation string

	mounted sync.Once
	closed  atomic.Bool

	mu           sync.Mutex
	mostHandlers int
}

// Open checks the config, connects and applies missing migrations. Any number of
// processes may do so at once. While Postgres cannot be reached, Open logs that
// and waits, until ctx ends; ctx has no effect afterwards.
func Open(ctx context.Context, config Config) (*Client, error) { return open(ctx, config, nil) }

// OpenSuccessor is [Open] for a client that will replace c in this process, as when
// a config is reloaded. If their DatabaseURL and Schema are the same, the two share
// one [Config.MaxConnections]. Each must be closed.
func (c *Client) OpenSuccessor(ctx context.Context, config Config) (*Client, error) {
	return open(ctx, config, c)
}

func open(ctx context.Context, config Config, old *Client) (*Client, error) {
	config, err := config.checked()
	if err != nil {
		return nil, err
	}
	database, err := config.database()
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, env: stage.Env{Logger: config.Logger, Now: config.Now}}
	if c.env.Telemetry, err = telemetry.New(config.TracerProvider, config.MeterProvider, config.MetricAccounts, config.Now); err != nil {
		return nil, fmt.Errorf("create metrics: %w", err)
	}
	if old != nil && old.config.DatabaseURL == config.DatabaseURL && old.config.Schema == config.Schema && old.join() {
		c.connections = old.connections
	} else {
		c.connections = newConnections(database)
	}

	c.env.Vault = accounts.Vault{Pool: c.vault}
	if err := c.awaitDatabase(ctx); err != nil {
		c.leave()
		return nil, errors.Join(err, c.env.Telemetry.Close())
	}
	c.receiver = receive.New(receive.Config{Env: c.env, TrustedProxies: config.TrustedProxies, Commits: c.commits, Lookups: c.lookups})
	c.checker = c.newChecker(c.asks)
	return c, nil
}

func (c *Client) newChecker(pool *pg.Pool) *checks.Checker {
	return checks.New(checks.Config{Env: c.env, Pool: pool, Policy: schedule.Policy{Deadline: c.config.CheckDeadline, Window: c.config.PaymentWindow}})
}

// incurable are the errors of opening that no wait will end.
var incurable = []error{ErrSchemaOutdated, ErrSchemaTooNew, ErrWorkerOutdated, ErrInvalid}

func (c *Client) awaitDatabase(ctx context.Context) error {
	unreachable := loop.ErrorLogger{Logger: c.config.Logger, Doing: "reach Postgres"}
	locked := loop.ErrorLogger{Logger: c.config.Logger, Doing: "get a lock that another session of Postgres holds"}
	var cause error
	for {
		err := c.prepare(ctx)
		if err == nil || slices.ContainsFunc(incurable, func(kind error) bool { return errors.Is(err, kind) }) {
			return err
		}
		if pg.Refused(err) && !pg.Contended(err) {
			return fmt.Errorf("open the database: %w", err)
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if pg.Contended(err) {
			locked.Observe(ctx, err)
		} else {
			unreachable.Observe(ctx, err)
		}
		if !loop.Sleep(ctx, 250*time.Millisecond) {
			return fmt.Errorf("wait for Postgres: %w: %w", ctx.Err(), cause)
		}
	}
}

func (c *Client) prepare(ctx context.Context) error {
	version, err := c.general.SchemaVersion(ctx)
	if err != nil {
		return err
	}
	needed := len(pg.Migrations(c.config.Schema))
	if version > needed {
		return fmt.Errorf("%w: schema %q is at version %d and this release knows %d; upgrade this program", ErrSchemaTooNew, c.config.Schema, version, needed)
	}
	if version < needed {
		if c.config.ManualMigrations {
			return fmt.Errorf("%w: schema %q is at version %d and this release needs %d", ErrSchemaOutdated, c.config.Schema, version, needed)
		}
		if version > 0 {
			c.config.Logger.Info("migrating the schema, which first waits for the transactions that use its tables", "from", version, "to", needed)
		}
		if err := c.general.Migrate(ctx); err != nil {
			return err
		}
	}
	if err := c.budgetForClient(ctx); err != nil {
		return err
	}
	if err := c.general.WarnIfNotDurable(ctx, c.config.Logger); err != nil {
		return err
	}
	if c.installation, err = c.general.InstallationID(ctx); err != nil {
		return err
	}
	if c.config.Links.URL != "" {
		if err := checkout.PublishLinkSettings(ctx, c.general, checkout.LinkSettings(c.config.Links)); err != nil {
			return err
		}
	}
	c.env.Accounts, err = accounts.NewRegistry(ctx, accounts.Config{
		Accounts: c.config.fixedAccounts(), Source: c.config.accountSource(), CacheLifetime: c.config.AccountCacheLifetime,
		PublicURL: c.config.PublicURL, Pool: c.accounts, Logger: c.config.Logger, Now: c.config.Now,
	})
	return err
}

// Close frees the connections of the client and its workers. Shut the HTTP server down and let
// [Worker.Run] return first; a webhook that comes later is answered 503.
func (c *Client) Close() error {
	c.receiver.Close()
	c.env.Accounts.Close()
	if !c.closed.Swap(true) {
		c.leave()
	}
	return c.env.Telemetry.Close()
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
		schema = pg.DefaultSchema
	}
	if err := valid.Matches("schema", "the schema", schema); err != nil {
		return nil, err
	}
	var migrations []Migration
	for i, script := range pg.Migrations(schema) {
		migrations = append(migrations, Migration{Version: i + 1, SQL: script})
	}
	return migrations, nil
}
