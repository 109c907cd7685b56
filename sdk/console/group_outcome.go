package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/payonce/payonce/sdk"
)

type groupOutcome struct {
	frame
	Action Action
	Back   string

	// Late counts the cases that someone else closed, or that have changed.
	Done, Late int

	// Again are the cases that the action has led to, and Refused those that it left open.
	Again, Refused []caseView

	// Refresh is the form that reads the outcome again, where workers have a part in it.
	Refresh *keepForm
}

// actOnGroup acts on the ticked cases, and then tells what the records say of each. A
// second click therefore gets the same answer as the first.
func (v *visit) actOnGroup(group *groupPage, ticked []string, decision sdk.Decision) error {
	outcome := &groupOutcome{frame: group.frame, Action: group.Action, Back: group.Back}
	var taken []sdk.Case
	for _, id := range ticked {
		err := sdk.ErrCaseNotFound
		var member caseView
		if i := slices.IndexFunc(group.Members, func(m groupMember) bool { return m.ID == id }); i >= 0 {
			member = group.Members[i].caseView
			if !v.r.PostForm.Has("refresh") {
				err = v.act(v.r.Context(), group.Action, member.Case, facts{Decision: decision})
			}
		}
		if errors.Is(err, sdk.ErrCaseNotFound) {
			member.Case, err = v.takenBefore(group.Action, id, decision)
		}
		switch {
		case err == nil:
			taken = append(taken, member.Case)
		case isRefusal(err):
			member.detail = v.refusalOf(err.Error())
			member.Summary = cmp.Or(member.Text, member.Summary)
			outcome.Refused = append(outcome.Refused, member)
		case errors.Is(err, sdk.ErrCaseNotFound):
			outcome.Late++
		default:
			return err
		}
	}
	if group.Action == ActionDismiss || group.Action == ActionReopen || group.Action == ActionCheck {
		outcome.Done = len(taken)
	} else if err := v.followUp(outcome, taken, decision); err != nil {
		return err
	}
	return v.render(http.StatusOK, "group-outcome", outcome)
}

// takenBefore returns a case on which this very decision has been taken already, or else ErrCaseNotFound.
func (v *visit) takenBefore(action Action, id string, decision sdk.Decision) (sdk.Case, error) {
	c, err := v.closedCase(id)
	if errors.Is(err, sdk.ErrInvalid) {
		return c.Case, sdk.ErrCaseNotFound
	} else if err != nil {
		return c.Case, err
	}
	same := action == ActionReopen && !c.ReopenedAt.IsZero()
	for _, d := range decisions {
		same = same || (d.action == action && d.verdict == c.Verdict && c.By == decision.By && c.Why == decision.Why && c.ReopenedAt.IsZero())
	}
	if !same {
		return c.Case, sdk.ErrCaseNotFound
	}
	return c.Case, nil
}

// followUp tells apart the cases that are back with a person, and offers to look again.
func (v *visit) followUp(outcome *groupOutcome, taken []sdk.Case, decision sdk.Decision) error {
	if len(taken) == 0 {
		return nil
	}
	outcome.Refresh = &keepForm{URL: v.with("", ""), Hidden: []hidden{{"refresh", "1"}, {"why", decision.Why}}}
	if seen := v.r.PostForm.Get("despite_restore"); seen != "" {
		outcome.Refresh.Hidden = append(outcome.Refresh.Hidden, hidden{"despite_restore", seen})
	}
	for _, c := range taken {
		outcome.Refresh.Hidden = append(outcome.Refresh.Hidden, hidden{"case", c.ID})
		switch next, found, err := v.successor(c); {
		case err != nil:
			return err
		case found:
			outcome.Again = append(outcome.Again, v.caseView(next, ""))
		default:
			outcome.Done++
		}
	}
	return nil
}

// successor returns the case that a closed one has given way to, or that the workers are certain to open.
func (v *visit) successor(closed sdk.Case) (sdk.Case, bool, error) {
	name := cmp.Or(closed.TransactionID, closed.Reference)
	if name == "" {
		return sdk.Case{}, false, nil
	}
	list, err := v.client.Cases(v.r.Context(), sdk.CaseQuery{Scope: v.access.scope(), Account: closed.AccountKey, Search: name})
	if err != nil {
		return sdk.Case{}, false, err
	}
	for _, c := range list.Items {
		uncredited := c.Kind == sdk.CaseHeld || c.Reason == sdk.ReasonHandlerFailed
		if c.TransactionID == closed.TransactionID && (uncredited || (c.Kind == closed.Kind && c.Work == closed.Work)) {
			return c, true, nil
		}
	}
	order, err := v.orderStatus(closed.Merchant, closed.Reference)
	for _, p := range order.Payments {
		if p.State == sdk.StateHeld && p.AccountKey == closed.AccountKey && p.TransactionID == closed.TransactionID {
			closed.Kind, closed.Reason, closed.Detail = sdk.CaseHeld, p.Reason, ""
			return closed, true, nil
		}
	}
	return sdk.Case{}, false, err
}
