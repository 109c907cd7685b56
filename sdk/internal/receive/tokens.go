package receive

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// tokenIndex is the [paytype.TokenIndex] of one account.
type tokenIndex struct {
	pool       *pg.Pool
	accountKey string
}

func (t tokenIndex) FindToken(ctx context.Context, token string) (paytype.Ref, error) {
	if token == "" {
		return paytype.Ref{}, paytype.ErrNotFound
	}
	declared, found, err := findToken(ctx, t.pool, t.accountKey, rules.HashToken(token))
	if err == nil && !found {
		err = paytype.ErrNotFound
	}
	return paytype.Ref{TransactionID: declared.TransactionID, Reference: declared.Reference}, err
}

// findToken returns the account's declared payment that holds a token.
func findToken(ctx context.Context, q pg.DB, accountKey, tokenHash string) (rules.Subject, bool, error) {
	return pg.First[rules.Subject](ctx, q.Hot(`
		SELECT transaction_id, reference FROM payonce.declarations
		WHERE token_hash = @token_hash AND token_hash <> '' AND account_key || '' = @account_key ORDER BY declared_at DESC LIMIT 1`,
		pg.Args{"token_hash": tokenHash, "account_key": accountKey}))
}
