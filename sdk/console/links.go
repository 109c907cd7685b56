package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/payonce/payonce/sdk"
)

type linkView struct {
	sdk.PaymentLink
	Badge            badge
	PageURL, Summary string
}

var linkTones = map[sdk.LinkState]tone{sdk.LinkOpen: toneBusy, sdk.LinkPaid: toneGood}

func (v *visit) linkView(l sdk.PaymentLink) linkView {
	view := linkView{PaymentLink: l, Badge: v.badge("link_state", string(l.State)), PageURL: v.linkPage("/links/order", l.OrderRef)}
	if tone, found := linkTones[l.State]; found {
		view.Badge.Tone = tone
	}
	if l.Remaining.Minor > 0 && l.Remaining != l.Amount {
		view.Summary = v.say("links.remains", v.money(l.Remaining))
	}
	return view
}

// linkPage names a link by its order, which keeps the token out of access logs.
func (v *visit) linkPage(page string, order sdk.OrderRef) string {
	return v.mount.link(page, "order", order.Reference, "merchant", order.Merchant)
}

// linkOf returns an order's newest link. Only those who have [ActionLink] may see one.
func (v *visit) linkOf(order sdk.OrderRef) (sdk.PaymentLink, error) {
	if !v.access.can(ActionLink) {
		return sdk.PaymentLink{}, errNotAllowed
	}
	if order.Reference == "" || order.Merchant == "" {
		return sdk.PaymentLink{}, errNoPage
	}
	found, err := v.client.Links(v.r.Context(), sdk.LinkQuery{Scope: v.access.scopeOf(order.Merchant), Reference: order.Reference, Limit: 1})
	if err != nil {
		return sdk.PaymentLink{}, err
	}
	if len(found.Items) == 0 {
		return sdk.PaymentLink{}, errNoPage
	}
	return found.Items[0], nil
}

func (v *visit) namedLink() (sdk.PaymentLink, error) {
	return v.linkOf(sdk.OrderRef{Merchant: v.param("merchant"), Reference: v.param("order")})
}

type linksPage struct {
	frame
	Links        []linkView
	ShowMerchant bool
	Pager        pager
}

func (v *visit) links() error {
	if !v.access.can(ActionLink) {
		return errNotAllowed
	}
	list, err := v.client.Links(v.r.Context(), sdk.LinkQuery{Scope: v.access.scopeOf(v.param("merchant")), Cursor: v.param("cursor")})
	if err != nil {
		return err
	}
	page := &linksPage{frame: frame{Title: v.say("links.title"), Section: "links"}, Pager: v.pager("", list.Next)}
	for _, link := range list.Items {
		page.Links = append(page.Links, v.linkView(link))
		page.ShowMerchant = page.ShowMerchant || link.Merchant != list.Items[0].Merchant
	}
	return v.render(http.StatusOK, "links", page)
}

type linkPage struct {
	frame
	Link    linkView
	Buttons []button

	// ShareURL is empty unless the link takes payments.
	ShareURL string

	// Form cancels it.
	Form *form
}

func (v *visit) oneLink() error {
	link, err := v.namedLink()
	if err != nil {
		return err
	}
	page := &linkPage{frame: frame{Title: v.say("links.one"), Section: "links"}, Link: v.linkView(link)}
	page.Buttons = []button{{Label: v.say("case.see_order"), URL: v.orderLink(link.Reference, link.Merchant)}}
	if link.State == sdk.LinkOpen {
		message := strings.TrimSpace(link.Description + "\n" + v.say("links.message", v.money(link.Remaining), link.URL))
		// Not every version of the app reads a + as a space.
		page.ShareURL = "https://wa.me/?text=" + strings.ReplaceAll(url.QueryEscape(message), "+", "%20")
		page.Buttons = append(page.Buttons, button{Label: v.say("links.cancel") + "…", URL: v.linkPage("/links/cancel", link.OrderRef)})
	}
	return v.render(http.StatusOK, "link", page)
}

func (v *visit) cancelLink() error {
	link, err := v.namedLink()
	if err != nil {
		return err
	}
	page := &linkPage{frame: frame{Title: v.say("links.cancel"), Section: "links"}, Link: v.linkView(link)}
	if link.State != sdk.LinkOpen {
		return v.redirect(page.Link.PageURL)
	}
	if page.Form, err = v.newForm(); err != nil {
		return err
	}
	decision := page.Form.decision()
	done, err := page.Form.submit(func() error { return v.client.CancelLink(v.r.Context(), link.OrderRef, decision) })
	if done {
		return v.redirect(page.Link.PageURL)
	}
	if page.Form.refuseOrder(err) {
		err = nil
	}
	if err != nil {
		return err
	}
	return page.Form.show("link", page)
}
