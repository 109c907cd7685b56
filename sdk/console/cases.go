package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// decisions are the actions that close a case, most fitting first.
var decisions = []struct {
	action  Action
	verdict sdk.Verdict
}{
	{ActionAssign, sdk.VerdictAssigned}, {ActionRelease, sdk.VerdictReleased}, {ActionRetry, sdk.VerdictRetried},
	{ActionReprocess, sdk.VerdictReprocessed}, {ActionDismiss, sdk.VerdictDismissed},
}

func actionsFor(c sdk.Case) []Action {
	var actions []Action
	for _, d := range decisions {
		if c.Allows(d.verdict) {
			actions = append(actions, d.action)
		}
	}
	return actions
}

// permissionFor returns what an action on a case needs. On an unanswered refund, a
// retry may send money, and a dismissal says that none was sent.
func permissionFor(action Action, c sdk.Case) Action {
	switch {
	case c.Reason == sdk.ReasonRefundNotRecorded:
		return ActionRecordRefund
	case c.Kind != sdk.CaseRefund:
		return action
	case action == ActionRetry:
		return ActionRefund
	default:
		return ActionRecordRefund
	}
}

// wording returns the start of the catalogue's keys for an action on a case.
func wording(action Action, c sdk.Case) string {
	switch {
	case c.Reason == sdk.ReasonRefundRefused && action == ActionDismiss:
		return "action.refund_drop"
	case c.Kind == sdk.CaseRefund:
		return "action.refund_" + string(action)
	case c.Reason == sdk.ReasonPartlyPaid && action == ActionDismiss:
		return "action.keep_parts"
	case c.Reason == sdk.ReasonSameMoney && action == ActionRelease:
		return "action.other_money"
	default:
		return "action." + string(action)
	}
}

type caseView struct {
	sdk.Case
	detail
	Name, URL string

	// Expected is the amount that the order calls for, if that is known.
	Expected sdk.Money

	// SharesOrder means that its order is paid, or that other money waits for it too.
	SharesOrder bool

	// Summary fits a table; Advice says how to decide.
	Summary, Advice string

	// Buttons are the actions that the visitor may take.
	Buttons []button
}

func (v *visit) caseView(c sdk.Case, trail string) caseView {
	view := caseView{Case: c, Expected: c.DeclaredAmount, Name: cmp.Or(c.Reference, c.TransactionID, c.Receipt, c.ID)}
	view.URL = v.orderLink(view.Name, c.Merchant, "trail", trail)
	// The search finds no case by its id but an unreadable webhook, with its payload.
	if c.Reference == "" && c.TransactionID == "" && c.Kind != sdk.CaseUnreadable {
		view.URL = v.mount.link("/cases/"+c.ID, "trail", trail)
	}

	view.Summary, _ = v.lookup("summary." + string(c.Kind))
	if c.Reason != "" {
		view.Summary = v.term("reason", string(c.Reason))
	}
	switch {
	case c.DeclaredOn != "":
		view.Text = v.say("detail.declared_on", c.DeclaredOn)
	// The SDK's detail says in English what the advice says here.
	case c.Reason == sdk.ReasonUndeclared, c.Reason == sdk.ReasonRefundUnhandled, c.Reason == sdk.ReasonPartlyPaid:
	case c.Reason == sdk.ReasonSameMoney:
		view.Text = v.say("detail.same_money", c.SameAs)
	case c.Reason == sdk.ReasonHandlerHeld:
		view.Text = c.Detail
	case c.Reason == sdk.ReasonRestored:
		view.Name, view.Summary = v.say("case.database"), v.say("summary.restored", v.moment(c.Since), v.moment(c.Until))
		// It is about every account, and opened when the period ended.
		view.Account, view.Test, view.Since = "", false, c.Until
	case c.Kind == sdk.CaseDead:
		view.detail = v.failure(c.Detail)
	case c.Kind == sdk.CaseDifference:
		view.detail = v.difference(c.Detail)
	default:
		view.detail = v.providerAnswer(c.Detail)
	}
	// The advice for a hold does not fit a payment that has been credited.
	flaggedHold := c.Kind == sdk.CaseFlagged && (c.Reason == sdk.ReasonAmountDiffers || c.Reason == sdk.ReasonOrderAlreadyPaid)
	var known bool
	if view.Advice, known = v.lookup("advice." + string(c.Reason)); !known || flaggedHold {
		view.Advice, _ = v.lookup("advice." + string(c.Kind))
	}
	if c.DeclaredOn != "" {
		view.Advice = v.say("advice.declared_elsewhere")
	} else if c.LostAttempt {
		view.Advice = v.say("advice.lost_attempt")
	}

	for _, action := range actionsFor(c) {
		if v.access.can(permissionFor(action, c)) {
			view.Buttons = append(view.Buttons, button{
				Label: v.say(wording(action, c)),
				URL:   v.mount.link("/cases/"+c.ID+"/"+string(action), "order", cmp.Or(c.Reference, c.TransactionID), "merchant", c.Merchant, "trail", trail),
				// Crediting an order or a sum a second time is rarely what is wanted.
				Primary: len(view.Buttons) == 0 && action != ActionDismiss && c.Reason != sdk.ReasonOrderAlreadyPaid && c.Reason != sdk.ReasonSameMoney,
			})
		}
	}
	return view
}

// caseRows returns the rows of the list that the parameters select.
func (v *visit) caseRows(cases []sdk.Case, list url.Values) (views []caseView, err error) {
	views = make([]caseView, len(cases))
	for i, c := range cases {
		if views[i], err = v.pricedView(c, trailAt(list, i)); err != nil {
			return nil, err
		}
	}
	return views, nil
}

func (v *visit) caseQuery(list url.Values) sdk.CaseQuery {
	return sdk.CaseQuery{
		Scope: v.access.scopeOf(list.Get("merchant")), Account: list.Get("account"),
		Kind: sdk.CaseKind(list.Get("kind")), Reason: sdk.Reason(list.Get("reason")), Cursor: list.Get("cursor"),
	}
}

type casesPage struct {
	frame
	Kinds    []choice
	Kind     sdk.CaseKind
	Pickers  []picker
	Filtered bool
	Group    []button
	Cases    []caseView
	Pager    pager
}

func (v *visit) cases() error {
	q := v.caseQuery(v.r.URL.Query())
	list, err := v.client.Cases(v.r.Context(), q)
	if err != nil {
		return err
	}
	counts, err := v.client.CountCases(v.r.Context(), q.Scope, q.Account)
	if err != nil {
		return err
	}
	rows, err := v.caseRows(list.Items, v.r.URL.Query())
	if err != nil {
		return err
	}
	page := &casesPage{
		frame: frame{Title: v.say("nav.cases"), Section: "cases"},
		Kinds: []choice{{Label: v.say("filter.all"), URL: v.filtered("/cases", "kind", ""), Chosen: q.Kind == "", Count: total(counts)}},
		Kind:  q.Kind, Filtered: v.isFiltered(), Group: v.groupButtons(rows),
		Cases: rows, Pager: v.pager(list.Previous, list.Next),
	}
	for _, k := range rules.CaseKinds() {
		if counts[k] > 0 || k == q.Kind {
			page.Kinds = append(page.Kinds, choice{Label: v.term("case", string(k)), URL: v.filtered("/cases", "kind", string(k)), Chosen: k == q.Kind, Count: counts[k]})
		}
	}
	if q.Reason != "" {
		// The counts are of every reason.
		for i := range page.Kinds {
			page.Kinds[i].Count = 0
		}
	}
	var reasons []sdk.Reason
	for _, c := range list.Items {
		reasons = append(reasons, c.Reason)
	}
	if page.Pickers, err = v.casePickers(reasons, list.Next != "" || q.Cursor != ""); err != nil {
		return err
	}
	return v.render(http.StatusOK, "cases", page)
}

func total(counts map[sdk.CaseKind]int) (n int) {
	for _, count := range counts {
		n += count
	}
	return n
}

type casePage struct {
	frame
	Open    *caseView
	Closed  *closedView
	Buttons []button
}

// oneCase shows a case, open or closed. It is the only page of one that names no payment.
func (v *visit) oneCase() error {
	page := &casePage{frame: frame{Title: v.say("case.title", v.r.PathValue("id")), Section: "cases"}}
	c, err := v.openCase()
	if errors.Is(err, sdk.ErrCaseNotFound) {
		var closed sdk.ClosedCase
		closed, err = v.closedCase(v.r.PathValue("id"))
		c, page.Closed = closed.Case, new(v.closedView(closed))
	} else if err == nil {
		page.Open = new(caseView)
		*page.Open, err = v.pricedView(c, v.param("trail"))
	}
	if err != nil {
		return err
	}
	if name := cmp.Or(c.Reference, c.TransactionID); name != "" {
		page.Buttons = append(page.Buttons, button{Label: v.say("case.see_order"), URL: v.orderLink(name, c.Merchant)})
	}
	if v.param("trail") != "" {
		next, err := v.nextCase([]sdk.Case{c})
		if err != nil {
			return err
		}
		if next != "" {
			page.Buttons = append(page.Buttons, button{Label: v.say("case.next"), URL: next})
		}
	}
	return v.render(http.StatusOK, "case", page)
}

func (v *visit) openCase() (sdk.Case, error) {
	id := v.r.PathValue("id")
	// The search also finds orders that happen to be named like the case.
	list, err := v.client.Cases(v.r.Context(), sdk.CaseQuery{Scope: v.access.scope(), Search: id})
	if err != nil {
		return sdk.Case{}, err
	}
	if i := slices.IndexFunc(list.Items, func(c sdk.Case) bool { return c.ID == id }); i >= 0 {
		return list.Items[i], nil
	}
	return sdk.Case{}, sdk.ErrCaseNotFound
}
