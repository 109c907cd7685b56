package store

import (
	"context"
	"time"
)

// SetLedgerCover records that every payment made on an account from since to
// readUntil has been read from its ledger, and hinted if it is declared. Polls of
// attempts declared after since stand down while readUntil is recent. Zero times
// say that the ledger is off.
func (q Queries) SetLedgerCover(ctx context.Context, accountKey string, since, readUntil time.Time) error {
	// The last readUntil is kept, as its age is what brings the polls back.
	return q.Hot(`
		INSERT INTO payonce.check_gates AS g (account_key, ledger_since, ledger_read_until) VALUES (@account_key, @since, @read_until)
		ON CONFLICT (account_key) DO UPDATE
		SET ledger_since = excluded.ledger_since, ledger_read_until = coalesce(excluded.ledger_read_until, g.ledger_read_until)`,
		Args{"account_key": accountKey, "since": OrNull(since), "read_until": OrNull(readUntil)}).Run(ctx)
}

// How far a ledger may lag and still stand in for the polls of an attempt in its
// window, and of an older one.
const (
	youngLedgerLag = `interval '10 seconds'`
	oldLedgerLag   = `interval '5 minutes'`
)

// ledgerCovers is true if gate g's ledger stands in for declaration d at the time
// @now. Attempts declared after @window_start are in their window.
const ledgerCovers = `(g.ledger_since <= d.declared_at AND g.ledger_read_until > @now::timestamptz
	- CASE WHEN d.expires_at > @now AND d.declared_at > @window_start THEN ` + youngLedgerLag + ` ELSE ` + oldLedgerLag + ` END) IS TRUE`

// nextLedgerLag selects the next time after @now at which polls may have to resume.
const nextLedgerLag = `SELECT min(ledger_read_until + lag) FROM payonce.check_gates g, unnest(ARRAY[` + youngLedgerLag + `, ` + oldLedgerLag + `]) AS lag
	WHERE ledger_read_until + lag > @now AND EXISTS (SELECT FROM payonce.checks WHERE account_key = g.account_key AND polling AND covered)`

const coverBatch = 1000

// StandPollsDown puts off a batch of the polls that ledgers stand in for, to the
// two calls that are made regardless: when the attempt expires, and at its deadline.
// It reports whether there may be more.
func (tx *Tx) StandPollsDown(ctx context.Context, accountKeys []string, now time.Time, window, deadline time.Duration) (more bool, err error) {
	n, err := tx.Hot(`
		UPDATE payonce.checks SET covered = true, due_at = greatest(due_at, put_off.until)
		FROM (
			SELECT c.* FROM payonce.check_gates g, LATERAL (
				SELECT c.id, CASE WHEN d.lapsed_at IS NULL THEN d.expires_at ELSE d.declared_at + make_interval(secs => @deadline) END AS until
				FROM payonce.checks c, `+itsDeclaration+`
				WHERE c.account_key = g.account_key AND c.polling AND NOT c.covered AND c.since >= g.ledger_since
					AND c.urgency + 0 = 0 AND c.lease = '' AND `+ledgerCovers+`
				FOR UPDATE OF c SKIP LOCKED
			) c
			WHERE g.account_key = ANY (@account_keys) AND g.ledger_read_until > @now::timestamptz - `+oldLedgerLag+` LIMIT @cover_batch
		) put_off WHERE checks.id = put_off.id`, Args{
		"now": now, "window_start": now.Add(-window), "account_keys": accountKeys, "deadline": deadline.Seconds(),
		"cover_batch": coverBatch,
	}).Exec(ctx)
	return n == coverBatch, err
}

// ResumePolls makes a batch of polls due whose ledger has failed, lags or is off,
// newest first. It reports whether there may be more.
func (q Queries) ResumePolls(ctx context.Context, now time.Time, window time.Duration) (more bool, err error) {
	n, err := q.Hot(`
		UPDATE payonce.checks SET covered = false, due_at = least(due_at, @now) WHERE id = ANY (ARRAY(
			SELECT c.id FROM payonce.check_gates g, LATERAL (
				SELECT c.id FROM payonce.checks c, `+itsDeclaration+`
				WHERE c.account_key = g.account_key AND c.polling AND c.covered AND NOT `+ledgerCovers+`
					AND c.since > CASE WHEN g.ledger_read_until > @now::timestamptz - `+oldLedgerLag+` THEN @window_start::timestamptz ELSE '-infinity' END
				ORDER BY c.since DESC LIMIT @cover_batch FOR UPDATE OF c SKIP LOCKED
			) c
			WHERE g.ledger_read_until <= @now::timestamptz - `+youngLedgerLag+` LIMIT @cover_batch))`,
		Args{"now": now, "window_start": now.Add(-window), "cover_batch": coverBatch}).Exec(ctx)
	return n == coverBatch, err
}
