package console

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/payonce/payonce/sdk"
)

const (
	casesOnHome     = 5
	accountsPerPage = 12
	defaultPeriod   = 14

	lateBacklog = time.Minute
	largeSkew   = 30 * time.Second
)

var periods = []int{7, defaultPeriod, 30, 90}

type homePage struct {
	frame
	Alerts    []alert
	Cases     []caseView
	OpenCases int

	Sums []periodSum

	Periods  []choice
	Accounts []accountView
	Pager    pager

	// Health is nil unless the visitor sees every merchant.
	Health *sdk.Health
}

// alert is a fault that no case stands for.
type alert struct{ Title, Advice, Cause string }

type accountView struct {
	sdk.AccountStats
	activity
	Chart chart
}

func (v *visit) home() error {
	ctx := v.r.Context()
	days, _ := strconv.Atoi(v.param("days"))
	if !slices.Contains(periods, days) {
		days = defaultPeriod
	}
	stats, err := v.client.Stats(ctx, sdk.StatsQuery{Scope: v.access.scope(), Days: days, Location: v.location})
	if err != nil {
		return err
	}
	cases, err := v.client.Cases(ctx, sdk.CaseQuery{Scope: v.access.scope(), Limit: casesOnHome})
	if err != nil {
		return err
	}

	page := &homePage{frame: frame{Title: v.say("nav.home"), Section: "home"}, Cases: v.caseRows(cases.Items, nil)}
	if page.Sums, err = v.periodSums(); err != nil {
		return err
	}
	if v.access.AllMerchants {
		health, err := v.client.Health(ctx)
		if err != nil {
			return err
		}
		page.Health, page.Alerts = &health, v.installationAlerts(health)
	}
	for _, account := range stats {
		for _, n := range account.Cases {
			page.OpenCases += n
		}
		if account.Failing != nil {
			page.Alerts = append(page.Alerts, v.accountAlert(*account.Failing))
		}
	}
	for _, n := range periods {
		page.Periods = append(page.Periods, choice{Label: v.say("format.days", v.number(n)), URL: v.with("days", strconv.Itoa(n)), Chosen: n == days})
	}
	page.Accounts, page.Pager = v.accountViews(stats)
	return v.render(http.StatusOK, "home", page)
}

// accountViews draws a page of accounts, since a platform may have thousands.
func (v *visit) accountViews(stats []sdk.AccountStats) ([]accountView, pager) {
	first, _ := strconv.Atoi(v.param("cursor"))
	if first < 0 || first >= len(stats) {
		first = 0
	}
	end := min(first+accountsPerPage, len(stats))
	var views []accountView
	for _, account := range stats[first:end] {
		views = append(views, accountView{AccountStats: account, activity: sumActivity(account), Chart: v.chart(account)})
	}
	if end == len(stats) {
		return views, v.pager("", "")
	}
	return views, v.pager("", strconv.Itoa(end))
}

func (l locale) accountAlert(f sdk.FailingAccount) alert {
	a := alert{Title: l.say("alert.failing", f.Account), Advice: l.count("alert.failing.advice", f.Checks), Cause: withoutVerdict(f.LastError)}
	if f.CredentialsRefused {
		a.Title, a.Advice = l.say("alert.credentials", f.Account), l.say("alert.credentials.advice")
	}
	return a
}

func (l locale) installationAlerts(h sdk.Health) []alert {
	var alerts []alert
	if len(h.Workers) == 0 {
		alerts = append(alerts, alert{Title: l.say("alert.no_worker"), Advice: l.say("alert.no_worker.advice")})
	}
	for _, backlog := range h.Backlogs {
		if backlog.Age >= lateBacklog {
			alerts = append(alerts, alert{Title: l.say("alert.backlog", backlog.Queue, l.span(backlog.Age)), Advice: l.say("alert.backlog.advice")})
		}
	}
	if !h.Durable {
		alerts = append(alerts, alert{Title: l.say("alert.not_durable"), Advice: l.say("alert.not_durable.advice")})
	}
	skew := h.ClockSkew.Abs()
	for _, worker := range h.Workers {
		skew = max(skew, worker.ClockSkew.Abs())
	}
	if skew >= largeSkew {
		alerts = append(alerts, alert{Title: l.say("alert.skew", l.span(skew)), Advice: l.say("alert.skew.advice")})
	}
	return alerts
}
