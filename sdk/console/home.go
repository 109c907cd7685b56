package console

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/payonce/payonce/sdk"
)

const (
	casesOnHome     = 5
	accountsPerPage = 12
	defaultPeriod   = 14
)

var periods = []int{7, defaultPeriod, 30, 90}

type homePage struct {
	frame
	Alerts    []alert
	Untested  []alert
	Probe     []button
	Cases     []caseView
	OpenCases int

	Sums      []periodSum
	TestMoney string

	Periods  []choice
	Accounts []accountView
	Pager    pager

	// Pickers are offered if the accounts do not fit on a page.
	Pickers  []picker
	Filtered bool

	// Health is nil unless the visitor sees every merchant.
	Health *sdk.Health
}

type accountView struct {
	sdk.AccountStats
	activity
	Chart chart
	Test  bool
}

func (v *visit) home() error {
	ctx := v.r.Context()
	health, err := v.client.HealthOf(ctx, v.access.scope())
	if err != nil {
		return err
	}
	cases, err := v.client.Cases(ctx, sdk.CaseQuery{Scope: v.access.scope(), Limit: casesOnHome})
	if err != nil {
		return err
	}
	page := &homePage{
		frame:  frame{Title: v.say("nav.home"), Section: "home"},
		Alerts: append(v.storageAlerts(), v.alerts(health)...), OpenCases: total(health.Cases),
		Untested: v.untested(health), Probe: v.probeButtons(),
	}
	if page.Cases, err = v.caseRows(cases.Items, nil); err != nil {
		return err
	}
	if v.access.AllMerchants {
		page.Health = &health
	}
	if page.Sums, err = v.periodSums(); err != nil {
		return err
	}
	if err := v.drawAccounts(page); err != nil {
		return err
	}
	return v.render(http.StatusOK, "home", page)
}

// drawAccounts reads the figures of one page of accounts, since a platform may have thousands.
func (v *visit) drawAccounts(page *homePage) error {
	days, _ := strconv.Atoi(v.param("days"))
	if !slices.Contains(periods, days) {
		days = defaultPeriod
	}
	for _, n := range periods {
		page.Periods = append(page.Periods, choice{Label: v.say("format.days", v.number(n)), URL: v.with("days", strconv.Itoa(n)), Chosen: n == days})
	}

	accounts, err := v.accounts()
	if err != nil {
		return err
	}
	page.TestMoney = v.testMoney(accounts)
	if page.Filtered = v.isFiltered(); page.Filtered || len(accounts) > accountsPerPage {
		page.Pickers = v.pickersOf(accounts)
	}
	var keys []string
	for _, a := range narrowed(accounts, v.param("account"), v.param("merchant")) {
		keys = append(keys, a.Key)
	}
	if keys, page.Pager = v.pageOf(keys); len(keys) == 0 {
		return nil
	}
	stats, err := v.client.Stats(v.r.Context(), sdk.StatsQuery{Scope: v.access.scope(), Accounts: keys, Days: days, Location: v.location})
	for _, account := range stats {
		test := slices.ContainsFunc(accounts, func(a sdk.AccountInfo) bool {
			return a.Test && a.Name == account.Account && a.Merchant == account.Merchant
		})
		page.Accounts = append(page.Accounts, accountView{AccountStats: account, activity: sumActivity(account), Chart: v.chart(account), Test: test})
	}
	return err
}

// pageOf returns the keys that the cursor selects.
func (v *visit) pageOf(keys []string) ([]string, pager) {
	first, _ := strconv.Atoi(v.param("cursor"))
	if first < 0 || first >= len(keys) {
		first = 0
	}
	end := min(first+accountsPerPage, len(keys))
	var previous, next string
	if first > accountsPerPage {
		previous = strconv.Itoa(first - accountsPerPage)
	}
	if end < len(keys) {
		next = strconv.Itoa(end)
	}
	return keys[first:end], v.pager(previous, next)
}
