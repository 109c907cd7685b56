package store

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/paytype"
)

// Finding is a case that is not the state of a payment, a job or a webhook.
type Finding struct {
	// Key says what it is about, such as "refund:12". An account has one finding per key.
	Key string

	Subject
	Kind             paytype.CaseKind
	Reason           paytype.Reason
	Detail           string
	Amount           int64
	Currency         string
	DeclaredAmount   int64
	DeclaredCurrency string
	Since            time.Time

	// Silent keeps it from OnCase.
	Silent bool
}

// OpenCase opens a finding, or brings its description up to date. One that a
// person has dismissed stays so.
func (q Queries) OpenCase(ctx context.Context, f Finding) error {
	_, err := q.exec(ctx, `
		INSERT INTO payonce.findings (key, account_key, account, transaction_id, reference, kind, reason, detail,
			amount, currency, declared_amount, declared_currency, since, silent)
		VALUES (?0, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
		ON CONFLICT (key, account_key) DO UPDATE
		SET kind = ?5, reason = ?6, detail = ?7, amount = ?8, currency = ?9, declared_amount = ?10, declared_currency = ?11`,
		f.Key, f.AccountKey, f.Account, f.TransactionID, f.Reference, f.Kind, f.Reason, f.Detail,
		f.Amount, f.Currency, f.DeclaredAmount, f.DeclaredCurrency, f.Since, f.Silent)
	return err
}

// CloseCase forgets a finding that no longer holds, if there is one.
func (q Queries) CloseCase(ctx context.Context, accountKey, key string) error {
	_, err := q.exec(ctx, `DELETE FROM payonce.findings WHERE key = ? AND account_key = ?`, key, accountKey)
	return err
}

// SetFindingOpen dismisses a finding, or undoes that. It reports false if it was so already, or is gone.
func (tx *Tx) SetFindingOpen(ctx context.Context, id int64, open bool) (bool, error) {
	changed, err := tx.exec(ctx, `UPDATE payonce.findings SET open = ?1 WHERE id = ?0 AND open <> ?1`, id, open)
	return changed == 1, err
}
