package sdk

import (
	"cmp"
	"context"
	"fmt"

	"github.com/payonce/payonce/sdk/internal/health"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// WebhookQuery selects webhooks. Zero fields do not narrow.
type WebhookQuery struct {
	Scope Scope

	// Account is a name or a key.
	Account string

	// Limit is the page's size, by default 50.
	Limit int `validate:"gte=0,lte=1000"`

	Cursor string
}

// RefusedWebhook is a request that was not answered 200. Anyone may have sent it,
// so the payment that it names is only its sender's word.
type RefusedWebhook struct {
	Event

	// Requests is above 1 for a count of those that were past the flood cap.
	Requests int
}

// RefusedWebhooks lists those outside the archive, newest first. Requests to an
// unknown account are included only if the query names no merchant or account.
func (c *Client) RefusedWebhooks(ctx context.Context, q WebhookQuery) (Page[RefusedWebhook], error) {
	if err := valid.Struct(q); err != nil {
		return Page[RefusedWebhook]{}, err
	}
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return Page[RefusedWebhook]{}, err
	}
	keys, err := c.keysInScope(ctx, q.Scope, q.Account)
	if err != nil {
		return Page[RefusedWebhook]{}, err
	}
	limit := cmp.Or(q.Limit, defaultPageSize)
	rows, err := health.Refusals(ctx, c.general, keys, from.At, from.ID, limit+1)
	if err != nil {
		return Page[RefusedWebhook]{}, fmt.Errorf("list refused webhooks: %w", err)
	}
	return newPage(rows, limit, newRefusedWebhook, func(row health.Refusal) cursor { return cursor{At: row.At, ID: row.ID} }), nil
}

func newRefusedWebhook(row health.Refusal) RefusedWebhook {
	event := newEvent(row.Subject, row.At, row.Kind, row.Verdict, row.Detail)
	event.Request = newLoggedRequest(row.Entry)
	return RefusedWebhook{Event: event, Requests: int(row.Requests)}
}
