package accounts

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// Vault is a [paytype.TokenVault]. It holds a lease, not a connection, while an adapter logs in.
type Vault struct{ Pool *pg.Pool }

// Update implements [paytype.TokenVault].
func (v Vault) Update(ctx context.Context, name string, change func(context.Context, []byte) ([]byte, error)) error {
	lease := rand.Text()
	sealed, err := v.awaitLease(ctx, name, lease)
	if err != nil {
		return err
	}
	changed, changeErr := change(ctx, sealed)

	// A login is worth keeping even if the caller has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pg.Timeout)
	defer cancel()
	_, err = v.Pool.Query(`
		UPDATE payonce.tokens SET sealed = coalesce(nullif(@changed::bytea, ''), sealed), leased_until = '-infinity'
		WHERE name = @name AND lease = @lease`, pg.Args{"name": name, "lease": lease, "changed": changed}).Exec(ctx)
	return errors.Join(changeErr, err)
}

// awaitLease returns the sealed token once nobody else holds its lease.
func (v Vault) awaitLease(ctx context.Context, name, lease string) ([]byte, error) {
	for {
		row, leased, err := pg.First[struct{ Sealed []byte }](ctx, v.Pool.Query(`
			INSERT INTO payonce.tokens AS t (name, lease, leased_until) VALUES (@name, @lease, clock_timestamp() + interval '12 seconds')
			ON CONFLICT (name) DO UPDATE SET lease = excluded.lease, leased_until = excluded.leased_until
			WHERE t.leased_until < clock_timestamp()
			RETURNING sealed`, pg.Args{"name": name, "lease": lease}))
		if err != nil || leased {
			return row.Sealed, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
