package reconcile

import (
	"context"
	"encoding/json"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// setLedgerCover records that every payment made on an account from since to
// readUntil has been read from its ledger, and hinted if it is declared. Polls of
// attempts declared after since stand down while readUntil is recent. Zero times
// say that the ledger is off.
func setLedgerCover(ctx context.Context, q pg.DB, accountKey string, since, readUntil time.Time) error {
	// The last readUntil is kept, as its age is what brings the polls back.
	return q.Hot(`
		INSERT INTO payonce.check_gates AS g (account_key, ledger_since, ledger_read_until) VALUES (@account_key, @since, @read_until)
		ON CONFLICT (account_key) DO UPDATE
		SET ledger_since = excluded.ledger_since, ledger_read_until = coalesce(excluded.ledger_read_until, g.ledger_read_until)`,
		pg.Args{"account_key": accountKey, "since": pg.OrNull(since), "read_until": pg.OrNull(readUntil)}).Run(ctx)
}

// ReadKind is what a ledger is read for.
type ReadKind string

// The kinds of reading. The first two go on for as long as the ledger is on.
const (
	readTail   ReadKind = "tail"
	readSweep  ReadKind = "sweep"
	readPeriod ReadKind = "period"
	readDraft  ReadKind = "draft"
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

const readIsDue = `(leased_until IS NULL OR leased_until < now()) AND (due_at <= @now OR (hurry_at <= @now AND ` + hurried + `))`

// hurryLedger has an account's tail read as soon as it would be for a buyer.
func hurryLedger(ctx context.Context, q pg.DB, accountKey string, now time.Time) error {
	return q.Query(`
		UPDATE payonce.ledger_reads SET due_at = least(due_at, greatest(hurry_at, @now))
		WHERE account_key = @account_key AND kind = 'tail' AND until IS NULL AND hurry_at IS NOT NULL`, pg.Args{"account_key": accountKey, "now": now}).Run(ctx)
}

// LedgerTail returns the reading of an account's tail, if its ledger was ever on.
func LedgerTail(ctx context.Context, q pg.DB, accountKey string) (LedgerRead, bool, error) {
	return pg.First[LedgerRead](ctx, q.Query(`
		SELECT `+ledgerReadColumns+` FROM payonce.ledger_reads WHERE account_key = @account_key AND kind = 'tail' AND until IS NULL`,
		pg.Args{"account_key": accountKey}))
}

// FailingLedgers returns the tails whose last few calls have failed, or whose keys are refused.
func FailingLedgers(ctx context.Context, q pg.DB) ([]LedgerRead, error) {
	return pg.List[LedgerRead](ctx, q.Query(`SELECT `+ledgerReadColumns+` FROM payonce.ledger_reads WHERE kind = 'tail' AND NOT off AND (errors > 2 OR refused)`))
}

// requestRead asks for a period to be read. It joins a reading of the same period that
// is under way, so a run that was cut off loses nothing.
func requestRead(ctx context.Context, q pg.DB, accountKey string, kind ReadKind, p rules.Period, now time.Time) (string, error) {
	id, _, err := pg.First[string](ctx, q.Query(`
		WITH forgotten AS (
			DELETE FROM payonce.ledger_reads WHERE until IS NOT NULL AND due_at IS NULL AND leased_until < now() - interval '1 day'
		), joined AS (
			UPDATE payonce.ledger_reads SET due_at = @now
			WHERE account_key = @account_key AND kind = @kind AND kind <> 'draft' AND since = @since AND until = @until AND due_at IS NOT NULL RETURNING id
		), added AS (
			INSERT INTO payonce.ledger_reads (account_key, kind, since, until, due_at)
			SELECT @account_key, @kind, @since, @until, @now WHERE NOT EXISTS (SELECT FROM joined) RETURNING id
		)
		SELECT id FROM joined UNION ALL SELECT id FROM added LIMIT 1`,
		pg.Args{"account_key": accountKey, "kind": kind, "since": p.Since, "until": p.Until, "now": now}))
	return id, err
}

// findRead returns a reading by id.
func findRead(ctx context.Context, q pg.DB, id string) (LedgerRead, bool, error) {
	return pg.First[LedgerRead](ctx, q.Query(`SELECT `+ledgerReadColumns+` FROM payonce.ledger_reads WHERE id = @id`, pg.Args{"id": id}))
}

// deleteRead forgets a reading and its draft.
func deleteRead(ctx context.Context, q pg.DB, id string) error {
	return q.Query(`DELETE FROM payonce.ledger_reads WHERE id = @id`, pg.Args{"id": id}).Run(ctx)
}

// addDraftPage keeps the page that a reading has come to, for a dry run.
func addDraftPage(ctx context.Context, q pg.DB, r LedgerRead, rows []rules.LedgerRow) error {
	return q.Query(`
		INSERT INTO payonce.ledger_drafts SELECT id, pages, @rows FROM payonce.ledger_reads WHERE id = @id AND lease = @lease
		ON CONFLICT (read_id, page) DO UPDATE SET rows = excluded.rows`, pg.Args{"rows": pg.JSON(rows), "id": r.ID, "lease": r.Lease}).Run(ctx)
}

// draftPage returns one of the pages that were read for a dry run.
func draftPage(ctx context.Context, q pg.DB, readID string, page int64) ([]rules.LedgerRow, error) {
	var encoded string
	if err := q.Query(`SELECT rows FROM payonce.ledger_drafts WHERE read_id = @read_id AND page = @page`,
		pg.Args{"read_id": readID, "page": page}).Scan(ctx, &encoded); err != nil {
		return nil, err
	}
	var rows []rules.LedgerRow
	err := json.Unmarshal([]byte(encoded), &rows)
	return rows, err
}

// dueBooks returns the accounts that have a page to read or a row to match.
func dueBooks(ctx context.Context, q pg.DB, now time.Time) ([]string, error) {
	return pg.List[string](ctx, q.Hot(DueBooks, pg.Args{"now": now}))
}

// DueBooks selects the accounts that have a page to read or a row to match at @now.
const DueBooks = `SELECT account_key FROM payonce.ledger_reads r WHERE ` + readIsDue + `
	UNION SELECT account_key FROM (SELECT account_key FROM payonce.ledger_rows WHERE due_at <= @now ORDER BY due_at LIMIT 10000) due`

// leaseRead leases one of an account's due readings, the tail first.
func leaseRead(ctx context.Context, q pg.DB, accountKey string, now time.Time, lease string, d time.Duration) (LedgerRead, bool, error) {
	return pg.First[LedgerRead](ctx, q.Hot(`
		UPDATE payonce.ledger_reads SET lease = @lease, leased_until = now() + make_interval(secs => @duration)
		WHERE id = (SELECT id FROM payonce.ledger_reads r WHERE account_key = @account_key AND `+readIsDue+`
			ORDER BY kind <> 'tail', due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING `+ledgerReadColumns, pg.Args{"now": now, "account_key": accountKey, "lease": lease, "duration": d.Seconds()}))
}

// saveRead ends a reading's lease, and keeps how far it has come.
func saveRead(ctx context.Context, q pg.DB, r LedgerRead) error {
	return q.Hot(`
		UPDATE payonce.ledger_reads SET lease = '', leased_until = now(), since = @since, off = @off, pass_from = @pass_from, pass_at = @pass_at,
			cursor = @cursor, tail = @tail,
			read_until = @read_until, pages = @pages, rows_read = @rows_read, errors = @errors, last_error = @last_error, refused = @refused,
				due_at = @due_at, hurry_at = @hurry_at, hurry_since = @hurry_since
		WHERE id = @id AND lease = @lease`, pg.Args{
		"pass_from": pg.OrNull(r.PassFrom), "pass_at": pg.OrNull(r.PassAt), "read_until": pg.OrNull(r.ReadUntil),
		"due_at": pg.OrNull(r.DueAt), "hurry_at": pg.OrNull(r.HurryAt), "hurry_since": pg.OrNull(r.HurrySince),
	}, pg.Fields(r)).Run(ctx)
}

// oldestPendingRow returns the time of the first row after since that is not final, or zero.
func oldestPendingRow(ctx context.Context, q pg.DB, accountKey string, since time.Time) (time.Time, error) {
	at, _, err := pg.First[time.Time](ctx, q.Hot(`
		SELECT at FROM payonce.ledger_rows WHERE account_key = @account_key AND status = 'pending' AND at > @since ORDER BY at LIMIT 1`,
		pg.Args{"account_key": accountKey, "since": since}))
	return at, err
}

// ledgerLacks reports whether the provider has reported a success in a period, and
// listed no row for it.
func ledgerLacks(ctx context.Context, q pg.DB, accountKey string, p rules.Period) (bool, error) {
	_, lacks, err := pg.First[bool](ctx, q.Hot(`
		SELECT true FROM payonce.payments p
		WHERE account_key = @account_key AND `+tables.CountedAt+` >= @since AND `+tables.CountedAt+` < @until AND status = 'succeeded'
			AND source NOT IN ('person', 'import')
			AND (SELECT true FROM payonce.ledger_rows WHERE payment_id = p.id AND NOT outgoing) IS NULL
			AND (SELECT true FROM payonce.ledger_rows WHERE provider_id = coalesce(nullif(p.receipt, ''), p.transaction_id)
				AND NOT outgoing AND account_key || '' = @account_key AND status = 'succeeded') IS NULL
		LIMIT 1`, pg.Args{"account_key": accountKey, "since": p.Since, "until": p.Until}))
	return lacks, err
}

// addKnownPeriod records that a period has been compared with a statement that is still
// kept or, for statement 0, with the ledger.
func addKnownPeriod(ctx context.Context, q pg.DB, accountKey string, p rules.Period, statement int64) error {
	return q.Query(`
		INSERT INTO payonce.ledger_periods SELECT @account_key, @since, @until, @statement, @statement = 0
		WHERE @since::timestamptz < @until AND (@statement = 0 OR EXISTS (SELECT FROM payonce.statements WHERE number = @statement
			AND removed_at IS NULL FOR SHARE))
		ON CONFLICT DO NOTHING`, pg.Args{"account_key": accountKey, "since": p.Since, "until": p.Until, "statement": statement}).Run(ctx)
}

// knownPeriods returns the periods that have been compared, by people or by the sweep.
func knownPeriods(ctx context.Context, q pg.DB, accountKey string) (rules.Coverage, error) {
	return periods(ctx, q, accountKey, `true`)
}

// readPeriods returns those for which the ledger was read.
func readPeriods(ctx context.Context, q pg.DB, accountKey string) (rules.Coverage, error) {
	return periods(ctx, q, accountKey, `by_ledger`)
}

func periods(ctx context.Context, q pg.DB, accountKey, condition string) (rules.Coverage, error) {
	return pg.List[rules.Period](ctx, q.Query(`
		SELECT since, until FROM payonce.ledger_periods WHERE account_key = @account_key AND `+condition+`
		UNION ALL SELECT since, read_until - make_interval(secs => @ledger_lag) FROM payonce.ledger_reads
		WHERE account_key = @account_key AND kind = 'sweep' AND until IS NULL AND read_until IS NOT NULL`,
		pg.Args{"account_key": accountKey, "ledger_lag": rules.LedgerLag.Seconds()}))
}

// NextBooksDue selects when a ledger is next read for a buyer's sake or in the middle
// of a pass, and when a row is next matched. Idle readings can wait for any later moment.
const NextBooksDue = `SELECT min(hurry_at) FROM payonce.ledger_reads r WHERE hurry_at > @now AND ` + hurried + `
	UNION ALL SELECT min(due_at) FROM payonce.ledger_reads WHERE due_at > @now AND pass_at IS NOT NULL AND errors = 0
	UNION ALL SELECT min(due_at) FROM payonce.ledger_rows WHERE due_at > @now`
