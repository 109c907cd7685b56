package cases

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// EndingOfPayments ends the open cases of some payments, as part of a WITH. One that
// also stands for unreadable webhooks goes on, for those alone.
func EndingOfPayments(paymentIDs string) string {
	theirs := `payment_id = ANY (ARRAY(` + paymentIDs + `)) AND closed_at IS NULL`
	return `ended AS (DELETE FROM payonce.cases WHERE ` + theirs + ` AND webhook_ids = '{}'),
		unread AS (UPDATE payonce.cases SET payment_id = 0, kind = 'unreadable', reason = '' WHERE ` + theirs + ` AND webhook_ids <> '{}')`
}

// FitPayment makes the case of a payment that was just written, and is locked or new, fit it.
// Another reason is another case, so that a decision about one cannot close the next.
func FitPayment(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	wanted := Case{
		Subject: p.Subject, Kind: rules.CaseOf(p), Reason: p.Reason, Since: p.ClaimedAt, PaymentID: p.ID,
		Amount: p.Amount, Currency: p.Currency, DeclaredAmount: p.DeclaredAmount, DeclaredCurrency: p.DeclaredCurrency,
	}
	switch p.Reason {
	case paytype.ReasonSameMoney:
		wanted.Detail = p.SameAs
	case paytype.ReasonHandlerHeld:
		wanted.Detail = p.HandlerHold
	}
	if p.State == paytype.StateDead {
		return nil // its case is its job's
	}
	kept, err := tx.Query(`
		UPDATE payonce.cases SET reference = @reference, amount = @amount, currency = @currency, declared_amount = @declared_amount,
			declared_currency = @declared_currency
		WHERE payment_id = @id AND closed_at IS NULL AND kind = @kind AND reason = @reason`, pg.Args{"kind": wanted.Kind}, pg.Fields(p)).Exec(ctx)
	if err != nil || kept > 0 {
		return err
	}
	if _, err := tx.Query(`WITH `+EndingOfPayments(`SELECT @id::bigint`)+` SELECT`, pg.Args{"id": p.ID}).Exec(ctx); err != nil || wanted.Kind == "" {
		return err
	}
	if wanted.Kind == paytype.CaseUnconfirmed {
		if joined, err := JoinWebhooks(ctx, tx, p); err != nil || joined {
			return err
		}
	}
	return Open(ctx, tx, wanted)
}

// ExplainUnconfirmed says why a payment is unconfirmed, unless its case does already.
func ExplainUnconfirmed(ctx context.Context, tx *pg.Tx, s rules.Subject, detail string) error {
	return tx.Query(`
		UPDATE payonce.cases SET detail = @detail
		WHERE transaction_id = @transaction_id AND account_key = @account_key AND (@transaction_id <> '' OR reference = @reference)
			AND closed_at IS NULL AND kind = 'unconfirmed' AND detail = ''`, pg.Args{"detail": detail}, pg.Fields(s)).Run(ctx)
}

// JoinWebhooks makes one case of an unconfirmed payment and the unreadable webhooks
// that named it, under the id of the first. It reports false if there are none.
func JoinWebhooks(ctx context.Context, tx *pg.Tx, p rules.Payment) (bool, error) {
	joined, err := tx.Query(`
		WITH named AS (
			SELECT number, webhook_ids FROM payonce.cases
			WHERE transaction_id = @transaction_id AND account_key = @account_key
				AND (@transaction_id <> '' OR (reference = @reference AND @reference <> '')) AND closed_at IS NULL
				AND (kind = 'unreadable' OR payment_id = @id)
			FOR UPDATE
		), oldest AS (
			SELECT min(number) AS number FROM named HAVING bool_or(webhook_ids <> '{}')
		), others AS (
			DELETE FROM payonce.cases WHERE number IN (SELECT number FROM named) AND number > (TABLE oldest)
		)
		UPDATE payonce.cases SET payment_id = @id, kind = 'unconfirmed', reason = @reason, amount = @amount, currency = @currency,
			declared_amount = @declared_amount, declared_currency = @declared_currency,
			webhook_ids = ARRAY(SELECT unnest(webhook_ids) FROM named ORDER BY 1)
		WHERE number = (TABLE oldest)`, pg.Fields(p)).Exec(ctx)
	return joined > 0, err
}
