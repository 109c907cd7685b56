package store

import (
	"context"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// manyMatches is the number of matches beyond which the newest are found sooner
// by reading backwards than by sorting them all.
const manyMatches = 3000

// mostUnindexed bounds the payments that a search reads one by one. There are more
// only while workers count a history for the first time.
const mostUnindexed = 30_000

const paymentTerms = `payonce.search_terms(account_key, reference, ARRAY[transaction_id, receipt], amount, personal)`

// indexing returns the parts of a WITH that bring the terms of some payments up to date.
func indexing(ids string) string {
	return `to_index AS (
			SELECT wanted.id, (SELECT ` + paymentTerms + ` FROM ` + allPayments + ` p WHERE p.id = wanted.id) AS terms
			FROM (` + ids + `) wanted (id)
		), indexed AS (
			INSERT INTO payonce.payment_terms AS t SELECT id, terms FROM to_index WHERE terms IS NOT NULL
			ON CONFLICT (id) DO UPDATE SET terms = excluded.terms WHERE t.terms <> excluded.terms
		), unindexed AS (
			DELETE FROM payonce.payment_terms WHERE id = ANY (ARRAY(SELECT id FROM to_index WHERE terms IS NULL))
		)`
}

// Search looks for candidates among some accounts' rows. It needs a transaction.
type Search struct {
	Queries
	AccountKeys []string
	Limit       int

	// Narrow means that the accounts are not all that there are.
	Narrow bool

	unindexed []int64
}

// withUnindexed returns a search that also finds, by any of the readings, the
// payments that are new or have changed since workers last indexed.
func (s Search) withUnindexed(ctx context.Context, readings []rules.Reading) (_ Search, err error) {
	if len(readings) == 0 {
		return s, nil
	}
	s.unindexed, err = list[int64](ctx, s.raw(`
		SELECT id FROM (
			SELECT * FROM `+allPayments+` p WHERE account_key || '' = ANY (?0) AND id = ANY (
				ARRAY(SELECT id FROM `+allPayments+` p WHERE id > (SELECT payments_counted FROM payonce.tally) ORDER BY id DESC LIMIT ?2) ||
				ARRAY(SELECT id FROM payonce.payment_changes WHERE sign = 1 LIMIT ?2))
			OFFSET 0
		) p WHERE `+paymentTerms+` @@ ?1::tsquery`, array(s.AccountKeys), tsquery(readings), mostUnindexed))
	return s, err
}

// SearchWords splits typed text as the index splits stored text.
func (q Queries) SearchWords(ctx context.Context, text string) ([]string, error) {
	return list[string](ctx, q.raw(`SELECT unnest(payonce.search_words(?))`, text))
}

// Exactly returns the newest payments and declarations that have this very
// name, which includes those that are not indexed yet.
func (s Search) Exactly(ctx context.Context, name string) ([]Payment, []Declaration, error) {
	payments, err := s.payments(ctx, `(transaction_id = ?2 OR (reference = ?2 AND reference <> '') OR (receipt = ?2 AND receipt <> ''))`, name, nil)
	if err != nil {
		return nil, nil, err
	}
	declarations, err := s.declarations(ctx, `(transaction_id = ?2 OR reference = ?2 OR (order_reference = ?2 AND order_reference <> ''))`, name, nil)
	return payments, declarations, err
}

// Matching returns the newest payments and declarations that fit one of the readings.
func (s Search) Matching(ctx context.Context, readings []rules.Reading) ([]Payment, []Declaration, error) {
	if len(readings) == 0 {
		return nil, nil, nil
	}
	ids, err := s.newest(ctx, "payonce.payment_terms", tsquery(readings))
	if err != nil {
		return nil, nil, err
	}
	var payments []Payment
	if ids = append(ids, s.unindexed...); len(ids) > 0 {
		// The index may hold a payment as it was.
		if payments, err = s.payments(ctx, `id = ANY (?3) AND `+paymentTerms+` @@ ?2::tsquery`, tsquery(readings), ids); err != nil {
			return nil, nil, err
		}
	}
	if ids, err = s.newest(ctx, "payonce.declaration_terms", tsquery(readings)); err != nil {
		return nil, nil, err
	}
	declarations, err := s.declarations(ctx, `id = ANY (?3)`, "", ids)
	return payments, declarations, err
}

func (s Search) payments(ctx context.Context, where, name string, ids []int64) ([]Payment, error) {
	return list[Payment](ctx, s.raw(`
		SELECT * FROM `+allPayments+` p WHERE `+where+` AND account_key || '' = ANY (?0) AND `+notSuperseded+`
		ORDER BY id + 0 DESC LIMIT ?1`, array(s.AccountKeys), s.Limit, name, array(ids)))
}

func (s Search) declarations(ctx context.Context, where, name string, ids []int64) ([]Declaration, error) {
	if name == "" && len(ids) == 0 {
		return nil, nil
	}
	return list[Declaration](ctx, s.raw(`
		SELECT `+declarationColumns+` FROM payonce.declarations WHERE `+where+` AND account_key || '' = ANY (?0)
		ORDER BY id + 0 DESC LIMIT ?1`, array(s.AccountKeys), s.Limit, name, array(ids)))
}

// newest chooses the plan itself: the planner cannot tell a rare term from an
// absent one, and would read the whole table for either.
func (s Search) newest(ctx context.Context, table, query string) ([]int64, error) {
	const wanted = `terms @@ (SELECT ?0::tsquery && coalesce(string_agg('k' || md5(key), '|'), ?0)::tsquery FROM unnest(?1::text[]) key)`
	var keys []string
	if s.Narrow {
		keys = s.AccountKeys
	}
	// Twice the limit leaves room for the rows that are not shown: superseded failures, and attempts of one order.
	room := 2 * s.Limit
	found, err := list[struct{ ID, Matches int64 }](ctx, s.raw(`
		SELECT id, count(*) OVER () AS matches FROM (SELECT id FROM `+table+` WHERE `+wanted+` LIMIT ?2) some_matches
		ORDER BY id DESC LIMIT ?3`, query, array(keys), manyMatches, room))
	if len(found) > 0 && found[0].Matches == manyMatches {
		return list[int64](ctx, s.raw(`SELECT id FROM `+table+` WHERE (`+wanted+`) IS TRUE ORDER BY id DESC LIMIT ?2`, query, array(keys), room))
	}
	ids := make([]int64, len(found))
	for i, row := range found {
		ids[i] = row.ID
	}
	return ids, err
}

// tsquery needs no escapes, as terms have only letters and digits.
func tsquery(readings []rules.Reading) string {
	alternatives := make([]string, len(readings))
	for i, reading := range readings {
		clauses := make([]string, len(reading))
		for j, terms := range reading {
			clauses[j] = "('" + strings.Join(terms, "'|'") + "')"
		}
		alternatives[i] = strings.Join(clauses, "&")
	}
	return strings.Join(alternatives, "|")
}

// IndexBacklog makes one batch of the declarations from before the upgrade searchable,
// and returns the number of ids that it passed.
func (q Queries) IndexBacklog(ctx context.Context, _ time.Time, batch int) (int64, error) {
	passed, _, err := first[int64](ctx, q.raw(`SELECT payonce.index_backlog(?)`, batch))
	return passed, err
}
