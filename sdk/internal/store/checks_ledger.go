package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"
)

// SetLedgerCover records that every payment made on an account from since to
// readUntil has been read from its ledger, and hinted if it is declared. Polls of
// attempts declared after since stand down while readUntil is recent. Zero times
// say that the ledger is off.
func (q Queries) SetLedgerCover(ctx context.Context, accountKey string, since, readUntil time.Time) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.check_gates (account_key, ledger_since, ledger_read_until) VALUES (?, ?, ?)
		ON CONFLICT (account_key) DO UPDATE SET ledger_since = excluded.ledger_since, ledger_read_until = excluded.ledger_read_until`,
		accountKey, bun.NullTime{Time: since}, bun.NullTime{Time: readUntil})
	return err
}
