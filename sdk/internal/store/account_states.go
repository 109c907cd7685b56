package store

import (
	"context"
	"time"
)

// JobFindAccount has a worker look up the account that the job names.
const JobFindAccount = "find_account"

// RetireAccount marks an account until a process registers it again.
func (q Queries) RetireAccount(ctx context.Context, key string) error {
	_, err := q.exec(ctx, `UPDATE payonce.accounts SET retired_at = coalesce(retired_at, now()) WHERE key = ?`, key)
	return err
}

// AccountChange is the latest announcement about an account's name or key.
type AccountChange struct {
	Account string
	Mark    string
}

// AnnounceAccountChange covers the name or key, and all that was registered with it.
func (q Queries) AnnounceAccountChange(ctx context.Context, account string) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.account_changes
		SELECT account, gen_random_uuid()::text, now() FROM (
			SELECT unnest(names || key) FROM payonce.accounts WHERE key = ?0 OR names && ARRAY[?0]
			UNION SELECT ?0
		) named (account) ORDER BY account
		ON CONFLICT (account) DO UPDATE SET mark = excluded.mark, changed_at = excluded.changed_at`, account)
	return err
}

// AccountChanges returns those of the last while.
func (q Queries) AccountChanges(ctx context.Context, within time.Duration) ([]AccountChange, error) {
	return list[AccountChange](ctx, q.raw(`
		SELECT account, mark FROM payonce.account_changes WHERE changed_at > now() - make_interval(secs => ?)`, within.Seconds()))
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
	_, err := q.exec(ctx, `
		WITH forgotten AS (
			DELETE FROM payonce.account_failures WHERE account IN (
				SELECT account FROM payonce.account_failures WHERE failed_at < now() - `+recentFailure+` AND account <> ?0 FOR UPDATE SKIP LOCKED)
		)
		INSERT INTO payonce.account_failures VALUES (?0, ?1, now())
		ON CONFLICT (account) DO UPDATE SET error = excluded.error, failed_at = excluded.failed_at`, account, cause)
	return err
}

// ClearAccountFailures forgets the failures of an account's name and key.
func (q Queries) ClearAccountFailures(ctx context.Context, a Account) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.account_failures WHERE account IN (?, ?)`, a.Name, a.Key)
	return err
}

// AccountFailures returns the recent failures of accounts that are not retired, by name.
func (q Queries) AccountFailures(ctx context.Context) ([]AccountFailure, error) {
	return list[AccountFailure](ctx, q.raw(`
		WITH known AS (SELECT *, unnest(names || key) AS account FROM payonce.accounts)
		SELECT DISTINCT ON (1) coalesce(known.name, account) AS account, coalesce(known.merchant, '') AS merchant, error, failed_at
		FROM payonce.account_failures LEFT JOIN known USING (account)
		WHERE failed_at > now() - `+recentFailure+` AND known.retired_at IS NULL
		ORDER BY 1, failed_at DESC`))
}

// FindingAccount reports whether a [JobFindAccount] is still open.
func (q Queries) FindingAccount(ctx context.Context, name string) (bool, error) {
	_, open, err := first[int](ctx, q.raw(`
		SELECT 1 FROM payonce.jobs WHERE state IN ('waiting', 'queued', 'running') AND lane = ? AND kind = ? AND account = ? LIMIT 1`,
		LaneEvents, JobFindAccount, name))
	return open, err
}

// ProbeWrite changes nothing, but fails wherever a write would.
func (q Queries) ProbeWrite(ctx context.Context) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.account_failures WHERE false`)
	return err
}
