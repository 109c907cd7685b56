package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"
)

// SetLedgerCover records that every payment made on an account from since to
// readUntil has been read from its ledger, and hinted if it is declared. Polls of
// attempts declared after since stand down while readUntil is recent. Zero times
// say that the ledger is off.
func (q Queries) SetLedgerCover(ctx context.Context, accountKey string, since, readUntil time.Time) error {
	// The last readUntil is kept, as its age is what brings the polls back.
	_, err := q.execHot(ctx, `
		INSERT INTO payonce.check_gates AS g (account_key, ledger_since, ledger_read_until) VALUES (?, ?, ?)
		ON CONFLICT (account_key) DO UPDATE
		SET ledger_since = excluded.ledger_since, ledger_read_until = coalesce(excluded.ledger_read_until, g.ledger_read_until)`,
		accountKey, bun.NullTime{Time: since}, bun.NullTime{Time: readUntil})
	return err
}

// How far a ledger may lag and still stand in for the polls of an attempt in its
// window, and of an older one.
const (
	youngLedgerLag = `interval '10 seconds'`
	oldLedgerLag   = `interval '5 minutes'`
)

// ledgerCovers is true if gate g's ledger stands in for declaration d at the time
// ?0. Attempts declared after ?1 are in their window.
const ledgerCovers = `(g.ledger_since <= d.declared_at AND g.ledger_read_until > ?0::timestamptz
	- CASE WHEN d.expires_at > ?0 AND d.declared_at > ?1 THEN ` + youngLedgerLag + ` ELSE ` + oldLedgerLag + ` END) IS TRUE`

// nextLedgerLag selects the next time after ?0 at which polls may have to resume.
const nextLedgerLag = `SELECT min(ledger_read_until + lag) FROM payonce.check_gates g, unnest(ARRAY[` + youngLedgerLag + `, ` + oldLedgerLag + `]) AS lag
	WHERE ledger_read_until + lag > ?0 AND EXISTS (SELECT FROM payonce.checks WHERE account_key = g.account_key AND polling AND covered)`

const coverBatch = 1000

// StandPollsDown puts off a batch of the polls that ledgers stand in for, to the
// two calls that are made regardless: when the attempt expires, and at its deadline.
// It reports whether there may be more.
func (tx *Tx) StandPollsDown(ctx context.Context, accountKeys []string, now time.Time, window, deadline time.Duration) (more bool, err error) {
	n, err := tx.execHot(ctx, `
		UPDATE payonce.checks SET covered = true, due_at = greatest(due_at, put_off.until)
		FROM (
			SELECT c.* FROM payonce.check_gates g, LATERAL (
				SELECT c.id, CASE WHEN d.lapsed_at IS NULL THEN d.expires_at ELSE d.declared_at + make_interval(secs => ?3) END AS until
				FROM payonce.checks c, `+itsDeclaration+`
				WHERE c.account_key = g.account_key AND c.polling AND NOT c.covered AND c.since >= g.ledger_since
					AND c.urgency + 0 = 0 AND c.lease = '' AND `+ledgerCovers+`
				FOR UPDATE OF c SKIP LOCKED
			) c
			WHERE g.account_key = ANY (?2) AND g.ledger_read_until > ?0::timestamptz - `+oldLedgerLag+` LIMIT ?4
		) put_off WHERE checks.id = put_off.id`,
		now, now.Add(-window), array(accountKeys), deadline.Seconds(), coverBatch)
	return n == coverBatch, err
}

// ResumePolls makes a batch of polls due whose ledger has failed, lags or is off,
// newest first. It reports whether there may be more.
func (q Queries) ResumePolls(ctx context.Context, now time.Time, window time.Duration) (more bool, err error) {
	n, err := q.execHot(ctx, `
		UPDATE payonce.checks SET covered = false, due_at = least(due_at, ?0) WHERE id = ANY (ARRAY(
			SELECT c.id FROM payonce.check_gates g, LATERAL (
				SELECT c.id FROM payonce.checks c, `+itsDeclaration+`
				WHERE c.account_key = g.account_key AND c.polling AND c.covered AND NOT `+ledgerCovers+`
					AND c.since > CASE WHEN g.ledger_read_until > ?0::timestamptz - `+oldLedgerLag+` THEN ?1::timestamptz ELSE '-infinity' END
				ORDER BY c.since DESC LIMIT ?2 FOR UPDATE OF c SKIP LOCKED
			) c
			WHERE g.ledger_read_until <= ?0::timestamptz - `+youngLedgerLag+` LIMIT ?2))`,
		now, now.Add(-window), coverBatch)
	return n == coverBatch, err
}
