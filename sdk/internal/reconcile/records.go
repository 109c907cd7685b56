package reconcile

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// announcements is the statement number of the rows that webhooks have named.
const announcements = 0

// Statement is the record of a file that was kept. The table describes the fields.
type Statement struct {
	Number                        int64
	ID                            string
	AccountKey, Account, Merchant string

	Name, Layout, Zone string
	SHA256             string `bun:"sha256"`
	rules.Period
	Rows, OpenRefunds int

	KeptBy, RemovedBy, RemovedWhy string
	KeptAt, RemovedAt             time.Time
}

// StatementFilter selects statements; zero fields other than AccountKeys and Removed do not narrow.
type StatementFilter struct {
	AccountKeys []string
	ID          string
	From, Until time.Time
	Removed     bool
}

// Statements returns the last kept first.
func Statements(ctx context.Context, q pg.DB, f StatementFilter) ([]Statement, error) {
	return pg.List[Statement](ctx, q.Query(`
		SELECT number, id, account_key, a.name AS account, merchant, s.name, sha256, layout, zone, since, until, rows,
			kept_by, kept_at, removed_by, removed_why, removed_at, (
				SELECT count(*) FROM payonce.ledger_rows r
				WHERE r.account_key = s.account_key AND due_at IS NOT NULL AND outgoing AND NOT listed
					AND (SELECT true FROM payonce.cases WHERE finding = case_key AND finding <> '' AND account_key || '' = s.account_key
						AND reason = 'refund_not_recorded' AND closed_at IS NULL LIMIT 1)
					AND (SELECT bool_and(statement = s.number) FROM payonce.statement_rows
						WHERE provider_id = r.provider_id AND outgoing AND account_key || '' = s.account_key)
			) AS open_refunds
		FROM payonce.statements s JOIN payonce.accounts a ON key = account_key
		WHERE account_key = ANY (@account_keys) AND @id IN ('', id) AND (removed_at IS NOT NULL) = @removed
			AND until > coalesce(@from::timestamptz, '-infinity') AND since < coalesce(@until::timestamptz, 'infinity')
		ORDER BY number DESC`, pg.Args{"from": pg.OrNull(f.From), "until": pg.OrNull(f.Until)}, pg.Fields(f)))
}

// record returns the statement's number and id. The same file again is the same statement.
func (r *run) record(ctx context.Context) (Statement, error) {
	kept, _, err := pg.First[Statement](ctx, r.Pool.Query(`
		INSERT INTO payonce.statements (number, turn, account_key, name, sha256, layout, zone, since, until, rows, kept_by, kept_at)
		SELECT next, next, @account_key, @name, @sha256, @layout, @zone, @since, @until, @rows, @kept_by, @kept_at FROM nextval('payonce.payments_id_seq') next
		ON CONFLICT (account_key, sha256, zone, since, until) WHERE removed_at IS NULL DO UPDATE SET turn = excluded.turn
		RETURNING number, id`, pg.Fields(Statement{
		AccountKey: r.account.Key, Name: readable(r.File.Name), SHA256: readable(r.File.SHA256), Layout: readable(r.File.Layout), Zone: readable(r.File.Zone),
		Period: r.Period, Rows: r.rows, KeptBy: r.By, KeptAt: r.Now(),
	})))
	return kept, err
}

// statedColumns are those of a row as a statement has it.
const statedColumns = `provider_id, outgoing, kind, provider_type, status, transaction_id, reference, receipt, gross, currency, fee, at, personal`

// Attribute records what a statement says of those rows that were stored.
func (l Ledger) Attribute(ctx context.Context, statement int64, rows []rules.LedgerRow) error {
	var removed bool
	err := l.query(`
		WITH stated AS (
			INSERT INTO payonce.statement_rows AS s (statement, account_key, `+statedColumns+`)
			SELECT @statement, @account_key, n.* FROM json_to_recordset(@rows) n ("ProviderID" text, "Outgoing" bool, "Kind" text, "ProviderType" text,
				"Status" text, "TransactionID" text, "Reference" text, "Receipt" text, "Gross" bigint, "Currency" text, "Fee" bigint, "At" timestamptz, "Personal" text)
			WHERE (SELECT true FROM {rows} WHERE provider_id = "ProviderID" AND outgoing = "Outgoing" AND account_key || '' = @account_key LIMIT 1)
			ON CONFLICT (provider_id, outgoing, account_key, statement) DO UPDATE
			SET (kind, provider_type, status, transaction_id, reference, receipt, gross, currency, fee, at) = (excluded.kind, excluded.provider_type,
				excluded.status, excluded.transaction_id, excluded.reference, excluded.receipt, excluded.gross, excluded.currency, excluded.fee, excluded.at)
			WHERE s.status <> 'succeeded' OR excluded.status = 'succeeded'
		)
		SELECT EXISTS (SELECT FROM payonce.statements WHERE number = @statement AND removed_at IS NOT NULL)`,
		pg.Args{"statement": statement, "rows": pg.JSON(rows)}).Scan(ctx, &removed)
	if removed {
		return refuse(removedMeantime)
	}
	return err
}

// countStated counts the rows of the statement that is being kept, or refuses one that is removed.
func (b book) countStated(ctx context.Context, q pg.DB) (int, error) {
	n, kept, err := pg.First[int](ctx, q.Query(`
		SELECT (SELECT count(*) FROM payonce.statement_rows WHERE statement = @statement) FROM payonce.statements
		WHERE number = @statement AND removed_at IS NULL`, pg.Args{"statement": b.statement}))
	if err == nil && !kept {
		err = refuse(removedMeantime)
	}
	return n, err
}

// checkKept also notices a removal that has only begun, since it takes the rows first.
func (b book) checkKept(ctx context.Context, q pg.DB) error {
	if b.statement == 0 {
		return nil
	}
	n, err := b.countStated(ctx, q)
	if err == nil && n < b.stated {
		err = refuse(removedMeantime)
	}
	return err
}
