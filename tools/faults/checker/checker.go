// Package checker judges a run of the fault suite. It shares no code with the
// SDK: it copies what the outside world saw into the database, and compares that
// with the app's credits table and the SDK's tables in plain SQL.
package checker

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The reasons for which a payment can be meant to wait for a person.
const (
	WaitDead          = "dead"
	WaitAmountDiffers = "amount_differs"

	// WaitOrderPaid is given to every payment of an order that was paid several
	// times. Any one of them may be the one that is credited.
	WaitOrderPaid = "order_already_paid"

	// WaitExceeds is given to every part of an order whose parts race. The one that
	// comes last does not fit.
	WaitExceeds = "exceeds_remaining"

	// WaitNoOrder is a payment to a printed QR code.
	WaitNoOrder = "no_order"

	// WaitRefunded is held, and then given back.
	WaitRefunded = "refunded"

	// WaitUndone is a payment of which a restore erased every trace. It may end in
	// any way, but a reconciliation must report it unless it is credited or refunded.
	WaitUndone = "undone"
)

// Payment is money that a provider really took.
type Payment struct {
	Account       string
	TransactionID string
	Reference     string
	Amount        int64
	Currency      string

	// Wait is why it must wait for a person; empty if it must be credited.
	Wait string

	// Refunds are the amounts that really went back. AskedBack means that the app
	// agreed to have the provider refund it.
	Refunds   []int64
	AskedBack bool

	// Total is its order's price, if the shop lets that be paid in parts. Cancelled means
	// that the shop then ended the order.
	Total     int64
	Cancelled bool
}

// Difference is what the last reconciliation of an account reported.
type Difference struct{ Account, TransactionID, What string }

// Answer is the HTTP status that one attempt to deliver a webhook got.
type Answer struct {
	Account       string
	TransactionID string
	BodySHA256    []byte
	Forged        bool
	StatusCode    int
}

// TaskRun is one run of the task that a credit enqueued.
type TaskRun struct {
	CreditID       string
	IdempotencyKey string
}

// Checker holds the evidence about one database.
type Checker struct{ db *pgxpool.Pool }

// What waits is derived from payments and jobs, apart from the SDK's table of cases.
// Any other open row of that table is a case too.
const evidenceSchema = `
CREATE SCHEMA evidence;
CREATE TABLE evidence.ledger (
	account text COLLATE "C", transaction_id text COLLATE "C", reference text COLLATE "C",
	amount bigint, currency text, wait text, refunds bigint[], asked_back boolean, total bigint, cancelled boolean,
	PRIMARY KEY (account, transaction_id));
CREATE TABLE evidence.answers (
	account text COLLATE "C", transaction_id text, body_sha256 bytea, forged boolean, status_code integer);
CREATE TABLE evidence.task_runs (credit_id text, idempotency_key text);
CREATE TABLE evidence.differences (account text COLLATE "C", transaction_id text COLLATE "C", what text);
CREATE TABLE evidence.restores (made integer);
INSERT INTO evidence.restores VALUES (0);

CREATE VIEW evidence.orders_in_parts AS
	SELECT reference, total, cancelled, coalesce(sum(c.amount), 0) AS credited
	FROM (SELECT DISTINCT reference, total, cancelled FROM evidence.ledger WHERE total > 0) o LEFT JOIN credits c USING (reference)
	GROUP BY 1, 2, 3;

CREATE VIEW evidence.waiting AS
	SELECT account, transaction_id, reason AS why, state <> 'credited' AS withholds_credit, state AS detail
	FROM payonce.payments WHERE state IN ('held', 'unconfirmed') OR (state = 'credited' AND reason <> '')
	UNION ALL
	SELECT account, transaction_id, CASE kind WHEN 'success' THEN 'dead' ELSE 'dead ' || kind END, kind = 'success', last_error
	FROM payonce.jobs WHERE state = 'dead';

CREATE VIEW evidence.cases AS
	SELECT *, '' AS about_order FROM evidence.waiting
	UNION ALL
	SELECT account, transaction_id, kind || ' ' || reason, false, detail, reference FROM payonce.cases
	WHERE closed_at IS NULL AND reason <> 'restored'
	  AND (finding <> '' OR refund_id <> 0 OR kind = 'unreadable'
		OR (account, transaction_id) NOT IN (SELECT account, transaction_id FROM evidence.waiting));

CREATE VIEW evidence.unsettled AS
	SELECT * FROM evidence.ledger l
	WHERE NOT EXISTS (SELECT FROM credits c WHERE (c.account, c.transaction_id) = (l.account, l.transaction_id))
	  AND NOT EXISTS (SELECT FROM evidence.cases w
		WHERE (w.account, w.transaction_id) = (l.account, l.transaction_id) AND withholds_credit)
	  AND NOT EXISTS (SELECT FROM payonce.payments p
		WHERE (p.account, p.transaction_id) = (l.account, l.transaction_id) AND state = 'refunded' AND l.refunds = ARRAY[l.amount])
	  AND NOT EXISTS (SELECT FROM evidence.differences d WHERE (d.account, d.transaction_id) = (l.account, l.transaction_id) AND l.wait = 'undone');`

// New stores the providers' evidence. Call it once for a database, after the last
// payment and the last webhook.
func New(ctx context.Context, db *pgxpool.Pool, ledger []Payment, answers []Answer) (*Checker, error) {
	if _, err := db.Exec(ctx, evidenceSchema); err != nil {
		return nil, fmt.Errorf("create the evidence tables: %w", err)
	}
	c := &Checker{db}
	if err := c.SetLedger(ctx, ledger); err != nil {
		return nil, err
	}
	return c, c.load(ctx, "answers", []string{"account", "transaction_id", "body_sha256", "forged", "status_code"},
		pgx.CopyFromSlice(len(answers), func(i int) ([]any, error) {
			a := answers[i]
			return []any{a.Account, a.TransactionID, a.BodySHA256, a.Forged, a.StatusCode}, nil
		}))
}

// SetLedger replaces the providers' books with a later reading.
func (c *Checker) SetLedger(ctx context.Context, ledger []Payment) error {
	if _, err := c.db.Exec(ctx, `TRUNCATE evidence.ledger`); err != nil {
		return err
	}
	return c.load(ctx, "ledger", []string{"account", "transaction_id", "reference", "amount", "currency", "wait", "refunds", "asked_back", "total", "cancelled"},
		pgx.CopyFromSlice(len(ledger), func(i int) ([]any, error) {
			p := ledger[i]
			return []any{p.Account, p.TransactionID, p.Reference, p.Amount, p.Currency, p.Wait, p.Refunds, p.AskedBack, p.Total, p.Cancelled}, nil
		}))
}

// SetRestores says how often the database was restored from a backup.
func (c *Checker) SetRestores(ctx context.Context, made int) error {
	_, err := c.db.Exec(ctx, `UPDATE evidence.restores SET made = $1`, made)
	return err
}

// RestoreCases is a query that counts the restores that have open cases: one for each merchant, about no payment.
const RestoreCases = `SELECT count(DISTINCT finding) FROM payonce.cases WHERE closed_at IS NULL AND reason = 'restored'`

func (c *Checker) load(ctx context.Context, table string, columns []string, rows pgx.CopyFromSource) error {
	if _, err := c.db.CopyFrom(ctx, pgx.Identifier{"evidence", table}, columns, rows); err != nil {
		return fmt.Errorf("store the %s: %w", table, err)
	}
	_, err := c.db.Exec(ctx, "ANALYZE credits, evidence."+table)
	return err
}

const openPayments = `evidence.unsettled l WHERE wait NOT IN ('no_order', 'undone')`

// OpenPayments describes some of the payments that [Checker.Outstanding] counts, with
// what the app has on each: its database does not outlast the run.
func (c *Checker) OpenPayments(ctx context.Context) ([]string, error) {
	rows, _ := c.db.Query(ctx, `SELECT concat_ws(' ', account, transaction_id, reference, 'refunds', refunds,
		'declarations', (SELECT count(*) FROM payonce.declarations d WHERE d.transaction_id = l.transaction_id OR d.reference = l.reference),
		'states', ARRAY(SELECT state FROM payonce.payments p WHERE p.transaction_id = l.transaction_id),
		'checks', ARRAY(SELECT c FROM payonce.checks c WHERE c.transaction_id = l.transaction_id OR c.reference = l.reference))
		FROM `+openPayments+` LIMIT 10`) // CollectRows has the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Outstanding counts the payments that are neither credited nor waiting, and the
// work that could still change the verdict. It leaves out what only a reconciliation may find.
func (c *Checker) Outstanding(ctx context.Context) (payments, work int, err error) {
	err = c.db.QueryRow(ctx, `SELECT
		(SELECT count(*) FROM `+openPayments+`),
		(SELECT count(*) FROM payonce.jobs WHERE state <> 'dead')
			+ (SELECT count(*) FROM payonce.check_requests)
			+ (SELECT count(*) FROM payonce.checks WHERE urgency > 0 AND due_at <= now())`).Scan(&payments, &work)
	return payments, work, err
}

// Report is the verdict on a run.
type Report struct {
	Paid, Credited int

	// Polled is how many credits no webhook had announced.
	Polled int

	// Parts is how many of the payments were parts of an order.
	Parts int

	Acknowledged, TaskRuns, Refunds int

	// Undone is how many payments a restore erased, and Differences how many
	// differences the last reconciliation reported, explained or not.
	Undone, Differences int

	// Waiting counts the cases that await a person, by reason.
	Waiting map[string]int

	// Findings has an entry for every rule, broken or not.
	Findings []Finding
}

// Finding is how often a rule was broken.
type Finding struct {
	Rule     string
	Count    int
	Examples []string
}

// Broken returns the names of the rules that were broken.
func (r Report) Broken() []string {
	var names []string
	for _, f := range r.Findings {
		if f.Count > 0 {
			names = append(names, f.Rule)
		}
	}
	return names
}

// Check applies every rule. Call it once, after the app has stopped.
func (c *Checker) Check(ctx context.Context, runs []TaskRun, differences []Difference) (Report, error) {
	err := c.load(ctx, "differences", []string{"account", "transaction_id", "what"},
		pgx.CopyFromSlice(len(differences), func(i int) ([]any, error) {
			return []any{differences[i].Account, differences[i].TransactionID, differences[i].What}, nil
		}))
	if err != nil {
		return Report{}, err
	}
	err = c.load(ctx, "task_runs", []string{"credit_id", "idempotency_key"},
		pgx.CopyFromSlice(len(runs), func(i int) ([]any, error) { return []any{runs[i].CreditID, runs[i].IdempotencyKey}, nil }))
	if err != nil {
		return Report{}, err
	}

	r := Report{TaskRuns: len(runs), Differences: len(differences)}
	err = c.db.QueryRow(ctx, `SELECT
		(SELECT count(*) FROM evidence.ledger),
		(SELECT coalesce(sum(cardinality(refunds)), 0) FROM evidence.ledger),
		(SELECT count(*) FROM evidence.ledger WHERE wait = 'undone'),
		(SELECT count(*) FROM evidence.ledger WHERE total > 0),
		(SELECT count(*) FROM credits),
		(SELECT count(*) FROM payonce.payments WHERE state = 'credited' AND source = 'poll'),
		(SELECT count(*) FROM evidence.answers WHERE status_code = 200),
		(SELECT jsonb_object_agg(why, n) FROM (SELECT why, count(*) AS n FROM evidence.cases GROUP BY 1) counts)`,
	).Scan(&r.Paid, &r.Refunds, &r.Undone, &r.Parts, &r.Credited, &r.Polled, &r.Acknowledged, &r.Waiting)
	if err != nil {
		return Report{}, fmt.Errorf("count the totals: %w", err)
	}

	for _, rule := range rules {
		f := Finding{Rule: rule.name}
		query := `SELECT count(*), (array_agg(offender ORDER BY offender))[:5] FROM (` + rule.offenders + `) found (offender)`
		if err := c.db.QueryRow(ctx, query).Scan(&f.Count, &f.Examples); err != nil {
			return Report{}, fmt.Errorf("rule %q: %w", rule.name, err)
		}
		r.Findings = append(r.Findings, f)
	}
	return r, nil
}
