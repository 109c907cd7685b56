package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// PaymentFilter selects payments; zero fields do not narrow.
type PaymentFilter struct {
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
	case paytype.StateFailed:
		return `state = @state AND status = 'failed'`
	case paytype.StateReceived:
		return `state = @state AND id = ANY (ARRAY(SELECT target_id FROM payonce.jobs WHERE kind = 'success'))`
	default:
		return `state = @state AND reason <> ''`
	}
}

// Payments returns a page of payments, archived ones included. It merges each
// account's first rows, so one index serves every scope.
func (q Queries) Payments(ctx context.Context, f PaymentFilter) ([]Payment, error) {
	past, order, farthest := `<`, `ORDER BY claimed_at DESC, id DESC`, `claimed_at >= coalesce((SELECT claimed_at FROM heads OFFSET @limit - 1), '-infinity')`
	if f.OldestFirst {
		past, order, farthest = `>`, `ORDER BY claimed_at, id`, `claimed_at <= coalesce((SELECT claimed_at FROM heads OFFSET @limit - 1), 'infinity')`
	}
	ofAccount := AllPayments + ` p WHERE account_key = key AND ` + inState(f.State) + ` AND NOT (@without_imported AND source = 'import')
		AND claimed_at >= coalesce(@from::timestamptz, '-infinity') AND claimed_at < coalesce(@until::timestamptz, 'infinity')
		AND (claimed_at, id) ` + past + ` (coalesce(@past_time::timestamptz, @until::timestamptz, 'infinity'), @past_id) AND ` + NotSuperseded

	heads, near := `SELECT key FROM unnest(@account_keys::text[]) key`, `true`
	if len(f.AccountKeys) > f.Limit {
		// The accounts' first rows alone fill a page, so no row beyond them is on it.
		heads, near = `SELECT key, claimed_at FROM unnest(@account_keys::text[]) key,
			LATERAL (SELECT claimed_at, id FROM `+ofAccount+` `+order+` LIMIT 1) head `+order+` LIMIT @limit`, farthest
	}
	return List[Payment](ctx, q.Query(`
		WITH heads AS (`+heads+`)
		SELECT page.* FROM (SELECT key FROM heads) keys, LATERAL (SELECT * FROM `+ofAccount+` AND `+near+` `+order+` LIMIT @limit) page
		`+order+` LIMIT @limit`,
		Args{"account_keys": f.AccountKeys, "from": OrNull(f.From), "until": OrNull(f.Until), "past_time": OrNull(f.PastTime)}, Fields(f)))
}
