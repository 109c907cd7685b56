package reports

import (
	"context"
	"strings"

	"github.com/payonce/payonce/sdk/internal/store"
)

// source is a kind of row that is searched.
type source struct {
	kind string

	// rows selects the fields of [searchable].
	rows string
}

var (
	paymentSource = source{"payment", `SELECT id, account_key, reference, transaction_id, receipt AS other_name, amount, personal
		FROM ` + store.AllPayments + ` p`}
	attemptSource = source{"attempt", `SELECT id, account_key, coalesce(nullif(order_reference, ''), reference) AS reference, transaction_id,
		reference AS other_name, amount, '' AS personal FROM payonce.declarations`}
)

// waiting selects the ids whose terms are yet to be made, newest first.
func (s source) waiting() string {
	return `SELECT id FROM payonce.search_terms WHERE kind = '` + s.kind + `' AND terms IS NULL ORDER BY id DESC`
}

// index makes the terms that are waiting. It locks them before it reads their rows,
// so that it cannot bring back a payer whom a purge has just removed.
func (s source) index(ctx context.Context, tx *store.Tx, batch int) (int, error) {
	ids, err := store.List[int64](ctx, tx.Raw(s.waiting()+` LIMIT ? FOR UPDATE SKIP LOCKED`, batch))
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	rows, err := store.List[searchable](ctx, tx.Raw(s.rows+` WHERE id = ANY (?)`, store.Array(ids)))
	if err != nil {
		return 0, err
	}
	found, terms := make([]int64, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		found[i], terms[i] = row.ID, strings.Join(row.terms(), " ")
	}
	_, err = tx.Exec(ctx, `
		WITH gone AS (
			DELETE FROM payonce.search_terms WHERE kind = ?0 AND id = ANY (ARRAY(SELECT unnest(?1::bigint[]) EXCEPT SELECT unnest(?2::bigint[])))
		)
		INSERT INTO payonce.search_terms (kind, id, terms)
		SELECT ?0, id, array_to_tsvector(string_to_array(terms, ' ')) FROM unnest(?2::bigint[], ?3::text[]) made (id, terms)
		ON CONFLICT (kind, id) DO UPDATE SET terms = excluded.terms`,
		s.kind, store.Array(ids), store.Array(found), store.Array(terms))
	return len(ids), err
}
