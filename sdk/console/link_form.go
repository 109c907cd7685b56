package console

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"slices"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

type newLinkPage struct {
	frame
	Form *form

	// Seed tells one opening of the form from another.
	Seed string
}

func (v *visit) newLink() error {
	if !v.access.can(ActionLink) {
		return errNotAllowed
	}
	settings, err := v.client.LinkSettings(v.r.Context())
	if err != nil {
		return err
	}
	if settings.URL == "" {
		return errNoPayPage
	}
	accounts, err := v.accounts()
	if err != nil {
		return err
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}
	page := &newLinkPage{frame: frame{Title: v.say("links.new"), Section: "links"}, Form: f, Seed: cmp.Or(v.r.PostForm.Get("seed"), rand.Text())}
	request := f.linkRequest(settings)
	f.linkAccounts(&request, slices.DeleteFunc(accounts, func(a sdk.AccountInfo) bool { return a.Retired }))
	request.Reference = cmp.Or(request.Reference, f.madeUpReference(page.Seed))

	var link sdk.PaymentLink
	done, err := f.submit(func() (err error) {
		link, err = v.client.CreateLink(v.r.Context(), request)
		return err
	})
	if done {
		return v.redirect(v.linkPage("/links/order", link.OrderRef))
	}
	if err != nil && !f.refuseOrder(err) {
		return err
	}
	return f.show("new-link", page)
}

// linkRequest adds what is sold, and on which terms.
func (f *form) linkRequest(settings sdk.LinkSettings) sdk.LinkRequest {
	v := f.visit
	r := sdk.LinkRequest{By: v.access.User, Scope: v.access.scope(), Description: f.required("description", "").Value}
	price, unit := f.required("price", ""), f.required("currency", "XOF")
	currency, err := paytype.ParseCurrency(unit.Value, "XOF")
	if err != nil {
		unit.Error, currency = v.say("error.currency"), "XOF"
	}
	r.Amount = *cmp.Or(f.amount(price, currency), &sdk.Money{})
	if settings.StaffMayAllowParts {
		part := f.optional("minimum_part", "")
		r.MinimumPart = *cmp.Or(f.amount(part, currency), &sdk.Money{})
		if price.Error == "" && r.MinimumPart.Minor > r.Amount.Minor {
			part.Error = v.say("error.part_exceeds")
		}
	}
	lastDay := f.optional("last_day", "")
	if lastDay.Type = "date"; lastDay.Value != "" {
		if r.ExpiresAt, err = v.dayStart(lastDay.Value, 1); err != nil || !r.ExpiresAt.After(v.now()) {
			lastDay.Error = v.say("error.last_day")
		}
	}
	r.Reference = f.optional("link_order", "").Value
	return r
}

// linkAccounts adds a choice of merchant, and one of account, where there are several.
func (f *form) linkAccounts(r *sdk.LinkRequest, accounts []sdk.AccountInfo) {
	var names, merchants []string
	for _, a := range accounts {
		names, merchants = append(names, a.Name), append(merchants, a.Merchant)
	}
	if merchants = slices.Compact(merchants); len(merchants) == 1 {
		r.Merchant = merchants[0]
	} else {
		r.Merchant = f.among(f.required("merchant", ""), merchants)
	}
	if len(names) < 2 {
		return
	}
	input := f.optional("only_account", "")
	if name := f.among(input, names); name != "" {
		r.Accounts = []string{name}
		if input.Error == "" && r.Merchant != "" && len(narrowed(accounts, name, r.Merchant)) == 0 {
			input.Error = f.visit.say("error.other_merchant")
		}
	}
}

// among makes an input a menu of names, unless they are too many, and returns what was posted.
func (f *form) among(input *field, names []string) string {
	if len(names) <= longestMenu {
		for _, name := range names {
			input.Choices = append(input.Choices, choice{Value: name, Label: name, Chosen: name == input.Value})
		}
	}
	if input.Value != "" && !slices.Contains(names, input.Value) {
		input.Error = f.visit.say("error.unknown_name")
	}
	return input.Value
}

// madeUpReference is the same for a form that is sent twice. It differs for one that was
// edited after Back, which must not rewrite the link that another buyer already has.
func (f *form) madeUpReference(seed string) string {
	for _, input := range f.Fields {
		seed += "\x00" + input.Value
	}
	digest := sha256.Sum256([]byte(seed))
	return "PAY-" + base32.StdEncoding.EncodeToString(digest[:])[:10]
}

// refuseOrder puts on the form an error that the order's state has caused, and reports whether err is one.
func (f *form) refuseOrder(err error) bool {
	switch {
	case errors.Is(err, sdk.ErrDeclarationConflict):
		f.Error = f.visit.say("error.other_price")
	case errors.Is(err, sdk.ErrAlreadyPaid):
		f.Error = f.visit.say("error.already_paid")
	case errors.Is(err, sdk.ErrWithdrawn):
		f.Error = f.visit.say("error.order_ended")
	default:
		return false
	}
	f.Error = f.visit.say("error.nothing_done") + " " + f.Error
	return true
}
