package sdk

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// PastPayment is a payment that the app credited before it adopted payonce.
type PastPayment struct {
	// Account is the account's name.
	Account string `validate:"required"`

	// TransactionID makes an old webhook a duplicate.
	TransactionID string `validate:"required_without=Reference,key"`

	// Reference marks the order paid, so that any other payment of it is held.
	Reference string `validate:"key"`

	// Amount and PaidAt are optional, and only shown to people.
	Amount *Money
	PaidAt time.Time
}

// MarkSettled records past payments as credited, without running a handler, also
// if their webhook has come and is waiting. It returns how many were not settled
// before. It is idempotent: after an error, repeat it.
func (c *Client) MarkSettled(ctx context.Context, payments []PastPayment) (int, error) {
	named := make(map[string]accounts.Account)
	for i, p := range payments {
		err := valid.Struct(p)
		if _, known := named[p.Account]; err == nil && !known {
			named[p.Account], err = c.env.Accounts.Named(ctx, p.Account)
		}
		if err != nil {
			return 0, fmt.Errorf("past payment %d: %w", i, err)
		}
	}

	var marked int
	for batch := range slices.Chunk(payments, 256) {
		n, err := c.markBatch(ctx, named, batch)
		if err != nil {
			return marked, fmt.Errorf("mark payments settled: %w", err)
		}
		marked += n
	}
	return marked, nil
}

func (c *Client) markBatch(ctx context.Context, named map[string]accounts.Account, payments []PastPayment) (int, error) {
	var notices []*store.Notice
	var orders []store.PaidOrder
	for _, p := range payments {
		account := named[p.Account]
		past := Transaction{Ref: Ref{TransactionID: p.TransactionID, Reference: p.Reference}, Status: StatusSucceeded, Amount: p.Amount, PaidAt: p.PaidAt}
		orders = append(orders, store.PaidOrder{Subject: account.Subject(past.Ref), Merchant: account.Merchant})
		if p.TransactionID == "" {
			continue
		}
		claim := store.NewClaim(past, account.Merchant, SourceImport)
		claim.State = StateCredited
		notices = append(notices, &store.Notice{Claim: claim, Unlogged: true, Entry: store.Entry{
			Subject: account.Subject(past.Ref), At: c.config.Now(), Kind: EventPayment, Detail: "settled before payonce was adopted",
		}})
	}

	// Each step is safe to repeat. One transaction would make the receiver wait on
	// these claims while it waits for a handler's lock.
	verdicts, err := c.general.Record(ctx, notices)
	if err != nil {
		return 0, err
	}
	adopted, err := c.general.AdoptWaitingPayments(ctx, orders)
	if err != nil {
		return 0, err
	}
	marked, err := c.general.MarkOrdersPaid(ctx, orders)
	for _, verdict := range verdicts {
		if verdict == VerdictAccepted {
			marked++
		}
	}
	return marked + adopted, err
}
