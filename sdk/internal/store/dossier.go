package store

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// Dossier is what an order's status is computed from, and the order's open cases.
type Dossier struct {
	rules.Dossier
	Cases []Case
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
	keys, err := list[string](ctx, q.raw(`SELECT key FROM payonce.accounts WHERE merchant = ?`, of.Merchant))
	if err != nil {
		return d, err
	}
	if of.Reference != "" {
		d.Order, err = q.Order(ctx, of.Merchant, of.Reference)
	} else {
		d.Payments, err = list[Payment](ctx, q.raw(`
			SELECT * FROM `+allPayments+` p
			WHERE (transaction_id = ANY (?0) OR `+listedAs("?0")+`) AND merchant = ?1 AND `+notSuperseded+` ORDER BY id + 0`,
			array(of.TransactionIDs), of.Merchant))
	}
	if err != nil {
		return d, err
	}
	if err = q.readOutlook(ctx, &d); err != nil {
		return d, err
	}

	if slices.ContainsFunc(d.Payments, func(p Payment) bool { return p.Refunded > 0 }) {
		if d.Refunds, err = q.RefundsOf(ctx, d.Payments...); err != nil {
			return d, err
		}
	}

	ids, references := d.Names()
	ids = slices.Concat(ids, of.TransactionIDs, column(d.Payments, func(p Payment) string { return p.TransactionID }))
	if d.Checks, err = q.openChecks(ctx, keys, nonEmpty(ids), nonEmpty(references), of.Now); err != nil {
		return d, err
	}
	ids = nonEmpty(append(ids, column(d.Checks, func(c rules.OpenCheck) string { return c.TransactionID })...))
	references = nonEmpty(references)
	if d.Answers, err = q.latestAnswers(ctx, keys, ids, references); err != nil {
		return d, err
	}
	if d.Cases, err = q.Cases(ctx, CaseFilter{AccountKeys: keys, Names: append(append([]string{}, ids...), references...), Limit: 100}); err != nil {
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
	err = q.readWorkers(ctx, &d, of.WorkerLease)
	return d, err
}

// readOutlook adds what the workers will go by when they come to the order's payments.
func (q Queries) readOutlook(ctx context.Context, d *Dossier) (err error) {
	d.Policy, err = q.PublishedPolicy(ctx)
	for i, p := range d.Payments {
		if err == nil && p.State == paytype.StateReceived {
			d.Payments[i], err = q.WithTwin(ctx, p)
		}
	}
	return err
}

func (q Queries) readWorkers(ctx context.Context, d *Dossier, lease time.Duration) error {
	workers, err := q.LiveWorkers(ctx, lease)
	d.WorkerAlive = slices.ContainsFunc(workers, func(w Worker) bool { return slices.Contains(w.Lanes, LaneEvents) })
	return err
}

func nonEmpty(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
}

// openChecks leaves out a hint whose transaction was declared for another order, or has succeeded.
func (q Queries) openChecks(ctx context.Context, keys, ids, references []string, now time.Time) ([]rules.OpenCheck, error) {
	return list[rules.OpenCheck](ctx, q.raw(`
		SELECT c.*, g.last_error <> '' IS TRUE AS account_failing, g.credentials_refused IS TRUE AS keys_refused FROM (
			SELECT account_key, account, transaction_id, reference, hinted_at IS NOT NULL AS hinted,
				hinted_at IS NOT NULL AND (hint_answers = 0 OR errors > 0) AS unheard, asked, due_at < ?3 AS overdue
			FROM payonce.checks
			WHERE transaction_id = ANY (?1) OR (transaction_id = '' AND by_reference = ANY (?2)) OR (reference = ANY (?2) AND hinted_at IS NOT NULL)
			UNION ALL
			SELECT account_key, account, transaction_id, reference, cause = 'hint', cause = 'hint', cause = 'ask', due_at < ?3
			FROM payonce.check_requests WHERE transaction_id = ANY (?1) OR reference = ANY (?2)
		) c LEFT JOIN payonce.check_gates g USING (account_key)
		WHERE c.account_key || '' = ANY (?0) AND NOT EXISTS (
			SELECT FROM payonce.declarations d WHERE d.transaction_id = c.transaction_id AND d.by_reference = ''
				AND d.account_key = c.account_key AND d.reference <> ALL (?2)
		) AND NOT EXISTS (
			SELECT FROM payonce.processed_events e
			WHERE e.transaction_id = c.transaction_id AND e.account_key = c.account_key AND e.status = 'succeeded')`,
		array(keys), array(ids), array(references), now.Add(-10*time.Second)))
}

// latestAnswers gives a claim the verdict of its status, which the row's detail begins with.
func (q Queries) latestAnswers(ctx context.Context, keys, ids, references []string) ([]rules.Answer, error) {
	return list[rules.Answer](ctx, q.raw(`
		SELECT account_key, account, transaction_id, reference, detail, at,
			CASE WHEN verdict IN ('accepted', 'duplicate') THEN split_part(detail, ' ', 1) ELSE verdict END AS verdict
		FROM (
			SELECT DISTINCT ON (account_key, transaction_id, reference) * FROM `+allEntries+` e
			WHERE account_key || '' = ANY (?0) AND kind = 'check' AND ((transaction_id = ANY (?1) AND transaction_id <> '')
				OR (reference = ANY (?2) AND reference <> '' AND verdict NOT IN ('accepted', 'duplicate')))
			ORDER BY account_key, transaction_id, reference, at DESC, id DESC
		) latest ORDER BY at, id`, array(keys), array(ids), array(references)))
}
