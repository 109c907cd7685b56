package console

import (
	"cmp"

	"github.com/payonce/payonce/sdk"
)

type checkPage struct {
	frame
	Account picker
	Form    *form
}

// check offers to ask a provider about a payment that is not on record, and asks
// when the form is posted.
func (v *visit) check() error {
	if !v.access.can(ActionCheck) {
		return errNotAllowed
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}
	id, reference := f.optional("transaction_id", v.param("transaction_id")), f.optional("reference", v.param("reference"))
	decision := f.decision()
	name := cmp.Or(id.Value, reference.Value)
	if f.posted && name == "" {
		id.Error = v.say("error.no_name")
	}
	f.URL, id.Focus = v.mount.link("/check"), name == ""

	done, err := f.submit(func() error {
		return v.client.RequestCheck(v.r.Context(), v.r.Form.Get("account"), sdk.Ref{TransactionID: id.Value, Reference: reference.Value}, decision)
	})
	if err != nil {
		return err
	}
	if done {
		return v.redirect(v.orderLink(name, ""))
	}
	pickers, err := v.accountPickers()
	if err != nil {
		return err
	}
	pickers[0].Required = true
	return f.show("check", &checkPage{frame: frame{Title: v.say("action.check_id")}, Account: pickers[0], Form: f})
}
