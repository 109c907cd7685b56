package store

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/paytype"
)

// The tables that a case can stand in.
const (
	CasePayment = "payment"
	CaseWork    = "work"
	CaseWebhook = "webhook"
	CaseRefund  = "refund"
	CaseFinding = "finding"
)

// Case is a row that awaits a person.
type Case struct {
	Origin string
	RowID  int64
	Subject
	Merchant         string
	Kind             paytype.CaseKind
	Reason           paytype.Reason
	Detail           string
	Amount           int64
	Currency         string
	DeclaredAmount   int64
	DeclaredCurrency string
	Since            time.Time
	Holds            int

	Test bool

	// AccountCurrency is empty unless the adapter names one.
	AccountCurrency string

	// PaymentID is the payment that waits in this case, or zero.
	PaymentID int64

	// Receipt is that payment's.
	Receipt string

	// Assigned means that a person has said which order the payment is for.
	Assigned bool

	// Key is a finding's key, or dead work's name.
	Key string

	// Seal is a digest of what the case is about. Rows from before schema 2 have none.
	Seal string
}

// ID gives each hold of a payment its own name, so that a decision about one
// cannot close the next. The seal keeps it from naming another row, which has
// the same number after a restore from backup.
func (c Case) ID() string {
	id := fmt.Sprintf("%s-%d", c.Origin, c.RowID)
	if c.Holds > 1 && c.Origin == CasePayment {
		id += fmt.Sprintf(".%d", c.Holds)
	}
	if c.Seal != "" {
		id += "-" + c.Seal
	}
	return id
}

// ExpectedCurrency is that of the payment, else of its order, else of its account, or "".
func (c Case) ExpectedCurrency() string {
	for _, code := range []string{c.Currency, c.DeclaredCurrency} {
		if paytype.IsCurrency(code) {
			return code
		}
	}
	return c.AccountCurrency
}

var caseID = regexp.MustCompile(`^(payment|work|webhook|refund|finding)-(\d{1,18})(\.\d+)?(-[0-9a-f]+)?$`)

// ParseCaseID returns an empty origin for anything but a case's ID.
func ParseCaseID(id string) (origin string, rowID int64) {
	parts := caseID.FindStringSubmatch(id)
	if parts == nil {
		return "", 0
	}
	rowID, _ = strconv.ParseInt(parts[2], 10, 64)
	return parts[1], rowID
}

// caseReference prefers the declared order, which the provider may not have sent, or may not know.
const caseReference = `coalesce((SELECT coalesce(nullif(d.order_reference, ''), d.reference) FROM payonce.declarations d
	WHERE (d.transaction_id, d.by_reference) IN ((c.transaction_id, ''), ('', c.reference)) AND d.account_key = c.account_key
	ORDER BY d.by_reference LIMIT 1), c.reference)`

// Cases are derived from the rows themselves, so none can go missing or stale.
//
// An unconfirmed payment and the unreadable webhooks that named it are one case,
// under the id of the first webhook. A row's opening differs each time that it
// comes to stand in a new case, and its identity differs from that of any other
// row that may be given its number.
const allCases = `(
	SELECT 'payment' AS origin, id AS row_id, account_key, account, transaction_id,
		CASE state WHEN 'unconfirmed' THEN ` + caseReference + ` ELSE reference END AS reference,
		CASE state WHEN 'credited' THEN 'flagged' ELSE state END AS kind, reason,
		CASE reason WHEN 'same_money' THEN same_as ELSE '' END AS detail, amount, currency, declared_amount, declared_currency, claimed_at AS since, holds, id AS payment_id, '' AS key,
		concat(state, reason, holds) AS opening, concat(transaction_id, floor(date_part('epoch', claimed_at))::bigint) AS identity, false AS silent
	FROM payonce.payments c WHERE reason <> '' AND state IN ('held', 'unconfirmed', 'credited')
		AND NOT (state = 'unconfirmed' AND ` + namedAs + ` IN (SELECT ` + namedAs + ` FROM payonce.audit_log WHERE open))
	UNION ALL
	SELECT 'work', c.id, c.account_key, c.account, c.transaction_id, ` + caseReference + `, 'dead',
		CASE c.kind WHEN 'success' THEN 'handler_failed' ELSE '' END, c.last_error, p.amount, p.currency, 0, '', c.due_at, 0, p.id,
		CASE c.kind WHEN 'task' THEN substr(c.lane, 6) ELSE c.kind END,
		date_part('epoch', c.due_at)::text, concat(c.transaction_id, c.kind, c.target_id, c.task_key), c.kind = 'case' OR c.target_id < 0
	FROM payonce.jobs c LEFT JOIN payonce.payments p ON c.kind = 'success' AND p.id = c.target_id WHERE c.state = 'dead'
	UNION ALL
	SELECT 'webhook', c.id, c.account_key, c.account, c.transaction_id, ` + caseReference + `, coalesce(p.state, 'unreadable'),
		coalesce(p.reason, ''), c.detail, p.amount, p.currency, p.declared_amount, p.declared_currency, c.at, p.holds, p.id, '',
		'', concat(c.transaction_id, floor(date_part('epoch', c.at))::bigint), false
	FROM (
		SELECT id, account_key, account, transaction_id, reference, detail, at, ` + namedAs + ` AS name,
			row_number() OVER (PARTITION BY ` + namedAs + ` ORDER BY id) AS copy
		FROM payonce.audit_log WHERE open
	) c LEFT JOIN (
		SELECT *, ` + namedAs + ` AS name FROM payonce.payments WHERE reason <> '' AND state = 'unconfirmed'
	) p USING (name) WHERE p.id IS NULL OR c.copy = 1
	UNION ALL` + refundCases + `
	UNION ALL
	SELECT 'finding', id, account_key, account, transaction_id, ` + caseReference + `, kind, reason, detail, amount, currency,
		declared_amount, declared_currency, since, 0, 0, key, reason, concat(key, transaction_id), silent
	FROM payonce.findings c WHERE open
)`

// namedAs is equal for rows about one transaction or, lacking its id, one reference.
const namedAs = `ARRAY[account_key, transaction_id, CASE transaction_id WHEN '' THEN reference ELSE '' END]`

const caseAccount = `FROM payonce.accounts a WHERE a.key = c.account_key`

const selectCases = `
	SELECT origin, row_id, account_key, account, transaction_id, reference, kind, reason, detail, amount, currency,
		declared_amount, declared_currency, since, holds, payment_id, key,
		(SELECT p.assigned FROM payonce.payments p WHERE p.id = c.payment_id) AS assigned,
		(SELECT p.receipt FROM payonce.payments p WHERE p.id = c.payment_id) AS receipt,
		(SELECT a.merchant ` + caseAccount + `) AS merchant, (SELECT a.currency ` + caseAccount + `) AS account_currency,
		coalesce((SELECT p.test FROM payonce.payments p WHERE p.id = c.payment_id), (SELECT a.test ` + caseAccount + `)) AS test,
		CASE WHEN row_id <= (SELECT last_id FROM payonce.plain_case_ids plain WHERE plain.origin = c.origin) THEN ''
			ELSE left(encode(sha256(convert_to(concat(account_key, identity), 'UTF8')), 'hex'), 6) END AS seal
	FROM ` + allCases + ` c`

// CaseFilter selects cases; zero fields other than AccountKeys do not narrow.
type CaseFilter struct {
	AccountKeys []string
	Kind        paytype.CaseKind

	// If either is set, a case must be the one that Origin and RowID name, or have
	// one of Names as its transaction id, its reference or the id of its ledger's row.
	Origin string
	RowID  int64
	Names  []string

	// After is the last case of the previous page.
	After Case

	Limit int
}

// Cases returns the oldest cases first.
func (q Queries) Cases(ctx context.Context, f CaseFilter) ([]Case, error) {
	return list[Case](ctx, q.raw(selectCases+`
		WHERE account_key || '' = ANY (?0) AND (?1 IN ('', kind) OR (?1 = 'unreadable' AND origin = 'webhook'))
			AND (?4 OR (origin = ?2 AND row_id = ?3) OR transaction_id = ANY (?5) OR reference = ANY (?5)
				OR payment_id = ANY (ARRAY(SELECT id FROM payonce.payments WHERE `+listedAs("?5")+`)))
			AND (since, origin, row_id) > (coalesce(?6::timestamptz, '-infinity'), ?7, ?8)
		ORDER BY since, origin, row_id LIMIT ?9`,
		array(f.AccountKeys), f.Kind, f.Origin, f.RowID, f.Origin == "" && f.Names == nil, array(f.Names),
		bun.NullTime{Time: f.After.Since}, f.After.Origin, f.After.RowID, f.Limit))
}

// Case returns the open case that has an ID, among those of some accounts.
func (q Queries) Case(ctx context.Context, accountKeys []string, id string) (Case, bool, error) {
	origin, rowID := ParseCaseID(id)
	if origin == "" {
		return Case{}, false, nil
	}
	c, found, err := first[Case](ctx, q.raw(selectCases+` WHERE origin = ? AND row_id = ? AND account_key || '' = ANY (?)`, origin, rowID, array(accountKeys)))
	if !found || c.ID() != id {
		return Case{}, false, err
	}
	return c, true, nil
}

// CaseCount is the number of an account's cases of one kind.
type CaseCount struct {
	AccountKey string
	Kind       paytype.CaseKind
	Count      int
}

// CountCases counts the open cases.
func (q Queries) CountCases(ctx context.Context) ([]CaseCount, error) {
	return list[CaseCount](ctx, q.raw(`SELECT account_key, kind, count(*) FROM `+allCases+` c GROUP BY 1, 2`))
}

// CountCasesOf counts some accounts' open cases by kind.
func (q Queries) CountCasesOf(ctx context.Context, accountKeys []string) (map[paytype.CaseKind]int, error) {
	rows, err := list[CaseCount](ctx, q.raw(`SELECT kind, count(*) FROM `+allCases+` c WHERE account_key || '' = ANY (?) GROUP BY 1`, array(accountKeys)))
	counts := make(map[paytype.CaseKind]int, len(rows))
	for _, row := range rows {
		counts[row.Kind] = row.Count
	}
	return counts, err
}

// ReviveJob gives a dead job a new round of attempts. It reports false if the
// job is not dead.
func (tx *Tx) ReviveJob(ctx context.Context, id int64, now time.Time) (bool, error) {
	return tx.closeDeadJob(ctx, `
		UPDATE payonce.jobs SET state = 'waiting', attempts = 0, outages = 0, due_at = ?2
		WHERE id = ?0 AND state = 'dead'`, id, paytype.StateReceived, now)
}

// DropJob gives a dead job up, and keeps what [Tx.RestoreJob] needs.
// It reports false if the job is not dead.
func (tx *Tx) DropJob(ctx context.Context, id int64, now time.Time) (bool, error) {
	return tx.closeDeadJob(ctx, `DELETE FROM payonce.jobs WHERE id = ?0 AND state = 'dead'`, id, paytype.StateDismissed, now)
}

func (tx *Tx) closeDeadJob(ctx context.Context, change string, id int64, paymentState paytype.State, now time.Time) (bool, error) {
	_, found, err := first[int64](ctx, tx.raw(`
		WITH job AS (`+change+` RETURNING *), kept AS (
			INSERT INTO payonce.dismissed_jobs (id, kind, lane, target_id, transaction_id, reference, task_key, payload)
			SELECT id, kind, lane, target_id, transaction_id, reference, task_key, payload FROM job WHERE ?1 = 'dismissed'
		), payment AS (
			UPDATE payonce.payments SET state = ?1, reason = CASE ?1 WHEN 'received' THEN '' ELSE reason END
			WHERE id = (SELECT target_id FROM job WHERE kind = 'success') AND state = 'dead'
		)
		SELECT target_id FROM job`, id, paymentState, now))
	return found, err
}

// SetWebhookOpen opens or closes the case of an unreadable webhook. It reports
// false if it was so already.
func (tx *Tx) SetWebhookOpen(ctx context.Context, id int64, open bool) (bool, error) {
	changed, err := tx.exec(ctx, `UPDATE payonce.audit_log SET open = ?1 WHERE id = ?0 AND open <> ?1`, id, open)
	return changed == 1, err
}

// CloseWebhooks closes the unreadable webhooks that a case stands for, and returns their ids.
func (tx *Tx) CloseWebhooks(ctx context.Context, c Case) ([]int64, error) {
	return list[int64](ctx, tx.raw(`
		UPDATE payonce.audit_log SET open = false
		WHERE open AND (id = ?0 OR (?1 AND `+namedAs+` = (SELECT `+namedAs+` FROM payonce.audit_log WHERE id = ?0)))
		RETURNING id`, c.RowID, c.PaymentID != 0))
}

// Webhook returns an audit row that is not archived.
func (q Queries) Webhook(ctx context.Context, id int64) (Entry, error) {
	var e Entry
	err := q.raw(`SELECT `+entryColumns+` FROM payonce.audit_log WHERE id = ?`, id).Scan(ctx, &e)
	return e, err
}
