package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// endingCasesOf ends the open cases of some payments, as part of a WITH. One that
// also stands for unreadable webhooks goes on, for those alone.
func endingCasesOf(paymentIDs string) string {
	theirs := `payment_id = ANY (ARRAY(` + paymentIDs + `)) AND closed_at IS NULL`
	return `ended AS (DELETE FROM payonce.cases WHERE ` + theirs + ` AND webhook_ids = '{}'),
		unread AS (UPDATE payonce.cases SET payment_id = 0, kind = 'unreadable', reason = '' WHERE ` + theirs + ` AND webhook_ids <> '{}')`
}

// KeepCase makes the case of a payment that was just written, and is locked or new, fit it.
// Another reason is another case, so that a decision about one cannot close the next.
func (tx *Tx) KeepCase(ctx context.Context, p Payment) error {
	wanted := Case{
		Subject: p.Subject, Kind: rules.CaseOf(p), Reason: p.Reason, Since: p.ClaimedAt, PaymentID: p.ID,
		Amount: p.Amount, Currency: p.Currency, DeclaredAmount: p.DeclaredAmount, DeclaredCurrency: p.DeclaredCurrency,
	}
	if p.Reason == paytype.ReasonSameMoney {
		wanted.Detail = p.SameAs
	}
	if p.State == paytype.StateDead {
		return nil // its case is its job's
	}
	kept, err := tx.Query(`
		UPDATE payonce.cases SET reference = @reference, amount = @amount, currency = @currency, declared_amount = @declared_amount, declared_currency = @declared_currency
		WHERE payment_id = @id AND closed_at IS NULL AND kind = @kind AND reason = @reason`, Args{"kind": wanted.Kind}, Fields(p)).Exec(ctx)
	if err != nil || kept > 0 {
		return err
	}
	if _, err := tx.Query(`WITH `+endingCasesOf(`SELECT @id::bigint`)+` SELECT`, Args{"id": p.ID}).Exec(ctx); err != nil || wanted.Kind == "" {
		return err
	}
	if wanted.Kind == paytype.CaseUnconfirmed {
		if joined, err := tx.joinWebhookCases(ctx, p); err != nil || joined {
			return err
		}
	}
	return tx.OpenCase(ctx, wanted)
}

// joinWebhookCases makes one case of an unconfirmed payment and the unreadable webhooks
// that named it, under the id of the first. It reports false if there are none.
func (tx *Tx) joinWebhookCases(ctx context.Context, p Payment) (bool, error) {
	joined, err := tx.Query(`
		WITH named AS (
			SELECT number, webhook_ids FROM payonce.cases
			WHERE transaction_id = @transaction_id AND account_key = @account_key AND (@transaction_id <> '' OR (reference = @reference AND @reference <> '')) AND closed_at IS NULL
				AND (kind = 'unreadable' OR payment_id = @id)
			FOR UPDATE
		), oldest AS (
			SELECT min(number) AS number FROM named HAVING bool_or(webhook_ids <> '{}')
		), others AS (
			DELETE FROM payonce.cases WHERE number IN (SELECT number FROM named) AND number > (TABLE oldest)
		)
		UPDATE payonce.cases SET payment_id = @id, kind = 'unconfirmed', reason = @reason, amount = @amount, currency = @currency, declared_amount = @declared_amount, declared_currency = @declared_currency,
			webhook_ids = ARRAY(SELECT unnest(webhook_ids) FROM named ORDER BY 1)
		WHERE number = (TABLE oldest)`, Fields(p)).Exec(ctx)
	return joined > 0, err
}
