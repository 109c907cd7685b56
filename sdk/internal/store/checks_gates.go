package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/uptrace/bun"
)

// Gate is an account's allowance of status calls, read under its lock.
type Gate struct {
	AccountKey string

	// NextCallAt follows the database's clock, which read DatabaseNow.
	NextCallAt  time.Time
	DatabaseNow time.Time

	InFlight    int
	Turn        int
	PausedUntil time.Time
	HasLedger   bool
	Trouble
}

// Trouble is how badly an account's calls are going.
type Trouble struct {
	LastError string
	Failures  int

	// ProbeAt is set while the account gets one call at a time, and is when the next may be made.
	ProbeAt time.Time
}

// LockGates serialises the leasing of each account's checks, and leaves out the
// accounts that another process is serving just now.
func (tx *Tx) LockGates(ctx context.Context, accountKeys []string) ([]Gate, error) {
	return tx.lockGates(ctx, accountKeys, "SKIP LOCKED")
}

// LockGate waits for one account's gate.
func (tx *Tx) LockGate(ctx context.Context, accountKey string) ([]Gate, error) {
	return tx.lockGates(ctx, []string{accountKey}, "")
}

func (tx *Tx) lockGates(ctx context.Context, accountKeys []string, unlessLocked string) ([]Gate, error) {
	// Queues fill faster than their statistics, so leasing is held to the indexes.
	_, err := tx.exec(ctx, `
		SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
		SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off;
		INSERT INTO payonce.check_gates (account_key)
		SELECT key FROM unnest(?::text[]) AS key WHERE NOT EXISTS (SELECT FROM payonce.check_gates WHERE account_key = key)
		ON CONFLICT DO NOTHING`, array(slices.Sorted(slices.Values(accountKeys))))
	if err != nil {
		return nil, err
	}
	gates, err := list[Gate](ctx, tx.raw(`
		SELECT account_key, next_call_at, turn, paused_until, ledger_since IS NOT NULL AS has_ledger, last_error, failures, probe_at
		FROM payonce.check_gates WHERE account_key = ANY (?) FOR UPDATE `+unlessLocked, array(accountKeys)))
	if err != nil || len(gates) == 0 {
		return nil, err
	}

	// Only a later statement sees the leases of whoever held the lock last.
	var counts struct {
		InFlight    []int `bun:",array"`
		DatabaseNow time.Time
	}
	err = tx.raw(`
		SELECT ARRAY(
			SELECT (SELECT count(*) FROM payonce.checks WHERE account_key = key AND leased_until > statement_timestamp())
			FROM unnest(?::text[]) AS key) AS in_flight, clock_timestamp() AS database_now`,
		array(column(gates, func(g Gate) string { return g.AccountKey }))).Scan(ctx, &counts)
	for i, n := range counts.InFlight {
		gates[i].InFlight, gates[i].DatabaseNow = n, counts.DatabaseNow
	}
	return gates, err
}

// SpendGate records when the account may call next.
func (tx *Tx) SpendGate(ctx context.Context, accountKey string, nextCallAt time.Time) error {
	_, err := tx.exec(ctx, `UPDATE payonce.check_gates SET next_call_at = ? WHERE account_key = ?`, nextCallAt, accountKey)
	return err
}

// DelayGates puts off each account's next call.
func (q Queries) DelayGates(ctx context.Context, delays map[string]time.Duration) error {
	keys := slices.Collect(maps.Keys(delays))
	_, err := q.exec(ctx, `
		UPDATE payonce.check_gates
		SET next_call_at = next_call_at + (?1::bigint[])[array_position(?0::text[], account_key)] * interval '1 microsecond'
		WHERE account_key = ANY (ARRAY(SELECT account_key FROM payonce.check_gates WHERE account_key = ANY (?0) ORDER BY 1 FOR UPDATE))`,
		array(keys), array(column(keys, func(key string) int64 { return delays[key].Microseconds() })))
	return err
}

// CallReport is how an account's latest call went. Without Failures it ends the trouble.
type CallReport struct {
	Trouble
	CredentialsRefused bool
	PauseUntil         time.Time
}

// ReportCall keeps the report for operators and schedulers, and applies its pause.
func (q Queries) ReportCall(ctx context.Context, accountKey string, r CallReport) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.check_gates AS g (account_key, last_error, credentials_refused, paused_until, failures, probe_at)
		VALUES (?0, ?1, ?2, ?3, ?4, ?5)
		ON CONFLICT (account_key) DO UPDATE SET last_error = ?1, credentials_refused = ?2, paused_until = greatest(g.paused_until, ?3),
			failures = CASE WHEN ?4 > 0 THEN greatest(g.failures, ?4) ELSE 0 END,
			probe_at = CASE WHEN ?4 > 0 THEN greatest(g.probe_at, ?5) END
		WHERE g.last_error <> ?1 OR g.paused_until < ?3 OR g.failures <> ?4 OR excluded.probe_at IS NOT NULL`,
		accountKey, r.LastError, r.CredentialsRefused, orEver(r.PauseUntil), r.Failures, bun.NullTime{Time: r.ProbeAt})
	return err
}
