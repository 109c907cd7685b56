package sdk

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
)

const defaultPageSize = 50

// Page is part of a list.
type Page[T Payment | Case | ClosedCase | RefusedWebhook | Refund | PaymentLink] struct {
	Items []T

	// Next is the query's Cursor for the following page; empty on the last.
	Next string

	// Previous is the Cursor for the page before, in a list of payments; empty on the first.
	Previous string
}

// PaymentQuery selects payments. Zero fields do not narrow.
type PaymentQuery struct {
	Scope Scope

	// Account is a name or a key.
	Account string

	// State as [StateRefunded] also finds the credited payments that have wholly gone back.
	State State `validate:"key"`

	// From (included) and Until (excluded) bound [Payment.CountedAt].
	From, Until time.Time

	// WithoutImported leaves out the payments of [Client.MarkSettled]. They are in
	// no sum, and without a PaidAt they are dated by their import.
	WithoutImported bool

	// Limit is the page's size, by default 50.
	Limit int `validate:"gte=0,lte=1000"`

	Cursor string
}

// Payments lists payments, newest first, archived ones included. A transaction
// that failed and then succeeded appears once.
func (c *Client) Payments(ctx context.Context, q PaymentQuery) (Page[Payment], error) {
	if err := valid.Struct(q); err != nil {
		return Page[Payment]{}, err
	}
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return Page[Payment]{}, err
	}
	known, err := c.inScope(ctx, q.Scope, q.Account)
	if err != nil {
		return Page[Payment]{}, err
	}
	limit := cmp.Or(q.Limit, defaultPageSize)
	rows, err := payments.List(ctx, c.general, payments.Filter{
		AccountKeys: accounts.Keys(known), State: q.State, From: q.From, Until: q.Until,
		WithoutImported: q.WithoutImported, PastTime: from.At, PastID: from.ID, OldestFirst: from.Back, Limit: limit + 1,
	})
	if err != nil {
		return Page[Payment]{}, fmt.Errorf("list payments: %w", err)
	}
	if from.Back && len(rows) <= limit {
		// The top was reached, and the first page is always a full one.
		q.Cursor = ""
		return c.Payments(ctx, q)
	}
	page := newPage(rows, limit, newPayment, func(row rules.Payment) cursor { return cursor{At: row.CountedAt(), ID: row.ID, Back: from.Back} })
	if q.Cursor != "" {
		turn := from
		if len(rows) > 0 {
			turn = cursor{At: rows[0].CountedAt(), ID: rows[0].ID}
		}
		turn.Back = !from.Back
		page.Previous = turn.String()
	}
	if from.Back {
		slices.Reverse(page.Items)
		page.Next, page.Previous = page.Previous, page.Next
	}
	return page, nil
}

// cursor is the row past which a page begins.
type cursor struct {
	At time.Time `json:"t"`
	ID int64     `json:"i"`

	// Back leads towards the start of the list.
	Back bool `json:"b,omitempty"`
}

func (c cursor) String() string {
	// A stored time and scalars always marshal.
	data, _ := json.Marshal(c)
	return base64.RawURLEncoding.EncodeToString(data)
}

func parseCursor(encoded string) (cursor, error) {
	var c cursor
	if encoded == "" {
		return c, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(data, &c) != nil || c.At.Year() < 1970 {
		return cursor{}, valid.Error("the cursor", "does not come from a page")
	}
	return c, nil
}

// newPage takes up to limit+1 rows; the extra one shows that there is a next page.
func newPage[R any, T Payment | Case | ClosedCase | RefusedWebhook | Refund | PaymentLink](rows []R, limit int, convert func(R) T, position func(R) cursor) Page[T] {
	var page Page[T]
	for _, row := range rows[:min(len(rows), limit)] {
		page.Items = append(page.Items, convert(row))
	}
	if len(rows) > limit {
		page.Next = position(rows[limit-1]).String()
	}
	return page
}
