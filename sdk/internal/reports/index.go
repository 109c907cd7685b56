package reports

import (
	"context"
	"strings"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// source is a kind of row that is searched.
type source struct {
	kind string

	// rows selects the fields of [searchable].
	rows string
}

var (
	paymentSource = source{"payment", `SELECT id, account_key, reference, transaction_id, receipt AS other_name, amount, personal
		FROM ` + tables.AllPayments + ` p`}
	attemptSource = source{"attempt", `SELECT id, account_key, coalesce(nullif(order_reference, ''), reference) AS reference, transaction_id,
		reference AS other_name, amount, payer AS personal FROM payonce.declarations`}
)

// waiting selects the ids whose terms are yet to be made, newest first.
func (s source) waiting() string {
	return `SELECT id FROM payonce.search_terms WHERE kind = '` + s.kind + `' AND terms IS NULL ORDER BY id DESC`
}

// index makes the terms that are waiting. It locks them before it reads their rows,
// so that it cannot bring back a payer whom a purge has just removed.
func (s source) index(ctx context.Context, tx *pg.Tx, batch int) (int, error) {
	ids, err := pg.List[int64](ctx, tx.Query(s.waiting()+` LIMIT @batch FOR UPDATE SKIP LOCKED`, pg.Args{"batch": batch}))
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	rows, err := pg.List[searchable](ctx, tx.Query(s.rows+` WHERE id = ANY (@ids)`, pg.Args{"ids": ids}))
	if err != nil {
		return 0, err
	}
	found, terms := make([]int64, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		found[i], terms[i] = row.ID, strings.Join(row.terms(), " ")
	}
	_, err = tx.Query(`
		WITH gone AS (
			DELETE FROM payonce.search_terms WHERE kind = @kind AND id = ANY (ARRAY(SELECT unnest(@ids::bigint[]) EXCEPT SELECT unnest(@found::bigint[])))
		)
		INSERT INTO payonce.search_terms (kind, id, terms)
		SELECT @kind, id, array_to_tsvector(string_to_array(terms, ' ')) FROM unnest(@found::bigint[], @terms::text[]) made (id, terms)
		ON CONFLICT (kind, id) DO UPDATE SET terms = excluded.terms`, pg.Args{"kind": s.kind, "ids": ids, "found": found, "terms": terms}).Exec(ctx)
	return len(ids), err
}
