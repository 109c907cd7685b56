package timeline

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// History is everything stored about some orders and transactions.
type History struct {
	Payments     []rules.Payment
	Refunds      []rules.Refund
	Declarations []rules.Attempt
	Entries      []audit.Entry
	Jobs         []OpenWork
	Checks       []OpenWork
	Tasks        []jobs.OpenTask
	Cases        []cases.Case
}

// AccountKeys returns the accounts that the history is about, with repeats.
func (h History) AccountKeys() []string {
	return slices.Concat(
		pg.Column(h.Payments, func(p rules.Payment) string { return p.AccountKey }),
		pg.Column(h.Declarations, func(d rules.Attempt) string { return d.AccountKey }),
		pg.Column(h.Entries, func(e audit.Entry) string { return e.AccountKey }),
		pg.Column(h.Cases, func(c cases.Case) string { return c.AccountKey }))
}

// OpenWork is a job or a status check that is still to run.
type OpenWork struct {
	rules.Subject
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

// findMentions finds the transactions and orders that go by any of the names, which
// may be transaction ids, references or receipt numbers.
func findMentions(ctx context.Context, q pg.DB, keys, names []string, limit int) ([]mention, error) {
	// "|| ''" keeps the planner off the account's index, which spans all its rows.
	return pg.List[mention](ctx, q.Query(`
		SELECT DISTINCT * FROM (
			SELECT account_key, transaction_id, reference FROM `+tables.AllPayments+` p
			WHERE transaction_id = ANY (@names) OR (reference = ANY (@names) AND reference <> '') OR (receipt = ANY (@names) AND receipt <> '')
			UNION ALL
			SELECT account_key, transaction_id, unnest(ARRAY[reference, order_reference]) FROM payonce.declarations
			WHERE transaction_id = ANY (@names) OR reference = ANY (@names) OR (order_reference = ANY (@names) AND order_reference <> '')
		) m WHERE account_key || '' = ANY (@keys) LIMIT @limit`, pg.Args{"keys": keys, "names": names, "limit": limit}))
}

// readHistory returns up to limit rows of each sort about the orders that a name
// leads to, the newest if there are more.
func readHistory(ctx context.Context, q pg.DB, scope []accounts.Record, name string, limit int) (History, error) {
	// The first pass leads from the name to its order, the second from the order
	// to its other transactions. A payment may lead to its order through an attempt.
	names := []string{name}
	for range 3 {
		before := len(names)
		mentions, err := findMentions(ctx, q, accounts.Keys(scope), names, limit)
		if err != nil {
			return History{}, err
		}
		if len(mentions) == 0 {
			break
		}
		scope = sameMerchants(scope, mentions)
		for _, m := range mentions {
			names = append(names, m.TransactionID, m.Reference)
		}
		slices.Sort(names)
		names = slices.DeleteFunc(slices.Compact(names), func(s string) bool { return s == "" })
		if len(names) == before {
			break
		}
	}

	var h History
	const named = `account_key || '' = ANY (@keys) AND (transaction_id = ANY (@names) OR (reference = ANY (@names) AND reference <> ''))`
	keys := accounts.Keys(scope)
	var err error
	if h.Payments, err = pg.List[rules.Payment](ctx, q.Query(`
		SELECT * FROM `+tables.AllPayments+` p
		WHERE (`+named+` OR account_key || '' = ANY (@keys) AND `+tables.ListedAs("@names")+`) AND `+tables.NotSuperseded+`
		ORDER BY claimed_at DESC, id DESC LIMIT @limit`, pg.Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Refunds, err = payments.Refunds(ctx, q, h.Payments...); err != nil {
		return History{}, err
	}
	if h.Declarations, err = pg.List[rules.Attempt](ctx, q.Query(`
		SELECT `+tables.AttemptColumns+` FROM payonce.declarations WHERE `+named+` ORDER BY declared_at DESC LIMIT @limit`,
		pg.Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Entries, err = pg.List[audit.Entry](ctx, q.Query(`
		SELECT `+audit.Columns+` FROM `+audit.All+` e
		WHERE account_key || '' = ANY (@keys) AND ((transaction_id = ANY (@names) AND transaction_id <> '')
			OR (reference = ANY (@names) AND reference <> '' AND verdict NOT IN ('accepted', 'duplicate')))
		ORDER BY at DESC, id DESC LIMIT @limit`, pg.Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Jobs, err = pg.List[OpenWork](ctx, q.Query(`
		SELECT account_key, account, transaction_id, reference, kind, lane, due_at FROM payonce.jobs
		WHERE `+named+` AND state <> 'dead' ORDER BY due_at LIMIT @limit`, pg.Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Checks, err = pg.List[OpenWork](ctx, q.Query(`
		SELECT account_key, account, transaction_id, reference, max(detail) AS detail, min(due_at) AS due_at FROM (
			SELECT account_key, account, transaction_id, reference, last_answer AS detail, due_at FROM payonce.checks
			UNION ALL SELECT account_key, account, transaction_id, reference, '', due_at FROM payonce.check_requests
		) c WHERE `+named+` GROUP BY 1, 2, 3, 4 LIMIT @limit`, pg.Args{"keys": keys, "names": names, "limit": limit})); err != nil {
		return History{}, err
	}
	if h.Tasks, _, err = jobs.OpenTasks(ctx, q, keys, names, limit); err != nil {
		return History{}, err
	}
	h.Cases, err = cases.List(ctx, q, cases.Filter{AccountKeys: keys, Names: names, Limit: limit})
	return h, err
}

// webhookHistory returns an unreadable webhook whose case is open, on its own.
func webhookHistory(ctx context.Context, q pg.DB, scope []accounts.Record, caseID string) (History, error) {
	open, found, err := cases.Get(ctx, q, accounts.Keys(scope), caseID)
	if err != nil || !found || !open.Unreadable() {
		return History{}, err
	}
	entry, err := audit.Get(ctx, q, open.WebhookIDs[0])
	return History{Cases: []cases.Case{open}, Entries: []audit.Entry{entry}}, err
}

// sameMerchants keeps the accounts of the merchants that were mentioned, since
// another merchant may use the same reference for an unrelated order.
func sameMerchants(scope []accounts.Record, mentions []mention) []accounts.Record {
	merchants := make(map[string]bool)
	for _, a := range scope {
		if slices.ContainsFunc(mentions, func(m mention) bool { return m.AccountKey == a.Key }) {
			merchants[a.Merchant] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(scope), func(a accounts.Record) bool { return !merchants[a.Merchant] })
}
