package store

import (
	"context"
	"time"
)

// Gate is an account's allowance of status calls, read under its lock.
type Gate struct {
	AccountKey string

	// Place is where the row is, for as long as it is locked.
	Place string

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

const gateFields = `ctid::text AS place, account_key, free_at AS next_call_at, turn, paused_until, ledger_since IS NOT NULL AS has_ledger,
	last_error, failed_calls AS failures, probe_at`

// LockGates serialises the leasing of each account's checks, and leaves out the
// accounts that another process is serving just now.
func (tx *Tx) LockGates(ctx context.Context, accountKeys []string) ([]Gate, error) {
	// Queues fill faster than their statistics, so leasing is held to the indexes.
	_, err := tx.Query(`
		SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
		SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off`).Exec(ctx)
	if err != nil {
		return nil, err
	}
	// A long transaction keeps every version of a gate. Reading the index backwards
	// meets the newest first, and BETWEEN is what makes Postgres keep that order.
	gates, err := List[Gate](ctx, tx.Hot(`
		SELECT g.* FROM unnest(@account_keys::text[]) AS key, LATERAL (
			SELECT `+gateFields+` FROM payonce.check_gates
			WHERE account_key BETWEEN key AND key ORDER BY account_key DESC LIMIT 1 FOR UPDATE SKIP LOCKED
		) g`, Args{"account_keys": accountKeys}))
	if err == nil && len(gates) < len(accountKeys) {
		var added []Gate
		added, err = List[Gate](ctx, tx.Hot(`
			INSERT INTO payonce.check_gates (account_key)
			SELECT key FROM unnest(@account_keys::text[]) AS key WHERE (
				SELECT true FROM payonce.check_gates WHERE account_key BETWEEN key AND key ORDER BY account_key DESC LIMIT 1) IS NULL
			ORDER BY key ON CONFLICT DO NOTHING RETURNING `+gateFields, Args{"account_keys": accountKeys}))
		gates = append(gates, added...)
	}
	if err != nil || len(gates) == 0 {
		return nil, err
	}
	return gates, tx.countInFlight(ctx, gates)
}

// LockGate waits for one account's gate.
func (tx *Tx) LockGate(ctx context.Context, accountKey string) (Gate, error) {
	gates := make([]Gate, 1)
	err := tx.Hot(`
		INSERT INTO payonce.check_gates (account_key) VALUES (@account_key)
		ON CONFLICT (account_key) DO UPDATE SET account_key = excluded.account_key RETURNING `+gateFields, Args{"account_key": accountKey}).Scan(ctx, &gates[0])
	if err == nil {
		err = tx.countInFlight(ctx, gates)
	}
	return gates[0], err
}

// countInFlight is a statement of its own, to see the leases of whoever held a lock last.
func (tx *Tx) countInFlight(ctx context.Context, gates []Gate) error {
	var counts struct {
		InFlight    []int `bun:",array"`
		DatabaseNow time.Time
	}
	err := tx.Hot(`
		SELECT ARRAY(
			SELECT (SELECT count(*) FROM payonce.checks WHERE account_key = key AND leased_until > statement_timestamp())
			FROM unnest(@account_keys::text[]) AS key) AS in_flight, clock_timestamp() AS database_now`,
		Args{"account_keys": Column(gates, func(g Gate) string { return g.AccountKey })}).Scan(ctx, &counts)
	for i, n := range counts.InFlight {
		gates[i].InFlight, gates[i].DatabaseNow = n, counts.DatabaseNow
	}
	return err
}

// SpendGate records when the account may call next.
func (tx *Tx) SpendGate(ctx context.Context, accountKey string, nextCallAt time.Time) error {
	return tx.Hot(`UPDATE payonce.check_gates SET free_at = @next_call_at WHERE account_key = @account_key`,
		Args{"next_call_at": nextCallAt, "account_key": accountKey}).Run(ctx)
}

// CallReport is how an account's latest call went. Without Failures it ends the trouble.
type CallReport struct {
	Trouble
	CredentialsRefused bool
	PauseUntil         time.Time
}

// ReportCall keeps the report for operators and schedulers, and applies its pause.
func (q Queries) ReportCall(ctx context.Context, accountKey string, r CallReport) error {
	return q.Query(`
		INSERT INTO payonce.check_gates AS g (account_key, last_error, credentials_refused, paused_until, failed_calls, probe_at)
		VALUES (@account_key, @last_error, @credentials_refused, @pause_until, @failures, @probe_at)
		ON CONFLICT (account_key) DO UPDATE SET last_error = @last_error, credentials_refused = @credentials_refused, paused_until = greatest(g.paused_until, @pause_until),
			failed_calls = CASE WHEN @failures > 0 THEN greatest(g.failed_calls, @failures) ELSE 0 END,
			probe_at = CASE WHEN @failures > 0 THEN greatest(g.probe_at, @probe_at) END
		WHERE g.last_error <> @last_error OR g.paused_until < @pause_until OR g.failed_calls <> @failures OR excluded.probe_at IS NOT NULL`,
		Args{"account_key": accountKey, "pause_until": orEver(r.PauseUntil), "probe_at": OrNull(r.ProbeAt)}, Fields(r)).Run(ctx)
}

// NoteUnaskable counts an account's checks as getting no answer, until one does. It
// slows nothing down: during a deploy, another worker may be able to ask.
func (q Queries) NoteUnaskable(ctx context.Context, accountKey string) error {
	return q.Query(`
		INSERT INTO payonce.check_gates AS g (account_key, failed_calls)
		SELECT @account_key, 1 WHERE NOT EXISTS (SELECT FROM payonce.check_gates WHERE account_key = @account_key AND failed_calls > 0)
		ON CONFLICT (account_key) DO UPDATE SET failed_calls = greatest(g.failed_calls, 1)`, Args{"account_key": accountKey}).Run(ctx)
}
