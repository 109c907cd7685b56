package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// ReadKind is what a ledger is read for.
type ReadKind string

// The kinds of reading. The first two go on for as long as the ledger is on.
const (
	ReadTail   ReadKind = "tail"
	ReadSweep  ReadKind = "sweep"
	ReadPeriod ReadKind = "period"
	ReadDraft  ReadKind = "draft"
)

// LedgerRead is a reading of an account's ledger. The table describes the fields.
type LedgerRead struct {
	ID           string
	AccountKey   string
	Kind         ReadKind
	Since, Until time.Time
	Off          bool

	PassFrom, PassAt time.Time
	Cursor, Tail     string
	ReadUntil        time.Time

	Pages, RowsRead int64
	Errors          int
	LastError       string
	Refused         bool

	DueAt, HurryAt, HurrySince time.Time
	Lease                      string
}

// Standing reports whether the reading follows the ledger for ever.
func (r LedgerRead) Standing() bool { return r.Until.IsZero() }

const ledgerReadColumns = `id, account_key, kind, since, until, off, pass_from, pass_at, cursor, tail, read_until,
	pages, rows_read, errors, last_error, refused, due_at, hurry_at, hurry_since, lease`

// hurried is true of a reading r whose account has a buyer who may be paying now.
const hurried = `coalesce(
	(SELECT true FROM payonce.checks c WHERE c.account_key = r.account_key AND c.polling AND c.covered AND c.since > r.hurry_since LIMIT 1),
	(SELECT true FROM payonce.checks c WHERE c.account_key = r.account_key AND c.polling AND NOT c.covered AND c.since > r.hurry_since LIMIT 1))`

const readIsDue = `(leased_until IS NULL OR leased_until < now()) AND (due_at <= ?0 OR (hurry_at <= ?0 AND ` + hurried + `))`

// TurnLedgerOn has a registered account's ledger read: from now, if it was never on.
func (q Queries) TurnLedgerOn(ctx context.Context, accountKey string, now time.Time) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.ledger_reads AS r (account_key, kind, since, due_at) SELECT ?0, kind, ?1, ?1 FROM unnest('{tail,sweep}'::text[]) kind
		ON CONFLICT (account_key, kind) WHERE until IS NULL DO UPDATE SET due_at = ?1 WHERE r.off OR r.errors > 0`, accountKey, now)
	return err
}

// HurryLedger has an account's tail read as soon as it would be for a buyer.
func (q Queries) HurryLedger(ctx context.Context, accountKey string, now time.Time) error {
	_, err := q.exec(ctx, `
		UPDATE payonce.ledger_reads SET due_at = least(due_at, greatest(hurry_at, ?1))
		WHERE account_key = ?0 AND kind = 'tail' AND until IS NULL AND hurry_at IS NOT NULL`, accountKey, now)
	return err
}

// LedgerTail returns the reading of an account's tail, if its ledger was ever on.
func (q Queries) LedgerTail(ctx context.Context, accountKey string) (LedgerRead, bool, error) {
	return first[LedgerRead](ctx, q.raw(`
		SELECT `+ledgerReadColumns+` FROM payonce.ledger_reads WHERE account_key = ? AND kind = 'tail' AND until IS NULL`, accountKey))
}

// FailingLedgers returns the tails whose last few calls have failed, or whose keys are refused.
func (q Queries) FailingLedgers(ctx context.Context) ([]LedgerRead, error) {
	return list[LedgerRead](ctx, q.raw(`SELECT `+ledgerReadColumns+` FROM payonce.ledger_reads WHERE kind = 'tail' AND NOT off AND (errors > 2 OR refused)`))
}

// RequestRead asks for a period to be read. It joins a reading of the same period that
// is under way, so a run that was cut off loses nothing.
func (q Queries) RequestRead(ctx context.Context, accountKey string, kind ReadKind, p rules.Period, now time.Time) (string, error) {
	id, _, err := first[string](ctx, q.raw(`
		WITH forgotten AS (
			DELETE FROM payonce.ledger_reads WHERE until IS NOT NULL AND due_at IS NULL AND leased_until < now() - interval '1 day'
		), joined AS (
			UPDATE payonce.ledger_reads SET due_at = ?4
			WHERE account_key = ?0 AND kind = ?1 AND kind <> 'draft' AND since = ?2 AND until = ?3 AND due_at IS NOT NULL RETURNING id
		), added AS (
			INSERT INTO payonce.ledger_reads (account_key, kind, since, until, due_at)
			SELECT ?0, ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT FROM joined) RETURNING id
		)
		SELECT id FROM joined UNION ALL SELECT id FROM added LIMIT 1`, accountKey, kind, p.Since, p.Until, now))
	return id, err
}

// LedgerRead returns a reading by id.
func (q Queries) LedgerRead(ctx context.Context, id string) (LedgerRead, bool, error) {
	return first[LedgerRead](ctx, q.raw(`SELECT `+ledgerReadColumns+` FROM payonce.ledger_reads WHERE id = ?`, id))
}

// DeleteRead forgets a reading and its draft.
func (q Queries) DeleteRead(ctx context.Context, id string) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.ledger_reads WHERE id = ?`, id)
	return err
}

// AddDraftPage keeps the page that a reading has come to, for a dry run.
func (q Queries) AddDraftPage(ctx context.Context, r LedgerRead, rows []rules.LedgerRow) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.ledger_drafts SELECT id, pages, ? FROM payonce.ledger_reads WHERE id = ? AND lease = ?
		ON CONFLICT (read_id, page) DO UPDATE SET rows = excluded.rows`, jsonRows(rows), r.ID, r.Lease)
	return err
}

// DraftPage returns one of the pages that were read for a dry run.
func (q Queries) DraftPage(ctx context.Context, readID string, page int64) ([]rules.LedgerRow, error) {
	var encoded string
	if err := q.raw(`SELECT rows FROM payonce.ledger_drafts WHERE read_id = ? AND page = ?`, readID, page).Scan(ctx, &encoded); err != nil {
		return nil, err
	}
	var rows []rules.LedgerRow
	err := json.Unmarshal([]byte(encoded), &rows)
	return rows, err
}

// DueBooks returns the accounts that have a page to read or a row to match.
func (q Queries) DueBooks(ctx context.Context, now time.Time) ([]string, error) {
	return list[string](ctx, q.hot(dueBooks, now))
}

const dueBooks = `SELECT account_key FROM payonce.ledger_reads r WHERE ` + readIsDue + `
	UNION SELECT account_key FROM (SELECT account_key FROM payonce.ledger_rows WHERE due_at <= ?0 ORDER BY due_at LIMIT 10000) due`

// LeaseRead leases one of an account's due readings, the tail first.
func (q Queries) LeaseRead(ctx context.Context, accountKey string, now time.Time, lease string, d time.Duration) (LedgerRead, bool, error) {
	return first[LedgerRead](ctx, q.hot(`
		UPDATE payonce.ledger_reads SET lease = ?2, leased_until = now() + make_interval(secs => ?3)
		WHERE id = (SELECT id FROM payonce.ledger_reads r WHERE account_key = ?1 AND `+readIsDue+`
			ORDER BY kind <> 'tail', due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING `+ledgerReadColumns, now, accountKey, lease, d.Seconds()))
}

// SaveRead ends a reading's lease, and keeps how far it has come.
func (q Queries) SaveRead(ctx context.Context, r LedgerRead) error {
	at := func(t time.Time) bun.NullTime { return bun.NullTime{Time: t} }
	_, err := q.execHot(ctx, `
		UPDATE payonce.ledger_reads SET lease = '', leased_until = now(), since = ?, off = ?, pass_from = ?, pass_at = ?, cursor = ?, tail = ?,
			read_until = ?, pages = ?, rows_read = ?, errors = ?, last_error = ?, refused = ?, due_at = ?, hurry_at = ?, hurry_since = ?
		WHERE id = ? AND lease = ?`,
		r.Since, r.Off, at(r.PassFrom), at(r.PassAt), r.Cursor, r.Tail,
		at(r.ReadUntil), r.Pages, r.RowsRead, r.Errors, r.LastError, r.Refused, at(r.DueAt), at(r.HurryAt), at(r.HurrySince), r.ID, r.Lease)
	return err
}

// OldestPendingRow returns the time of the first row after since that is not final, or zero.
func (q Queries) OldestPendingRow(ctx context.Context, accountKey string, since time.Time) (time.Time, error) {
	at, _, err := first[time.Time](ctx, q.hot(`
		SELECT at FROM payonce.ledger_rows WHERE account_key = ? AND status = 'pending' AND at > ? ORDER BY at LIMIT 1`, accountKey, since))
	return at, err
}

// LedgerLacks reports whether the provider has reported a success in a period, and
// listed no row for it.
func (q Queries) LedgerLacks(ctx context.Context, accountKey string, p rules.Period) (bool, error) {
	_, lacks, err := first[bool](ctx, q.hot(`
		SELECT true FROM payonce.payments p
		WHERE account_key = ?0 AND claimed_at >= ?1 AND claimed_at < ?2 AND status = 'succeeded' AND source NOT IN ('person', 'import')
			AND (SELECT true FROM payonce.ledger_rows WHERE payment_id = p.id AND NOT outgoing) IS NULL
			AND (SELECT true FROM payonce.ledger_rows WHERE provider_id = coalesce(nullif(p.receipt, ''), p.transaction_id)
				AND NOT outgoing AND account_key || '' = ?0 AND status = 'succeeded') IS NULL
		LIMIT 1`, accountKey, p.Since, p.Until))
	return lacks, err
}

// AddKnownPeriod records that a period has been compared.
func (q Queries) AddKnownPeriod(ctx context.Context, accountKey string, p rules.Period) error {
	_, err := q.exec(ctx, `INSERT INTO payonce.ledger_periods SELECT ?0, ?1, ?2 WHERE ?1::timestamptz < ?2 ON CONFLICT DO NOTHING`,
		accountKey, p.Since, p.Until)
	return err
}

// KnownPeriods returns the periods that have been compared, by people or by the sweep.
func (q Queries) KnownPeriods(ctx context.Context, accountKey string) (rules.Coverage, error) {
	return list[rules.Period](ctx, q.raw(`
		SELECT since, until FROM payonce.ledger_periods WHERE account_key = ?0
		UNION ALL SELECT since, read_until - make_interval(secs => ?1) FROM payonce.ledger_reads
		WHERE account_key = ?0 AND kind = 'sweep' AND until IS NULL AND read_until IS NOT NULL`, accountKey, rules.LedgerLag.Seconds()))
}

// nextBooksDue selects when a ledger is next read for a buyer's sake or in the middle
// of a pass, and when a row is next matched. Idle readings can wait for any later moment.
const nextBooksDue = `SELECT min(hurry_at) FROM payonce.ledger_reads r WHERE hurry_at > ?0 AND ` + hurried + `
	UNION ALL SELECT min(due_at) FROM payonce.ledger_reads WHERE due_at > ?0 AND pass_at IS NOT NULL AND errors = 0
	UNION ALL SELECT min(due_at) FROM payonce.ledger_rows WHERE due_at > ?0`
