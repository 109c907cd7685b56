package claim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Notice is something learned about a payment: an audit row, and perhaps a
// claim or a wish for a status check.
type Notice struct {
	audit.Entry

	// Claim, if set, makes the verdict accepted or duplicate.
	Claim *Claim

	// Hint asks for a status check, unless the payment has already succeeded.
	Hint bool

	// Unlogged leaves out the audit row, unless the claim is new.
	Unlogged bool

	// Announced is for the job of an announcement: the row as the webhook describes it.
	Announced string

	Trace string
}

type processedEvent struct {
	bun.BaseModel `bun:"table:payonce.processed_events"`

	TransactionID string
	AccountKey    string
	Status        string
	ClaimedAt     time.Time
}

var recordSQL, recordUnreadableSQL = recordStatement(false), recordStatement(true)

// recordStatement takes [incomingRows]. They come as arrays, so a batch
// of any size has the same text, and payloads never pass through SQL literals.
// Few batches have an unreadable webhook, so only theirs pay for opening its case.
func recordStatement(unreadable bool) string {
	// Sorted keys keep concurrent batches from deadlocking. The claim unnests its own
	// four arrays: a second reader of incoming would make Postgres store those wide rows.
	claim := bun.NewDB(nil, pgdialect.New()).NewInsert().
		Model((*processedEvent)(nil)).
		ModelTableExpr("payonce.processed_events").
		Column("transaction_id", "account_key", "status", "claimed_at").
		TableExpr(`(SELECT transaction_id, account_key, status, at AS claimed_at
			FROM (SELECT ` + selectIncoming("transaction_id", "account_key", "status", "at") + `) AS outcomes
			WHERE status <> '' ORDER BY 1, 2, 3) AS claims`).
		On("CONFLICT (transaction_id, account_key, status) DO NOTHING").
		Returning("transaction_id, account_key, status")

	var returning, open string
	if unreadable {
		returning, open = `RETURNING *`, `, `+cases.Opening(`kind, detail, since, webhook_ids`, `
			SELECT account_key, account, transaction_id, reference, 'unreadable', detail, at, ARRAY[id] FROM audit
			WHERE kind = 'webhook' AND verdict = 'unreadable' AND method <> '' ORDER BY id`, `since`)
	}
	return `
	WITH incoming AS (
		SELECT generate_series(1, cardinality(@account_key::text[])) AS position, ` + selectIncoming() + `
	), claimed AS (` + claim.String() + `
	), decided AS (
		SELECT *,
			CASE WHEN (transaction_id, account_key, status) IN (SELECT * FROM claimed)
				THEN nextval('payonce.payments_id_seq') END AS payment_id,
			hint AND (SELECT true FROM payonce.processed_events e WHERE e.transaction_id = incoming.transaction_id
				AND e.account_key = incoming.account_key AND e.status = 'succeeded') IS NOT NULL AS needless_hint
		FROM incoming
	), payments AS (
		INSERT INTO payonce.payments (id, account_key, account, merchant, transaction_id, reference, attempt_reference, status, state,
			waived, amount, currency, amount_unverified, receipt, provider_status, personal, source, paid_at, claimed_at, undeclared, test)
		SELECT payment_id, account_key, account, merchant, transaction_id, coalesce(of_order, reference), coalesce(started_as, ''), status, state,
			waived, coalesce(price, amount), coalesce(price_currency, currency), price IS NOT NULL, receipt, provider_status, personal, source, paid_at, at, undeclared, test
		FROM decided LEFT JOIN LATERAL (
			SELECT coalesce(nullif(d.order_reference, ''), d.reference), CASE WHEN d.order_reference <> '' THEN d.reference END,
				CASE WHEN prices THEN d.amount END, CASE WHEN prices THEN d.currency END
			FROM payonce.attempt_of(account_key, transaction_id, reference) d, LATERAL (
				SELECT decided.currency = '' AND status = 'succeeded' AND (d.transaction_id <> '' OR d.order_reference <> '') AS prices
			) rule
		) attempt (of_order, started_as, price, price_currency) ON state <> 'credited'
		WHERE payment_id IS NOT NULL
	), jobs AS (
		INSERT INTO payonce.jobs (kind, target_id, account_key, account, transaction_id, reference, trace, due_at)
		SELECT CASE status WHEN 'succeeded' THEN 'success' ELSE 'failure' END,
			payment_id, account_key, account, transaction_id, reference, trace, at
		FROM decided WHERE payment_id IS NOT NULL AND state <> 'credited'
	), noted AS (
		` + tables.NoteNewPayments + `(SELECT *, payment_id AS id, at AS claimed_at FROM decided) p WHERE id IS NOT NULL
		UNION ALL SELECT kind, NULL, account_key, at, NULL FROM decided WHERE kind = 'webhook' AND account_key <> ''
	), hints AS (
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		SELECT account_key, account, transaction_id, reference, 'hint', at, trace
		FROM decided WHERE hint AND NOT needless_hint
	), books AS (
		INSERT INTO payonce.jobs (kind, lane, target_id, account_key, account, transaction_id, reference, payload, trace, due_at)
		SELECT CASE verdict WHEN 'announced' THEN '` + jobs.KindAnnounced + `' ELSE '` + jobs.KindVouched + `' END, '` + jobs.LaneEvents + `',
			coalesce(held_id, 0), account_key, account, transaction_id, reference, convert_to(personal, 'UTF8'), trace, at
		FROM (
			SELECT *, (SELECT p.id FROM payonce.payments p WHERE p.transaction_id = decided.transaction_id
				AND p.account_key || '' = decided.account_key AND p.state = 'held' AND p.reason || '' = 'no_order') AS held_id
			FROM decided WHERE kind = 'webhook' AND payment_id IS NULL AND (verdict = 'announced' OR status = 'succeeded' OR needless_hint) OFFSET 0
		) repeats WHERE verdict = 'announced' OR held_id IS NOT NULL
	), audit AS (
		INSERT INTO payonce.audit_log (at, account_key, account, transaction_id, reference, kind, verdict, detail,
			actor, requests, method, target, client_addr, headers, body, body_size, body_sha256)
		SELECT at, account_key, account, transaction_id, reference, kind,
			CASE WHEN payment_id IS NOT NULL THEN 'accepted'
				WHEN needless_hint AND verdict = 'hint' THEN 'duplicate' ELSE verdict END,
			detail, actor, requests, method, target, client_addr, headers, body, body_size, body_sha256
		FROM decided WHERE payment_id IS NOT NULL OR NOT unlogged ` + returning + `
	)` + open + `
	SELECT position, payment_id IS NOT NULL AS won FROM decided
	WHERE payment_id IS NOT NULL OR (needless_hint AND verdict = 'hint')`
}

// Record commits the notices in one statement and returns their verdicts. It is
// the only place where a claim is made. It appends and takes no row lock, so it
// never waits for a handler. A declared payment gets its order and, where the provider
// reports none, its amount. A declaration can race the claim, so the worker looks again.
func Record(ctx context.Context, q pg.DB, notices []*Notice) ([]paytype.Verdict, error) {
	verdicts := make([]paytype.Verdict, len(notices))
	batch := make(incomingRows, len(notices))
	type claimKey struct{ accountKey, transactionID, status string }
	seen := make(map[claimKey]bool, len(notices))
	for i, n := range notices {
		row := incomingRow{Notice: n, verdict: n.Verdict, claim: &noClaim}
		if n.Claim != nil {
			// Of a batch's copies only the first competes, or all would seem to win.
			row.verdict = paytype.VerdictDuplicate
			if key := (claimKey{n.AccountKey, n.TransactionID, string(n.Claim.Status)}); !seen[key] {
				seen[key], row.claim = true, n.Claim
			}
		}
		if n.Announced != "" {
			row.claim = &Claim{Personal: n.Announced} // which the job gets as its payload
		}
		batch[i], verdicts[i] = row, row.verdict
	}

	statement := recordSQL
	if slices.Contains(verdicts, paytype.VerdictUnreadable) {
		statement = recordUnreadableSQL
	}
	// Rows arrive before the commit; only the end of the result confirms it.
	decided, err := pg.List[struct {
		Position int
		Won      bool
	}](ctx, q.Bound(statement, batch))
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	for _, row := range decided {
		verdicts[row.Position-1] = paytype.VerdictDuplicate
		if row.Won {
			verdicts[row.Position-1] = paytype.VerdictAccepted
		}
	}
	return verdicts, nil
}

var noClaim Claim
