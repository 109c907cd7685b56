package sdk

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Config describes a [Client]. Only DatabaseURL is required. Give receivers and
// workers the same one.
type Config struct {
	// DatabaseURL is a Postgres URL or keyword string. The SDK opens its own
	// connections, so that no slow handler can use up the receiver's.
	DatabaseURL string `validate:"required"`

	// MaxConnections bounds the connections of the client and its workers together.
	// The default is 14 with a worker, or 6 more than a larger
	// [WorkerConfig.Concurrency], and 8 without. The least is 7 with a worker, and 4 without.
	MaxConnections int `validate:"omitempty,gte=4"`

	// Schema holds the SDK's tables. Each schema is a separate installation.
	// The default is "payonce".
	Schema string `validate:"schema"`

	// ManualMigrations stops [Open] from applying migrations; it then only checks
	// that they were applied. See [Migrations].
	ManualMigrations bool

	// Accounts is the fixed list of accounts.
	Accounts []Account `validate:"unique=Name,dive"`

	// AccountSource is asked for accounts that are not in the list.
	AccountSource AccountSource `validate:"-"`

	// AccountCacheLifetime keeps the AccountSource's answers for so long, with their
	// providers and access tokens. [Client.ReloadAccount] drops one sooner. The
	// default is no cache.
	AccountCacheLifetime time.Duration `validate:"gte=0"`

	// PublicURL is where providers reach [Client.Handler], with its prefix:
	// "https://shop.example/webhooks". [Client.Start] adds the account's name, for
	// the providers that take a webhook address with each payment. An installation
	// that has had one holds undeclared payments; see [Account.CreditUndeclared].
	PublicURL string `validate:"omitempty,http_url,excludesall=?#"`

	// Links is needed for payment links. A process that leaves it out uses that of
	// the last one to start with it.
	Links LinkSettings

	// TrustedProxies are the peers whose X-Forwarded-For, -Proto and -Host headers
	// are believed. The default is none.
	TrustedProxies []netip.Prefix `validate:"-"`

	// PaymentWindow is how long a customer has to pay, unless the declaration
	// says. Quick polls never last longer. The default is 30 minutes.
	PaymentWindow time.Duration `validate:"gt=0"`

	// CheckDeadline is how long after a hint or a declaration the provider is
	// still asked about it. The default is 24 hours.
	CheckDeadline time.Duration `validate:"gt=0"`

	// RetrySchedule is the wait before each retry of a handler or a task. The
	// default is 10 s, 30 s, 2 min, 10 min and 1 h. An empty, non-nil list means
	// no retries.
	RetrySchedule []time.Duration `validate:"dive,gt=0"`

	// Logger defaults to [slog.Default]. Adapters know no client, so their rare
	// warnings, such as of a time that cannot be read, always go to the default.
	Logger *slog.Logger `validate:"-"`

	// TracerProvider and MeterProvider default to OpenTelemetry's global ones.
	TracerProvider trace.TracerProvider `validate:"-"`
	MeterProvider  metric.MeterProvider `validate:"-"`

	// MetricAccounts is how many accounts have metrics under their own name in one
	// process. Later ones share the name "(other)". The default is 50.
	MetricAccounts int `validate:"gt=0"`

	// Now replaces the clock in tests. Timeouts, leases and rate limits keep to
	// real time.
	Now func() time.Time
}

// Validate returns the [ErrInvalid] that [Open] would, if any. It does not connect.
func (c Config) Validate() error {
	c, err := c.checked()
	if err != nil {
		return err
	}
	_, err = c.database()
	return err
}

func (c Config) database() (pg.Database, error) {
	database, err := pg.Parse(c.DatabaseURL, c.Schema)
	if err != nil {
		return pg.Database{}, valid.Error("Config.DatabaseURL", err.Error())
	}
	database.Now = c.Now
	return database, nil
}

// checked returns a validated copy with the defaults filled in.
func (c Config) checked() (Config, error) {
	c.Schema = cmp.Or(c.Schema, pg.DefaultSchema)
	c.PaymentWindow = cmp.Or(c.PaymentWindow, 30*time.Minute)
	c.CheckDeadline = cmp.Or(c.CheckDeadline, 24*time.Hour)
	c.MetricAccounts = cmp.Or(c.MetricAccounts, 50)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.RetrySchedule == nil {
		c.RetrySchedule = []time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour}
	}
	if c.TracerProvider == nil {
		c.TracerProvider = otel.GetTracerProvider()
	}
	if c.MeterProvider == nil {
		c.MeterProvider = otel.GetMeterProvider()
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	filled := make([]Account, len(c.Accounts))
	for i, account := range c.Accounts {
		filled[i] = Account(accounts.Account(account).WithDefaults())
	}
	c.Accounts = filled

	if err := valid.Struct(c); err != nil {
		return Config{}, err
	}
	byKey := make(map[string]Account)
	for i, account := range c.Accounts {
		if valid.IsNil(account.Provider) {
			return Config{}, valid.Error(fmt.Sprintf("Config.Accounts[%d].Provider", i), "is required")
		}
		if accounts.Account(account).LacksLedger() {
			return Config{}, valid.Error(fmt.Sprintf("Config.Accounts[%d].ReadLedger", i), accounts.NoLedger)
		}
		if other, seen := byKey[account.Key]; seen && account.differsFrom(other) != "" {
			return Config{}, valid.Error(fmt.Sprintf("Config.Accounts[%d].%s", i, account.differsFrom(other)), "differs from that of another account with the same Key")
		}
		byKey[account.Key] = account
	}
	for i, proxy := range c.TrustedProxies {
		if !proxy.IsValid() {
			return Config{}, valid.Error(fmt.Sprintf("Config.TrustedProxies[%d]", i), "is not a network prefix")
		}
	}
	return c, nil
}
