package checkout

import (
	"context"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// beginAttempt stores an attempt that its provider has yet to create, under a lease.
func beginAttempt(ctx context.Context, tx *pg.Tx, attempt rules.Attempt, buyer paytype.Buyer, lease time.Duration) error {
	payer := paytype.Payer{Name: strings.TrimSpace(buyer.FirstName + " " + buyer.LastName), Phone: buyer.Phone, Email: buyer.Email}
	return tx.Hot(`
		INSERT INTO payonce.declarations (account_key, account, merchant, transaction_id, reference, order_reference, payer_hash,
			amount, currency, token_hash, data, metadata, declared_at, expires_at, leased_until, payer)
		VALUES (@account_key, @account, @merchant, '', @reference, @order_reference, @payer_hash, @amount, @currency, '', 'null', @metadata,
			@declared_at, @expires_at, clock_timestamp() + make_interval(secs => @lease), @payer)`,
		pg.Args{"lease": lease.Seconds(), "payer": claim.EncodePersonal(payer, nil)}, pg.Fields(attempt)).Run(ctx)
}

// startedAttempt finds an attempt by its reference which, unlike its id, no restore gives out again.
const startedAttempt = `reference = @reference AND order_reference || '' <> ''`

// creating reports whether a started attempt is still under its lease.
func creating(ctx context.Context, q pg.DB, reference string) (bool, error) {
	_, creating, err := pg.First[bool](ctx, q.Query(`
		SELECT true FROM payonce.declarations WHERE `+startedAttempt+` AND leased_until > clock_timestamp()`, pg.Args{"reference": reference}))
	return creating, err
}

// endLease lets others start the order again, after an attempt came to nothing.
func endLease(ctx context.Context, q pg.DB, reference string) error {
	return q.Query(`UPDATE payonce.declarations SET leased_until = NULL WHERE `+startedAttempt, pg.Args{"reference": reference}).Run(ctx)
}

// saveMetadata replaces that of an attempt which is given out again.
func saveMetadata(ctx context.Context, tx *pg.Tx, reference, metadata string) error {
	return tx.Query(`UPDATE payonce.declarations SET metadata = @metadata WHERE `+startedAttempt, pg.Args{"reference": reference, "metadata": metadata}).Run(ctx)
}

// attemptUpdate ends a started attempt's lease, and stores what its provider returned.
const attemptUpdate = `
	UPDATE payonce.declarations
	SET leased_until = NULL, transaction_id = @transaction_id, token_hash = @token_hash, data = @data, link = @link, declared_at = @declared_at,
		expires_at = @expires_at
	WHERE ` + startedAttempt

// saveAttempt saves a started attempt whose link no buyer will have.
func saveAttempt(ctx context.Context, tx *pg.Tx, attempt rules.Attempt) error {
	return tx.Query(attemptUpdate, pg.Fields(attempt)).Run(ctx)
}

// reopening is followed by the order to open again.
const reopening = `UPDATE payonce.orders SET paid = false, paid_by = 0, expired = false, cancelled = false WHERE (paid OR expired OR cancelled) AND `

// offerAttempt saves an attempt whose link is about to be given out, asks for
// polling from firstPoll, and opens its locked order again.
func offerAttempt(ctx context.Context, tx *pg.Tx, attempt rules.Attempt, firstPoll time.Time, trace string) error {
	return tx.Hot(`
		WITH saved AS (`+attemptUpdate+`), reopened AS (
			`+reopening+`reference = @order_reference AND merchant = @merchant
		)
		INSERT INTO payonce.check_requests (account_key, account, transaction_id, reference, cause, due_at, trace)
		VALUES (@account_key, @account, @transaction_id, @reference, 'declaration', @first_poll, @trace)`,
		pg.Args{"first_poll": firstPoll, "trace": trace}, pg.Fields(attempt)).Run(ctx)
}
