package reconcile

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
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
	Rows int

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
			kept_by, kept_at, removed_by, removed_why, removed_at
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
		return valid.Error("the statement", "was removed while it was being kept")
	}
	return err
}
