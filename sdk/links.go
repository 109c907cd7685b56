package sdk

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/checkout"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// LinkSettings describe an installation's payment links.
type LinkSettings struct {
	// URL is where buyers reach the handler of package paypage: "https://shop.example/pay".
	URL string `validate:"omitempty,http_url,excludesall=?#"`

	// StaffMayAllowParts lets a person, in the console or on the command line, make a
	// link that is paid in parts. Set it once the success handler minds [Payment.Remaining].
	StaffMayAllowParts bool
}

// LinkRequest asks for a [PaymentLink].
type LinkRequest struct {
	// Merchant may be left out like [OrderRef.Merchant], or if Accounts names one of its accounts.
	Merchant string `validate:"key"`

	// Reference is the order.
	Reference string `validate:"required,key"`

	// Amount is the order's price.
	Amount Money

	// MinimumPart lets the buyer pay in parts of at least so much; the last may be less.
	// Each part reaches OnSuccess, with [Payment.Remaining].
	MinimumPart Money `validate:"-"`

	// Description is shown to whoever has the link.
	Description string `validate:"key"`

	// Accounts are the names of those to offer, in this order. The default is all of the
	// merchant's, without its test accounts if it has a live one.
	Accounts []string `validate:"max=50"`

	// ExpiresAt is the link's date. The default is none.
	ExpiresAt time.Time

	// ReturnURL is the page's way back to the shop.
	ReturnURL string `validate:"max=2000"`

	// Metadata is like [Checkout.Metadata], for each of the link's payments.
	Metadata map[string]string

	// By is the person who asks, for the audit log. An app leaves it out.
	By string `validate:"key"`

	// Scope limits whose link it may be.
	Scope Scope
}

// PaymentLink is a lasting address at which a buyer pays an order, in any way that it offers.
type PaymentLink struct {
	// URL shows the order to whoever has it.
	URL string

	OrderRef
	State LinkState

	// Remaining is what is still to pay of Amount. MinimumPart is zero unless the buyer may pay in parts.
	Amount, Remaining, MinimumPart Money

	Description string

	// AccountKeys is empty if the link offers all of the merchant's accounts.
	AccountKeys []string

	ReturnURL            string
	Metadata             map[string]string
	CreatedAt, ExpiresAt time.Time
}

// CreateLink returns an order's payment link. It calls no provider, and needs [Config.Links].
//
// It is safe to repeat: the same price gets the same link, with any new description, accounts,
// date, return URL or metadata. Another price is an [ErrDeclarationConflict] while that link is
// open, or if the order was started without one and is not cancelled. A cancelled or expired order
// gets a new link, unless it was partly paid ([ErrWithdrawn]). One that was paid without this link
// is an [ErrAlreadyPaid].
func (c *Client) CreateLink(ctx context.Context, r LinkRequest) (PaymentLink, error) {
	settings, err := c.LinkSettings(ctx)
	switch {
	case err != nil:
		return PaymentLink{}, err
	case settings.URL == "":
		return PaymentLink{}, valid.Error("Config.Links.URL", "is required for payment links, in the process that serves their page")
	case r.By != "" && r.MinimumPart.Minor != 0 && !settings.StaffMayAllowParts:
		return PaymentLink{}, valid.Error("MinimumPart", "is not allowed, since the app has not said that it understands payments in parts")
	}
	wanted, err := c.wantedLink(ctx, r)
	if err != nil {
		return PaymentLink{}, err
	}
	link, err := c.counter(c.orders).CreateLink(ctx, wanted, r.By)
	if err != nil {
		return PaymentLink{}, fmt.Errorf("create a link for order %q: %w", r.Reference, err)
	}
	return c.describeLink(ctx, settings, link)
}

func (r LinkRequest) check() error {
	switch part := r.MinimumPart; {
	case r.Amount.Minor <= 0:
		return valid.Error("Amount", "must be more than zero")
	case part.Minor != 0 && (part.Minor < 0 || part.Minor > r.Amount.Minor || part.Currency != r.Amount.Currency):
		return valid.Error("MinimumPart", "must be between zero and Amount, and in its currency")
	case r.ExpiresAt.Year() > 9000:
		return valid.Error("ExpiresAt", "is too far away")
	default:
		return cmp.Or(checkReturn("ReturnURL", r.ReturnURL), checkMetadata(r.Metadata), checkFields(r))
	}
}

// wantedLink checks a request against the merchant's accounts.
func (c *Client) wantedLink(ctx context.Context, r LinkRequest) (rules.Link, error) {
	link := rules.Link{Merchant: r.Merchant}
	if err := checkFields(OrderRef{Merchant: r.Merchant, Reference: r.Reference}); err != nil {
		return link, err
	}
	for _, name := range r.Accounts {
		scope := r.Scope
		if link.Merchant != "" {
			scope = OnlyMerchants(link.Merchant)
		}
		account, err := c.FindAccount(ctx, scope, name)
		if err != nil {
			return link, err
		}
		if link.Merchant = account.Merchant; !slices.Contains(link.AccountKeys, account.Key) {
			link.AccountKeys = append(link.AccountKeys, account.Key)
		}
	}
	order, err := c.checkedOrder(OrderRef{Merchant: link.Merchant, Reference: r.Reference})
	if err != nil {
		return link, err
	}
	link.Merchant = order.Merchant
	known, err := c.inScope(ctx, OnlyMerchants(link.Merchant))
	if err != nil {
		return link, err
	}
	if len(known) == 0 || !r.Scope.reaches(link.Merchant) {
		return link, fmt.Errorf("%w: the merchant %.64q has none", ErrUnknownAccount, link.Merchant)
	}
	r.Amount = c.env.Accounts.InCurrency(ctx, known[0].Name, r.Amount)
	r.MinimumPart = c.env.Accounts.InCurrency(ctx, known[0].Name, r.MinimumPart)
	if err := r.check(); err != nil {
		return link, err
	}
	link.Reference, link.Amount, link.Currency, link.MinimumPart = r.Reference, r.Amount.Minor, r.Amount.Currency, r.MinimumPart.Minor
	link.Description, link.ReturnURL, link.Metadata = strings.TrimSpace(r.Description), r.ReturnURL, encodeMetadata(r.Metadata)
	link.ExpiresAt = r.ExpiresAt.UTC().Truncate(time.Microsecond)
	return link, c.checkWays(ctx, link)
}

// checkWays refuses a link that cannot be paid, or has an account that the page
// would leave out whatever the sum.
func (c *Client) checkWays(ctx context.Context, link rules.Link) error {
	// Its token is as long as the real one.
	link.Token = rand.Text()
	ways, refusals, err := c.ways(ctx, link, link.Money())
	for _, refusal := range refusals {
		if errors.Is(refusal, errNoWayBack) {
			return valid.Error("Accounts", fmt.Sprintf("must leave out %s; or change the page's URL", refusal))
		}
	}
	if err == nil && unpayable(ways, refusals) {
		return valid.Error("Amount", "cannot be paid through any account: "+strings.ReplaceAll(errors.Join(refusals...).Error(), "\n", "; "))
	}
	return err
}

// CancelLink is [Client.Cancel] by a person, for an order that has a payment link.
func (c *Client) CancelLink(ctx context.Context, order OrderRef, d Decision) error {
	if err := valid.Struct(d); err != nil {
		return err
	}
	return c.cancel(ctx, order, d)
}

// LinkQuery selects payment links. Zero fields do not narrow.
type LinkQuery struct {
	Scope     Scope
	Reference string `validate:"key"`

	// Limit is the page's size, by default 50.
	Limit int `validate:"gte=0,lte=1000"`

	Cursor string
}

// Links lists payment links, newest first.
func (c *Client) Links(ctx context.Context, q LinkQuery) (Page[PaymentLink], error) {
	from, err := parseCursor(q.Cursor)
	if err = cmp.Or(err, valid.Struct(q), q.Scope.check()); err != nil {
		return Page[PaymentLink]{}, err
	}
	settings, err := c.LinkSettings(ctx)
	if err != nil {
		return Page[PaymentLink]{}, err
	}
	limit := cmp.Or(q.Limit, defaultPageSize)
	rows, err := checkout.ListLinks(ctx, c.general, checkout.LinkFilter{Merchants: q.Scope.merchants, Reference: q.Reference, PastID: from.ID, Limit: limit + 1})
	page := newPage(rows, limit, func(row rules.Link) (link PaymentLink) {
		if err == nil {
			link, err = c.describeLink(ctx, settings, row)
		}
		return link
	}, func(row rules.Link) cursor { return cursor{At: row.CreatedAt, ID: row.ID} })
	if err != nil {
		return Page[PaymentLink]{}, fmt.Errorf("list links: %w", err)
	}
	return page, nil
}

// LinkSettings returns [Config.Links], or else those of the last process to start with some.
// Their URL is empty if none has.
func (c *Client) LinkSettings(ctx context.Context) (LinkSettings, error) {
	if c.config.Links.URL != "" {
		return c.config.Links, nil
	}
	stored, err := checkout.ReadLinkSettings(ctx, c.general)
	if err != nil {
		return LinkSettings{}, fmt.Errorf("read the settings of links: %w", err)
	}
	return LinkSettings(stored), nil
}

func (s LinkSettings) urlOf(link rules.Link) string {
	return strings.TrimRight(s.URL, "/") + "/" + link.Token
}

func (c *Client) describeLink(ctx context.Context, settings LinkSettings, link rules.Link) (PaymentLink, error) {
	order, err := orders.Peek(ctx, c.general, link.Merchant, link.Reference)
	if err != nil {
		return PaymentLink{}, fmt.Errorf("read order %q: %w", link.Reference, err)
	}
	return c.newPaymentLink(settings, link, order), nil
}

func (c *Client) newPaymentLink(settings LinkSettings, row rules.Link, order orders.Snapshot) PaymentLink {
	link := PaymentLink{
		URL: settings.urlOf(row), OrderRef: OrderRef{Merchant: row.Merchant, Reference: row.Reference}, Amount: row.Money(), Remaining: row.Money(),
		Description: row.Description, AccountKeys: row.AccountKeys, ReturnURL: row.ReturnURL, Metadata: withMetadata(nil, row.Metadata),
		CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt,
	}
	if order.Link.ID == row.ID {
		// The order was read later.
		row, link.Remaining = order.Link, order.Status().Remaining
	}
	if link.State = order.LinkState(row, c.config.Now()); row.MinimumPart > 0 {
		link.MinimumPart = Money{Minor: row.MinimumPart, Currency: row.Currency}
	}
	return link
}
