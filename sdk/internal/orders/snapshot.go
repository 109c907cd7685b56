package orders

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Snapshot is what an order's status is computed from, and the order's open cases and tasks.
type Snapshot struct {
	rules.OrderSnapshot
	Cases []cases.Case
	Tasks []jobs.OpenTask

	// HandlerDue means that a job other than a task is still to run.
	HandlerDue bool

	// CheckoutRefused means that a checkout failed, and that no buyer ever got one.
	CheckoutRefused bool
}

// Query names an order or, without a Reference, transactions that have none.
type Query struct {
	Merchant, Reference string
	TransactionIDs      []string

	// Cases are given with TransactionIDs, since an unreadable webhook may have no name.
	Cases []cases.Case

	Now time.Time

	// WorkerLease is how long ago a live worker may last have been heard from.
	WorkerLease time.Duration
}

// Read reads an order with what is being asked about it. Run it in a snapshot.
func Read(ctx context.Context, q pg.DB, of Query) (s Snapshot, err error) {
	const most = 100
	var head struct {
		Snapshot    string
		Keys        []string `bun:",array"`
		WorkerAlive bool
	}
	err = q.Query(`
		SELECT payonce.order_snapshot(@merchant, @reference, 'none')::text AS snapshot, ARRAY(SELECT key FROM payonce.accounts
		WHERE merchant = @merchant) AS keys,
			EXISTS (SELECT FROM payonce.workers WHERE seen_at > now() - make_interval(secs => @worker_lease) AND @lane = ANY (lanes)) AS worker_alive`,
		pg.Args{"merchant": of.Merchant, "reference": of.Reference, "worker_lease": of.WorkerLease.Seconds(), "lane": jobs.LaneEvents}).Scan(ctx, &head)
	if err == nil {
		s, _, err = decode(ctx, q, head.Snapshot)
	}
	if err == nil && of.Reference == "" {
		s.Payments, err = pg.List[rules.Payment](ctx, q.Query(`
			SELECT * FROM `+tables.AllPayments+` p
			WHERE (transaction_id = ANY (@transaction_ids) OR `+tables.ListedAs("@transaction_ids")+`) AND merchant = @merchant
				AND `+tables.NotSuperseded+` ORDER BY id + 0`,
			pg.Args{"transaction_ids": of.TransactionIDs, "merchant": of.Merchant}))
		err = cmp.Or(err, foreseeTwins(ctx, q, s.Payments))
	}
	if err == nil && len(s.Payments) > 0 {
		s.Refunds, err = payments.Refunds(ctx, q, s.Payments...)
	}
	if err != nil {
		return s, err
	}
	keys := head.Keys
	s.WorkerAlive = head.WorkerAlive
	ids, references := s.Names()
	ids = slices.Concat(ids, of.TransactionIDs, pg.Column(s.Payments, func(p rules.Payment) string { return p.TransactionID }))
	if s.Checks, err = openChecks(ctx, q, keys, nonEmpty(ids), nonEmpty(references), of.Now); err != nil {
		return s, err
	}
	ids = nonEmpty(append(ids, pg.Column(s.Checks, func(c rules.OpenCheck) string { return c.TransactionID })...))
	references = nonEmpty(references)
	if s.Answers, err = latestAnswers(ctx, q, keys, ids, references); err != nil {
		return s, err
	}
	if of.Reference != "" && !slices.ContainsFunc(s.Attempts, rules.Attempt.Offered) {
		if s.CheckoutRefused, err = checkoutFailed(ctx, q, keys, of.Reference); err != nil {
			return s, err
		}
	}
	if s.Cases, err = cases.List(ctx, q, cases.Filter{AccountKeys: keys, Names: append(append([]string{}, ids...), references...), Limit: most}); err != nil {
		return s, err
	}
	// One order's reference may be another's transaction id.
	s.Cases = slices.DeleteFunc(s.Cases, func(c cases.Case) bool {
		return !slices.Contains(references, c.Reference) && (c.Reference != "" || !slices.Contains(ids, c.TransactionID))
	})
	if of.Reference == "" {
		s.Cases = of.Cases
	}
	s.Unreadable = slices.ContainsFunc(s.Cases, func(c cases.Case) bool { return c.Kind == paytype.CaseUnreadable })
	if of.Reference != "" {
		s.Tasks, s.HandlerDue, err = jobs.OpenTasks(ctx, q, keys, append(ids, references...), most)
		s.Tasks = slices.DeleteFunc(s.Tasks, func(t jobs.OpenTask) bool { return !slices.Contains(references, t.Reference) })
	}
	return s, err
}

func checkoutFailed(ctx context.Context, q pg.DB, keys []string, reference string) (bool, error) {
	failed, _, err := pg.First[bool](ctx, q.Query(`
		SELECT count(*) > 0 FROM `+audit.All+` e
		WHERE account_key || '' = ANY (@keys) AND kind = 'checkout'
			AND reference = @reference AND reference <> '' AND verdict NOT IN ('accepted', 'duplicate')`,
		pg.Args{"keys": keys, "reference": reference}))
	return failed, err
}

func nonEmpty(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
}

// openChecks leaves out a hint whose transaction was declared for another order, or has succeeded.
func openChecks(ctx context.Context, q pg.DB, keys, ids, references []string, now time.Time) ([]rules.OpenCheck, error) {
	return pg.List[rules.OpenCheck](ctx, q.Query(`
		SELECT c.*, g.last_error <> '' IS TRUE AS account_failing, g.credentials_refused IS TRUE AS keys_refused FROM (
			SELECT account_key, account, transaction_id, reference, hinted_at IS NOT NULL AS hinted,
				hinted_at IS NOT NULL AND (hint_answers = 0 OR errors > 0) AS unheard, asked, due_at < @overdue_at AS overdue
			FROM payonce.checks
			WHERE transaction_id = ANY (@ids) OR (transaction_id = '' AND by_reference = ANY (@references)) OR (reference = ANY (@references)
				AND hinted_at IS NOT NULL)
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
		pg.Args{"keys": keys, "ids": ids, "references": references, "overdue_at": now.Add(-10 * time.Second)}))
}

// latestAnswers gives a claim the verdict of its status, which the row's detail begins with.
func latestAnswers(ctx context.Context, q pg.DB, keys, ids, references []string) ([]rules.Answer, error) {
	return pg.List[rules.Answer](ctx, q.Query(`
		SELECT account_key, account, transaction_id, reference, detail, at,
			CASE WHEN verdict IN ('accepted', 'duplicate') THEN split_part(detail, ' ', 1) ELSE verdict END AS verdict
		FROM (
			SELECT DISTINCT ON (account_key, transaction_id, reference) * FROM `+audit.All+` e
			WHERE account_key || '' = ANY (@keys) AND kind = 'check' AND ((transaction_id = ANY (@ids) AND transaction_id <> '')
				OR (reference = ANY (@references) AND reference <> '' AND verdict NOT IN ('accepted', 'duplicate')))
			ORDER BY account_key, transaction_id, reference, at DESC, id DESC
		) latest ORDER BY at, id`, pg.Args{"keys": keys, "ids": ids, "references": references}))
}
