package console

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/payonce/payonce/sdk"
)

type decidePage struct {
	frame
	Case   caseView
	Action Action
	Form   *form

	// Wording starts the keys of the action's messages.
	Wording string
}

// facts are what a person gives with an action on a case.
type facts struct {
	sdk.Decision
	Amount                   *sdk.Money
	TransactionID, Reference string
}

// decide offers an action on a case, and takes it when the form is posted.
func (v *visit) decide() error {
	err := v.offer(Action(v.r.PathValue("action")))
	if errors.Is(err, sdk.ErrCaseNotFound) {
		return v.tooLate()
	}
	return err
}

func (v *visit) offer(action Action) error {
	c, err := v.openCase()
	if err != nil {
		return err
	}
	if !slices.Contains(actionsFor(c), action) {
		return errNoPage
	}
	if !v.access.can(permissionFor(action, c)) {
		return errNotAllowed
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}
	if err := f.warnOfRestore(action, v.access.scopeOf(c.Merchant)); err != nil {
		return err
	}
	view, err := v.pricedView(c, v.param("trail"))
	if err != nil {
		return err
	}
	var answers facts
	switch action {
	case ActionRelease:
		answers = f.releaseFacts(view)
	case ActionAssign:
		answers, err = f.assignmentFacts(c)
	default:
	}
	if err != nil {
		return err
	}
	answers.Decision = f.decision()

	done, err := f.submit(func() error { return v.act(v.r.Context(), action, c, answers) })
	switch {
	case err != nil:
		return err
	case !done:
		return f.show("decide", &decidePage{
			frame: frame{Title: v.say(wording(action, c) + ".title"), Section: "cases"},
			Case:  view, Action: action, Wording: wording(action, c), Form: f,
		})
	}
	if name := cmp.Or(answers.Reference, c.Reference, c.TransactionID, answers.TransactionID); name != "" {
		return v.redirect(v.orderLink(name, c.Merchant, "trail", v.param("trail")))
	}
	return v.redirect(v.caseLink())
}

func (v *visit) caseLink() string {
	return v.mount.link("/cases/"+v.r.PathValue("id"), "trail", v.param("trail"))
}

// tooLate answers a form whose case has been closed, as after a double click or
// Back, with the order that the form's address names.
func (v *visit) tooLate() error {
	name, merchant := v.param("order"), v.param("merchant")
	if name == "" {
		if _, err := v.closedCase(v.r.PathValue("id")); err != nil {
			return err
		}
		return v.redirect(v.caseLink())
	}
	timeline, err := v.client.Timeline(v.r.Context(), sdk.TimelineQuery{Search: name, Scope: v.access.scopeOf(merchant)})
	if err != nil {
		return err
	}
	if len(timeline.Events) == 0 {
		return errCaseClosed
	}
	return v.redirect(v.orderLink(name, merchant, "late", v.r.PathValue("id"), "trail", v.param("trail")))
}

func (c *console) act(ctx context.Context, action Action, open sdk.Case, answers facts) error {
	switch action {
	case ActionRelease:
		return c.client.Release(ctx, open.ID, sdk.Release{Decision: answers.Decision, Amount: answers.Amount, TransactionID: answers.TransactionID})
	case ActionAssign:
		return c.client.Assign(ctx, open.ID, sdk.Assignment{Decision: answers.Decision, Reference: answers.Reference, TransactionID: answers.TransactionID})
	case ActionRetry:
		return c.client.Retry(ctx, open.ID, answers.Decision)
	case ActionReprocess:
		return c.client.Reprocess(ctx, open.ID, answers.Decision)
	case ActionDismiss:
		return c.client.Dismiss(ctx, open.ID, answers.Decision)
	case ActionReopen:
		return c.client.Reopen(ctx, open.ID, answers.Decision)
	case ActionCheck:
		return c.client.RequestCheck(ctx, open.AccountKey, sdk.Ref{TransactionID: open.TransactionID, Reference: open.Reference}, answers.Decision)
	default:
		return errNoPage
	}
}
