package console

import (
	"cmp"
	"errors"

	"github.com/payonce/payonce/sdk"
)

type checkPage struct {
	frame
	Accounts []choice
	Form     *form
}

// check offers to ask the provider about a payment, and asks when the form is posted.
func (v *visit) check() error {
	if !v.access.can(ActionCheck) {
		return errNotAllowed
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}
	account := v.r.Form.Get("account")
	reference, id := f.optional("reference", v.param("reference")), f.optional("transaction_id", v.param("transaction_id"))
	decision := f.decision()
	name := cmp.Or(reference.Value, id.Value)
	if f.posted && name == "" {
		reference.Error = v.say("error.no_name")
	}

	if f.ready() {
		err := v.client.RequestCheck(v.r.Context(), account, sdk.Ref{TransactionID: id.Value, Reference: reference.Value}, decision)
		if err == nil {
			return v.redirect(v.mount.link("/search", "q", name, "done", string(ActionCheck)))
		}
		if !errors.Is(err, sdk.ErrInvalid) {
			return err
		}
		f.Error = v.say("error.refused", err.Error())
	}
	page := &checkPage{frame: frame{Title: v.say("action.check")}, Form: f}
	if page.Accounts, err = v.accountChoices(account); err != nil {
		return err
	}
	return f.show("check", page)
}
