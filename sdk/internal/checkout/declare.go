package checkout

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// Through runs a statement in a transaction of the app's, and scans its one row.
type Through func(ctx context.Context, statement string, dest ...any) error

// Declare stores an attempt through conn, or through the pool if conn is nil, and asks
// for polling from firstPoll. It returns the stored attempt's reference, amount
// and token hash, which differ from these if it was declared otherwise before.
// That is no SQL error, so the caller's transaction stays usable.
//
// Declaring again without a transaction id restarts the window: it is the only
// sign of a new attempt that such protocols give.
func Declare(ctx context.Context, pool *pg.Pool, conn Through, attempt rules.Attempt, firstPoll time.Time, trace string) (rules.Attempt, error) {
	stored := attempt
	err := scanThrough(ctx, conn, pool.Hot(`
		WITH declared AS (
			INSERT INTO payonce.declarations AS d (account_key, account, merchant, transaction_id, reference,
				amount, currency, token_hash, data, declared_at, expires_at)
			VALUES (@account_key, @account, @merchant, @transaction_id, @reference, @amount, @currency, @token_hash, @data, @declared_at, @expires_at)
			ON CONFLICT (transaction_id, by_reference, account_key) DO UPDATE
			SET declared_at = excluded.declared_at, expires_at = excluded.expires_at, data = excluded.data,
				lapsed_at = NULL, withdrawn_at = NULL, closed_at = NULL
			WHERE d.transaction_id = '' AND d.order_reference = '' AND d.amount = excluded.amount AND d.currency = excluded.currency
				AND excluded.token_hash IN ('', d.token_hash)
			RETURNING *
		)
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		SELECT account_key, account, transaction_id, reference, 'declaration', @first_poll, @trace FROM declared
		RETURNING true`, pg.Args{"first_poll": firstPoll, "trace": trace}, pg.Fields(attempt)), new(bool))
	if !errors.Is(err, sql.ErrNoRows) {
		return stored, err
	}

	byReference := ""
	if attempt.TransactionID == "" {
		byReference = attempt.Reference
	}
	// The reference comes back in hex too, as the app's session may have any encoding.
	var hexReference string
	err = scanThrough(ctx, conn, pool.Hot(`
		SELECT encode(convert_to(coalesce(nullif(order_reference, ''), reference), 'UTF8'), 'hex'), amount, currency, token_hash
		FROM payonce.declarations WHERE transaction_id = @transaction_id AND by_reference = @by_reference AND account_key = @account_key`,
		pg.Args{"transaction_id": attempt.TransactionID, "by_reference": byReference, "account_key": attempt.AccountKey}), &hexReference, &stored.Amount, &stored.Currency, &stored.TokenHash)
	if err != nil {
		return stored, err
	}
	reference, err := hex.DecodeString(hexReference)
	stored.Reference = string(reference)
	return stored, err
}

// scanThrough runs a statement through the app's conn, or through its own pool if conn is nil.
func scanThrough(ctx context.Context, conn Through, s pg.Statement, dest ...any) error {
	if conn == nil {
		return s.Scan(ctx, dest...)
	}
	return conn(ctx, s.Portable(), dest...)
}
