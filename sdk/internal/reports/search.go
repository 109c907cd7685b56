package reports

import (
	"context"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// manyMatches is the number of matches beyond which the newest are found sooner
// by reading backwards than by sorting them all.
const manyMatches = 3000

// mostUnindexed bounds the rows that a search reads one by one. There are more only
// while the index is rebuilt, or when no worker has run for long.
const mostUnindexed = 30_000

// Query is what somebody typed, and where to look for it.
type Query struct {
	Text        string
	AccountKeys []string
	Merchants   []string
	Limit       int

	// Narrow means that the accounts are not all that there are.
	Narrow bool
}

// Matches are rows in order of rank. An attempt may be in several ranks.
type Matches struct {
	Payments []rules.Payment
	Attempts []rules.Attempt

	// Links are found only by their whole reference.
	Links []rules.Link
}

// Search returns what the text may mean, the closest reading first. An exact name
// is found without the index.
func Search(ctx context.Context, pool *pg.Pool, query Query) (Matches, error) {
	s := search{Query: query}
	err := read(ctx, pool, func(q pg.DB) error {
		s.db = q
		return s.run(ctx)
	})
	return s.found, err
}

type search struct {
	Query
	db    pg.DB
	found Matches

	// unindexed has the terms of the rows that are new or have changed, by id.
	unindexed map[source]map[int64][]string
}

func (s *search) run(ctx context.Context) error {
	if err := s.addPayments(ctx, `(transaction_id = @wanted OR (reference = @wanted AND reference <> '') OR (receipt = @wanted AND receipt <> ''))`,
		s.Text); err != nil {
		return err
	}
	if err := s.addAttempts(ctx, `(transaction_id = @wanted OR reference = @wanted OR (order_reference = @wanted AND order_reference <> ''))`,
		s.Text); err != nil {
		return err
	}
	if err := s.addLinks(ctx); err != nil {
		return err
	}
	typed := words(s.Text)
	if len(typed) == 0 {
		return nil
	}
	if err := s.readUnindexed(ctx); err != nil {
		return err
	}
	ranks, guesses := readings(typed[:min(len(typed), mostWords)])
	for _, rank := range ranks {
		if len(s.found.Payments) >= s.Limit {
			return nil
		}
		if err := s.addMatching(ctx, rank); err != nil {
			return err
		}
	}
	if len(s.found.Payments)+len(s.found.Attempts)+len(s.found.Links) > 0 {
		return nil
	}
	return s.addMatching(ctx, guesses)
}

func (s *search) readUnindexed(ctx context.Context) error {
	s.unindexed = make(map[source]map[int64][]string)
	for _, from := range []source{paymentSource, attemptSource} {
		rows, err := pg.List[searchable](ctx, s.db.Query(from.rows+` WHERE account_key || '' = ANY (@account_keys) AND id = ANY (
			ARRAY(SELECT id FROM payonce.changed_rows WHERE kind = @kind AND id IS NOT NULL ORDER BY id DESC LIMIT @limit) ||
			ARRAY(`+from.waiting()+` LIMIT @limit))`, pg.Args{"account_keys": s.AccountKeys, "kind": from.kind, "limit": mostUnindexed}))
		if err != nil {
			return err
		}
		s.unindexed[from] = make(map[int64][]string, len(rows))
		for _, row := range rows {
			s.unindexed[from][row.ID] = row.terms()
		}
	}
	return nil
}

// addMatching adds the newest rows that fit one of the readings.
func (s *search) addMatching(ctx context.Context, wanted rank) error {
	if len(wanted) == 0 {
		return nil
	}
	ids, err := s.matching(ctx, paymentSource, wanted)
	if err == nil && len(ids) > 0 {
		err = s.addPayments(ctx, `id = ANY (@wanted)`, ids)
	}
	if err != nil {
		return err
	}
	if ids, err = s.matching(ctx, attemptSource, wanted); err != nil || len(ids) == 0 {
		return err
	}
	// A payment may not know the payer who started its order.
	const started = `FROM payonce.declarations d WHERE d.id = ANY (@wanted) AND d.payer <> ''`
	if err := s.addPayments(ctx, `reference = ANY (ARRAY(SELECT d.order_reference `+started+`)) AND reference <> '' AND status || '' = 'succeeded'
		AND (merchant, reference) IN (SELECT d.merchant, d.order_reference `+started+`)`, ids); err != nil {
		return err
	}
	return s.addAttempts(ctx, `id = ANY (@wanted)`, ids)
}

func (s *search) matching(ctx context.Context, from source, wanted rank) ([]int64, error) {
	ids, err := s.newestIndexed(ctx, from, wanted)
	// The index may hold a row as it was.
	ids = slices.DeleteFunc(ids, func(id int64) bool { return s.unindexed[from][id] != nil })
	for id, terms := range s.unindexed[from] {
		if wanted.matches(terms) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// newestIndexed chooses the plan itself: the planner cannot tell a rare term from an
// absent one, and would read the whole table for either.
func (s *search) newestIndexed(ctx context.Context, from source, wanted rank) ([]int64, error) {
	query := wanted.tsquery()
	if s.Narrow {
		accounts := make([]string, len(s.AccountKeys))
		for i, key := range s.AccountKeys {
			accounts[i] = ofAccount(key)
		}
		query = "(" + query + ")&" + reading{accounts}.tsquery()
	}
	const matches = `terms @@ (SELECT @query::tsquery)`
	// Twice the limit leaves room for the rows that are not shown: superseded failures, and attempts of one order.
	room := 2 * s.Limit
	ids, err := pg.List[int64](ctx, s.db.Query(`SELECT id FROM payonce.search_terms WHERE kind = @kind AND `+matches+` LIMIT @limit`,
		pg.Args{"kind": from.kind, "query": query, "limit": manyMatches}))
	if len(ids) == manyMatches {
		return pg.List[int64](ctx, s.db.Query(`SELECT id FROM payonce.search_terms WHERE kind = @kind AND (`+matches+`) IS TRUE ORDER BY id DESC LIMIT @limit`,
			pg.Args{"kind": from.kind, "query": query, "limit": room}))
	}
	slices.Sort(ids)
	return ids[max(len(ids)-room, 0):], err
}

// addPayments adds the newest payments that meet a condition, whose argument is @wanted.
func (s *search) addPayments(ctx context.Context, condition string, arg any) error {
	rows, err := pg.List[rules.Payment](ctx, s.db.Query(`
		SELECT * FROM `+tables.AllPayments+` p WHERE `+condition+` AND account_key || '' = ANY (@account_keys) AND `+tables.NotSuperseded+`
		ORDER BY id + 0 DESC LIMIT @limit`, pg.Args{"account_keys": s.AccountKeys, "limit": s.Limit, "wanted": arg}))
	for _, row := range rows {
		if !slices.ContainsFunc(s.found.Payments, func(known rules.Payment) bool { return known.ID == row.ID }) {
			s.found.Payments = append(s.found.Payments, row)
		}
	}
	return err
}

// addLinks finds an order that nobody has tried to pay yet.
func (s *search) addLinks(ctx context.Context) (err error) {
	s.found.Links, err = pg.List[rules.Link](ctx, s.db.Query(`
		SELECT merchant, reference, amount, currency, created_at FROM payonce.payment_links
		WHERE reference = ANY (@references) AND merchant = ANY (@merchants) ORDER BY id + 0 DESC LIMIT @limit`,
		pg.Args{"references": []string{s.Text, strings.ToUpper(s.Text), strings.ToLower(s.Text)}, "merchants": s.Merchants, "limit": s.Limit}))
	return err
}

// addAttempts is addPayments for attempts.
func (s *search) addAttempts(ctx context.Context, condition string, arg any) error {
	rows, err := pg.List[rules.Attempt](ctx, s.db.Query(`
		SELECT `+tables.AttemptColumns+` FROM payonce.declarations WHERE `+condition+` AND account_key || '' = ANY (@account_keys)
		ORDER BY id + 0 DESC LIMIT @limit`, pg.Args{"account_keys": s.AccountKeys, "limit": s.Limit, "wanted": arg}))
	s.found.Attempts = append(s.found.Attempts, rows...)
	return err
}
