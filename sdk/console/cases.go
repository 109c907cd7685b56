package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/payonce/payonce/sdk"
)

var listedKinds = []sdk.CaseKind{sdk.CaseHeld, sdk.CaseUnconfirmed, sdk.CaseDead, sdk.CaseUnreadable, sdk.CaseFlagged}

// remedies are what closes a case, besides dismissing it.
var remedies = map[sdk.CaseKind]Action{
	sdk.CaseHeld: ActionRelease, sdk.CaseUnconfirmed: ActionRelease, sdk.CaseDead: ActionRetry, sdk.CaseUnreadable: ActionReprocess,
}

func actionsFor(kind sdk.CaseKind) []Action {
	if remedy, ok := remedies[kind]; ok {
		return []Action{remedy, ActionDismiss}
	}
	return []Action{ActionDismiss}
}

type caseView struct {
	sdk.Case
	Name, URL string

	// Summary fits a table; Advice says how to decide.
	Summary, Advice string

	// Buttons are the actions that the visitor may take.
	Buttons []button
}

func (v *visit) caseView(c sdk.Case) caseView {
	view := caseView{Case: c, Name: cmp.Or(c.Reference, c.TransactionID, c.ID)}
	view.URL = v.mount.link("/search", "q", view.Name, "merchant", c.Merchant)
	// The search finds no case by its id but an unreadable webhook, with its payload.
	if c.Reference == "" && c.TransactionID == "" && c.Kind != sdk.CaseUnreadable {
		view.URL = v.mount.link("/cases/" + c.ID)
	}

	view.Summary, _ = v.lookup("summary." + string(c.Kind))
	if c.Reason != "" {
		view.Summary = v.term("reason", string(c.Reason))
	}
	topic := string(c.Kind)
	if c.Kind == sdk.CaseHeld {
		topic = string(c.Reason)
	}
	view.Advice, _ = v.lookup("advice." + topic)

	for _, action := range actionsFor(c.Kind) {
		if v.access.can(action) {
			view.Buttons = append(view.Buttons, button{
				Label: v.say("action." + string(action)), URL: v.mount.link("/cases/" + c.ID + "/" + string(action)),
				// Crediting an order a second time is rarely what is wanted.
				Primary: action != ActionDismiss && c.Reason != sdk.ReasonOrderAlreadyPaid,
			})
		}
	}
	return view
}

func (v *visit) caseViews(cases []sdk.Case) []caseView {
	var views []caseView
	for _, c := range cases {
		views = append(views, v.caseView(c))
	}
	return views
}

type casesPage struct {
	frame
	Kinds    []choice
	Filtered bool
	Cases    []caseView
	Pager    pager
}

func (v *visit) cases() error {
	kind := sdk.CaseKind(v.param("kind"))
	list, err := v.client.Cases(v.r.Context(), sdk.CaseQuery{Scope: v.access.scope(), Kind: kind, Cursor: v.param("cursor")})
	if err != nil {
		return err
	}
	page := &casesPage{
		frame:    frame{Title: v.say("nav.cases"), Section: "cases"},
		Kinds:    []choice{{Label: v.say("filter.all"), URL: v.mount.link("/cases"), Chosen: kind == ""}},
		Filtered: kind != "", Cases: v.caseViews(list.Items), Pager: v.pager(list.Next),
	}
	for _, k := range listedKinds {
		page.Kinds = append(page.Kinds, choice{Label: v.term("case", string(k)), URL: v.mount.link("/cases", "kind", string(k)), Chosen: k == kind})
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
	return v.render(http.StatusOK, "case", &casePage{frame: frame{Title: v.say("case.title", c.ID), Section: "cases"}, Case: v.caseView(c)})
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
	return sdk.Case{}, errCaseClosed
}
