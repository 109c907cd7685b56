package payments

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Filter selects payments; zero fields do not narrow.
type Filter struct {
	AccountKeys     []string
	State           paytype.State
	From, Until     time.Time
	WithoutImported bool

	// PastTime and PastID are the row after which the page begins.
	PastTime time.Time
	PastID   int64

	// OldestFirst needs such a row.
	OldestFirst bool

	Limit int
}

// inState adds what an index can find the state's payments by.
func inState(state paytype.State) string {
	switch state {
	case "":
		return `true`
	case paytype.StateCredited:
		return `state = @state`
	case paytype.StateRefunded:
		return `(state = @state OR ` + tables.RefundedAfterCredit + `)
			AND id = ANY (ARRAY(SELECT payment_id FROM payonce.refunds WHERE account_key = ANY (@account_keys::text[])))`
	case paytype.StateFailed:
		return `state = @state AND status = 'failed'`
	case paytype.StateReceived:
		return `state = @state AND id = ANY (ARRAY(SELECT target_id FROM payonce.jobs WHERE kind = 'success'))`
	default:
		return `state = @state AND reason <> ''`
	}
}

// List returns a page of payments, archived ones included. It merges each
// account's first rows, so one index serves every scope.
func List(ctx context.Context, q pg.DB, f Filter) ([]rules.Payment, error) {
	const at = tables.CountedAt
	past, order, farthest := `<`, `ORDER BY `+at+` DESC, id DESC`, at+` >= coalesce((SELECT at FROM heads OFFSET @limit - 1), '-infinity')`
	if f.OldestFirst {
		past, order, farthest = `>`, `ORDER BY `+at+`, id`, at+` <= coalesce((SELECT at FROM heads OFFSET @limit - 1), 'infinity')`
	}
	ofAccount := tables.AllPayments + ` p WHERE account_key = key AND ` + inState(f.State) + ` AND NOT (@without_imported AND source = 'import')
		AND ` + at + ` >= coalesce(@from::timestamptz, '-infinity') AND ` + at + ` < coalesce(@until::timestamptz, 'infinity')
		AND (` + at + `, id) ` + past + ` (coalesce(@past_time::timestamptz, @until::timestamptz, 'infinity'), @past_id) AND ` + tables.NotSuperseded

	heads, near := `SELECT key FROM unnest(@account_keys::text[]) key`, `true`
	if len(f.AccountKeys) > f.Limit {
		// The accounts' first rows alone fill a page, so no row beyond them is on it.
		heads, near = `SELECT key, `+at+` AS at FROM unnest(@account_keys::text[]) key,
			LATERAL (SELECT claimed_at, paid_at, id FROM `+ofAccount+` `+order+` LIMIT 1) head `+order+` LIMIT @limit`, farthest
	}
	return pg.List[rules.Payment](ctx, q.Query(`
		WITH heads AS (`+heads+`)
		SELECT page.* FROM (SELECT key FROM heads) keys, LATERAL (SELECT * FROM `+ofAccount+` AND `+near+` `+order+` LIMIT @limit) page
		`+order+` LIMIT @limit`,
		pg.Args{"account_keys": f.AccountKeys, "from": pg.OrNull(f.From), "until": pg.OrNull(f.Until), "past_time": pg.OrNull(f.PastTime)}, pg.Fields(f)))
}
