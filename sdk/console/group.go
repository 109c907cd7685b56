package console

import (
	"errors"
	"net/http"
	"slices"

	"github.com/payonce/payonce/sdk"
)

// largestGroup keeps a group's work within one request.
const largestGroup = 500

// groupActions are those that one reason can stand for.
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
}

type groupMember struct {
	caseView
	Chosen bool
}

// group offers one action for a list's cases. It acts only on those that the
// person was shown and left ticked, never on one that has opened since.
func (v *visit) group() error {
	action := Action(v.r.PathValue("action"))
	if !slices.Contains(groupActions, action) {
		return errNoPage
	}
	if !v.access.can(action) {
		return errNotAllowed
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}
	q := v.caseQuery(v.r.URL.Query())
	if err := f.warnOfRestore(action, q.Scope); err != nil {
		return err
	}
	if q.Limit = largestGroup; f.posted {
		// Cases that opened since may come before those that were shown.
		q.Limit *= 2
	}
	list, err := v.client.Cases(v.r.Context(), q)
	if err != nil {
		return err
	}

	page := &groupPage{
		frame:  frame{Title: v.say("group." + string(action)), Section: "cases"},
		Action: action, Back: v.filtered("/cases"), More: list.Next != "", Form: f,
	}
	ticked := slices.Compact(slices.Sorted(slices.Values(v.r.PostForm["case"])))
	for _, open := range list.Items {
		c, err := v.pricedView(open, "")
		if err != nil {
			return err
		}
		if !v.inGroup(action, c) {
			page.Apart++
			continue
		}
		page.Members = append(page.Members, groupMember{caseView: c, Chosen: !f.posted || slices.Contains(ticked, c.ID)})
	}
	decision := f.decision()
	if f.posted && len(ticked) == 0 {
		f.Error = v.say("error.no_case")
	}
	if !f.ready() {
		return f.show("group", page)
	}
	return v.actOnGroup(page, len(ticked), decision)
}

type groupOutcome struct {
	frame
	Action     Action
	Back       string
	Done, Late int
	Refused    []caseView
}

func (v *visit) actOnGroup(group *groupPage, ticked int, decision sdk.Decision) error {
	outcome := &groupOutcome{frame: group.frame, Action: group.Action, Back: group.Back}
	for _, member := range group.Members {
		if !member.Chosen {
			continue
		}
		switch err := v.act(v.r.Context(), group.Action, member.Case, facts{Decision: decision}); {
		case err == nil:
			outcome.Done++
		case isRefusal(err):
			member.Cause = err.Error()
			outcome.Refused = append(outcome.Refused, member.caseView)
		case !errors.Is(err, sdk.ErrCaseNotFound):
			return err
		}
	}
	outcome.Late = ticked - outcome.Done - len(outcome.Refused)
	return v.render(http.StatusOK, "group-outcome", outcome)
}
