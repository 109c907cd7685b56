package console

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/rules"
)

const shownFindings = 200

type reportPage struct {
	frame
	Answer  answer
	Buttons []button
	sdk.BooksReport
	Sides     sides
	Rows      []findingRow
	Keep      *keepForm
	TestMoney string

	// UncheckedDays is Unchecked in words.
	UncheckedDays string
}

// sides is a period's figures, ours beside the provider's.
type sides struct {
	Currencies []bothTotals
	Explained  []findingRow

	// More means that Explained is not all.
	More bool
}

type bothTotals struct{ Ours, Theirs sdk.LedgerTotals }

// Both is in the order of the columns.
func (t bothTotals) Both() []sdk.LedgerTotals { return []sdk.LedgerTotals{t.Ours, t.Theirs} }

type findingRow struct {
	sdk.Finding
	Name, URL, Advice string
}

func (v *visit) sides(figures sdk.Figures) sides {
	s := sides{Explained: v.findingRows(figures.Explained), More: len(figures.Explained) > shownFindings}
	for i, theirs := range figures.Totals {
		s.Currencies = append(s.Currencies, bothTotals{Ours: figures.Ours[i], Theirs: theirs})
	}
	return s
}

func (v *visit) findingRows(findings []sdk.Finding) (rows []findingRow) {
	for _, finding := range findings[:min(len(findings), shownFindings)] {
		row := findingRow{Finding: finding, Name: cmp.Or(finding.Reference, finding.TransactionID, finding.ProviderID), Advice: v.nextStep(finding)}
		if finding.CaseID != "" {
			row.URL = v.mount.link("/cases/" + finding.CaseID)
		} else if finding.Ours.Currency != "" || finding.Kind == sdk.FindingDifferent || finding.Reason == sdk.ReasonRefundNotRecorded {
			row.URL = v.orderLink(row.Name, "")
		}
		rows = append(rows, row)
	}
	return rows
}

// nextStep is a finding's NextStep in the reader's language.
func (l locale) nextStep(f sdk.Finding) string {
	advice, _ := l.lookup("advice." + string(f.Reason))
	switch {
	case f.NextStep == "":
		return ""
	case f.NextStep == rules.NextStep(f.Reason):
		return advice
	case f.Kind == sdk.FindingOnlyOurs:
		return l.say("report.may_come")
	default:
		return l.say("report.may_settle", advice)
	}
}

func (v *visit) showReport(request sdk.Reconciliation, report sdk.BooksReport, keep *keepForm) (err error) {
	page := &reportPage{
		frame:       frame{Title: v.say("report.title", request.Account, v.date(request.From), v.date(request.Until.Add(-1))), Section: "books"},
		BooksReport: report, Answer: answer{Tone: toneGood, Sentence: v.say("report.agrees")},
		Sides: v.sides(sdk.Figures{Totals: report.Totals, Ours: report.Ours, Explained: report.Explained}), Rows: v.findingRows(report.Findings), Keep: keep,
		Buttons: []button{{Label: v.say("report.back"), URL: v.mount.link("/books", "account", request.Account, "month", request.From.Format(monthFormat))}},
	}
	var unchecked []string
	for _, days := range report.Unchecked {
		if days.First.Equal(days.Last) {
			unchecked = append(unchecked, v.date(days.First))
		} else {
			unchecked = append(unchecked, v.say("statements.period", v.date(days.First), v.date(days.Last)))
		}
	}
	page.UncheckedDays = strings.Join(unchecked, ", ")
	if report.Differences() > 0 {
		page.Answer = answer{Tone: toneWarning, Sentence: v.count("report.differs", report.Differences())}
	} else if !report.Complete {
		page.Answer = answer{Tone: toneWarning, Sentence: v.say("report.unsure")}
	}
	if request.DryRun {
		page.Answer.Advice = v.say("report.tried")
	} else if report.StatementID != "" {
		page.Answer.Advice = v.say("report.kept")
	}
	if page.TestMoney, err = v.testMoneyOf(request.Account); err != nil {
		return err
	}
	return v.render(http.StatusOK, "report", page)
}
