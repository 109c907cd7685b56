package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/payonce/payonce/cmd/payonce/internal/server/wire"
	"github.com/payonce/payonce/sdk"
)

func (a *api) addLinks() {
	route(a, huma.Operation{
		OperationID: "create-link", Method: http.MethodPost, Path: "/v1/links", DefaultStatus: http.StatusCreated,
		Summary: "Get an order's payment link, a lasting page on which the buyer chooses how to pay",
		Description: "Safe to repeat: the same amount and minimum_part get the same link, with any other field updated. " +
			"Another price gets 409 while that link is open. Cancelling the order cancels its link.",
	}, a.createLink)
	route(a, huma.Operation{OperationID: "list-links", Method: http.MethodGet, Path: "/v1/links", Summary: "List payment links, newest first"}, a.links)
}

type linkRequest struct {
	Reference   string            `json:"reference" doc:"The shop's order number" example:"ORD-1042"`
	Amount      amount            `json:"amount"`
	Description string            `json:"description" doc:"Shown to whoever has the link"`
	MinimumPart *amount           `json:"minimum_part,omitempty" doc:"Allows parts of at least so much. They send payment.part_credited and order.paid, never payment.succeeded"`
	Accounts    []string          `json:"accounts,omitempty" nullable:"false" doc:"Those to offer, in this order. If absent or empty, all of the merchant's, without its test accounts if it has a live one"`
	ExpiresAt   time.Time         `json:"expires_at,omitzero" doc:"By default the link has no date"`
	ReturnURL   string            `json:"return_url,omitempty" doc:"The page's way back to the shop"`
	Metadata    map[string]string `json:"metadata,omitempty" doc:"As in a checkout, for each of the link's payments"`
}

type paymentLink struct {
	URL         string            `json:"url" doc:"Send it to the buyer. It shows the order to whoever has it"`
	Reference   string            `json:"reference"`
	State       string            `json:"state" doc:"open, paid, refunded, cancelled or expired"`
	Amount      *wire.Money       `json:"amount"`
	Remaining   *wire.Money       `json:"remaining" doc:"What is still to pay"`
	MinimumPart *wire.Money       `json:"minimum_part,omitempty"`
	Description string            `json:"description"`
	Accounts    []string          `json:"accounts,omitempty" nullable:"false" doc:"Absent if it offers them all"`
	ReturnURL   string            `json:"return_url,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	CreatedAt   time.Time         `json:"created_at"`
	ExpiresAt   time.Time         `json:"expires_at,omitzero"`
}

func (a *api) createLink(ctx context.Context, caller merchant, in *struct{ Body linkRequest }) (paymentLink, error) {
	r := in.Body
	if err := checkAddressable(r.Reference); err != nil {
		return paymentLink{}, err
	}
	for _, account := range r.Accounts {
		if err := a.owns(caller, account); err != nil {
			return paymentLink{}, err
		}
	}
	created, err := a.Client.CreateLink(ctx, sdk.LinkRequest{
		Merchant: string(caller), Scope: caller.scope(), Reference: r.Reference, Amount: r.Amount.money(), MinimumPart: r.MinimumPart.orZero(),
		Description: r.Description, Accounts: r.Accounts, ExpiresAt: r.ExpiresAt, ReturnURL: r.ReturnURL, Metadata: r.Metadata,
	})
	return a.newPaymentLink(created), err
}

type linkFilter struct {
	Paging
	Reference string `query:"reference"`
}

func (a *api) links(ctx context.Context, caller merchant, in *linkFilter) (page[paymentLink], error) {
	found, err := a.Client.Links(ctx, sdk.LinkQuery{Scope: caller.scope(), Reference: in.Reference, Limit: in.Limit, Cursor: in.Cursor})
	return page[paymentLink]{wire.List(found.Items, a.newPaymentLink), found.Next}, err
}

func (a *api) newPaymentLink(l sdk.PaymentLink) paymentLink {
	return paymentLink{
		URL: l.URL, Reference: l.Reference, State: string(l.State), Description: l.Description, Accounts: wire.List(l.AccountKeys, a.accountName),
		Amount: wire.NewMoney(l.Amount), Remaining: wire.NewMoney(l.Remaining), MinimumPart: wire.NewMoney(l.MinimumPart),
		ReturnURL: l.ReturnURL, Metadata: l.Metadata, CreatedAt: l.CreatedAt.UTC(), ExpiresAt: l.ExpiresAt.UTC(),
	}
}

// accountName falls back on the key for an account that has left the file.
func (a *api) accountName(key string) string {
	for name, account := range a.Accounts {
		if cmp.Or(account.Key, name) == key {
			return name
		}
	}
	return key
}
