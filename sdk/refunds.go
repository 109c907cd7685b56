package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// RefundRequest is a decision to give a whole payment back through its provider.
type RefundRequest struct {
	Decision

	// Account is a name or a key.
	Account       string `validate:"required,key"`
	TransactionID string `validate:"required,key"`

	// Key, if set, names this request. Repeating it returns the refund as it stands,
	// and never has the provider asked again.
	Key string `validate:"key"`

	// UniqueKey refuses a Key that names a refund of another of the merchant's
	// payments, as befits the idempotency key of an HTTP API.
	UniqueKey bool
}

// Refund reserves a whole payment and returns. A worker then calls the provider;
// [Client.Refunds] tells how that ended. However often Refund is called, the money
// goes back once: a later call returns the same refund, and has the provider asked
// again if it refused or did not answer, unless it repeats a Key. A refusal is a case.
//
// It returns [ErrUnsupported] where [Client.CanRefund] is false, and
// [ErrNotRefundable] once the payment has any other refund.
func (c *Client) Refund(ctx context.Context, r RefundRequest) (Refund, error) {
	if err := valid.Struct(r); err != nil {
		return Refund{}, err
	}
	payment, err := c.paymentInScope(ctx, r.Scope, r.Account, r.TransactionID)
	if err != nil {
		return Refund{}, err
	}
	return decidedRefund(c.refundDesk(r.UniqueKey && r.Key != "").Request(ctx, payment, r.signed(), r.Key))
}

// CanRefund reports whether the provider of the account with this key has a refund
// call, so that [Client.Refund] is worth offering. Where that cannot be told, it is true.
func (c *Client) CanRefund(ctx context.Context, accountKey string) bool {
	return !errors.Is(c.refundDesk(false).CheckCall(ctx, accountKey), ErrUnsupported)
}

// RefundRecord is a person's word that money has gone back.
type RefundRecord struct {
	Decision

	// Account is a name or a key.
	Account       string `validate:"required,key"`
	TransactionID string `validate:"required,key"`

	// Amount is nil for all that is left. If the payment's own amount is unknown,
	// it is required, and taken for the whole.
	Amount *Money

	// Key tells a payment's refunds apart. Only a second refund needs one: without it,
	// the same person is taken to repeat the first, and another gets [ErrNotRefundable].
	Key string `validate:"key"`

	// UniqueKey is as in [RefundRequest].
	UniqueKey bool

	// OutsideProvider means that the money went back in cash, say, or as a new
	// transfer. Otherwise the provider's books are expected to list the refund.
	OutsideProvider bool
}

// RecordRefund keeps a refund that was made elsewhere, at any provider and of any
// part. It moves no money. The same Key again changes nothing, and a refund that
// the ledger has shown is not counted twice: both are a [Refund.Repeat].
// Recording a [RefundUnanswered] settles it.
func (c *Client) RecordRefund(ctx context.Context, r RefundRecord) (Refund, error) {
	if err := valid.Struct(r); err != nil {
		return Refund{}, err
	}
	if r.Amount != nil && r.Amount.Minor == 0 {
		return Refund{}, valid.Error("RefundRecord.Amount", "must be above 0")
	}
	payment, err := c.paymentInScope(ctx, r.Scope, r.Account, r.TransactionID)
	if err != nil {
		return Refund{}, err
	}
	return decidedRefund(c.refundDesk(r.UniqueKey && r.Key != "").Record(ctx, payment, r.signed(), rules.Record{Key: cmp.Or(r.Key, rules.DefaultKey), Amount: r.Amount, Outside: r.OutsideProvider}))
}

func decidedRefund(outcome refunds.Outcome, err error) (Refund, error) {
	if err != nil {
		return Refund{}, err
	}
	r := newRefund(outcome.Refund)
	r.Repeat = outcome.Repeat
	return r, nil
}

func (c *Client) refundDesk(uniqueKeys bool) refunds.Desk {
	return refunds.Desk{Env: c.env, Pool: c.general, MerchantWideKeys: uniqueKeys}
}

// paymentInScope prefers the account with that key to one that has had it as a name.
func (c *Client) paymentInScope(ctx context.Context, scope Scope, account, transactionID string) (rules.Subject, error) {
	known, err := c.inScope(ctx, scope, account)
	if err != nil {
		return rules.Subject{}, err
	}
	keys := accounts.Keys(known)
	if !slices.Contains(keys, account) {
		if len(keys) > 1 {
			return rules.Subject{}, valid.Error(fmt.Sprintf("account %q", account), fmt.Sprintf("has named several keys; give one of %q", keys))
		}
		account = keys[0]
	}
	return rules.Subject{AccountKey: account, TransactionID: transactionID}, nil
}

// RefundQuery selects refunds. Zero fields do not narrow.
type RefundQuery struct {
	Scope Scope

	// Account is a name or a key.
	Account string

	TransactionID string      `validate:"key"`
	State         RefundState `validate:"key"`

	// From (included) and Until (excluded) bound [Refund.CountedAt].
	From, Until time.Time

	// Limit is the page's size, by default 50.
	Limit int `validate:"gte=0,lte=1000"`

	Cursor string
}

// Refunds lists refunds, newest first, those of archived payments included.
func (c *Client) Refunds(ctx context.Context, q RefundQuery) (Page[Refund], error) {
	if err := valid.Struct(q); err != nil {
		return Page[Refund]{}, err
	}
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return Page[Refund]{}, err
	}
	known, err := c.inScope(ctx, q.Scope, q.Account)
	if err != nil {
		return Page[Refund]{}, err
	}
	limit := cmp.Or(q.Limit, defaultPageSize)
	rows, err := refunds.List(ctx, c.general, refunds.Filter{
		AccountKeys: accounts.Keys(known), TransactionID: q.TransactionID, State: q.State, From: q.From, Until: q.Until,
		Before: rules.Refund{RequestedAt: from.At, ID: from.ID}, Limit: limit + 1,
	})
	if err != nil {
		return Page[Refund]{}, fmt.Errorf("list refunds: %w", err)
	}
	return newPage(rows, limit, newRefund, func(row rules.Refund) cursor { return cursor{At: row.CountedAt(), ID: row.ID} }), nil
}
