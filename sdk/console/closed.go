package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// closedView is a case that a person has closed.
type closedView struct {
	sdk.ClosedCase
	Name, URL, Summary string
	Expected           sdk.Money
	detail

	// WhyNot says what keeps a dismissal from being undone.
	WhyNot  string
	Buttons []button
}

func (v *visit) closedView(c sdk.ClosedCase) closedView {
	open := v.caseView(c.Case, "")
	view := closedView{ClosedCase: c, Name: open.Name, URL: v.mount.link("/cases/" + c.ID), Summary: open.Summary, Expected: open.Expected, detail: open.detail}
	view.Case = open.Case
	switch {
	case c.Obstacle == "" && v.access.can(permissionFor(ActionReopen, c.Case)):
		view.Buttons = []button{{Label: v.say("action.reopen"), URL: v.mount.link("/cases/" + c.ID + "/reopen")}}
	case c.Obstacle != "" && c.Obstacle != sdk.ObstacleNotDismissed:
		view.WhyNot = v.term("obstacle", string(c.Obstacle))
	}
	return view
}

type closedPage struct {
	frame
	Pickers  []picker
	Filtered bool
	Group    []button
	Cases    []closedView
	Pager    pager
}

func (v *visit) closedCases() error {
	list, err := v.client.ClosedCases(v.r.Context(), v.caseQuery(v.r.URL.Query()))
	if err != nil {
		return err
	}
	page := &closedPage{frame: frame{Title: v.say("closed.title"), Section: "cases"}, Filtered: v.isFiltered(), Pager: v.pager(list.Previous, list.Next)}
	var reasons []sdk.Reason
	for _, c := range list.Items {
		page.Cases, reasons = append(page.Cases, v.closedView(c)), append(reasons, c.Reason)
	}
	if v.access.can(ActionReopen) && len(slices.DeleteFunc(list.Items, func(c sdk.ClosedCase) bool { return !reopensInGroup(c) })) > 1 {
		page.Group = []button{{Label: v.say("action.reopen") + "…", URL: v.filtered("/group/reopen")}}
	}
	if page.Pickers, err = v.casePickers(reasons, list.Next != "" || v.param("cursor") != ""); err != nil {
		return err
	}
	return v.render(http.StatusOK, "closed", page)
}

// closedCase returns the latest closing of the case with an id.
func (v *visit) closedCase(id string) (sdk.ClosedCase, error) {
	list, err := v.client.ClosedCases(v.r.Context(), sdk.CaseQuery{Scope: v.access.scope(), Search: id})
	if i := slices.IndexFunc(list.Items, func(c sdk.ClosedCase) bool { return c.ID == id }); i >= 0 {
		return list.Items[i], nil
	}
	return sdk.ClosedCase{}, cmp.Or(err, sdk.ErrCaseNotFound)
}

// dismissals returns an order's dismissed cases that have not been reopened.
func (v *visit) dismissals(timeline sdk.Timeline) ([]closedView, error) {
	var views []closedView
	var searched []string
	for _, e := range timeline.Events {
		name := cmp.Or(e.TransactionID, e.Reference)
		if e.Verdict != sdk.VerdictDismissed || name == "" || slices.Contains(searched, name) {
			continue
		}
		searched = append(searched, name)
		list, err := v.client.ClosedCases(v.r.Context(), sdk.CaseQuery{Scope: v.access.scopeOf(timeline.Status.Merchant), Search: name})
		if err != nil {
			return nil, err
		}
		for _, c := range list.Items {
			shown := slices.ContainsFunc(views, func(view closedView) bool { return view.ID == c.ID })
			// Two accounts may use one transaction id.
			if c.Verdict == sdk.VerdictDismissed && c.ReopenedAt.IsZero() && !shown && (c.AccountKey == e.AccountKey || c.Reference == e.Reference) {
				views = append(views, v.closedView(c))
			}
		}
	}
	return views, nil
}

type reopenPage struct {
	frame
	Case closedView
	Form *form
}

// reopen offers to undo a dismissal, under the reason that was given for it.
func (v *visit) reopen() error {
	c, err := v.closedCase(v.r.PathValue("id"))
	if err != nil {
		return err
	}
	if !v.access.can(permissionFor(ActionReopen, c.Case)) {
		return errNotAllowed
	}
	page := &reopenPage{frame: frame{Title: v.say("action.reopen.title"), Section: "cases"}, Case: v.closedView(c)}
	after := v.mount.link("/cases")
	if name := cmp.Or(c.Reference, c.TransactionID); name != "" {
		after = v.orderLink(name, c.Merchant)
	}
	if c.Obstacle == sdk.ObstacleReopened {
		return v.redirect(after)
	} else if c.Obstacle != "" {
		return v.redirect(page.Case.URL)
	}

	if page.Form, err = v.newForm(); err != nil {
		return err
	}
	decision := page.Form.decision()
	done, err := page.Form.submit(func() error { return v.client.Reopen(v.r.Context(), c.ID, decision) })
	switch {
	case done, errors.Is(err, sdk.ErrCaseNotFound):
		return v.redirect(after)
	case err != nil:
		return err
	}
	page.Case.Buttons = nil
	return page.Form.show("reopen", page)
}
