package console

import (
	"errors"
	"os"

	"github.com/payonce/payonce/adapters/statement"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/reconcile"
)

type reconcilePage struct {
	frame
	Account picker
	Form    *form
}

// reconcile offers to compare a period with a statement or the ledger. The form gives a
// preview, and only the preview's own form keeps what it showed.
func (v *visit) reconcile() error {
	if !v.access.can(ActionReconcile) {
		return errNotAllowed
	}
	f, cleanUp, err := v.newUpload()
	if err != nil {
		return err
	}
	defer cleanUp()
	page := &reconcilePage{frame: frame{Title: v.say("action.reconcile.title"), Section: "books"}, Form: f}
	if page.Account, _, err = v.oneAccount(); err != nil {
		return err
	}
	if f.posted && page.Account.Value == "" {
		f.Error = v.say("error.account")
	}

	request := sdk.Reconciliation{Account: page.Account.Value, Scope: v.access.scope(), By: v.access.User}
	request.From, request.Until = f.period()
	file := f.optional("statement", "")
	file.Type = "file"
	// A browser empties the input of a refused form, and sending that would read the ledger.
	if f.hasUpload() {
		file.Required, file.Hint = true, v.say("hint.statement_again")
	}
	options := f.statementOptions()

	var failure error
	done, err := f.submit(func() error {
		failure = v.compare(f, request, options)
		return failure
	})
	refused, isRefused := errors.AsType[*reconcile.Refusal](failure)
	unread, isUnread := errors.AsType[*statement.Error](failure)
	switch {
	case isRefused:
		f.Error, f.Cause = v.say("refusal."+string(refused.Cause), refused.Values...), ""
	case isUnread:
		f.Error, f.Cause = v.say("refusal.unreadable"), unread.Error()
	case errors.Is(err, sdk.ErrUnavailable), errors.Is(err, sdk.ErrCredentials):
		f.Error, f.Cause = v.say("error.ledger"), withoutVerdict(err.Error())
	case err != nil, done:
		return err
	}
	return f.show("reconcile", page)
}

// compare reads the uploaded statement or, without one, the account's ledger, and shows the report.
func (v *visit) compare(f *form, request sdk.Reconciliation, options statement.Options) (err error) {
	var path string
	if f.hasUpload() {
		var name string
		path, name, err = v.saveUpload()
		defer os.Remove(path)
		if err != nil {
			return err
		}
		file, err := statement.Open(path, options)
		if err != nil {
			return refusal{err}
		}
		defer file.Close()
		request.Statement, request.File = file.Rows(), file.Info()
		request.File.Name = name
	}
	_, digest := f.previewed(request.File)
	request.DryRun = v.r.PostFormValue("previewed") != digest

	report, err := v.client.Reconcile(v.r.Context(), request)
	if err != nil {
		return err
	}
	var keep *keepForm
	if !request.DryRun {
		v.config.Logger.InfoContext(v.r.Context(), "a period was reconciled in the console", "by", v.access.User,
			"account", request.Account, "from", request.From, "until", request.Until, "statement", report.StatementID)
	} else if !report.NoRows {
		if keep, err = f.keepForm(request.File, path); err != nil {
			return err
		}
	}
	return v.showReport(request, report, keep)
}
