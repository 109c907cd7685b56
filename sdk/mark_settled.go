package sdk

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/decisions"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// PastPayment is a payment that the app credited before it adopted payonce.
type PastPayment struct {
	// Account is the account's name.
	Account string `validate:"required"`

	// TransactionID makes an old webhook a duplicate.
	TransactionID string `validate:"required_without=Reference,key"`

	// Reference marks the order paid, so that any other payment of it is held. Of an
	// order in parts, a transaction whose amount is known pays only so much.
	Reference string `validate:"key"`

	// Amount and PaidAt are optional. PaidAt dates the payment in lists.
	Amount *Money
	PaidAt time.Time
}

// MarkSettled records past payments as credited, without running a handler, also
// if their webhook has come and is waiting. It returns how many were not settled
// before. It is idempotent: after an error, repeat it.
func (c *Client) MarkSettled(ctx context.Context, payments []PastPayment) (int, error) {
	past := make([]decisions.PastPayment, len(payments))
	for i, p := range payments {
		if p.Amount != nil {
			p.Amount = new(c.env.Accounts.InCurrency(ctx, p.Account, *p.Amount))
		}
		if err := valid.Struct(p); err != nil {
			return 0, fmt.Errorf("past payment %d: %w", i, err)
		}
		past[i] = decisions.PastPayment{Account: p.Account, Transaction: Transaction{
			Ref: Ref{TransactionID: p.TransactionID, Reference: p.Reference}, Status: StatusSucceeded, Amount: p.Amount, PaidAt: p.PaidAt,
		}}
	}
	return c.desk().Adopt(ctx, past)
}
