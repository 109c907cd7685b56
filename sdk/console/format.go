package console

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/internal/amounts"
)

const (
	nbsp    = "\u00a0"
	nothing = "—"
)

func (l locale) number(n int) string { return l.decimal(strconv.Itoa(n)) }

func (l locale) decimal(number string) string { return amounts.Number(number, l.say("format.point")) }

func (l locale) money(m sdk.Money) string {
	if m.Currency == "" {
		return nothing
	}
	return amounts.Format(m, l.say("format.point"))
}

// share never rounds something down to nothing.
func (l locale) share(part, whole int) string {
	if whole == 0 {
		return nothing
	}
	percent := 100 * float64(part) / float64(whole)
	if part > 0 && percent < 0.1 {
		return "<" + nbsp + l.say("format.percent", l.decimal("0.1"))
	}
	return l.say("format.percent", l.decimal(strings.TrimSuffix(fmt.Sprintf("%.1f", percent), ".0")))
}

// day writes t's date in t's own zone, without the year.
func (l locale) day(t time.Time) string {
	day := strconv.Itoa(t.Day())
	if t.Day() == 1 {
		day = l.say("format.first")
	}
	return day + nbsp + strings.Fields(l.say("format.months"))[t.Month()-1]
}

func (l locale) month(t time.Time) string {
	return strings.Fields(l.say("format.months"))[t.Month()-1] + nbsp + strconv.Itoa(t.Year())
}

func (l locale) date(t time.Time) string {
	t = t.In(l.location)
	return l.day(t) + nbsp + strconv.Itoa(t.Year())
}

func (l locale) clock(t time.Time) string { return t.In(l.location).Format(time.TimeOnly) }

func (l locale) moment(t time.Time) string {
	return l.say("format.moment", l.date(t), t.In(l.location).Format("15:04"))
}

func (l locale) span(d time.Duration) string {
	switch d = d.Abs(); {
	case d < time.Minute:
		return l.number(int(d.Seconds())) + nbsp + "s"
	case d < time.Hour:
		return l.number(int(d.Minutes())) + nbsp + "min"
	case d < 48*time.Hour:
		return l.number(int(d.Hours())) + nbsp + "h"
	default:
		return l.say("format.days", l.number(int(d.Hours()/24)))
	}
}

func (l locale) ago(t time.Time) string {
	elapsed := l.now().Sub(t)
	if elapsed < time.Minute {
		return l.say("format.just_now")
	}
	return l.say("format.ago", l.span(elapsed))
}
