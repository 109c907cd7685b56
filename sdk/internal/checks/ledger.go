package checks

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// How far a ledger may lag and still cover, or stand in for, the polls of an attempt in its
// window, and of an older one.
const (
	youngLedgerLag = `interval '10 seconds'`
	oldLedgerLag   = `interval '5 minutes'`
)

// ledgerCovers is true if limit g's ledger covers declaration d at the time
// @now. Attempts declared after @window_start are in their window.
const ledgerCovers = `(g.ledger_since <= d.declared_at AND g.ledger_read_until > @now::timestamptz
	- CASE WHEN d.expires_at > @now AND d.declared_at > @window_start THEN ` + youngLedgerLag + ` ELSE ` + oldLedgerLag + ` END) IS TRUE`

// NextLedgerLag selects the next time after @now at which polls may have to resume.
const NextLedgerLag = `SELECT min(ledger_read_until + lag) FROM payonce.check_gates g, unnest(ARRAY[` + youngLedgerLag + `, ` + oldLedgerLag + `]) AS lag
	WHERE ledger_read_until + lag > @now AND EXISTS (SELECT FROM payonce.checks WHERE account_key = g.account_key AND polling AND covered)`

const coverBatch = 1000

// coverPolls puts off a batch of the polls that ledgers cover, to the
// two calls that are made regardless: when the attempt expires, and at its deadline.
// It reports whether there may be more.
func coverPolls(ctx context.Context, tx *pg.Tx, accountKeys []string, now time.Time, window, deadline time.Duration) (more bool, err error) {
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
		) put_off WHERE checks.id = ANY (ARRAY[put_off.id])`, pg.Args{
		"now": now, "window_start": now.Add(-window), "account_keys": accountKeys, "deadline": deadline.Seconds(),
		"cover_batch": coverBatch,
	}).Exec(ctx)
	return n == coverBatch, err
}

// resumePolls makes a batch of polls due whose ledger has failed, lags or is off,
// newest first. It reports whether there may be more.
func resumePolls(ctx context.Context, q pg.DB, now time.Time, window time.Duration) (more bool, err error) {
	n, err := q.Hot(`
		UPDATE payonce.checks SET covered = false, due_at = least(due_at, @now) WHERE id = ANY (ARRAY(
			SELECT c.id FROM payonce.check_gates g, LATERAL (
				SELECT c.id FROM payonce.checks c, `+itsDeclaration+`
				WHERE c.account_key = g.account_key AND c.polling AND c.covered AND NOT `+ledgerCovers+`
					AND c.since > CASE WHEN g.ledger_read_until > @now::timestamptz - `+oldLedgerLag+` THEN @window_start::timestamptz ELSE '-infinity' END
				ORDER BY c.since DESC LIMIT @cover_batch FOR UPDATE OF c SKIP LOCKED
			) c
			WHERE g.ledger_read_until <= @now::timestamptz - `+youngLedgerLag+` LIMIT @cover_batch))`,
		pg.Args{"now": now, "window_start": now.Add(-window), "cover_batch": coverBatch}).Exec(ctx)
	return n == coverBatch, err
}
