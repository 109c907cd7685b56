package receive

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// tokenIndex is the [paytype.TokenIndex] of one account.
type tokenIndex struct {
	pool       *store.Pool
	accountKey string
}

func (t tokenIndex) FindToken(ctx context.Context, token string) (paytype.Ref, error) {
	if token == "" {
		return paytype.Ref{}, paytype.ErrNotFound
	}
	declared, found, err := t.pool.FindToken(ctx, t.accountKey, store.HashToken(token))
	if err == nil && !found {
		err = paytype.ErrNotFound
	}
	return paytype.Ref{TransactionID: declared.TransactionID, Reference: declared.Reference}, err
}
