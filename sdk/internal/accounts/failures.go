package accounts

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/text"
)

const (
	// An account's failure is reported once in failureInterval, and so are at most
	// maxFailures accounts: while a source is down, any name that is sent fails.
	failureInterval = 30 * time.Second
	maxFailures     = 100

	failureTimeout = time.Second
)

// failures are the names and keys that this process has reported, and when.
type failures struct {
	mu       sync.Mutex
	reported map[string]time.Time
}

// admit reports whether a failure is to be reported now, and if so counts it as reported.
func (f *failures) admit(account string, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at, reported := f.reported[account]; reported {
		if now.Sub(at) < failureInterval {
			return false
		}
	} else if len(f.reported) >= maxFailures {
		maps.DeleteFunc(f.reported, func(_ string, at time.Time) bool { return now.Sub(at) >= failureInterval })
		if len(f.reported) >= maxFailures {
			return false
		}
	}
	f.reported[account] = now
	return true
}

// end reports whether the account had failed.
func (f *failures) end(account string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, failed := f.reported[account]
	delete(f.reported, account)
	return failed
}

// reportFailure tells the log and, through the database, the installation's health.
func (r *Registry) reportFailure(ctx context.Context, account string, cause error) {
	if !r.failures.admit(account, r.Now()) {
		return
	}
	detail := text.Clean(cause.Error(), text.MaxDetailLength)
	r.Logger.Error("cannot load an account", "account", account, "error", detail)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), failureTimeout)
	defer cancel()
	_ = saveFailure(ctx, r.Pool, account, detail) // the log has it, and the next failure tries again
}

func (r *Registry) reportSuccess(ctx context.Context, wanted string, account Account) {
	if r.failures.end(wanted) {
		_ = clearFailures(ctx, r.Pool, Record{Key: account.Key, Name: account.Name}) // it lapses anyway
	}
}

// recentFailure is how long a failure to load an account is shown, unless it is repeated.
const recentFailure = `interval '10 minutes'`

// Failure is why an account could not be loaded.
type Failure struct {
	// Account is its name or, if it was never registered, what it was asked for by.
	Account string

	// Merchant is empty if it was never registered.
	Merchant string

	Error    string
	FailedAt time.Time
}

// saveFailure keeps the latest failure of a name or key, and forgets old ones.
func saveFailure(ctx context.Context, q pg.DB, account, cause string) error {
	return q.Query(`
		WITH forgotten AS (
			DELETE FROM payonce.account_health WHERE topic = 'config' AND account IN (
				SELECT account FROM payonce.account_health
				WHERE topic = 'config' AND at < now() - `+recentFailure+` AND account <> @account FOR UPDATE SKIP LOCKED)
		)
		INSERT INTO payonce.account_health (account, error, at) VALUES (@account, @cause, now())
		ON CONFLICT (account, topic) DO UPDATE SET error = excluded.error, at = excluded.at`, pg.Args{"account": account, "cause": cause}).Run(ctx)
}

// clearFailures forgets the failures of an account's name and key.
func clearFailures(ctx context.Context, q pg.DB, a Record) error {
	return q.Query(`DELETE FROM payonce.account_health WHERE account IN (@name, @key) AND topic = 'config'`, pg.Args{"name": a.Name, "key": a.Key}).Run(ctx)
}

// RecentFailures returns the recent failures of accounts that are not retired, by name.
func RecentFailures(ctx context.Context, q pg.DB) ([]Failure, error) {
	return pg.List[Failure](ctx, q.Query(`
		WITH known AS (SELECT *, unnest(names || key) AS account FROM payonce.accounts)
		SELECT DISTINCT ON (1) coalesce(known.name, account) AS account, coalesce(known.merchant, '') AS merchant, error, at AS failed_at
		FROM payonce.account_health LEFT JOIN known USING (account)
		WHERE topic = 'config' AND at > now() - `+recentFailure+` AND known.retired_at IS NULL
		ORDER BY 1, failed_at DESC`))
}
