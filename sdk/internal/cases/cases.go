// Package cases keeps what awaits a person: a row for each opening, written in the
// transaction that causes it.
package cases

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Case is one opening of something that awaits a person. Its table describes the fields.
type Case struct {
	Number int64
	ID     string
	rules.Subject
	Kind             paytype.CaseKind
	Reason           paytype.Reason
	Detail           string
	Amount           int64
	Currency         string
	DeclaredAmount   int64
	DeclaredCurrency string
	Since            time.Time

	PaymentID, JobID, RefundID int64
	WebhookIDs                 []int64 `bun:"webhook_ids,array"`
	Work, Finding              string
	Silent                     bool

	// These are read from its account and its payment.
	Merchant, AccountCurrency, Receipt string
	Assigned, Test                     bool

	// These are read for an undeclared payment. DeclaredOn is another account on which its id
	// was declared, and Forgotten means that a restore may have erased its order.
	DeclaredOn string
	Forgotten  bool
}

// Unreadable reports whether the case stands for a webhook that could not be read.
func (c Case) Unreadable() bool { return len(c.WebhookIDs) > 0 }

// ExpectedCurrency is that of the payment, else of its order, else of its account, or "".
func (c Case) ExpectedCurrency() string {
	for _, code := range []string{c.Currency, c.DeclaredCurrency} {
		if paytype.IsCurrency(code) {
			return code
		}
	}
	return c.AccountCurrency
}

// caseFields are those of a [Case], from [casesInFull].
const caseFields = `c.number, c.id, c.account_key, c.account, c.transaction_id, c.reference, c.kind, c.reason, c.detail, c.amount, c.currency,
	c.declared_amount, c.declared_currency, c.since, c.payment_id, c.job_id, c.refund_id, c.webhook_ids, c.work, c.finding, c.silent,
	a.merchant, a.currency AS account_currency, p.receipt, p.assigned, coalesce(p.test, a.test) AS test,
	CASE WHEN c.reason = 'undeclared' AND c.transaction_id <> '' THEN (
		SELECT other.name FROM payonce.declarations d JOIN payonce.accounts other ON other.key = d.account_key
		WHERE d.transaction_id = c.transaction_id AND d.by_reference = '' AND other.key <> a.key AND other.merchant = a.merchant
			AND coalesce(nullif(other.aggregator, '') = nullif(a.aggregator, ''), c.reference IN (d.reference, d.order_reference)) LIMIT 1
	) END AS declared_on,
	CASE WHEN c.reason = 'undeclared' AND (SELECT restored_at FROM payonce.installation) IS NOT NULL THEN
		NOT EXISTS (SELECT FROM payonce.attempts_of(a.merchant, c.reference)) END AS forgotten`

// inScope is true of the cases of the accounts @keys. That of a restore is about all of its merchant's.
const inScope = `(c.account_key = ANY (@keys) OR c.reason = 'restored' AND c.account_key IN (
	SELECT key FROM payonce.accounts WHERE merchant IN (SELECT merchant FROM payonce.accounts WHERE key = ANY (@keys))))`

const casesInFull = `payonce.cases c LEFT JOIN payonce.accounts a ON a.key = c.account_key
	LEFT JOIN LATERAL (SELECT * FROM ` + tables.AllPayments + ` p WHERE id = c.payment_id LIMIT 1) p ON true`

// SelectOpen selects the open cases, to be narrowed with AND.
const SelectOpen = `SELECT ` + caseFields + ` FROM ` + casesInFull + ` WHERE closed_at IS NULL`

// Filter selects open or closed cases; zero fields other than AccountKeys do not narrow.
type Filter struct {
	AccountKeys []string
	Kind        paytype.CaseKind
	Reason      paytype.Reason

	// Names are ids of cases, transaction ids, references, or ids of a ledger's rows.
	Names []string

	// PastTime and PastNumber are the last case of the previous page.
	PastTime   time.Time
	PastNumber int64
	Limit      int
}

// filtered adds a filter to a query. past compares a case with @past_time and @past_number, and orders the page.
func filtered(q pg.DB, query string, f Filter, past string) pg.Statement {
	return q.Query(query+`
		AND `+inScope+` AND @reason IN ('', c.reason) AND (@kind IN ('', c.kind) OR (@kind = 'unreadable' AND webhook_ids <> '{}'))
		AND (@unnamed OR c.id = ANY (@names) OR c.transaction_id = ANY (@names) OR c.reference = ANY (@names)
			OR closed_at IS NULL AND payment_id = ANY (ARRAY(SELECT id FROM payonce.payments WHERE `+tables.ListedAs("@names")+`)))
		AND `+past+` LIMIT @limit`, pg.Args{
		"keys": f.AccountKeys, "kind": f.Kind, "reason": f.Reason, "unnamed": f.Names == nil, "names": f.Names, "past_time": pg.OrNull(f.PastTime),
		"past_number": f.PastNumber, "limit": f.Limit,
	})
}

// List returns open cases, oldest first.
func List(ctx context.Context, q pg.DB, f Filter) ([]Case, error) {
	return pg.List[Case](ctx, filtered(q, SelectOpen, f, `(since, number) > (coalesce(@past_time::timestamptz, '-infinity'),
		@past_number) ORDER BY since, number`))
}

// Get returns the open case that has an id, among those of some accounts.
func Get(ctx context.Context, q pg.DB, accountKeys []string, id string) (Case, bool, error) {
	return pg.First[Case](ctx, q.Query(SelectOpen+` AND c.id = @id AND c.account_key = ANY (@account_keys)`, pg.Args{"id": id, "account_keys": accountKeys}))
}

// Count is the number of an account's open cases of one kind.
type Count struct {
	AccountKey string
	Kind       paytype.CaseKind
	Count      int
}

// Counts counts the open cases.
func Counts(ctx context.Context, q pg.DB) ([]Count, error) {
	return pg.List[Count](ctx, q.Query(`SELECT account_key, kind, count(*) FROM payonce.cases WHERE closed_at IS NULL GROUP BY 1, 2`))
}

// CountsOf counts the open cases that [List] would return for some accounts.
func CountsOf(ctx context.Context, q pg.DB, accountKeys []string) ([]Count, error) {
	return pg.List[Count](ctx, q.Query(`SELECT kind, count(*) FROM payonce.cases c WHERE closed_at IS NULL AND `+inScope+` GROUP BY 1`,
		pg.Args{"keys": accountKeys}))
}

// IDsOfPayments returns the ids of the open cases in which some payments wait.
func IDsOfPayments(ctx context.Context, q pg.DB, paymentIDs []int64) (map[int64]string, error) {
	cases, err := pg.List[Case](ctx, q.Query(`SELECT id, payment_id FROM payonce.cases WHERE closed_at IS NULL AND payment_id = ANY (@payment_ids)`,
		pg.Args{"payment_ids": paymentIDs}))
	ids := make(map[int64]string, len(cases))
	for _, c := range cases {
		ids[c.PaymentID] = c.ID
	}
	return ids, err
}

// CountMismatches derives the open cases from the rows that they are about, and counts
// the rows that wait for a person in no case, and the cases whose row waits no more.
func CountMismatches(ctx context.Context, q pg.DB) (int, error) {
	count, _, err := pg.First[int](ctx, q.Query(`
		WITH waiting AS (
			SELECT id AS payment_id, 0::bigint AS job_id, 0::bigint AS refund_id FROM payonce.payments
			WHERE reason <> '' AND state IN ('held', 'unconfirmed', 'credited')
			UNION ALL SELECT 0, id, 0 FROM payonce.jobs WHERE state = 'dead'
			UNION ALL SELECT 0, 0, id FROM payonce.refunds WHERE state = 'unanswered'
		), shown AS (
			SELECT CASE job_id WHEN 0 THEN payment_id ELSE 0 END, job_id, refund_id FROM payonce.cases
			WHERE closed_at IS NULL AND payment_id + job_id + refund_id > 0 AND reason <> 'refund_refused'
		)
		SELECT count(*) FROM ((TABLE waiting EXCEPT ALL TABLE shown) UNION ALL (TABLE shown EXCEPT ALL TABLE waiting)) mismatches`))
	return count, err
}
