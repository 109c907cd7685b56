package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/payonce/payonce/sdk"
)

var listedKinds = []sdk.CaseKind{sdk.CaseHeld, sdk.CaseUnconfirmed, sdk.CaseDead, sdk.CaseUnreadable, sdk.CaseFlagged, sdk.CaseRefund, sdk.CaseDifference}

// remedies are what closes a case, besides dismissing it.
var remedies = map[sdk.CaseKind]Action{
	sdk.CaseHeld: ActionRelease, sdk.CaseUnconfirmed: ActionRelease, sdk.CaseDead: ActionRetry, sdk.CaseUnreadable: ActionReprocess, sdk.CaseRefund: ActionRetry,
}

func actionsFor(c sdk.Case) []Action {
	var actions []Action
	if c.Allows(sdk.VerdictAssigned) {
		actions = append(actions, ActionAssign)
	}
	if remedy, ok := remedies[c.Kind]; ok && (remedy != ActionRelease || c.Allows(sdk.VerdictReleased)) {
		actions = append(actions, remedy)
	}
	if c.Unreadable && c.Kind != sdk.CaseUnreadable {
		actions = append(actions, ActionReprocess)
	}
	return append(actions, ActionDismiss)
}

// permissionFor returns what an action on a case needs. On an unanswered refund, a
// retry may send money, and a dismissal says that none was sent.
func permissionFor(action Action, c sdk.Case) Action {
	switch {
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
	if c.Kind == sdk.CaseRefund {
		return "action.refund_" + string(action)
	}
	return "action." + string(action)
}

type caseView struct {
	sdk.Case
	detail
	Name, URL string

	// Summary fits a table; Advice says how to decide.
	Summary, Advice string

	// Buttons are the actions that the visitor may take.
	Buttons []button
}

func (v *visit) caseView(c sdk.Case, trail string) caseView {
	view := caseView{Case: c, Name: cmp.Or(c.Reference, c.TransactionID, c.ID)}
	view.URL = v.orderLink(view.Name, c.Merchant, "trail", trail)
	// The search finds no case by its id but an unreadable webhook, with its payload.
	if c.Reference == "" && c.TransactionID == "" && c.Kind != sdk.CaseUnreadable {
		view.URL = v.mount.link("/cases/"+c.ID, "trail", trail)
	}

	view.Summary, _ = v.lookup("summary." + string(c.Kind))
	if c.Reason != "" {
		view.Summary = v.term("reason", string(c.Reason))
	}
	if view.detail = v.providerAnswer(c.Detail); c.Kind == sdk.CaseDead {
		view.detail = v.failure(c.Detail)
	}
	var known bool
	if view.Advice, known = v.lookup("advice." + string(c.Reason)); !known || (c.Kind == sdk.CaseFlagged && c.Reason != sdk.ReasonHandlerCommitted) {
		view.Advice, _ = v.lookup("advice." + string(c.Kind))
	}

	for _, action := range actionsFor(c) {
		if v.access.can(permissionFor(action, c)) {
			view.Buttons = append(view.Buttons, button{
				Label: v.say(wording(action, c)),
				URL:   v.mount.link("/cases/"+c.ID+"/"+string(action), "order", cmp.Or(c.Reference, c.TransactionID), "merchant", c.Merchant, "trail", trail),
				// Crediting an order a second time is rarely what is wanted.
				Primary: action != ActionDismiss && c.Reason != sdk.ReasonOrderAlreadyPaid,
			})
		}
	}
	return view
}

// caseRows returns the rows of the list that the parameters select.
func (v *visit) caseRows(cases []sdk.Case, list url.Values) []caseView {
	var views []caseView
	for i, c := range cases {
		views = append(views, v.caseView(c, trailAt(list, i)))
	}
	return views
}

func (v *visit) caseQuery(list url.Values) sdk.CaseQuery {
	return sdk.CaseQuery{
		Scope: v.access.scopeOf(list.Get("merchant")), Account: list.Get("account"), Kind: sdk.CaseKind(list.Get("kind")), Cursor: list.Get("cursor"),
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
	page := &casesPage{
		frame: frame{Title: v.say("nav.cases"), Section: "cases"},
		Kinds: []choice{{Label: v.say("filter.all"), URL: v.filtered("/cases", "kind", ""), Chosen: q.Kind == ""}},
		Kind:  q.Kind, Filtered: v.isFiltered(), Group: v.groupButtons(list.Items), Cases: v.caseRows(list.Items, v.r.URL.Query()), Pager: v.pager(list.Previous, list.Next),
	}
	for _, k := range listedKinds {
		page.Kinds = append(page.Kinds, choice{Label: v.term("case", string(k)), URL: v.filtered("/cases", "kind", string(k)), Chosen: k == q.Kind})
	}
	if page.Pickers, err = v.accountPickers(); err != nil {
		return err
	}
	return v.render(http.StatusOK, "cases", page)
}

type casePage struct {
	frame
	Case caseView
}

// oneCase shows a case that names no payment, and so has no timeline.
func (v *visit) oneCase() error {
	c, err := v.openCase()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "case", &casePage{frame: frame{Title: v.say("case.title", c.ID), Section: "cases"}, Case: v.caseView(c, v.param("trail"))})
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
