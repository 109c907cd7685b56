package console

import (
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/clock"
	"github.com/payonce/payonce/sdk"
)

// longestMenu is the most choices in a menu. Among more, a name is typed.
const longestMenu = 100

// picker is a form's choice of an account, a merchant or a state.
type picker struct {
	Name, Label, Value string
	Required           bool

	// Choices is nil if there are too many.
	Choices []choice
}

func (v *visit) picker(name string, values []string) picker {
	p := picker{Name: name, Label: v.say("column." + name), Value: v.r.FormValue(name)}
	if len(values) <= longestMenu {
		for _, value := range values {
			p.Choices = append(p.Choices, choice{Value: value, Label: value, Chosen: value == p.Value})
		}
	}
	return p
}

// accounts returns those that the visitor sees.
func (v *visit) accounts() ([]sdk.AccountInfo, error) {
	return v.client.Accounts(v.r.Context(), v.access.scope())
}

// narrowed returns the accounts of a name or key and of a merchant. "" does not narrow.
func narrowed(accounts []sdk.AccountInfo, name, merchant string) []sdk.AccountInfo {
	return slices.DeleteFunc(slices.Clone(accounts), func(a sdk.AccountInfo) bool {
		return (name != "" && name != a.Name && name != a.Key) || (merchant != "" && merchant != a.Merchant)
	})
}

// accountPickers returns a choice of account and, if there are several, one of merchant.
func (v *visit) accountPickers() ([]picker, error) {
	accounts, err := v.accounts()
	return v.pickersOf(accounts), err
}

func (v *visit) pickersOf(accounts []sdk.AccountInfo) []picker {
	var names, merchants []string
	for _, a := range accounts {
		names, merchants = append(names, a.Name), append(merchants, a.Merchant)
	}
	pickers := []picker{v.picker("account", names)}
	if merchants = slices.Compact(merchants); len(merchants) > 1 {
		pickers = append(pickers, v.picker("merchant", merchants))
	}
	return pickers
}

// casePickers adds a choice of reason to accountPickers: those of a list's cases or, if
// it has other pages, all that there are.
func (v *visit) casePickers(listed []sdk.Reason, paged bool) ([]picker, error) {
	reasons := picker{Name: "reason", Label: v.say("column.problem"), Value: v.param("reason")}
	neverCases := []sdk.Reason{sdk.ReasonImported, sdk.ReasonOutsideProvider, sdk.ReasonOtherPeriod}
	for key := range messages {
		reason, ok := strings.CutPrefix(key, "reason.")
		possible := paged && !slices.Contains(neverCases, sdk.Reason(reason))
		if ok && (possible || reason == reasons.Value || slices.Contains(listed, sdk.Reason(reason))) {
			reasons.Choices = append(reasons.Choices, choice{Value: reason, Label: v.say(key), Chosen: reason == reasons.Value})
		}
	}
	slices.SortFunc(reasons.Choices, func(a, b choice) int { return strings.Compare(a.Label, b.Label) })
	pickers, err := v.accountPickers()
	if len(reasons.Choices) > 0 {
		pickers = append(pickers, reasons)
	}
	return pickers, err
}

// oneAccount returns a choice of account in which none is chosen for the visitor.
func (v *visit) oneAccount() (p picker, names []string, err error) {
	accounts, err := v.accounts()
	for _, a := range accounts {
		names = append(names, a.Name)
	}
	p = v.picker("account", names)
	p.Required = true
	return p, names, err
}

// filterNames are the parameters that narrow a list.
var filterNames = []string{"kind", "reason", "account", "merchant", "state", "from", "until"}

// filtered returns a page's address under the current filters, and then the changes.
func (v *visit) filtered(page string, changes ...string) string {
	var query []string
	for _, name := range filterNames {
		if !slices.Contains(changes, name) {
			query = append(query, name, v.param(name))
		}
	}
	return v.mount.link(page, append(query, changes...)...)
}

func (v *visit) isFiltered() bool { return v.filtered("") != v.mount.link("") }

// period returns the bounds of the days in the parameters "from" and "until". A
// missing one is zero.
func (v *visit) period() (from, until time.Time, err error) {
	if from, err = v.midnight("from", 0); err != nil {
		return from, until, err
	}
	if until, err = v.midnight("until", 1); err == nil && !until.IsZero() && !from.Before(until) {
		err = errReversedDates
	}
	return from, until, err
}

// midnight returns the start of a day, counted from the date in a parameter.
func (v *visit) midnight(param string, daysLater int) (time.Time, error) {
	if v.param(param) == "" {
		return time.Time{}, nil
	}
	return v.dayStart(v.param(param), daysLater)
}

func (l locale) dayStart(typed string, daysLater int) (time.Time, error) {
	date, err := time.Parse(time.DateOnly, typed)
	if err != nil || date.Year() < 1970 {
		return time.Time{}, errBadDate
	}
	return clock.Midnight(date, daysLater, l.location), nil
}
