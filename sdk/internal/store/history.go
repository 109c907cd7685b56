package store

import (
	"context"
	"slices"
	"time"
)

const entryColumns = `at, account_key, account, transaction_id, reference, kind, verdict, detail, actor, requests,
	method, target, client_addr, headers, body, body_size, body_sha256`

const allEntries = `(SELECT id, ` + entryColumns + ` FROM payonce.audit_log
	UNION ALL SELECT id, ` + entryColumns + ` FROM payonce.archived_audit_log)`

// History is everything stored about some orders and transactions.
type History struct {
	Payments     []Payment
	Refunds      []Refund
	Declarations []Declaration
	Entries      []Entry
	Jobs         []OpenWork
	Checks       []OpenWork
	Tasks        []OpenTask
	Cases        []Case
}

// AccountKeys returns the accounts that the history is about, with repeats.
func (h History) AccountKeys() []string {
	return slices.Concat(
		Column(h.Payments, func(p Payment) string { return p.AccountKey }),
		Column(h.Declarations, func(d Declaration) string { return d.AccountKey }),
		Column(h.Entries, func(e Entry) string { return e.AccountKey }),
		Column(h.Cases, func(c Case) string { return c.AccountKey }))
}

// OpenWork is a job or a status check that is still to run.
type OpenWork struct {
	Subject
	Kind   string
	Lane   string
	Detail string
	DueAt  time.Time
}

type mention struct {
	AccountKey    string
	TransactionID string
	Reference     string
}

// mentions finds the transactions and orders that go by any of the names, which
// may be transaction ids, references or receipt numbers.
func (q Queries) mentions(ctx context.Context, keys, names []string, limit int) ([]mention, error) {
	// "|| ''" keeps the planner off the account's index, which spans all its rows.
	return List[mention](ctx, q.Query(`
		SELECT DISTINCT * FROM (
			SELECT account_key, transaction_id, reference FROM `+AllPayments+` p
			WHERE transaction_id = ANY (@names) OR (reference = ANY (@names) AND reference <> '') OR (receipt = ANY (@names) AND receipt <> '')
			UNION ALL
			SELECT account_key, transaction_id, unnest(ARRAY[reference, order_reference]) FROM payonce.declarations
			WHERE transaction_id = ANY (@names) OR reference = ANY (@names) OR (order_reference = ANY (@names) AND order_reference <> '')
		) m WHERE account_key || '' = ANY (@keys) LIMIT @limit`, Args{"keys": keys, "names": names, "limit": limit}))
}

// History returns up to limit rows of each sort about the orders that a name
// leads to, the newest if there are more.
func (q Queries) History(ctx context.Context, accounts []Account, name string, limit int) (History, error) {
	// The first round leads from the name to its order, the second from the order
	// to its other transactions. A payment may lead to its order through an attempt.
	names := []string{name}
	for range 3 {
		known := len(names)
		found, err := q.mentions(ctx, Keys(accounts), names, limit)
		if err != nil {
			return History{}, err
		}
		if len(found) == 0 {
			break
		}
		accounts = sameMerchants(accounts, found)
		for _, m := range found {
			names = append(names, m.TransactionID, m.Reference)
		}
		slices.Sort(names)
		names = slices.DeleteFunc(slices.Compact(names), func(s string) bool { return s == "" })
		if len(names) == known {
			break
		}
	}

	var h History
	const named = `account_key || '' = ANY (@keys) AND (transaction_id = ANY (@names) OR (reference = ANY (@names) AND reference <> ''))`
	keys := Keys(accounts)
	var err error
	if h.Payments, err = List[Payment](ctx, q.Query(`
		SELECT * FROM `+AllPayments+` p
		WHERE (`+named+` OR account_key || '' = ANY (@keys) AND `+listedAs("@names")+`) AND `+NotSuperseded+`
		ORDER BY claimed_at DESC, id DESC LIMIT @limit`, Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Refunds, err = q.RefundsOf(ctx, h.Payments...); err != nil {
		return History{}, err
	}
	if h.Declarations, err = List[Declaration](ctx, q.Query(`
		SELECT `+DeclarationColumns+` FROM payonce.declarations WHERE `+named+` ORDER BY declared_at DESC LIMIT @limit`,
		Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Entries, err = List[Entry](ctx, q.Query(`
		SELECT `+entryColumns+` FROM `+allEntries+` e
		WHERE account_key || '' = ANY (@keys) AND ((transaction_id = ANY (@names) AND transaction_id <> '')
			OR (reference = ANY (@names) AND reference <> '' AND verdict NOT IN ('accepted', 'duplicate')))
		ORDER BY at DESC, id DESC LIMIT @limit`, Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Jobs, err = List[OpenWork](ctx, q.Query(`
		SELECT account_key, account, transaction_id, reference, kind, lane, due_at FROM payonce.jobs
		WHERE `+named+` AND state <> 'dead' ORDER BY due_at LIMIT @limit`, Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Checks, err = List[OpenWork](ctx, q.Query(`
		SELECT account_key, account, transaction_id, reference, max(detail) AS detail, min(due_at) AS due_at FROM (
			SELECT account_key, account, transaction_id, reference, last_answer AS detail, due_at FROM payonce.checks
			UNION ALL SELECT account_key, account, transaction_id, reference, '', due_at FROM payonce.check_requests
		) c WHERE `+named+` GROUP BY 1, 2, 3, 4 LIMIT @limit`, Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Tasks, _, err = q.openTasks(ctx, keys, names, limit); err != nil {
		return History{}, err
	}
	h.Cases, err = q.Cases(ctx, CaseFilter{AccountKeys: keys, Names: names, Limit: limit})
	return h, err
}

// WebhookHistory returns an unreadable webhook whose case is open, on its own.
func (q Queries) WebhookHistory(ctx context.Context, accounts []Account, caseID string) (History, error) {
	open, found, err := q.Case(ctx, Keys(accounts), caseID)
	if err != nil || !found || !open.Unreadable() {
		return History{}, err
	}
	entry, err := q.Webhook(ctx, open.WebhookIDs[0])
	return History{Cases: []Case{open}, Entries: []Entry{entry}}, err
}

// sameMerchants keeps the accounts of the merchants that were mentioned, since
// another merchant may use the same reference for an unrelated order.
func sameMerchants(accounts []Account, mentions []mention) []Account {
	merchants := make(map[string]bool)
	for _, a := range accounts {
		if slices.ContainsFunc(mentions, func(m mention) bool { return m.AccountKey == a.Key }) {
			merchants[a.Merchant] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(accounts), func(a Account) bool { return !merchants[a.Merchant] })
}

// Webhook returns an audit row that is not archived.
func (q Queries) Webhook(ctx context.Context, id int64) (Entry, error) {
	var e Entry
	err := q.Query(`SELECT `+entryColumns+` FROM payonce.audit_log WHERE id = @id`, Args{"id": id}).Scan(ctx, &e)
	return e, err
}
