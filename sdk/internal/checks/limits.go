package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
)

// rateLimit is an account's allowance of status calls, read under its lock.
type rateLimit struct {
	AccountKey string

	// RowID is the row's ctid, which holds for as long as it is locked.
	RowID string

	// NextCallAt follows the database's clock, which read DatabaseNow.
	NextCallAt  time.Time
	DatabaseNow time.Time

	// InFlight counts the leased checks of all processes.
	InFlight int

	// Turn is where [schedule.Share] goes on from.
	Turn int

	// PausedUntil is the end of a Retry-After, on the app's clock.
	PausedUntil time.Time

	HasLedger bool
	schedule.Failures
}

const limitFields = `ctid::text AS row_id, account_key, free_at AS next_call_at, turn, paused_until, ledger_since IS NOT NULL AS has_ledger,
	last_error, failed_calls AS count, probe_at`

// lockLimits serialises the leasing of each account's checks, and leaves out the
// accounts that another process is serving just now.
func lockLimits(ctx context.Context, tx *pg.Tx, accountKeys []string) ([]rateLimit, error) {
	// Queues fill faster than their statistics, so leasing is held to the indexes.
	_, err := tx.Query(`
		SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
		SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off`).Exec(ctx)
	if err != nil {
		return nil, err
	}
	// A long transaction keeps every version of a limit. Reading the index backwards
	// meets the newest first, and BETWEEN is what makes Postgres keep that order.
	limits, err := pg.List[rateLimit](ctx, tx.Hot(`
		SELECT g.* FROM unnest(@account_keys::text[]) AS key, LATERAL (
			SELECT `+limitFields+` FROM payonce.check_gates
			WHERE account_key BETWEEN key AND key ORDER BY account_key DESC LIMIT 1 FOR UPDATE SKIP LOCKED
		) g`, pg.Args{"account_keys": accountKeys}))
	if err == nil && len(limits) < len(accountKeys) {
		var added []rateLimit
		added, err = pg.List[rateLimit](ctx, tx.Hot(`
			INSERT INTO payonce.check_gates (account_key)
			SELECT key FROM unnest(@account_keys::text[]) AS key WHERE (
				SELECT true FROM payonce.check_gates WHERE account_key BETWEEN key AND key ORDER BY account_key DESC LIMIT 1) IS NULL
			ORDER BY key ON CONFLICT DO NOTHING RETURNING `+limitFields, pg.Args{"account_keys": accountKeys}))
		limits = append(limits, added...)
	}
	if err != nil || len(limits) == 0 {
		return nil, err
	}
	return limits, countInFlight(ctx, tx, limits)
}

// lockLimit waits for one account's limit.
func lockLimit(ctx context.Context, tx *pg.Tx, accountKey string) (rateLimit, error) {
	limits := make([]rateLimit, 1)
	err := tx.Hot(`
		INSERT INTO payonce.check_gates (account_key) VALUES (@account_key)
		ON CONFLICT (account_key) DO UPDATE SET account_key = excluded.account_key RETURNING `+limitFields, pg.Args{"account_key": accountKey}).Scan(ctx, &limits[0])
	if err == nil {
		err = countInFlight(ctx, tx, limits)
	}
	return limits[0], err
}

// countInFlight is a statement of its own, to see the leases of whoever held a lock last.
func countInFlight(ctx context.Context, tx *pg.Tx, limits []rateLimit) error {
	var counts struct {
		InFlight    []int `bun:",array"`
		DatabaseNow time.Time
	}
	err := tx.Hot(`
		SELECT ARRAY(
			SELECT (SELECT count(*) FROM payonce.checks WHERE account_key = key AND leased_until > statement_timestamp())
			FROM unnest(@account_keys::text[]) AS key) AS in_flight, clock_timestamp() AS database_now`,
		pg.Args{"account_keys": pg.Column(limits, func(limit rateLimit) string { return limit.AccountKey })}).Scan(ctx, &counts)
	for i, n := range counts.InFlight {
		limits[i].InFlight, limits[i].DatabaseNow = n, counts.DatabaseNow
	}
	return err
}

// spendLimit records when the account may call next.
func spendLimit(ctx context.Context, tx *pg.Tx, accountKey string, nextCallAt time.Time) error {
	return tx.Hot(`UPDATE payonce.check_gates SET free_at = @next_call_at WHERE account_key = @account_key`,
		pg.Args{"next_call_at": nextCallAt, "account_key": accountKey}).Run(ctx)
}

// callReport is how an account's latest call went. Without Failures it ends the failures.
type callReport struct {
	schedule.Failures
	CredentialsRefused bool
	PauseUntil         time.Time
}

// reportCall keeps the report for operators and schedulers, and applies its pause.
func reportCall(ctx context.Context, q pg.DB, accountKey string, r callReport) error {
	return q.Query(`
		INSERT INTO payonce.check_gates AS g (account_key, last_error, credentials_refused, paused_until, failed_calls, probe_at)
		VALUES (@account_key, @last_error, @credentials_refused, @pause_until, @count, @probe_at)
		ON CONFLICT (account_key) DO UPDATE SET last_error = @last_error, credentials_refused = @credentials_refused,
			paused_until = greatest(g.paused_until, @pause_until),
			failed_calls = CASE WHEN @count > 0 THEN greatest(g.failed_calls, @count) ELSE 0 END,
			probe_at = CASE WHEN @count > 0 THEN greatest(g.probe_at, @probe_at) END
		WHERE g.last_error <> @last_error OR g.paused_until < @pause_until OR g.failed_calls <> @count OR excluded.probe_at IS NOT NULL`,
		pg.Args{"account_key": accountKey, "pause_until": orEpoch(r.PauseUntil), "probe_at": pg.OrNull(r.ProbeAt)}, pg.Fields(r)).Run(ctx)
}

// EndFailures lets an account's calls resume, now that its provider has answered another.
func EndFailures(ctx context.Context, q pg.DB, accountKey string) error {
	return reportCall(ctx, q, accountKey, callReport{})
}

// FailingAccounts returns those of the keys whose latest status call failed.
func FailingAccounts(ctx context.Context, q pg.DB, keys []string) ([]string, error) {
	return pg.List[string](ctx, q.Query(`SELECT account_key FROM payonce.check_gates WHERE account_key = ANY (@keys) AND last_error <> ''`, pg.Args{"keys": keys}))
}

// noteUnaskable counts an account's checks as getting no answer, until one does. It
// slows nothing down: during a deploy, another worker may be able to ask.
func noteUnaskable(ctx context.Context, q pg.DB, accountKey string) error {
	return q.Query(`
		INSERT INTO payonce.check_gates AS g (account_key, failed_calls)
		SELECT @account_key, 1 WHERE NOT EXISTS (SELECT FROM payonce.check_gates WHERE account_key = @account_key AND failed_calls > 0)
		ON CONFLICT (account_key) DO UPDATE SET failed_calls = greatest(g.failed_calls, 1)`, pg.Args{"account_key": accountKey}).Run(ctx)
}
