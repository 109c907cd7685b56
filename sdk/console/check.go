package console

import (
	"cmp"
	"slices"
	"strings"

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
	id.Label, id.Hint = v.say("field.id_or_receipt"), v.say("hint.id_or_receipt")
	decision := f.decision()
	name := cmp.Or(id.Value, reference.Value)
	if f.posted && name == "" {
		id.Error = v.say("error.no_name")
	}
	if f.posted && v.r.Form.Get("account") == "" {
		f.Error = v.say("error.account")
	}
	f.URL, id.Focus = v.mount.link("/check"), name == ""

	done, err := f.submit(func() error {
		account := v.r.Form.Get("account")
		transactionID, err := v.transactionOf(account, id.Value)
		if err != nil {
			return err
		}
		name = cmp.Or(transactionID, name)
		return v.client.RequestCheck(v.r.Context(), account, sdk.Ref{TransactionID: transactionID, Reference: reference.Value}, decision)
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

// transactionOf turns a receipt that is on record into its transaction's id, which is what
// providers answer to. Any other text is taken for an id.
func (v *visit) transactionOf(account, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	found, err := v.client.Find(v.r.Context(), sdk.FindQuery{Text: typed, Scope: v.access.scope(), Account: account})
	if slices.ContainsFunc(found.Payments, func(p sdk.Payment) bool { return p.TransactionID == typed }) {
		return typed, err
	}
	for _, p := range found.Payments {
		if strings.EqualFold(p.Receipt, typed) && p.TransactionID != "" {
			return p.TransactionID, err
		}
	}
	return typed, err
}
