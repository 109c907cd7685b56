package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/paytype"
)

// The tables that a case can stand in.
const (
	CasePayment = "payment"
	CaseWork    = "work"
	CaseWebhook = "webhook"
)

// Case is a row that awaits a person.
type Case struct {
	Origin string
	RowID  int64
	Subject
	Kind             paytype.CaseKind
	Reason           paytype.Reason
	Detail           string
	Amount           int64
	Currency         string
	DeclaredAmount   int64
	DeclaredCurrency string
	Since            time.Time
	Holds            int
}

// ID gives each hold of a payment its own name, so that a decision about one
// cannot close the next.
func (c Case) ID() string {
	if c.Holds > 1 {
		return fmt.Sprintf("%s-%d.%d", c.Origin, c.RowID, c.Holds)
	}
	return fmt.Sprintf("%s-%d", c.Origin, c.RowID)
}

// ParseCaseID returns an empty origin for anything but a case's ID.
func ParseCaseID(id string) (origin string, rowID int64) {
	origin, digits, _ := strings.Cut(id, "-")
	digits, _, _ = strings.Cut(digits, ".")
	rowID, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !slices.Contains([]string{CasePayment, CaseWork, CaseWebhook}, origin) {
		return "", 0
	}
	return origin, rowID
}

// caseReference prefers the declared reference, which the provider may not have sent.
const caseReference = `coalesce((SELECT d.reference FROM payonce.declarations d
	WHERE d.transaction_id = c.transaction_id AND d.by_reference = '' AND d.account_key = c.account_key), c.reference)`

// Cases are derived from the rows themselves, so none can go missing or stale.
const allCases = `(
	SELECT 'payment' AS origin, id AS row_id, account_key, account, transaction_id, reference,
		CASE state WHEN 'credited' THEN 'flagged' ELSE state END AS kind, reason,
		'' AS detail, amount, currency, declared_amount, declared_currency, claimed_at AS since, holds
	FROM payonce.payments WHERE reason <> '' AND state IN ('held', 'unconfirmed', 'credited')
	UNION ALL
	SELECT 'work', c.id, c.account_key, c.account, c.transaction_id, ` + caseReference + `, 'dead',
		CASE c.kind WHEN 'success' THEN 'handler_failed' ELSE '' END, c.last_error, p.amount, p.currency, 0, '', c.due_at, 0
	FROM payonce.jobs c LEFT JOIN payonce.payments p ON c.kind = 'success' AND p.id = c.target_id WHERE c.state = 'dead'
	UNION ALL
	SELECT 'webhook', id, account_key, account, transaction_id, ` + caseReference + `, 'unreadable', '', detail, 0, '', 0, '', at, 0
	FROM payonce.audit_log c WHERE open
)`

// CaseFilter selects cases; zero fields other than AccountKeys do not narrow.
type CaseFilter struct {
	AccountKeys []string
	Kind        paytype.CaseKind

	// If either is set, a case must be the one that Origin and RowID name, or have
	// one of Names as its transaction id or reference.
	Origin string
	RowID  int64
	Names  []string

	// After is the last case of the previous page.
	After Case

	Limit int
}

// Cases returns the oldest cases first.
func (q Queries) Cases(ctx context.Context, f CaseFilter) ([]Case, error) {
	return list[Case](ctx, q.raw(`
		SELECT * FROM `+allCases+` c
		WHERE account_key || '' = ANY (?0) AND ?1 IN ('', kind)
			AND (?4 OR (origin = ?2 AND row_id = ?3) OR transaction_id = ANY (?5) OR reference = ANY (?5))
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
	cases, err := q.Cases(ctx, CaseFilter{AccountKeys: accountKeys, Origin: origin, RowID: rowID, Limit: 1})
	if err != nil || len(cases) == 0 || cases[0].ID() != id {
		return Case{}, false, err
	}
	return cases[0], true, nil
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

// ReviveJob gives a dead job a new round of attempts. It reports false if the
// job is not dead.
func (tx *Tx) ReviveJob(ctx context.Context, id int64, now time.Time) (bool, error) {
	return tx.closeDeadJob(ctx, `
		UPDATE payonce.jobs SET state = 'waiting', attempts = 0, outages = 0, due_at = ?2
		WHERE id = ?0 AND state = 'dead'`, id, paytype.StateReceived, now)
}

// DropJob gives a dead job up. It reports false if the job is not dead.
func (tx *Tx) DropJob(ctx context.Context, id int64, now time.Time) (bool, error) {
	return tx.closeDeadJob(ctx, `DELETE FROM payonce.jobs WHERE id = ?0 AND state = 'dead'`, id, paytype.StateDismissed, now)
}

func (tx *Tx) closeDeadJob(ctx context.Context, change string, id int64, paymentState paytype.State, now time.Time) (bool, error) {
	_, found, err := first[int64](ctx, tx.raw(`
		WITH job AS (`+change+` RETURNING kind, target_id), payment AS (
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

// Webhook returns an audit row that is not archived.
func (q Queries) Webhook(ctx context.Context, id int64) (Entry, error) {
	var e Entry
	err := q.raw(`SELECT `+entryColumns+` FROM payonce.audit_log WHERE id = ?`, id).Scan(ctx, &e)
	return e, err
}
