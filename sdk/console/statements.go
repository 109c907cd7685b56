package console

import (
	"cmp"
	"net/http"
	"time"

	"github.com/payonce/payonce/sdk"
)

type statementRow struct {
	sdk.Statement
	Label, Period string

	// RemoveURL is empty if it is removed, or the visitor may not.
	RemoveURL string
}

func (v *visit) statementRow(s sdk.Statement) statementRow {
	row := statementRow{
		Statement: s, Label: cmp.Or(s.Name, v.say("statements.unnamed")),
		Period: v.say("statements.period", v.date(s.From), v.date(s.Until.Add(-1))),
	}
	if s.RemovedAt.IsZero() && v.access.can(ActionReconcile) {
		row.RemoveURL = v.mount.link("/statements/" + s.ID + "/remove")
	}
	return row
}

// statementRows returns a period's statements: those that are kept, and then those that were removed.
func (v *visit) statementRows(account string, from, until time.Time) (rows []statementRow, err error) {
	for _, removed := range []bool{false, true} {
		statements, err := v.client.Statements(v.r.Context(), sdk.StatementQuery{Scope: v.access.scope(), Account: account, From: from, Until: until, Removed: removed})
		if err != nil {
			return nil, err
		}
		for _, s := range statements {
			rows = append(rows, v.statementRow(s))
		}
	}
	return rows, nil
}

type removalPage struct {
	frame
	Statement statementRow
	Back      string

	// Barred means that the visitor may not end its cases.
	Barred bool

	// Form is nil once the statement is removed.
	Form   *form
	Stayed []paymentRow
}

// removeStatement offers to take a statement back, and then shows the payments that stay.
func (v *visit) removeStatement() error {
	if !v.access.can(ActionReconcile) {
		return errNotAllowed
	}
	found, err := v.client.Statements(v.r.Context(), sdk.StatementQuery{Scope: v.access.scope(), ID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return errNoStatement
	}
	f, err := v.newForm()
	if err != nil {
		return err
	}
	page := &removalPage{
		frame: frame{Title: v.say("statements.remove.title"), Section: "books"}, Statement: v.statementRow(found[0]), Form: f,
		Back: v.mount.link("/books", "account", found[0].Account, "month", found[0].From.In(v.location).Format(monthFormat)),
	}
	decision := f.decision()
	// Ending those cases says that no money went back, as dismissing them does.
	if found[0].OpenRefunds > 0 && !v.access.can(ActionRecordRefund) {
		f.Error, page.Barred = v.say("statements.remove.barred"), true
	}
	var removed sdk.RemovedStatement
	done, err := f.submit(func() (err error) {
		removed, err = v.client.RemoveStatement(v.r.Context(), found[0].ID, decision)
		return err
	})
	if err != nil {
		return err
	}
	if !done {
		return f.show("remove-statement", page)
	}
	page.Form = nil
	if page.Stayed, err = v.paymentRows(removed.Stayed); err != nil {
		return err
	}
	return v.render(http.StatusOK, "remove-statement", page)
}
