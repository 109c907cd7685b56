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
}

// decide offers an action on a case, and takes it when the form is posted.
func (v *visit) decide() error {
	action := Action(v.r.PathValue("action"))
	if !slices.Contains(AllActions(), action) {
		return errNoPage
	}
	if !v.access.can(action) {
		return errNotAllowed
	}
	c, err := v.openCase()
	if err != nil {
		return err
	}
	if !slices.Contains(actionsFor(c.Kind), action) {
		return errNoPage
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}

	page := &decidePage{
		frame: frame{Title: v.say("action." + string(action) + ".title"), Section: "cases"},
		Case:  v.caseView(c), Action: action, Form: f,
	}
	var answers sdk.Release
	if action == ActionRelease {
		answers = f.missingFacts(c)
	}
	answers.Decision = f.decision()
	if !f.ready() {
		return f.show("decide", page)
	}

	if err := v.act(v.r.Context(), action, c.ID, answers); errors.Is(err, sdk.ErrInvalid) {
		f.Error = v.say("error.refused", err.Error())
		return f.show("decide", page)
	} else if err != nil {
		return err
	}
	if name := cmp.Or(c.Reference, c.TransactionID, answers.TransactionID); name != "" {
		return v.redirect(v.mount.link("/search", "q", name, "merchant", c.Merchant, "done", string(action)))
	}
	return v.redirect(v.mount.link("/cases", "done", string(action)))
}

// missingFacts adds what a release needs and the case lacks. The declared amount
// is not suggested: the person must read what was paid from the provider.
func (f *form) missingFacts(c sdk.Case) sdk.Release {
	var r sdk.Release
	if c.Amount.Currency == "" {
		typed := f.required("amount", "")
		typed.Numeric = true
		currency := f.required("currency", cmp.Or(c.DeclaredAmount.Currency, "XOF"))
		if amount, ok := parseAmount(typed.Value, currency.Value); ok {
			r.Amount = &amount
		} else if typed.Value != "" {
			typed.Error = f.visit.say("error.amount")
		}
	}
	if c.TransactionID == "" {
		r.TransactionID = f.required("transaction_id", "").Value
	}
	return r
}

func (c *console) act(ctx context.Context, action Action, caseID string, answers sdk.Release) error {
	switch action {
	case ActionRelease:
		return c.client.Release(ctx, caseID, answers)
	case ActionRetry:
		return c.client.Retry(ctx, caseID, answers.Decision)
	case ActionReprocess:
		return c.client.Reprocess(ctx, caseID, answers.Decision)
	case ActionDismiss:
		return c.client.Dismiss(ctx, caseID, answers.Decision)
	default:
		return errNoPage
	}
}
