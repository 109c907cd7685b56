package console

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/adapters/statement"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	maxStatementMiB = 32
	shownFindings   = 200
)

type reconcilePage struct {
	frame
	Account picker
	Form    *form
}

// reconcile offers to compare a period with a statement or the ledger, and does so
// when the form is posted.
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
	if page.Account, err = v.oneAccount(); err != nil {
		return err
	}

	request := sdk.Reconciliation{Account: v.r.FormValue("account"), Scope: v.access.scope()}
	request.From, request.Until = f.period()
	file := f.optional("statement", "")
	file.Type = "file"
	// A browser empties the input of a refused form, and sending that would read the ledger.
	if f.posted && len(v.r.MultipartForm.File["statement"]) > 0 {
		file.Required, file.Hint = true, v.say("hint.statement_again")
	}
	request.DryRun = f.choice("mode", "try", "keep") == "try"
	options := f.statementOptions()

	var report sdk.BooksReport
	done, err := f.submit(func() (err error) { report, err = v.compare(request, options); return err })
	switch {
	case errors.Is(err, sdk.ErrUnavailable), errors.Is(err, sdk.ErrCredentials):
		f.Error, f.Cause = v.say("error.ledger"), withoutVerdict(err.Error())
	case err != nil:
		return err
	case done:
		return v.showReport(request, report)
	}
	return f.show("reconcile", page)
}

// newUpload is newForm for a form that may carry a file.
func (v *visit) newUpload() (f *form, cleanUp func(), err error) {
	f = &form{URL: v.mount.link(v.r.URL.Path), visit: v, posted: v.r.Method == http.MethodPost}
	if !f.posted {
		return f, func() {}, nil
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxStatementMiB<<20)
	err = v.r.ParseMultipartForm(maxFormBytes)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, nil, errTooLarge
	} else if err != nil {
		return nil, nil, errBadRequest
	}
	// The server cleans up only after the request that it made, and this is a copy.
	return f, func() { _ = v.r.MultipartForm.RemoveAll() }, nil
}

// statementOptions adds the inputs for a file that does not explain itself.
func (f *form) statementOptions() statement.Options {
	first := len(f.Fields)
	options := statement.Options{Layouts: f.visit.config.Catalogue.Layouts(), Location: f.visit.location}
	dates := f.optional("dates", "")
	f.offer(dates, string(statement.DayFirst), string(statement.MonthFirst))
	options.DateOrder = statement.DateOrder(dates.Value)
	currency := f.optional("currency", "")
	if currency.Value != "" {
		var err error
		if options.Currency, err = paytype.ParseCurrency(currency.Value, "XOF"); err != nil {
			currency.Error = f.visit.say("error.currency")
		}
	}
	if columns := f.optional("columns", ""); columns.Value != "" {
		own, err := statement.ParseColumns(columns.Value)
		if options.Layouts = []layout.Layout{own}; err != nil {
			f.Error, f.Cause = f.visit.say("error.refused"), err.Error()
		}
	}
	for _, input := range f.Fields[first:] {
		input.Rare = true
	}
	return options
}

// compare reads the uploaded statement or, without one, the account's ledger.
func (v *visit) compare(request sdk.Reconciliation, options statement.Options) (sdk.BooksReport, error) {
	if len(v.r.MultipartForm.File["statement"]) > 0 {
		path, err := v.saveUpload("statement")
		defer os.Remove(path)
		if err != nil {
			return sdk.BooksReport{}, err
		}
		file, err := statement.Open(path, options)
		if err != nil {
			return sdk.BooksReport{}, refusal{err}
		}
		defer file.Close()
		request.Statement = file.Rows()
	}
	report, err := v.client.Reconcile(v.r.Context(), request)
	if err == nil && !request.DryRun {
		v.config.Logger.InfoContext(v.r.Context(), "a period was reconciled in the console", "by", v.access.User,
			"account", request.Account, "from", request.From, "until", request.Until, "statement", request.Statement != nil)
	}
	return report, err
}

// saveUpload copies an upload to a temporary file, since a statement is read more than once.
func (v *visit) saveUpload(name string) (path string, err error) {
	upload, _, err := v.r.FormFile(name)
	if err != nil {
		return "", err
	}
	defer upload.Close()
	saved, err := os.CreateTemp("", "payonce-statement-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(saved, upload)
	return saved.Name(), errors.Join(err, saved.Close())
}

type reportPage struct {
	frame
	Answer  answer
	Buttons []button
	sdk.BooksReport
	Rows      []findingRow
	TestMoney string
}

type findingRow struct {
	sdk.Finding
	Name, URL string
}

func (v *visit) showReport(request sdk.Reconciliation, report sdk.BooksReport) (err error) {
	page := &reportPage{
		frame:       frame{Title: v.say("report.title", request.Account, v.date(request.From), v.date(request.Until.Add(-1))), Section: "books"},
		BooksReport: report, Answer: answer{Tone: toneGood, Sentence: v.say("report.agrees")},
		Buttons: []button{{Label: v.say("report.back"), URL: v.mount.link("/books", "account", request.Account, "month", request.From.Format(monthFormat))}},
	}
	if report.Differences() > 0 {
		page.Answer = answer{Tone: toneWarning, Sentence: v.count("report.differs", report.Differences())}
	} else if !report.Complete {
		page.Answer = answer{Tone: toneWarning, Sentence: v.say("report.unsure")}
	}
	if request.DryRun {
		page.Answer.Advice = v.say("report.tried")
	}
	for _, finding := range report.Findings[:min(len(report.Findings), shownFindings)] {
		row := findingRow{Finding: finding, Name: cmp.Or(finding.Reference, finding.TransactionID, finding.ProviderID)}
		if finding.CaseID != "" {
			row.URL = v.mount.link("/cases/" + finding.CaseID)
		} else if finding.Ours.Currency != "" {
			row.URL = v.orderLink(row.Name, "")
		}
		page.Rows = append(page.Rows, row)
	}
	if page.TestMoney, err = v.testMoneyOf(request.Account); err != nil {
		return err
	}
	return v.render(http.StatusOK, "report", page)
}
