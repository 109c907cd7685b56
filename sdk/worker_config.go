package sdk

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// PaymentHandler is the app's reaction to a payment. It runs with the payment
// and its order locked. After an error it is retried on [Config.RetrySchedule],
// unless the error is [Permanent].
type PaymentHandler func(ctx context.Context, tx *Tx, p Payment) error

// OrderHandler is the app's reaction to an order. It runs like a [PaymentHandler].
type OrderHandler func(ctx context.Context, tx *Tx, o Order) error

// CaseHandler is the app's reaction to a case. It runs like a [PaymentHandler],
// but locks no payment or order.
type CaseHandler func(ctx context.Context, tx *Tx, c Case) error

// Order is an order as it was last declared.
type Order struct {
	Merchant  string
	Reference string

	// These are of the attempt that lapsed last, or of one account that the order's link offered.
	Account    string
	AccountKey string

	Amount Money

	// LinkExpiresAt is the date of the order's [PaymentLink], if it has one.
	LinkExpiresAt time.Time
}

// WorkerConfig describes a [Worker]. It needs OnSuccess, Tasks or both: a worker
// takes only the work that it has handlers for.
type WorkerConfig struct {
	// RedisURL is a redis:// or rediss:// URL. Only tasks need it: those of Tasks, and
	// those with a [Task.Queue], which any worker that has Redis hands over.
	RedisURL string

	// Redis replaces RedisURL, for Sentinel or custom TLS.
	Redis asynq.RedisConnOpt `validate:"-"`

	// OnSuccess credits a payment. Its writes through tx commit exactly once. Each
	// part of an order comes here too: the order is paid once [Payment.Remaining] is zero.
	OnSuccess PaymentHandler

	// OnFailure hears of a failed attempt, not of one that lapsed: at most once per transaction, never
	// after its success or for an order that is paid. Success may still follow.
	OnFailure PaymentHandler

	// OnHeld hears that a payment is held or unconfirmed, and waits for a person.
	OnHeld PaymentHandler

	// OnCase hears, once, of each case of any kind, unless it has closed by then.
	// It does not hear of its own failure, or that of a task that it added.
	OnCase CaseHandler

	// OnExpired hears, once per order, that its payment window has closed and the
	// provider confirms it unpaid. A success after that still counts. An order with a
	// link expires at the link's date; one that is partly paid then is a case instead.
	OnExpired OrderHandler

	// OnRefund hears once of each refund of a payment that OnSuccess has credited,
	// after that credit and once the money has gone back. Without it, each is a case.
	OnRefund RefundHandler

	// OnProbe is the app's own test in a [Client.Probe], such as that a merchant's shop
	// takes a request. It is called for each merchant, and with "" for the installation.
	// It returns [ErrUnsupported] if there is nothing to test.
	OnProbe func(ctx context.Context, merchant string) error

	// Tasks are the heavy tasks' handlers, by exact type. Returning
	// [asynq.SkipRetry] is like returning a [Permanent] error, and [asynq.RevokeTask]
	// ends the task with no retry and no case.
	Tasks map[string]asynq.Handler `validate:"-"`

	// HoldUndeclared is [Account.HoldUndeclared] for every account.
	HoldUndeclared bool

	// AllowSeveralPayments credits further payments of an order that is paid,
	// instead of holding them. It does not apply to an order in parts.
	AllowSeveralPayments bool

	// Concurrency is how many payment and order handlers run at once, each on a
	// connection. The default is 8, or fewer if [Config.MaxConnections] has no room for them.
	Concurrency int `validate:"gte=0"`

	// TaskConcurrency is how many heavy tasks run at once. The default is 10.
	TaskConcurrency int `validate:"gt=0"`

	// SeparateTasks gives each type of task its own TaskConcurrency, so that a type
	// that hangs delays no other. Each type then keeps a connection to Redis.
	SeparateTasks bool

	// HandlerTimeout bounds a payment or order handler. The default is 15 s.
	HandlerTimeout time.Duration `validate:"gt=0,lte=24h"`

	// TaskTimeout bounds a heavy task. The default is 5 minutes.
	TaskTimeout time.Duration `validate:"gt=0"`

	// ShutdownTimeout is how long running work may go on once Run's context has
	// ended. What is cancelled then uses no attempt. The default is 8 s.
	ShutdownTimeout time.Duration `validate:"gt=0"`

	// ArchiveAfter is the age at which settled history moves to the archive. The
	// default is 90 days.
	ArchiveAfter time.Duration `validate:"gt=0"`

	// PurgeAfter is the age at which settled payloads and payer details are erased,
	// and archived if they were not yet. The default is never.
	PurgeAfter time.Duration `validate:"gte=0"`
}

// Validate returns the [ErrInvalid] that [Client.NewWorker] would, if any.
func (c WorkerConfig) Validate() error {
	_, err := c.checked()
	return err
}

// checked returns a validated copy with the defaults filled in.
func (c WorkerConfig) checked() (WorkerConfig, error) {
	c.TaskConcurrency = cmp.Or(c.TaskConcurrency, 10)
	c.HandlerTimeout = cmp.Or(c.HandlerTimeout, 15*time.Second)
	c.TaskTimeout = cmp.Or(c.TaskTimeout, 5*time.Minute)
	c.ShutdownTimeout = cmp.Or(c.ShutdownTimeout, 8*time.Second)
	c.ArchiveAfter = cmp.Or(c.ArchiveAfter, 90*24*time.Hour)
	c.Tasks = maps.Clone(c.Tasks)

	switch {
	case c.OnSuccess == nil && (len(c.Tasks) == 0 || c.OnFailure != nil || c.OnHeld != nil || c.OnCase != nil || c.OnExpired != nil || c.OnRefund != nil):
		return WorkerConfig{}, valid.Error("WorkerConfig.OnSuccess", "is required, unless the worker only runs Tasks")
	case c.RedisURL != "" && c.Redis != nil:
		return WorkerConfig{}, valid.Error("WorkerConfig.RedisURL", "and Redis must not both be set")
	case len(c.Tasks) > 0 && !c.hasRedis():
		return WorkerConfig{}, valid.Error("WorkerConfig.RedisURL", "or Redis is required for Tasks")
	}
	if err := valid.Struct(c); err != nil {
		return WorkerConfig{}, err
	}
	for taskType, handler := range c.Tasks {
		field := "WorkerConfig.Tasks[" + taskType + "]"
		if err := valid.Matches("tasktype", field, taskType); err != nil {
			return WorkerConfig{}, err
		}
		if valid.IsNil(handler) {
			return WorkerConfig{}, valid.Error(field, "is required")
		}
	}
	if !c.hasRedis() {
		return c, nil
	}
	rdb, err := c.openRedis()
	if err != nil {
		return WorkerConfig{}, err
	}
	return c, rdb.Close()
}

func (c WorkerConfig) hasRedis() bool { return c.RedisURL != "" || c.Redis != nil }

// openRedis does not connect.
func (c WorkerConfig) openRedis() (redis.UniversalClient, error) {
	if c.Redis != nil {
		rdb, ok := c.Redis.MakeRedisClient().(redis.UniversalClient)
		if !ok {
			return nil, valid.Error("WorkerConfig.Redis", "does not make a go-redis client")
		}
		return rdb, nil
	}
	// asynq's own parser drops the user name. go-redis's error quotes the password.
	options, err := redis.ParseURL(c.RedisURL)
	if err != nil {
		return nil, valid.Error("WorkerConfig.RedisURL", "is not a valid redis:// or rediss:// URL")
	}
	options.ContextTimeoutEnabled = true
	options.DialTimeout = cmp.Or(options.DialTimeout, 2*time.Second)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, 2*time.Second)
	// The relay tries again by itself, and retries here would slow a shutdown.
	options.MaxRetries = cmp.Or(options.MaxRetries, -1)
	return redis.NewClient(options), nil
}

func (c WorkerConfig) policy() rules.Policy {
	policy := rules.Policy{AllowSeveralPayments: c.AllowSeveralPayments}
	if c.HoldUndeclared {
		policy.Undeclared = rules.HoldUndeclared
	}
	return policy
}
