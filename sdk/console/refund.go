package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/payonce/payonce/sdk"
)

// paymentView is a payment with its refunds, and what the visitor may do about it.
type paymentView struct {
	sdk.Payment
	Refunds []sdk.Refund
	Buttons []button

	// PayerURL lists the other payments from the same phone.
	PayerURL string
}

func (v *visit) paymentView(p sdk.Payment, timeline sdk.Timeline) paymentView {
	view := paymentView{Payment: p}
	if p.Payer.Phone != "" {
		view.PayerURL = v.orderLink(p.Payer.Phone, p.Merchant)
	}
	for _, r := range timeline.Refunds {
		if r.AccountKey == p.AccountKey && r.TransactionID == p.TransactionID {
			view.Refunds = append(view.Refunds, r)
		}
	}
	if !view.holdsMoney() {
		return view
	}
	link := func(page string, query ...string) string {
		return v.mount.link(page, append(query, "account", p.AccountKey, "id", p.TransactionID, "trail", v.param("trail"))...)
	}
	// A refund that stands in a case is asked for again from there.
	inCase := slices.ContainsFunc(timeline.Cases, func(c sdk.Case) bool {
		return c.Kind == sdk.CaseRefund && c.AccountKey == p.AccountKey && c.TransactionID == p.TransactionID
	})
	if v.access.can(ActionRefund) && !inCase && p.Amount.Minor > 0 && !view.has(reserves) && v.client.CanRefund(v.r.Context(), p.AccountKey) {
		view.Buttons = append(view.Buttons, button{Label: v.say("action.refund"), URL: link("/refund")})
	}
	if v.access.can(ActionRecordRefund) && !view.has(func(r sdk.Refund) bool { return r.Source == sdk.RefundRequested && r.State == sdk.RefundPending }) {
		view.Buttons = append(view.Buttons, button{Label: v.say("action.record_refund"), URL: link("/record-refund")})
	}
	return view
}

func reserves(r sdk.Refund) bool { return r.State != sdk.RefundRefused }

func (p paymentView) has(fits func(sdk.Refund) bool) bool {
	return slices.ContainsFunc(p.Refunds, fits)
}

// holdsMoney reports whether a refund is worth offering. The SDK has the last word.
func (p paymentView) holdsMoney() bool {
	return p.BroughtMoney() && p.TransactionID != "" && p.State != sdk.StateRefunded && (p.Amount.Currency == "" || p.Refunded.Minor < p.Amount.Minor)
}

type refundPage struct {
	frame
	Action  Action
	Payment paymentView
	Back    string
	Form    *form

	// Earlier are the refunds that the one being recorded may repeat.
	Earlier []sdk.Refund
}

// refundPage begins a form about the payment that the address names.
func (v *visit) refundPage(action Action) (*refundPage, error) {
	if !v.access.can(action) {
		return nil, errNotAllowed
	}
	account, id := v.param("account"), v.param("id")
	timeline, err := v.client.Timeline(v.r.Context(), sdk.TimelineQuery{Search: id, Account: account, Scope: v.access.scope()})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(timeline.Payments, func(p sdk.Payment) bool { return p.AccountKey == account && p.TransactionID == id })
	if i < 0 {
		return nil, errNoPage
	}
	p := timeline.Payments[i]
	page := &refundPage{
		frame:  frame{Title: v.say("action." + string(action) + ".title"), Section: "payments"},
		Action: action, Payment: v.paymentView(p, timeline), Back: v.orderOf(p),
	}
	page.Payment.Buttons = nil
	if page.Form, err = v.newForm(); err != nil {
		return nil, err
	}
	return page, page.Form.warnOfRestore(action, v.access.scopeOf(p.Merchant))
}

func (v *visit) orderOf(p sdk.Payment, query ...string) string {
	return v.orderLink(cmp.Or(p.Reference, p.TransactionID), p.Merchant, append(query, "trail", v.param("trail"))...)
}

// requestKey returns the key of the payment's next request. It changes with each
// one, so a form that was opened before a refusal does not ask again after it.
func (p paymentView) requestKey() string {
	for _, r := range p.Refunds {
		if r.Source == sdk.RefundRequested {
			return "console-after-" + strconv.FormatInt(r.RequestedAt.UnixMicro(), 10)
		}
	}
	return "console-first"
}

// refund offers to have the provider give a whole payment back.
func (v *visit) refund() error {
	page, err := v.refundPage(ActionRefund)
	if err != nil {
		return err
	}
	p := page.Payment
	request := sdk.RefundRequest{Decision: page.Form.decision(), Account: p.AccountKey, TransactionID: p.TransactionID, Key: p.requestKey()}
	stale := page.Form.posted && cmp.Or(v.param("form"), paymentView{}.requestKey()) != request.Key
	if stale || p.has(func(r sdk.Refund) bool { return r.Source == sdk.RefundRequested && reserves(r) }) {
		return v.redirect(page.Back)
	}
	page.Form.URL = v.with("form", request.Key)
	done, err := page.Form.submit(func() error { _, err := v.client.Refund(v.r.Context(), request); return err })
	switch {
	case err != nil:
		return err
	case done:
		return v.redirect(page.Back)
	default:
		return page.Form.show("refund", page)
	}
}
