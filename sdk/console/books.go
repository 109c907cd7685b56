package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk"
)

const monthFormat = "2006-01"

type booksPage struct {
	frame
	Account picker
	Month   string
	Turn    []button
	Compare []button

	sdk.Books
	Trouble, TestMoney string
	Rows               []bookRow
	Counts             map[sdk.DayState]int

	Differences []findingRow

	// CasesURL is set if Differences are not all.
	CasesURL string

	Sides      sides
	Statements []statementRow
}

// bookRow is a day on both sides.
type bookRow struct {
	sdk.BookDay
	Badge badge
	Ours  sdk.Totals
	URL   string
}

// books shows which days of a month agree with an account's provider.
func (v *visit) books() error {
	page := &booksPage{frame: frame{Title: v.say("books.title"), Section: "books"}, Counts: map[sdk.DayState]int{}}
	picker, names, err := v.oneAccount()
	if err != nil {
		return err
	}
	if page.Account = picker; picker.Value == "" && len(names) > 0 {
		if page.Account.Value = names[0]; picker.Choices != nil {
			page.Account.Choices[0].Chosen = true
		}
	}
	account := page.Account.Value
	if account == "" {
		return v.render(http.StatusOK, "books", page)
	}

	today := v.now().In(v.location)
	page.Month = cmp.Or(v.param("month"), today.Format(monthFormat))
	month, err := time.Parse(monthFormat, page.Month)
	if err != nil || month.Year() < 2000 || page.Month > today.Format(monthFormat) {
		return errBadDate
	}
	last := month.AddDate(0, 1, -1)
	turn := func(months int, before, after string) button {
		other := month.AddDate(0, months, 0)
		return button{Label: before + v.month(other) + after, URL: v.mount.link("/books", "account", account, "month", other.Format(monthFormat))}
	}
	page.Title, page.Turn = v.say("books.of", v.month(month)), []button{turn(-1, "‹ ", "")}
	if page.Month == today.Format(monthFormat) {
		last = today
	} else {
		page.Turn = append(page.Turn, turn(1, "", " ›"))
	}
	if v.access.can(ActionReconcile) {
		page.Compare = []button{{
			Label: v.say("action.reconcile"), Primary: true,
			URL: v.mount.link("/reconcile", "from", month.Format(time.DateOnly), "until", last.Format(time.DateOnly)),
		}}
	}
	if err := v.readDays(page, clock.Midnight(month, 0, v.location), last.Day()); err != nil {
		return err
	}
	if page.TestMoney, err = v.testMoneyOf(account); err != nil {
		return err
	}
	if page.Differences = v.findingRows(page.Findings); len(page.Differences) < len(page.Findings) {
		page.CasesURL = v.mount.link("/cases", "account", account)
	}
	return v.render(http.StatusOK, "books", page)
}

func (v *visit) readDays(page *booksPage, from time.Time, days int) (err error) {
	ctx, account := v.r.Context(), page.Account.Value
	if page.Books, err = v.client.Books(ctx, sdk.BooksQuery{Account: account, Scope: v.access.scope(), From: from, Days: days}); err != nil {
		return err
	}
	page.Trouble, page.Sides = withoutVerdict(page.LedgerError), v.sides(page.Figures)
	if page.Statements, err = v.statementRows(account, from, clock.Midnight(from, days, v.location)); err != nil {
		return err
	}
	ours, err := v.client.TotalsByDay(ctx, sdk.PaymentQuery{Scope: v.access.scope(), Account: account, From: from, Until: clock.Midnight(from, days, v.location)}, v.location)
	if err != nil {
		return err
	}
	for i, day := range slices.Backward(page.Days) {
		date := ours[i].Day.Format(time.DateOnly)
		page.Counts[day.State]++
		page.Rows = append(page.Rows, bookRow{
			BookDay: day, Badge: v.badge("day", string(day.State)), Ours: ours[i].Totals,
			URL: v.mount.link("/payments", "account", account, "from", date, "until", date),
		})
	}
	return nil
}
