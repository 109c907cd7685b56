package reconcile

import (
	"context"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

const (
	ledgerTable = "payonce.ledger_rows"
	draftTable  = "pg_temp.draft_rows"
)

// Ledger is the provider's side of one account's books, inside a transaction.
type Ledger struct {
	q     pg.DB
	key   string
	table string

	// alone is the period in which a draft has one statement's rows, and stands for no others.
	alone rules.Period
}

// openLedger returns an account's rows. Their statements forbid table scans: a statement
// file can grow a table a thousandfold before the planner hears of it.
func openLedger(ctx context.Context, q pg.DB, accountKey string) (Ledger, error) {
	_, err := q.Query(`SELECT set_config(name, 'off', true)
		FROM unnest('{enable_seqscan,enable_bitmapscan,enable_hashjoin,enable_mergejoin,jit}'::text[]) name`).Exec(ctx)
	return Ledger{q: q, key: accountKey, table: ledgerTable}, err
}

// Lock lets one transaction at a time store or match the account's rows.
func (l Ledger) Lock(ctx context.Context) error {
	return l.q.Hot(`SELECT pg_advisory_xact_lock(hashtextextended(@key, hashtextextended('payonce.ledger_rows', 1)))`,
		pg.Args{"key": l.key}).Run(ctx)
}

// Draft returns a copy of a period's rows that ends with the transaction. Others can be
// added with [Ledger.Copy].
func (l Ledger) Draft(ctx context.Context, p rules.Period) (Ledger, error) {
	if _, err := l.q.Query(`CREATE TEMPORARY TABLE ` + draftTable + ` (LIKE payonce.ledger_rows INCLUDING ALL) ON COMMIT DROP`).Exec(ctx); err != nil {
		return Ledger{}, err
	}
	_, err := l.q.Query(`INSERT INTO `+draftTable+` SELECT * FROM payonce.ledger_rows WHERE account_key = @key AND at >= @since AND at < @until`,
		pg.Args{"key": l.key, "since": p.Since, "until": p.Until}).Exec(ctx)
	l.table = draftTable
	return l, err
}

// givenRows are the keys of the rows in @rows.
const givenRows = `json_to_recordset(@rows) n ("ProviderID" text, "Outgoing" bool)`

// Copy brings what is stored under these rows' keys into a draft.
func (l Ledger) Copy(ctx context.Context, rows []rules.LedgerRow) error {
	return l.query(`
		INSERT INTO {rows} SELECT r.* FROM `+givenRows+`, LATERAL (
			SELECT * FROM payonce.ledger_rows WHERE provider_id = "ProviderID" AND outgoing = "Outgoing" AND account_key || '' = @account_key LIMIT 1) r
		ON CONFLICT DO NOTHING`, pg.Args{"rows": pg.JSON(rows)}).Run(ctx)
}

// query is a statement on the ledger's table, named {rows}, for the account @account_key.
func (l Ledger) query(query string, sources ...pg.Source) pg.Statement {
	return l.q.Query(strings.ReplaceAll(query, "{rows}", l.table), append(sources, pg.Args{"account_key": l.key})...)
}

// batch is to [Ledger.query] what [Queries.Batch] is to [Queries.Query].
func (l Ledger) batch(rows int, query string, sources ...pg.Source) pg.Statement {
	return l.q.Batch(rows, strings.ReplaceAll(query, "{rows}", l.table), append(sources, pg.Args{"account_key": l.key})...)
}

// Add stores each row once, and returns the ids of those that are new or have changed.
// Outside the wanted period it keeps only what belongs to something of ours. Rows must
// differ in their keys.
//
// A success is never undone, and a file overrules only another file. A row without a
// status is one that [Ledger.Reset] has emptied.
func (l Ledger) Add(ctx context.Context, rows []rules.LedgerRow, wanted rules.Period, now time.Time) ([]int64, error) {
	return pg.List[int64](ctx, l.batch(len(rows), `
		WITH given AS (
			SELECT n.*, old.id AS old_id, old.status = 'succeeded' AND old.confirmed AND NOT n."Listed" AS overruled
			FROM json_to_recordset(@rows) n ("ProviderID" text, "Outgoing" bool, "Kind" text, "ProviderType" text, "Status" text,
				"TransactionID" text, "Reference" text, "Receipt" text, "Gross" bigint, "Currency" text, "Fee" bigint,
				"At" timestamptz, "Personal" text, "Listed" bool, "Whole" bool)
			LEFT JOIN LATERAL (
				SELECT * FROM {rows} WHERE provider_id = n."ProviderID" AND outgoing = n."Outgoing" AND account_key || '' = @account_key LIMIT 1
			) old ON true
		), added AS (
			INSERT INTO {rows} (account_key, provider_id, outgoing, kind, provider_type, status, transaction_id, reference, receipt,
				gross, currency, fee, at, personal, confirmed, listed, listed_fee, whole, seen_at, due_at)
			SELECT @account_key, "ProviderID", "Outgoing", "Kind", "ProviderType", "Status", "TransactionID", "Reference", "Receipt",
				"Gross", "Currency", "Fee", "At", "Personal", "Listed", "Listed", CASE WHEN "Listed" THEN "Fee" END, "Whole", @now, @now
			FROM given n WHERE old_id IS NULL AND (("At" >= @since AND "At" < coalesce(@until::timestamptz, 'infinity'))
				OR (SELECT true FROM `+tables.AllPayments+` p
					WHERE transaction_id = coalesce(nullif("TransactionID", ''), "ProviderID") AND account_key || '' = @account_key LIMIT 1)
				OR (SELECT true FROM `+tables.AllPayments+` p WHERE receipt = "Receipt" AND receipt <> '' AND account_key || '' = @account_key LIMIT 1)
				OR (SELECT true FROM payonce.declarations WHERE transaction_id = "TransactionID" AND by_reference = '' AND account_key = @account_key)
				OR (SELECT true FROM payonce.declarations WHERE transaction_id = '' AND by_reference = "Reference" AND account_key = @account_key))
			ON CONFLICT DO NOTHING
			RETURNING id
		), replaced AS (
			UPDATE {rows} r SET kind = "Kind", provider_type = "ProviderType", status = "Status",
				transaction_id = coalesce(nullif("TransactionID", ''), transaction_id), reference = coalesce(nullif("Reference", ''), reference),
				receipt = "Receipt", gross = "Gross", currency = "Currency", fee = coalesce("Fee", fee), at = "At",
				personal = coalesce(nullif("Personal", ''), personal), confirmed = "Listed", stated_gross = NULL, whole = "Whole",
				listed = "Listed", listed_fee = CASE WHEN "Listed" THEN "Fee" END, missing = missing AND NOT "Listed",
				asked = asked AND status = '', seen_at = CASE status WHEN '' THEN seen_at ELSE @now END, due_at = @now, outcome = '', revision = revision + 1
			FROM given WHERE r.id = ANY (ARRAY[old_id]) AND NOT overruled AND (status <> 'succeeded' OR "Status" = 'succeeded')
				AND ((kind, status, gross, currency, listed) <> ("Kind", "Status", "Gross", "Currency", "Listed")
					OR (NOT confirmed AND at <> "At") OR "TransactionID" NOT IN ('', transaction_id) OR ("Fee" IS NOT NULL AND "Fee" IS DISTINCT FROM fee))
			RETURNING id
		), contradicted AS (
			UPDATE {rows} r SET stated_gross = nullif("Gross", gross), fee = coalesce(listed_fee, "Fee", fee), at = CASE WHEN listed THEN at ELSE "At" END,
				due_at = @now, outcome = '', revision = revision + 1
			FROM given WHERE r.id = ANY (ARRAY[old_id]) AND overruled AND "Status" = 'succeeded'
				AND (stated_gross IS DISTINCT FROM nullif("Gross", gross) OR fee IS DISTINCT FROM coalesce(listed_fee, "Fee", fee) OR (NOT listed AND at <> "At"))
			RETURNING id
		)
		SELECT id FROM added UNION ALL SELECT id FROM replaced UNION ALL SELECT id FROM contradicted`,
		pg.Args{"rows": pg.JSON(rows), "since": wanted.Since, "until": pg.OrNull(wanted.Until), "now": now}))
}

// Announce keeps the place of a row that a webhook has named, until a ledger or a statement lists it.
func (l Ledger) Announce(ctx context.Context, row rules.LedgerRow, now time.Time) error {
	return l.query(`
		INSERT INTO {rows} (account_key, provider_id, outgoing, kind, provider_type, status, transaction_id, reference, receipt,
			gross, currency, fee, at, personal, confirmed, seen_at, due_at)
		VALUES (@account_key, @provider_id, false, @kind, '', @status, @transaction_id, '', @receipt, @gross, @currency, @fee, @at, @personal, false,
			@now, @now)
		ON CONFLICT DO NOTHING`, pg.Args{"now": now}, pg.Fields(row)).Run(ctx)
}

// MarkMissing is for a period whose whole ledger was read. What only files tell of is to be matched again.
func (l Ledger) MarkMissing(ctx context.Context, p rules.Period, now time.Time) error {
	return l.query(`
		UPDATE {rows} SET missing = true, outcome = '', due_at = @now, revision = revision + 1
		WHERE account_key = @account_key AND at >= @since AND at < @until AND status = 'succeeded' AND NOT listed AND NOT missing`,
		pg.Args{"now": now}, pg.Fields(p)).Run(ctx)
}

// A refund that names no payment is of the one whose row has its id. The reference of
// a started attempt belongs to that attempt alone, so it stands for its id.
const ledgerRowColumns = `id, provider_id, outgoing, kind, provider_type, status, reference, receipt, gross, currency, fee, at,
	personal, confirmed, listed, missing, whole, gave, stated_gross, asked, seen_at, outcome, case_key, revision,
	coalesce(nullif(transaction_id, ''),
		(SELECT nullif(transaction_id, '') FROM {rows} paid
			WHERE r.outgoing AND paid.provider_id = r.provider_id AND NOT paid.outgoing AND paid.account_key || '' = r.account_key),
		(SELECT max(transaction_id) FROM payonce.declarations d
			WHERE r.reference <> '' AND d.reference = r.reference AND d.order_reference || '' <> '' AND d.account_key || '' = r.account_key),
		'') AS transaction_id`

// Rows returns the rows that have these ids.
func (l Ledger) Rows(ctx context.Context, ids []int64) ([]rules.LedgerRow, error) {
	return pg.List[rules.LedgerRow](ctx, l.batch(len(ids), `
		SELECT r.* FROM unnest(@ids::bigint[]) wanted, LATERAL (
			SELECT `+ledgerRowColumns+` FROM {rows} r WHERE id = wanted AND account_key || '' = @account_key LIMIT 1) r
		ORDER BY outgoing, id`, pg.Args{"ids": ids}))
}

// dueRows returns the ids of rows that are to be matched again.
func dueRows(ctx context.Context, q pg.DB, accountKey string, now time.Time, limit int) ([]int64, error) {
	return pg.List[int64](ctx, q.Hot(`
		SELECT id FROM payonce.ledger_rows WHERE account_key = @account_key AND due_at <= @now AND outcome <> @row_asks ORDER BY due_at LIMIT @limit`,
		pg.Args{"account_key": accountKey, "now": now, "row_asks": rules.RowAsks, "limit": limit}))
}

// Unsettled returns a period's rows after one, by time, unless both sides agree on
// them or they are no income.
func (l Ledger) Unsettled(ctx context.Context, p rules.Period, after rules.LedgerRow, limit int) ([]rules.LedgerRow, error) {
	return pg.List[rules.LedgerRow](ctx, l.query(`
		SELECT `+ledgerRowColumns+` FROM {rows} r
		WHERE account_key = @account_key AND (at, id) > (greatest(@since::timestamptz, @at), @id) AND at < @until
			AND outcome NOT IN ('matched', 'apart', 'unpaid')
		ORDER BY at, id LIMIT @limit`, pg.Args{"since": p.Since, "until": p.Until, "at": pg.OrNull(after.At), "id": after.ID, "limit": limit}))
}

// leaseQuestion returns a row to ask the provider about, and puts it off until retry.
func leaseQuestion(ctx context.Context, q pg.DB, accountKey string, now, retry time.Time) (rules.LedgerRow, bool, error) {
	return pg.First[rules.LedgerRow](ctx, Ledger{q: q, key: accountKey, table: ledgerTable}.batch(1, `
		UPDATE {rows} r SET due_at = @retry
		WHERE id = (SELECT id FROM {rows} WHERE account_key = @account_key AND due_at <= @now
			AND outcome = @row_asks ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING `+ledgerRowColumns, pg.Args{"now": now, "retry": retry, "row_asks": rules.RowAsks}))
}

// awaited counts a period's rows that the provider is still to be asked about.
func awaited(ctx context.Context, q pg.DB, accountKey string, p rules.Period) (int, error) {
	n, _, err := pg.First[int](ctx, q.Query(`
		SELECT count(*) FROM payonce.ledger_rows
		WHERE account_key = @account_key AND due_at IS NOT NULL AND at >= @since AND at < @until AND outcome IN ('', 'asks', 'hints', 'holds', 'lifts')`,
		pg.Args{"account_key": accountKey, "since": p.Since, "until": p.Until}))
	return n, err
}

// saveAnswer keeps what the status API has said of a row, unless the row has changed meanwhile.
func saveAnswer(ctx context.Context, q pg.DB, r rules.LedgerRow, now time.Time) error {
	return q.Query(`
		UPDATE payonce.ledger_rows SET asked = true, confirmed = @confirmed, transaction_id = @transaction_id, reference = @reference,
			gross = @gross, currency = @currency,
			stated_gross = @stated_gross, outcome = '', due_at = @now, revision = revision + 1
		WHERE id = @id AND revision = @revision`, pg.Args{"now": now}, pg.Fields(r)).Run(ctx)
}
