package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Dossier is what an order's status is computed from, and the order's open cases and tasks.
type Dossier struct {
	rules.Dossier
	Cases []Case
	Tasks []OpenTask

	// HandlerDue means that a job other than a task is still to run.
	HandlerDue bool
}

// DossierQuery names an order or, without a Reference, transactions that have none.
type DossierQuery struct {
	Merchant, Reference string
	TransactionIDs      []string

	// Cases are given with TransactionIDs, since an unreadable webhook may have no name.
	Cases []Case

	Now time.Time

	// WorkerLease is how long ago a live worker may last have been heard from.
	WorkerLease time.Duration
}

// Dossier reads an order with what is being asked about it. Run it in a snapshot.
func (q Queries) Dossier(ctx context.Context, of DossierQuery) (d Dossier, err error) {
	const most = 100
	var head struct {
		Snapshot    string
		Keys        []string `bun:",array"`
		WorkerAlive bool
	}
	err = q.Query(`
		SELECT payonce.order_snapshot(@merchant, @reference, 'none')::text AS snapshot, ARRAY(SELECT key FROM payonce.accounts WHERE merchant = @merchant) AS keys,
			EXISTS (SELECT FROM payonce.workers WHERE seen_at > now() - make_interval(secs => @worker_lease) AND @lane = ANY (lanes)) AS worker_alive`,
		Args{"merchant": of.Merchant, "reference": of.Reference, "worker_lease": of.WorkerLease.Seconds(), "lane": LaneEvents}).Scan(ctx, &head)
	if err == nil {
		d, _, err = q.dossier(ctx, head.Snapshot)
	}
	if err == nil && of.Reference == "" {
		d.Payments, err = List[Payment](ctx, q.Query(`
			SELECT * FROM `+AllPayments+` p
			WHERE (transaction_id = ANY (@transaction_ids) OR `+listedAs("@transaction_ids")+`) AND merchant = @merchant AND `+NotSuperseded+` ORDER BY id + 0`,
			Args{"transaction_ids": of.TransactionIDs, "merchant": of.Merchant}))
		err = cmp.Or(err, q.foreseeTwins(ctx, d.Payments))
	}
	if err == nil && len(d.Payments) > 0 {
		d.Refunds, err = q.RefundsOf(ctx, d.Payments...)
	}
	if err != nil {
		return d, err
	}
	keys := head.Keys
	d.WorkerAlive = head.WorkerAlive
	ids, references := d.Names()
	ids = slices.Concat(ids, of.TransactionIDs, Column(d.Payments, func(p Payment) string { return p.TransactionID }))
	if d.Checks, err = q.openChecks(ctx, keys, nonEmpty(ids), nonEmpty(references), of.Now); err != nil {
		return d, err
	}
	ids = nonEmpty(append(ids, Column(d.Checks, func(c rules.OpenCheck) string { return c.TransactionID })...))
	references = nonEmpty(references)
	if d.Answers, err = q.latestAnswers(ctx, keys, ids, references); err != nil {
		return d, err
	}
	if d.Cases, err = q.Cases(ctx, CaseFilter{AccountKeys: keys, Names: append(append([]string{}, ids...), references...), Limit: most}); err != nil {
		return d, err
	}
	// One order's reference may be another's transaction id.
	d.Cases = slices.DeleteFunc(d.Cases, func(c Case) bool {
		return !slices.Contains(references, c.Reference) && (c.Reference != "" || !slices.Contains(ids, c.TransactionID))
	})
	if of.Reference == "" {
		d.Cases = of.Cases
	}
	d.Unreadable = slices.ContainsFunc(d.Cases, func(c Case) bool { return c.Kind == paytype.CaseUnreadable })
	if of.Reference != "" {
		d.Tasks, d.HandlerDue, err = q.openTasks(ctx, keys, append(ids, references...), most)
		d.Tasks = slices.DeleteFunc(d.Tasks, func(t OpenTask) bool { return !slices.Contains(references, t.Reference) })
	}
	return d, err
}

func nonEmpty(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
}

// openChecks leaves out a hint whose transaction was declared for another order, or has succeeded.
func (q Queries) openChecks(ctx context.Context, keys, ids, references []string, now time.Time) ([]rules.OpenCheck, error) {
	return List[rules.OpenCheck](ctx, q.Query(`
		SELECT c.*, g.last_error <> '' IS TRUE AS account_failing, g.credentials_refused IS TRUE AS keys_refused FROM (
			SELECT account_key, account, transaction_id, reference, hinted_at IS NOT NULL AS hinted,
				hinted_at IS NOT NULL AND (hint_answers = 0 OR errors > 0) AS unheard, asked, due_at < @overdue_at AS overdue
			FROM payonce.checks
			WHERE transaction_id = ANY (@ids) OR (transaction_id = '' AND by_reference = ANY (@references)) OR (reference = ANY (@references) AND hinted_at IS NOT NULL)
			UNION ALL
			SELECT account_key, account, transaction_id, reference, cause = 'hint', cause = 'hint', cause = 'ask', due_at < @overdue_at
			FROM payonce.check_requests WHERE transaction_id = ANY (@ids) OR reference = ANY (@references)
		) c LEFT JOIN payonce.check_gates g USING (account_key)
		WHERE c.account_key || '' = ANY (@keys) AND NOT EXISTS (
			SELECT FROM payonce.declarations d WHERE d.transaction_id = c.transaction_id AND d.by_reference = ''
				AND d.account_key = c.account_key AND d.reference <> ALL (@references)
		) AND NOT EXISTS (
			SELECT FROM payonce.processed_events e
			WHERE e.transaction_id = c.transaction_id AND e.account_key = c.account_key AND e.status = 'succeeded')`,
		Args{"keys": keys, "ids": ids, "references": references, "overdue_at": now.Add(-10 * time.Second)}))
}

// latestAnswers gives a claim the verdict of its status, which the row's detail begins with.
func (q Queries) latestAnswers(ctx context.Context, keys, ids, references []string) ([]rules.Answer, error) {
	return List[rules.Answer](ctx, q.Query(`
		SELECT account_key, account, transaction_id, reference, detail, at,
			CASE WHEN verdict IN ('accepted', 'duplicate') THEN split_part(detail, ' ', 1) ELSE verdict END AS verdict
		FROM (
			SELECT DISTINCT ON (account_key, transaction_id, reference) * FROM `+allEntries+` e
			WHERE account_key || '' = ANY (@keys) AND kind = 'check' AND ((transaction_id = ANY (@ids) AND transaction_id <> '')
				OR (reference = ANY (@references) AND reference <> '' AND verdict NOT IN ('accepted', 'duplicate')))
			ORDER BY account_key, transaction_id, reference, at DESC, id DESC
		) latest ORDER BY at, id`, Args{"keys": keys, "ids": ids, "references": references}))
}
