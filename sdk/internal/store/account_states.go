package store

import (
	"context"
	"time"
)

// JobFindAccount has a worker look up the account that the job names.
const JobFindAccount = "find_account"

// RetireAccount marks an account until a process registers it again.
func (q Queries) RetireAccount(ctx context.Context, key string) error {
	return q.Query(`UPDATE payonce.accounts SET retired_at = coalesce(retired_at, now()) WHERE key = @key`, Args{"key": key}).Run(ctx)
}

// AccountChange is the latest announcement about an account's name or key.
type AccountChange struct {
	Account string
	Mark    string
}

// AnnounceAccountChange covers the name or key, and all that was registered with it.
func (q Queries) AnnounceAccountChange(ctx context.Context, account string) error {
	return q.Query(`
		INSERT INTO payonce.account_changes
		SELECT account, gen_random_uuid()::text, now() FROM (
			SELECT unnest(names || key) FROM payonce.accounts WHERE key = @account OR names && ARRAY[@account]
			UNION SELECT @account
		) named (account) ORDER BY account
		ON CONFLICT (account) DO UPDATE SET mark = excluded.mark, changed_at = excluded.changed_at`, Args{"account": account}).Run(ctx)
}

// AccountChanges returns those of the last while.
func (q Queries) AccountChanges(ctx context.Context, within time.Duration) ([]AccountChange, error) {
	return List[AccountChange](ctx, q.Query(`
		SELECT account, mark FROM payonce.account_changes WHERE changed_at > now() - make_interval(secs => @within)`, Args{"within": within.Seconds()}))
}

// recentFailure is how long a failure to load an account is shown, unless it is repeated.
const recentFailure = `interval '10 minutes'`

// AccountFailure is why an account could not be loaded.
type AccountFailure struct {
	// Account is its name or, if it was never registered, what it was asked for by.
	Account string

	// Merchant is empty if it was never registered.
	Merchant string

	Error    string
	FailedAt time.Time
}

// NoteAccountFailure keeps the latest failure of a name or key, and forgets old ones.
func (q Queries) NoteAccountFailure(ctx context.Context, account, cause string) error {
	return q.Query(`
		WITH forgotten AS (
			DELETE FROM payonce.account_failures WHERE account IN (
				SELECT account FROM payonce.account_failures WHERE failed_at < now() - `+recentFailure+` AND account <> @account FOR UPDATE SKIP LOCKED)
		)
		INSERT INTO payonce.account_failures VALUES (@account, @cause, now())
		ON CONFLICT (account) DO UPDATE SET error = excluded.error, failed_at = excluded.failed_at`, Args{"account": account, "cause": cause}).Run(ctx)
}

// ClearAccountFailures forgets the failures of an account's name and key.
func (q Queries) ClearAccountFailures(ctx context.Context, a Account) error {
	return q.Query(`DELETE FROM payonce.account_failures WHERE account IN (@name, @key)`, Args{"name": a.Name, "key": a.Key}).Run(ctx)
}

// AccountFailures returns the recent failures of accounts that are not retired, by name.
func (q Queries) AccountFailures(ctx context.Context) ([]AccountFailure, error) {
	return List[AccountFailure](ctx, q.Query(`
		WITH known AS (SELECT *, unnest(names || key) AS account FROM payonce.accounts)
		SELECT DISTINCT ON (1) coalesce(known.name, account) AS account, coalesce(known.merchant, '') AS merchant, error, failed_at
		FROM payonce.account_failures LEFT JOIN known USING (account)
		WHERE failed_at > now() - `+recentFailure+` AND known.retired_at IS NULL
		ORDER BY 1, failed_at DESC`))
}

// FindingAccount reports whether a [JobFindAccount] is still open.
func (q Queries) FindingAccount(ctx context.Context, name string) (bool, error) {
	_, open, err := First[int](ctx, q.Query(`
		SELECT 1 FROM payonce.jobs WHERE state IN ('waiting', 'queued', 'running') AND lane = @lane AND kind = @kind AND account = @name LIMIT 1`,
		Args{"lane": LaneEvents, "kind": JobFindAccount, "name": name}))
	return open, err
}

// ProbeWrite changes nothing, but fails wherever a write would.
func (q Queries) ProbeWrite(ctx context.Context) error {
	return q.Query(`DELETE FROM payonce.account_failures WHERE false`).Run(ctx)
}
