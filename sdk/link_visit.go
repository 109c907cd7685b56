package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checkout"
	"github.com/payonce/payonce/sdk/internal/checks"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// LinkVisit is what the page of a payment link needs to know. It has the payers' details, which
// are not for the visitor.
type LinkVisit struct {
	Link PaymentLink

	// Order is zero if a newer link or attempt has taken this link's place.
	Order OrderStatus

	// AwaitsPerson means that money came, or may have, and is being looked at. No more is taken meanwhile.
	AwaitsPerson bool

	// Ways are those in which the buyer can pay now, and Least is the least that may be paid.
	Ways  []Way
	Least Money

	// QRCodes are the links of the open attempts that are paid by scanning.
	QRCodes []Link
}

// Way is an account that can take what is due.
type Way struct {
	// Account is its name, and Label the one that buyers know.
	Account, AccountKey, Label string

	// OffersChoice means that the provider's page offers several ways to pay.
	OffersChoice bool

	// PayerFields are those that its provider needs, as a [FieldError] names them: "Payer.Email".
	PayerFields []string

	// Failing means that its provider does not answer, or refuses the account. Such ways come last.
	Failing bool

	// Test means that it takes no real money.
	Test bool
}

// VisitLink returns what is behind the token that ends a [PaymentLink.URL], or
// [ErrUnknownOrder]. Package paypage is built on it and on [Client.PayLink].
//
// It starts nothing. Like [Client.CheckOrder], it first asks about attempts that may
// just have been paid, but a link's visitors get only one call in 3 seconds after their first 12.
func (c *Client) VisitLink(ctx context.Context, token string) (LinkVisit, error) {
	link, settings, err := c.linkBehind(ctx, token)
	if err != nil {
		return LinkVisit{}, err
	}
	order, err := c.askForVisitor(ctx, link)
	if err != nil {
		return LinkVisit{}, fmt.Errorf("read order %q: %w", link.Reference, err)
	}
	visit := LinkVisit{Link: c.newPaymentLink(settings, link, order)}
	if order.Link.ID != link.ID {
		return visit, nil
	}
	visit.Order, visit.AwaitsPerson = newOrderStatus(visit.Link.OrderRef, order), order.AwaitsPerson()
	if visit.Link.State != LinkOpen || visit.AwaitsPerson {
		return visit, nil
	}
	for _, a := range order.Status().Attempts {
		var started checkout.Link
		if a.State == AttemptOpen && json.Unmarshal([]byte(a.Link), &started) == nil && len(started.QRCode) > 0 && c.config.Now().Before(started.ExpiresAt) {
			visit.QRCodes = append(visit.QRCodes, Link(started))
		}
	}
	visit.Least = link.Least(visit.Link.Remaining)
	var refusals []error
	if visit.Ways, refusals, err = c.ways(ctx, link, visit.Link.Remaining); err != nil {
		return LinkVisit{}, err
	}
	// The link may be older than the page's URL, or come from a process without the account.
	if i := slices.IndexFunc(refusals, func(refusal error) bool { return errors.Is(refusal, errNoWayBack) }); i >= 0 {
		c.env.Logger.Warn("the page of a payment link leaves out an account", "reference", link.Reference, "error", refusals[i])
	}
	if visit.Ways, err = c.failingLast(ctx, visit.Ways); err != nil {
		return LinkVisit{}, fmt.Errorf("read the accounts' health: %w", err)
	}
	return visit, nil
}

// failingLast marks the ways whose checkouts or status calls fail, and moves them to the end.
func (c *Client) failingLast(ctx context.Context, ways []Way) ([]Way, error) {
	var keys []string
	for _, way := range ways {
		keys = append(keys, way.AccountKey)
	}
	failing, err := checks.FailingAccounts(ctx, c.general, keys)
	if err != nil {
		return nil, err
	}
	checkouts, err := accounts.FailingCheckouts(ctx, c.general, keys, c.config.Now())
	for _, outcome := range checkouts {
		failing = append(failing, outcome.Account)
	}
	var first, last []Way
	for _, way := range ways {
		if way.Failing = slices.Contains(failing, way.AccountKey); way.Failing {
			last = append(last, way)
		} else {
			first = append(first, way)
		}
	}
	return append(first, last...), err
}

func (c *Client) linkBehind(ctx context.Context, token string) (link rules.Link, settings LinkSettings, err error) {
	var found bool
	if text.CheckKey(token) == nil {
		link, found, err = checkout.FindLink(ctx, c.general, token)
	}
	if err != nil {
		return link, settings, fmt.Errorf("read a link: %w", err)
	}
	if !found {
		return link, settings, fmt.Errorf("%w: no link has this token", ErrUnknownOrder)
	}
	settings, err = c.LinkSettings(ctx)
	return link, settings, err
}

func (c *Client) askForVisitor(ctx context.Context, link rules.Link) (orders.Snapshot, error) {
	order, err := c.checker.Snapshot(ctx, link.Merchant, link.Reference)
	status := order.Status()
	subjects := status.InDoubt(c.config.Now())
	if err != nil || order.Link.ID != link.ID || status.State == OrderPaid || len(subjects) == 0 {
		return order, err
	}
	if allowed, err := c.counter(c.orders).SpendCalls(ctx, link, len(subjects)); err != nil || !allowed {
		return order, err
	}
	inquiry, err := c.checker.AskAttempts(ctx, order, subjects)
	return inquiry.Snapshot, err
}

var errNoWayBack = errors.New("cannot send a buyer back to the page")

// ways returns the accounts that can take what remains, or the least part of it, and why the others cannot.
func (c *Client) ways(ctx context.Context, link rules.Link, remaining Money) (ways []Way, refusals []error, err error) {
	settings, err := c.LinkSettings(ctx)
	if err != nil {
		return nil, nil, err
	}
	offered, err := c.counter(c.general).LinkAccounts(ctx, link)
	for _, account := range offered {
		try := func(amount Money) ([]string, error) {
			return checkout.PayerFields(account, c.creationRequest(account, linkCheckout(settings, link, LinkPayment{Amount: amount})))
		}
		fields, refusal := try(remaining)
		if refusal != nil && link.MinimumPart > 0 {
			fields, refusal = try(link.Least(remaining))
		}
		if field, ok := errors.AsType[*FieldError](refusal); ok && (field.Field == "ReturnURL" || field.Field == "CancelURL") {
			refusals = append(refusals, fmt.Errorf("%s, which %w: the address, with the link's token, %s", account.Name, errNoWayBack, field.Limit))
			continue
		}
		if refusal != nil {
			refusals = append(refusals, fmt.Errorf("%s: %w", account.Name, refusal))
			continue
		}
		described := account.Describe()
		ways = append(ways, Way{
			Account: account.Name, AccountKey: account.Key, Label: cmp.Or(account.Label, described.Brand, account.Name), OffersChoice: described.OffersChoice,
			PayerFields: fields, Test: account.Stamp().Test,
		})
	}
	if len(ways) > 0 {
		// One account that cannot be loaded must not cost the sale.
		return ways, refusals, nil
	}
	return nil, refusals, err
}

// unpayable reports whether every account refused a sum. A process that has none of
// a link's accounts cannot tell.
func unpayable(ways []Way, refusals []error) bool { return len(ways) == 0 && len(refusals) > 0 }

// LinkPayment is a buyer's choice on the page of a payment link.
type LinkPayment struct {
	// Account is that of a [Way].
	Account string

	// Amount is a part. The default, and all that a link without parts takes, is what remains.
	Amount Money

	// These are like a [Checkout]'s.
	Payer    Buyer
	ShopName string
	Language string
}

// PayLink is [Client.Start] for a link's visitor. It never reopens or reprices the order. The provider
// sends the buyer back to the link's URL: with "/return" added, unless the buyer gave up.
//
// Besides the errors of Start, it returns [ErrUnknownOrder], [ErrUnknownAccount] for one
// that the link does not offer, [ErrWithdrawn] once the link has ended, and [ErrTooManyAttempts].
func (c *Client) PayLink(ctx context.Context, token string, p LinkPayment) (Link, error) {
	link, settings, err := c.linkBehind(ctx, token)
	if err != nil {
		return Link{}, err
	}
	offered, err := c.counter(c.general).LinkAccounts(ctx, link)
	i := slices.IndexFunc(offered, func(a accounts.Account) bool { return a.Name == p.Account })
	if i < 0 {
		return Link{}, cmp.Or(err, fmt.Errorf("%w %.64q", ErrUnknownAccount, p.Account))
	}
	if p.Amount, err = c.partToPay(ctx, settings, link, p.Amount); err != nil {
		return Link{}, err
	}
	order := linkCheckout(settings, link, p)
	if err := order.check(); err != nil {
		return Link{}, err
	}
	return c.start(ctx, offered[i], checkout.Request{
		CreationRequest: c.creationRequest(offered[i], order), LinkID: link.ID, LinkToken: link.Token, Metadata: link.Metadata,
	})
}

// partToPay refuses a part whose rest no account would take. Its bounds are checked under the order's lock.
func (c *Client) partToPay(ctx context.Context, settings LinkSettings, link rules.Link, part Money) (Money, error) {
	described, err := c.describeLink(ctx, settings, link)
	rest := Money{Minor: described.Remaining.Minor - part.Minor, Currency: link.Currency}
	switch {
	case err != nil:
		return part, err
	case described.State != LinkOpen:
		return link.Money(), nil
	case part == Money{}:
		return described.Remaining, nil
	case part.Currency != link.Currency:
		return part, valid.Error("Amount", "must be in "+link.Currency)
	case rest.Minor <= 0 || part.Minor < link.Least(described.Remaining).Minor:
		return part, nil
	}
	ways, refusals, err := c.ways(ctx, link, rest)
	if err == nil && unpayable(ways, refusals) {
		return part, valid.Error("Amount", fmt.Sprintf("would leave %s, which no account can take", rest))
	}
	return part, err
}

// linkCheckout makes the return URLs, which [rules.HideLinkTokens] knows by their shape.
func linkCheckout(settings LinkSettings, link rules.Link, p LinkPayment) Checkout {
	address, query := settings.urlOf(link), "?lang="+cmp.Or(p.Language, "fr")
	return Checkout{
		Account: p.Account, Reference: link.Reference, Amount: p.Amount, ReturnURL: address + "/return" + query, CancelURL: address + query,
		ShopName: p.ShopName, Description: link.Description, Language: p.Language, Payer: p.Payer,
	}
}
