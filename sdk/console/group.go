package console

import (
	"slices"

	"github.com/payonce/payonce/sdk"
)

// largestGroup keeps a group's work within one request.
const largestGroup = 500

// groupActions are those on open cases that one reason can stand for.
var groupActions = []Action{ActionRetry, ActionReprocess, ActionCheck, ActionRelease, ActionDismiss}

// inGroup reports whether an action needs no look at this one case.
func (l locale) inGroup(action Action, c caseView) bool {
	switch action {
	case ActionCheck:
		return c.Kind == sdk.CaseUnconfirmed
	case ActionRelease:
		return c.Kind == sdk.CaseHeld && l.plainRelease(c) && slices.Contains(actionsFor(c.Case), action)
	default:
		return c.Reason != sdk.ReasonRestored && permissionFor(action, c.Case) == action && slices.Contains(actionsFor(c.Case), action)
	}
}

// groupButtons lead to the actions that fit several of a list's cases.
func (v *visit) groupButtons(cases []caseView) []button {
	var buttons []button
	for _, action := range groupActions {
		others := slices.DeleteFunc(slices.Clone(cases), func(c caseView) bool { return !v.inGroup(action, c) })
		if v.access.can(action) && len(others) > 1 {
			buttons = append(buttons, button{Label: v.say("action."+string(action)) + "…", URL: v.filtered("/group/" + string(action))})
		}
	}
	return buttons
}

type groupPage struct {
	frame
	Action Action
	Back   string

	// Members are offered, Apart cases need a decision of their own, and More
	// means that the list goes on.
	Members []groupMember
	Apart   int
	More    bool
	Form    *form

	// Toggle unticks or ticks them all.
	Toggle button
}

type groupMember struct {
	caseView
	Chosen bool

	// Dismissal says who dismissed the case, and why.
	Dismissal string
}

// group offers one action for a list's cases. It acts only on those that the
// person was shown and left ticked, never on one that has opened since.
func (v *visit) group() error {
	action := Action(v.r.PathValue("action"))
	if action != ActionReopen && !slices.Contains(groupActions, action) {
		return errNoPage
	}
	if !v.access.can(action) {
		return errNotAllowed
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}
	page := &groupPage{frame: frame{Title: v.say("group." + string(action)), Section: "cases"}, Action: action, Form: f}
	q := v.caseQuery(v.r.URL.Query())
	if q.Limit = largestGroup; f.posted {
		// Cases that came since may come before those that were shown.
		q.Limit *= 2
	}
	if action == ActionReopen {
		err = v.offerDismissed(page, q)
	} else {
		err = v.offerOpen(page, q)
	}
	if err != nil {
		return err
	}

	ticked, none := slices.Compact(slices.Sorted(slices.Values(v.r.PostForm["case"]))), v.param("ticked") == "none"
	for i, member := range page.Members {
		page.Members[i].Chosen = (!f.posted && !none) || slices.Contains(ticked, member.ID)
	}
	page.Toggle = button{Label: v.say("group.untick"), URL: v.with("ticked", "none")}
	if none {
		page.Toggle = button{Label: v.say("group.tick"), URL: v.with("ticked", "")}
	}
	decision := f.decision()
	if len(ticked) > largestGroup*2 {
		return errBadRequest
	} else if f.posted && len(ticked) == 0 {
		f.Error = v.say("error.no_case")
	}
	if !f.ready() {
		return f.show("group", page)
	}
	return v.actOnGroup(page, ticked, decision)
}

func (v *visit) offerOpen(page *groupPage, q sdk.CaseQuery) error {
	if err := page.Form.warnOfRestore(page.Action, q.Scope); err != nil {
		return err
	}
	list, err := v.client.Cases(v.r.Context(), q)
	page.Back, page.More = v.filtered("/cases"), list.Next != ""
	for _, open := range list.Items {
		c, err := v.pricedView(open, "")
		if err != nil {
			return err
		}
		if v.inGroup(page.Action, c) {
			page.Members = append(page.Members, groupMember{caseView: c})
		} else {
			page.Apart++
		}
	}
	return err
}

func (v *visit) offerDismissed(page *groupPage, q sdk.CaseQuery) error {
	list, err := v.client.ClosedCases(v.r.Context(), q)
	page.Back, page.More = v.filtered("/closed"), list.Next != ""
	for _, c := range list.Items {
		if reopensInGroup(c) {
			page.Members = append(page.Members, groupMember{caseView: v.caseView(c.Case, ""), Dismissal: v.say("closed.said", c.By, c.Why)})
		} else if c.Obstacle == "" {
			page.Apart++
		}
	}
	return err
}

func reopensInGroup(c sdk.ClosedCase) bool {
	return c.Obstacle == "" && c.Reason != sdk.ReasonRestored && permissionFor(ActionReopen, c.Case) == ActionReopen
}
