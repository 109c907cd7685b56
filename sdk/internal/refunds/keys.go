package refunds

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// reserveKey refuses a key that names a refund of the merchant. Another transaction
// that wants the same key waits until this one has ended.
func (l *Locked) reserveKey(ctx context.Context, key string) error {
	args := pg.Args{"merchant": l.Payment.Merchant, "key": key, "digest": rules.KeyDigest(key)}
	if err := l.tx.Query(`SELECT pg_advisory_xact_lock(hashtextextended(concat_ws(' ', 'refund key', @merchant::text, @key::text), 0))`,
		args).Run(ctx); err != nil {
		return err
	}
	taken, _, err := pg.First[bool](ctx, l.tx.Query(`
		SELECT count(*) > 0 FROM payonce.refunds r JOIN payonce.accounts a ON a.key = r.account_key
		WHERE (r.key = @key OR string_to_array(r.request_keys, ' ') @> ARRAY[@digest::text]) AND a.merchant = @merchant`, args))
	if taken {
		return fmt.Errorf("payment %.80q %w: the key %.80q names a refund of another payment; give a new key", l.Payment.TransactionID, paytype.ErrNotRefundable, key)
	}
	return err
}
