package console

import (
	"strings"

	"github.com/payonce/payonce/sdk"
)

const namedTestAccounts = 5

// testMoney returns the warning that goes with some accounts' sums, or "" if all are real.
func (l locale) testMoney(accounts []sdk.AccountInfo) string {
	var names []string
	for _, a := range accounts {
		if a.Test {
			names = append(names, a.Name)
		}
	}
	count := len(names)
	switch {
	case count == 0:
		return ""
	case count == len(accounts):
		return l.say("test.all")
	case count > namedTestAccounts:
		names = append(names[:namedTestAccounts], "…")
	}
	return l.count("test.some", count, strings.Join(names, ", "))
}

func (v *visit) testMoneyOf(account string) (string, error) {
	accounts, err := v.accounts()
	return v.testMoney(narrowed(accounts, account, "")), err
}
