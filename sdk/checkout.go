package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"

	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk/internal/checkout"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
	"github.com/payonce/payonce/sdk/paytype"
)

// Checkout asks a buyer to pay an order.
type Checkout struct {
	// Account is the account's name.
	Account string `validate:"required"`

	// Reference is the order. Handlers and people see it unchanged, whatever the
	// provider's own limits are.
	Reference string `validate:"required,key"`

	Amount Money

	// Total is the order's price, where Amount is only a part of it. Each part reaches
	// OnSuccess, with [Payment.Remaining]. Give the same Total with every part.
	Total Money `validate:"-"`

	// Metadata comes back on the payment. It has at most 20 keys of 40 characters, with
	// values of 500. It is kept for ever, so it should hold no secret and no personal data.
	Metadata map[string]string

	// ReturnURL is where the buyer comes back to. Coming back proves nothing: call
	// [Client.CheckOrder] there. CancelURL is for a buyer who gives up, and defaults
	// to ReturnURL. Some providers do without them, or take a mobile app's own scheme.
	ReturnURL string
	CancelURL string

	// ShopName and Description are shown to the buyer by some providers, and cut to
	// fit. They default to the shop's host and to Reference.
	ShopName    string
	Description string

	// Language is "fr", the default, or "en".
	Language string `validate:"omitempty,oneof=fr en"`

	// Payer is required by some providers. The error says which part.
	Payer Buyer

	// Method asks for one way to pay, by the provider's code for it, such as "card" at
	// PayDunya. By default the buyer chooses.
	Method string `validate:"key"`
}

// check names fields as adapters do, so that an app can match each to its form.
func (order Checkout) check() error {
	if order.Amount.Minor <= 0 {
		return valid.Error("Amount", "must be more than zero")
	}
	if order.Total != (Money{}) && (order.Total.Currency != order.Amount.Currency || order.Total.Minor < order.Amount.Minor) {
		return valid.Error("Total", "must be at least Amount, and in its currency")
	}
	return cmp.Or(checkReturn("ReturnURL", order.ReturnURL), checkReturn("CancelURL", order.CancelURL), checkMetadata(order.Metadata), checkFields(order))
}

// checkFields leaves the struct's name out of the error.
func checkFields[T Checkout | LinkRequest | OrderRef](request T) error {
	err := valid.Struct(request)
	if field, ok := errors.AsType[*FieldError](err); ok {
		_, field.Field, _ = strings.Cut(field.Field, ".")
	}
	return err
}

func checkReturn(field, address string) error {
	if address != "" && webHost(address) == "" && !weburl.App(address) {
		return valid.Error(field, "must be a whole http or https URL, or an app's, such as myshop://paid")
	}
	return nil
}

// webHost returns the host of an http or https URL, or else nothing.
func webHost(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.Hostname()
}

// forDisplay makes text that decides nothing fit to send, so that it never costs a sale.
func forDisplay(s string) string {
	return fmt.Sprintf("%.*s", text.MaxKeyLength, text.Clean(strings.TrimSpace(s), len(s)))
}

// forPrefill keeps an odd detail from blocking a payment. An email address that was cut
// would be somebody else's, so it is left out.
func forPrefill(payer Buyer) Buyer {
	email := forDisplay(payer.Email)
	if email != strings.TrimSpace(payer.Email) {
		email = ""
	}
	return Buyer{FirstName: forDisplay(payer.FirstName), LastName: forDisplay(payer.LastName), Email: email, Phone: forDisplay(payer.Phone)}
}

// Buyer is who is about to pay.
type Buyer = paytype.Buyer

// FieldError is an [ErrInvalid] that names the Field at fault and its Limit.
type FieldError = paytype.FieldError

// Link is how a buyer pays.
type Link struct {
	// URL is where to send the buyer.
	URL string

	// DeepLinks open the payment in a wallet's app, by the app's name, and QRCode is
	// a PNG image to scan. Only some providers give them.
	DeepLinks map[string]string
	QRCode    []byte

	ExpiresAt time.Time

	// TransactionID and Reference are what the provider calls this attempt. The id
	// is empty if the provider gives none until someone pays.
	TransactionID string
	Reference     string
}

// Start creates a payment at the provider, declares it, and returns its link.
//
// It is safe to repeat, from any process: the same order, account, amount, payer and method
// get the same link while that has two minutes left and has not failed. Another
// price withdraws the order's earlier attempts. A cancelled, expired or refunded
// order is opened again. Neither happens once a part is paid, and an open [PaymentLink] fixes the price.
//
// The errors to act on are [ErrInvalid], before any call; [ErrAlreadyPaid];
// [ErrCredentials]; [ErrRefused]; and [ErrUnavailable], after which it can be
// called again. If it fails, no buyer has a link from it.
func (c *Client) Start(ctx context.Context, order Checkout) (Link, error) {
	order.Amount = c.env.Accounts.InCurrency(ctx, order.Account, order.Amount)
	if order.Total != (Money{}) {
		order.Total = c.env.Accounts.InCurrency(ctx, order.Account, order.Total)
	}
	if err := order.check(); err != nil {
		return Link{}, err
	}
	account, err := c.env.Accounts.Named(ctx, order.Account)
	if err != nil {
		return Link{}, err
	}
	return c.start(ctx, account, checkout.Request{
		CreationRequest: c.creationRequest(account, order), Total: order.Total.Minor, Metadata: encodeMetadata(order.Metadata),
	})
}

func (c *Client) start(ctx context.Context, account accounts.Account, request checkout.Request) (Link, error) {
	link, err := c.counter(c.orders).Start(ctx, account, request)
	if err != nil {
		return Link{}, fmt.Errorf("start order %q: %w", request.Reference, err)
	}
	return Link(link), nil
}

func (c *Client) creationRequest(account accounts.Account, order Checkout) paytype.CreationRequest {
	request := paytype.CreationRequest{
		Reference: order.Reference, Amount: order.Amount, Payer: forPrefill(order.Payer), Method: order.Method, Lifetime: c.config.PaymentWindow,
		ReturnURL: order.ReturnURL, CancelURL: cmp.Or(order.CancelURL, order.ReturnURL), Language: cmp.Or(order.Language, "fr"),
		ShopName:    cmp.Or(forDisplay(order.ShopName), webHost(order.ReturnURL), webHost(c.config.PublicURL), account.Name),
		Description: cmp.Or(forDisplay(order.Description), order.Reference),
	}
	if c.config.PublicURL != "" {
		request.WebhookURL = strings.TrimRight(c.config.PublicURL, "/") + "/" + account.Name
	}
	return request
}

// Cancel withdraws an order and its payment link: its attempts are closed where the
// provider has a call for that, and money that still arrives is held. It is safe to repeat.
// It returns [ErrAlreadyPaid] once money has come, unless that is only some parts, which
// become a case; and [ErrUnknownOrder] for an order that was never started or declared.
func (c *Client) Cancel(ctx context.Context, order OrderRef) error {
	return c.cancel(ctx, order, Decision{})
}

func (c *Client) cancel(ctx context.Context, order OrderRef, d Decision) error {
	order, err := c.checkedOrder(order)
	if err != nil {
		return err
	}
	if !d.Scope.reaches(order.Merchant) {
		return fmt.Errorf("%w %q", ErrUnknownOrder, order.Reference)
	}
	if err := c.counter(c.orders).Cancel(ctx, order.Merchant, order.Reference, d.signed()); err != nil {
		return fmt.Errorf("cancel order %q: %w", order.Reference, err)
	}
	return nil
}

func (c *Client) counter(pool *pg.Pool) checkout.Counter {
	return checkout.Counter{Env: c.env, Pool: pool, FirstPoll: schedule.PollInterval}
}
