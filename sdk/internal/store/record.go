package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/uptrace/bun"
)

// The verdicts that Record decides.
const (
	VerdictAccepted  = "accepted"
	VerdictDuplicate = "duplicate"
)

// Entry is a row of the audit log.
type Entry struct {
	Subject
	At      time.Time
	Kind    string
	Verdict string
	Detail  string
	Actor   string

	// Requests counts the requests that the row stands for; zero means one.
	Requests int32

	StoredRequest
}

// StoredRequest is a masked HTTP request.
type StoredRequest struct {
	Method     string
	Target     string
	ClientAddr string
	Headers    []byte
	Body       []byte
	BodySize   int32
	BodySHA256 []byte `bun:"body_sha256"`
}

// Notice is something learned about a payment: an audit row, and perhaps a
// claim or a wish for a status check.
type Notice struct {
	Entry

	// Claim, if set, makes the verdict accepted or duplicate.
	Claim *Claim

	// Hint asks for a status check, unless the payment has already succeeded.
	Hint bool

	// Unlogged leaves out the audit row, unless the claim is new.
	Unlogged bool

	Trace string
}

// Claim is a final outcome.
type Claim struct {
	Merchant       string
	Status         string
	State          string
	Waived         string
	Amount         int64
	Currency       string
	Receipt        string
	ProviderStatus string
	Personal       string
	Source         string
	PaidAt         time.Time
}

type processedEvent struct {
	bun.BaseModel `bun:"table:payonce.processed_events"`

	TransactionID string
	AccountKey    string
	Status        string
	ClaimedAt     time.Time
}

// recordStatement is built once per pool. Its rows come as arrays, so a batch
// of any size has the same text, and payloads never pass through SQL literals.
// They are unnested in select lists, which copies them less often than FROM would.
func recordStatement(db *bun.DB) string {
	// Sorted keys keep concurrent batches from deadlocking. The claim unnests its own
	// four arrays: a second reader of incoming would make Postgres store those wide rows.
	claim := db.NewInsert().
		Model((*processedEvent)(nil)).
		ModelTableExpr("payonce.processed_events").
		Column("transaction_id", "account_key", "status", "claimed_at").
		TableExpr(`(SELECT * FROM (SELECT unnest($3::text[]) AS transaction_id, unnest($1::text[]) AS account_key,
			unnest($22::text[]) AS status, unnest($5::timestamptz[]) AS claimed_at) AS outcomes
			WHERE status <> '' ORDER BY 1, 2, 3) AS claims`).
		On("CONFLICT (transaction_id, account_key, status) DO NOTHING").
		Returning("transaction_id, account_key, status")

	return `
	WITH incoming AS (
		SELECT generate_series(1, cardinality($1::text[])) AS position,
			unnest($1::text[]) AS account_key, unnest($2::text[]) AS account, unnest($3::text[]) AS transaction_id,
			unnest($4::text[]) AS reference, unnest($5::timestamptz[]) AS at, unnest($6::text[]) AS kind,
			unnest($7::text[]) AS verdict, unnest($8::text[]) AS detail, unnest($9::text[]) AS actor,
			unnest($10::int4[]) AS requests, unnest($11::text[]) AS method, unnest($12::text[]) AS target,
			unnest($13::text[]) AS client_addr, unnest($14::bytea[]) AS headers, unnest($15::bytea[]) AS body,
			unnest($16::int4[]) AS body_size, unnest($17::bytea[]) AS body_sha256, unnest($18::bool[]) AS hint,
			unnest($19::bool[]) AS unlogged, unnest($20::text[]) AS trace, unnest($21::text[]) AS merchant,
			unnest($22::text[]) AS status, unnest($23::text[]) AS state, unnest($24::text[]) AS waived,
			unnest($25::int8[]) AS amount, unnest($26::text[]) AS currency, unnest($27::text[]) AS receipt,
			unnest($28::text[]) AS provider_status, unnest($29::text[]) AS personal, unnest($30::text[]) AS source,
			unnest($31::timestamptz[]) AS paid_at
	), claimed AS (` + claim.String() + `
	), decided AS (
		SELECT *,
			CASE WHEN (transaction_id, account_key, status) IN (SELECT * FROM claimed)
				THEN nextval('payonce.payments_id_seq') END AS payment_id,
			hint AND (SELECT true FROM payonce.processed_events e WHERE e.transaction_id = incoming.transaction_id
				AND e.account_key = incoming.account_key AND e.status = 'succeeded') IS NOT NULL AS needless_hint
		FROM incoming
	), payments AS (
		INSERT INTO payonce.payments (id, account_key, account, merchant, transaction_id, reference, status, state,
			waived, amount, currency, receipt, provider_status, personal, source, paid_at, claimed_at)
		SELECT payment_id, account_key, account, merchant, transaction_id, reference, status, state,
			waived, amount, currency, receipt, provider_status, personal, source, paid_at, at
		FROM decided WHERE payment_id IS NOT NULL
	), jobs AS (
		INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, trace, due_at)
		SELECT CASE status WHEN 'succeeded' THEN 'success' ELSE 'failure' END,
			payment_id, account_key, account, transaction_id, reference, trace, at
		FROM decided WHERE payment_id IS NOT NULL AND state <> 'credited'
	), hints AS (
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		SELECT account_key, account, transaction_id, reference, 'hint', at, trace
		FROM decided WHERE hint AND NOT needless_hint
	), audit AS (
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail,
			actor, requests, open, method, target, client_addr, headers, body, body_size, body_sha256)
		SELECT at, account_key, account, transaction_id, reference, kind,
			CASE WHEN payment_id IS NOT NULL THEN 'accepted'
				WHEN needless_hint AND verdict = 'hint' THEN 'duplicate' ELSE verdict END,
			detail, actor, requests, kind = 'webhook' AND verdict = 'unreadable',
			method, target, client_addr, headers, body, body_size, body_sha256
		FROM decided WHERE payment_id IS NOT NULL OR NOT unlogged
	)
	SELECT position, payment_id IS NOT NULL FROM decided
	WHERE payment_id IS NOT NULL OR (needless_hint AND verdict = 'hint')`
}

// Record commits the notices in one statement and returns their verdicts. It is
// the only place where a claim is made. It appends and takes no row lock, so it
// never waits for a handler.
func (q Queries) Record(ctx context.Context, notices []*Notice) ([]string, error) {
	verdicts := make([]string, len(notices))
	claims := make([]*Claim, len(notices))
	type claimKey struct{ accountKey, transactionID, status string }
	seen := make(map[claimKey]bool, len(notices))
	for i, n := range notices {
		verdicts[i], claims[i] = n.Verdict, &noClaim
		if n.Claim == nil {
			continue
		}
		// Of a batch's copies only the first competes, or all would seem to win.
		verdicts[i] = VerdictDuplicate
		if key := (claimKey{n.AccountKey, n.TransactionID, n.Claim.Status}); !seen[key] {
			seen[key], claims[i] = true, n.Claim
		}
	}

	rows, err := q.native.QueryContext(ctx, q.recordSQL, q.hotMode(),
		column(notices, func(n *Notice) string { return n.AccountKey }),
		column(notices, func(n *Notice) string { return n.Account }),
		column(notices, func(n *Notice) string { return n.TransactionID }),
		column(notices, func(n *Notice) string { return n.Reference }),
		column(notices, func(n *Notice) time.Time { return n.At }),
		column(notices, func(n *Notice) string { return n.Kind }),
		verdicts,
		column(notices, func(n *Notice) string { return n.Detail }),
		column(notices, func(n *Notice) string { return n.Actor }),
		column(notices, func(n *Notice) int32 { return max(n.Requests, 1) }),
		column(notices, func(n *Notice) string { return n.Method }),
		column(notices, func(n *Notice) string { return n.Target }),
		column(notices, func(n *Notice) string { return n.ClientAddr }),
		column(notices, func(n *Notice) []byte { return n.Headers }),
		column(notices, func(n *Notice) []byte { return n.Body }),
		column(notices, func(n *Notice) int32 { return n.BodySize }),
		column(notices, func(n *Notice) []byte { return n.BodySHA256 }),
		column(notices, func(n *Notice) bool { return n.Hint }),
		column(notices, func(n *Notice) bool { return n.Unlogged }),
		column(notices, func(n *Notice) string { return n.Trace }),
		column(claims, func(c *Claim) string { return c.Merchant }),
		column(claims, func(c *Claim) string { return c.Status }),
		column(claims, func(c *Claim) string { return c.State }),
		column(claims, func(c *Claim) string { return c.Waived }),
		column(claims, func(c *Claim) int64 { return c.Amount }),
		column(claims, func(c *Claim) string { return c.Currency }),
		column(claims, func(c *Claim) string { return c.Receipt }),
		column(claims, func(c *Claim) string { return c.ProviderStatus }),
		column(claims, func(c *Claim) string { return c.Personal }),
		column(claims, func(c *Claim) string { return c.Source }),
		column(claims, func(c *Claim) pgtype.Timestamptz { return timestamp(c.PaidAt) }),
	)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var position int
		var won bool
		if err := rows.Scan(&position, &won); err != nil {
			return nil, fmt.Errorf("record: %w", err)
		}
		verdicts[position-1] = VerdictDuplicate
		if won {
			verdicts[position-1] = VerdictAccepted
		}
	}
	// Rows arrive before the commit; only the end of the result confirms it.
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	return verdicts, nil
}

var noClaim Claim

// column returns a FlatArray, which pgx encodes without reflection.
func column[R, V any](rows []R, field func(R) V) pgtype.FlatArray[V] {
	values := make([]V, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// Log appends a row without a request to the audit log.
func (q Queries) Log(ctx context.Context, e Entry) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail, actor)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		e.At, e.AccountKey, e.Account, e.TransactionID, e.Reference, e.Kind, e.Verdict, e.Detail, e.Actor)
	return err
}
