package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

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
		return `state = ?1`
	case paytype.StateFailed:
		return `state = ?1 AND status = 'failed'`
	case paytype.StateReceived:
		return `state = ?1 AND id = ANY (ARRAY(SELECT target_id FROM payonce.jobs WHERE kind = 'success'))`
	default:
		return `state = ?1 AND reason <> ''`
	}
}

// Payments returns a page of payments, archived ones included. It merges each
// account's first rows, so one index serves every scope.
func (q Queries) Payments(ctx context.Context, f PaymentFilter) ([]Payment, error) {
	past, order, farthest := `<`, `ORDER BY claimed_at DESC, id DESC`, `claimed_at >= coalesce((SELECT claimed_at FROM heads OFFSET ?6 - 1), '-infinity')`
	if f.OldestFirst {
		past, order, farthest = `>`, `ORDER BY claimed_at, id`, `claimed_at <= coalesce((SELECT claimed_at FROM heads OFFSET ?6 - 1), 'infinity')`
	}
	ofAccount := allPayments + ` p WHERE account_key = key AND ` + inState(f.State) + ` AND NOT (?7 AND source = 'import')
		AND claimed_at >= coalesce(?2::timestamptz, '-infinity') AND claimed_at < coalesce(?3::timestamptz, 'infinity')
		AND (claimed_at, id) ` + past + ` (coalesce(?4::timestamptz, ?3::timestamptz, 'infinity'), ?5) AND ` + notSuperseded

	heads, near := `SELECT key FROM unnest(?0::text[]) key`, `true`
	if len(f.AccountKeys) > f.Limit {
		// The accounts' first rows alone fill a page, so no row beyond them is on it.
		heads, near = `SELECT key, claimed_at FROM unnest(?0::text[]) key,
			LATERAL (SELECT claimed_at, id FROM `+ofAccount+` `+order+` LIMIT 1) head `+order+` LIMIT ?6`, farthest
	}
	return list[Payment](ctx, q.raw(`
		WITH heads AS (`+heads+`)
		SELECT page.* FROM (SELECT key FROM heads) keys, LATERAL (SELECT * FROM `+ofAccount+` AND `+near+` `+order+` LIMIT ?6) page
		`+order+` LIMIT ?6`,
		array(f.AccountKeys), f.State, bun.NullTime{Time: f.From}, bun.NullTime{Time: f.Until},
		bun.NullTime{Time: f.PastTime}, f.PastID, f.Limit, f.WithoutImported))
}
