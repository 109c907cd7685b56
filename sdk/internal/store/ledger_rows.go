package store

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	ledgerTable = "payonce.ledger_rows"
	draftTable  = "pg_temp.draft_rows"
)

// Ledger is the provider's side of one account's books, inside a transaction.
type Ledger struct {
	q     Queries
	key   string
	table string
}

// Ledger returns an account's rows. Their statements forbid table scans: a statement
// file can grow a table a thousandfold before the planner hears of it.
func (q Queries) Ledger(ctx context.Context, accountKey string) (Ledger, error) {
	_, err := q.exec(ctx, `SELECT set_config(name, 'off', true)
		FROM unnest('{enable_seqscan,enable_bitmapscan,enable_hashjoin,enable_mergejoin,jit}'::text[]) name`)
	return Ledger{q: q, key: accountKey, table: ledgerTable}, err
}

// Lock lets one transaction at a time store or match the account's rows.
func (l Ledger) Lock(ctx context.Context) error {
	_, err := l.q.execHot(ctx, `SELECT pg_advisory_xact_lock(hashtextextended(?, hashtextextended('payonce.ledger_rows', 1)))`, l.key)
	return err
}

// Draft returns a copy of a period's rows that ends with the transaction.
func (l Ledger) Draft(ctx context.Context, p rules.Period) (Ledger, error) {
	if _, err := l.q.exec(ctx, `CREATE TEMPORARY TABLE `+draftTable+` (LIKE payonce.ledger_rows INCLUDING ALL) ON COMMIT DROP`); err != nil {
		return Ledger{}, err
	}
	_, err := l.q.exec(ctx, `INSERT INTO `+draftTable+` SELECT * FROM payonce.ledger_rows WHERE account_key = ? AND at >= ? AND at < ?`,
		l.key, p.Since, p.Until)
	l.table = draftTable
	return l, err
}

// raw runs a statement on the ledger's table, named {rows}, with the account's key as ?0.
func (l Ledger) raw(query string, args ...any) *bun.RawQuery {
	return l.q.raw(strings.ReplaceAll(query, "{rows}", l.table), append([]any{l.key}, args...)...)
}

// batch is to [Ledger.raw] what [Queries.batch] is to [Queries.raw].
func (l Ledger) batch(rows int, query string, args ...any) *bun.RawQuery {
	return l.q.batch(rows, strings.ReplaceAll(query, "{rows}", l.table), append([]any{l.key}, args...)...)
}

// jsonRows passes a batch to json_to_recordset, whose columns are the fields' names.
// Updates join it with BETWEEN, since = lets the planner walk a table that it takes for empty.
func jsonRows[Row any](rows []Row) string {
	// Rows hold only checked text, numbers and times.
	encoded, _ := json.Marshal(append([]Row{}, rows...))
	return string(encoded)
}

// Add stores each row once, and returns the ids of those that are new or have changed.
// Outside the wanted period it keeps only what belongs to something of ours. Rows must
// differ in their keys.
//
// A success is never undone, a file overrules only another file, and nothing overrules
// a refund that has been booked.
func (l Ledger) Add(ctx context.Context, rows []rules.LedgerRow, wanted rules.Period, now time.Time) ([]int64, error) {
	return list[int64](ctx, l.batch(len(rows), `
		WITH given AS (
			SELECT n.*, old.id AS old_id, old.status = 'succeeded' AND (old.confirmed AND NOT n."Confirmed" OR old.outgoing AND old.payment_id IS NOT NULL) AS overruled
			FROM json_to_recordset(?1) n ("ProviderID" text, "Outgoing" bool, "Kind" text, "ProviderType" text, "Status" text,
				"TransactionID" text, "Reference" text, "Receipt" text, "Gross" bigint, "Currency" text, "Fee" bigint,
				"At" timestamptz, "Personal" text, "Confirmed" bool)
			LEFT JOIN LATERAL (
				SELECT * FROM {rows} WHERE provider_id = n."ProviderID" AND outgoing = n."Outgoing" AND account_key || '' = ?0 LIMIT 1
			) old ON true
		), added AS (
			INSERT INTO {rows} (account_key, provider_id, outgoing, kind, provider_type, status, transaction_id, reference, receipt,
				gross, currency, fee, at, personal, confirmed, seen_at, due_at)
			SELECT ?0, "ProviderID", "Outgoing", "Kind", "ProviderType", "Status", "TransactionID", "Reference", "Receipt",
				"Gross", "Currency", "Fee", "At", "Personal", "Confirmed", ?4, ?4
			FROM given n WHERE old_id IS NULL AND (("At" >= ?2 AND "At" < coalesce(?3::timestamptz, 'infinity'))
				OR (SELECT true FROM `+allPayments+` p
					WHERE transaction_id = coalesce(nullif("TransactionID", ''), "ProviderID") AND account_key || '' = ?0 LIMIT 1)
				OR (SELECT true FROM `+allPayments+` p WHERE receipt = "Receipt" AND receipt <> '' AND account_key || '' = ?0 LIMIT 1)
				OR (SELECT true FROM payonce.declarations WHERE transaction_id = "TransactionID" AND by_reference = '' AND account_key = ?0)
				OR (SELECT true FROM payonce.declarations WHERE transaction_id = '' AND by_reference = "Reference" AND account_key = ?0))
			ON CONFLICT DO NOTHING
			RETURNING id
		), replaced AS (
			UPDATE {rows} r SET kind = "Kind", provider_type = "ProviderType", status = "Status",
				transaction_id = coalesce(nullif("TransactionID", ''), transaction_id), reference = coalesce(nullif("Reference", ''), reference),
				receipt = "Receipt", gross = "Gross", currency = "Currency", fee = coalesce("Fee", fee), at = "At",
				personal = coalesce(nullif("Personal", ''), personal), confirmed = "Confirmed", stated_gross = NULL, asked = false,
				seen_at = ?4, due_at = ?4, outcome = '', revision = revision + 1
			FROM given WHERE r.id BETWEEN old_id AND old_id AND NOT overruled AND (status <> 'succeeded' OR "Status" = 'succeeded')
				AND ((kind, status, gross, currency, confirmed) <> ("Kind", "Status", "Gross", "Currency", "Confirmed")
					OR (NOT confirmed AND at <> "At") OR "TransactionID" NOT IN ('', transaction_id) OR ("Fee" IS NOT NULL AND "Fee" IS DISTINCT FROM fee))
			RETURNING id
		), contradicted AS (
			UPDATE {rows} r SET stated_gross = nullif("Gross", gross), fee = coalesce(fee, "Fee"), due_at = ?4, outcome = '', revision = revision + 1
			FROM given WHERE r.id BETWEEN old_id AND old_id AND overruled AND "Status" = 'succeeded'
				AND (stated_gross IS DISTINCT FROM nullif("Gross", gross) OR (fee IS NULL AND "Fee" IS NOT NULL))
			RETURNING id
		)
		SELECT id FROM added UNION ALL SELECT id FROM replaced UNION ALL SELECT id FROM contradicted`,
		jsonRows(rows), wanted.Since, bun.NullTime{Time: wanted.Until}, now))
}

// Announce keeps the place of a row that a webhook has named, until a ledger lists it.
func (l Ledger) Announce(ctx context.Context, providerID string, now time.Time) error {
	_, err := l.raw(`
		INSERT INTO {rows} (account_key, provider_id, outgoing, kind, provider_type, status, transaction_id, reference, receipt,
			gross, currency, at, personal, confirmed, seen_at, due_at)
		VALUES (?0, ?1, false, ?2, '', ?3, '', '', '', 0, '', ?4, '', false, ?4, ?4) ON CONFLICT DO NOTHING`,
		providerID, paytype.LedgerUnknown, rules.StatusAnnounced, now).Exec(ctx)
	return err
}

// A refund that names no payment is of the one whose row has its id. The reference of
// a started attempt belongs to that attempt alone, so it stands for its id.
const ledgerRowColumns = `id, provider_id, outgoing, kind, provider_type, status, reference, receipt, gross, currency, fee, at,
	personal, confirmed, stated_gross, asked, seen_at, outcome, case_key, revision,
	coalesce(nullif(transaction_id, ''),
		(SELECT nullif(transaction_id, '') FROM {rows} paid
			WHERE r.outgoing AND paid.provider_id = r.provider_id AND NOT paid.outgoing AND paid.account_key || '' = r.account_key),
		(SELECT max(transaction_id) FROM payonce.declarations d
			WHERE r.reference <> '' AND d.reference = r.reference AND d.order_reference || '' <> '' AND d.account_key || '' = r.account_key),
		'') AS transaction_id`

// Rows returns the rows that have these ids.
func (l Ledger) Rows(ctx context.Context, ids []int64) ([]rules.LedgerRow, error) {
	return list[rules.LedgerRow](ctx, l.batch(len(ids), `
		SELECT r.* FROM unnest(?1::bigint[]) wanted, LATERAL (
			SELECT `+ledgerRowColumns+` FROM {rows} r WHERE id = wanted AND account_key || '' = ?0 LIMIT 1) r
		ORDER BY outgoing, id`, array(ids)))
}

// DueRows returns the ids of rows that are to be matched again.
func (q Queries) DueRows(ctx context.Context, accountKey string, now time.Time, limit int) ([]int64, error) {
	return list[int64](ctx, q.hot(`
		SELECT id FROM payonce.ledger_rows WHERE account_key = ? AND due_at <= ? AND outcome <> ? ORDER BY due_at LIMIT ?`,
		accountKey, now, rules.RowAsks, limit))
}

// Unsettled returns a period's rows after one, by time, unless both sides agree on
// them or they are no income.
func (l Ledger) Unsettled(ctx context.Context, p rules.Period, after rules.LedgerRow, limit int) ([]rules.LedgerRow, error) {
	return list[rules.LedgerRow](ctx, l.raw(`
		SELECT `+ledgerRowColumns+` FROM {rows} r
		WHERE account_key = ?0 AND (at, id) > (greatest(?1::timestamptz, ?3), ?4) AND at < ?2 AND outcome NOT IN ('matched', 'apart', 'unpaid')
		ORDER BY at, id LIMIT ?5`, p.Since, p.Until, bun.NullTime{Time: after.At}, after.ID, limit))
}

// LeaseQuestion returns a row to ask the provider about, and puts it off until retry.
func (q Queries) LeaseQuestion(ctx context.Context, accountKey string, now, retry time.Time) (rules.LedgerRow, bool, error) {
	return first[rules.LedgerRow](ctx, Ledger{q: q, key: accountKey, table: ledgerTable}.batch(1, `
		UPDATE {rows} r SET due_at = ?2
		WHERE id = (SELECT id FROM {rows} WHERE account_key = ?0 AND due_at <= ?1 AND outcome = ?3 ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING `+ledgerRowColumns, now, retry, rules.RowAsks))
}

// Awaited counts a period's rows that the provider is still to be asked about.
func (q Queries) Awaited(ctx context.Context, accountKey string, p rules.Period) (int, error) {
	n, _, err := first[int](ctx, q.raw(`
		SELECT count(*) FROM payonce.ledger_rows
		WHERE account_key = ? AND due_at IS NOT NULL AND at >= ? AND at < ? AND outcome IN ('', 'asks', 'hints', 'holds', 'lifts')`,
		accountKey, p.Since, p.Until))
	return n, err
}

// SaveAnswer keeps what the status API has said of a row, unless the row has changed meanwhile.
func (q Queries) SaveAnswer(ctx context.Context, r rules.LedgerRow, now time.Time) error {
	_, err := q.exec(ctx, `
		UPDATE payonce.ledger_rows SET asked = true, confirmed = ?2, transaction_id = ?3, reference = ?4, gross = ?5, currency = ?6,
			stated_gross = ?7, outcome = '', due_at = ?8, revision = revision + 1
		WHERE id = ?0 AND revision = ?1`,
		r.ID, r.Revision, r.Confirmed, r.TransactionID, r.Reference, r.Gross, r.Currency, r.StatedGross, now)
	return err
}
