package refunds

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Filter selects refunds; zero fields other than AccountKeys do not narrow.
type Filter struct {
	AccountKeys   []string
	TransactionID string
	State         paytype.RefundState
	From, Until   time.Time

	// Before is the last refund of the previous page.
	Before rules.Refund

	Limit int
}

// List returns the newest refunds.
func List(ctx context.Context, q pg.DB, f Filter) ([]rules.Refund, error) {
	const at = tables.RefundCountedAt
	return pg.List[rules.Refund](ctx, q.Query(`
		SELECT * FROM `+tables.AllRefunds+` r WHERE id = ANY (ARRAY(
			SELECT page.id FROM unnest(@account_keys::text[]) AS keys (account), LATERAL (
				SELECT id, `+at+` AS at FROM payonce.refunds
				WHERE account_key = keys.account AND @state IN ('', state)
					AND (@transaction_id = '' OR payment_id = ANY (ARRAY(SELECT id FROM `+tables.AllPayments+` p WHERE transaction_id = @transaction_id)))
					AND `+at+` >= coalesce(@from::timestamptz, '-infinity') AND `+at+` < coalesce(@until::timestamptz, 'infinity')
					AND (`+at+`, id) < (coalesce(@before::timestamptz, 'infinity'), @id)
				ORDER BY at DESC, id DESC LIMIT @limit
			) page ORDER BY at DESC, id DESC LIMIT @limit))
		ORDER BY `+at+` DESC, id DESC`, pg.Args{
		"account_keys": f.AccountKeys, "from": pg.OrNull(f.From), "until": pg.OrNull(f.Until),
		"before": pg.OrNull(f.Before.CountedAt()), "id": f.Before.ID,
	}, pg.Fields(f)))
}
