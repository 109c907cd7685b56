package sdk

import (
	"context"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// Scope is whose payments a query or a decision may reach. The zero Scope reaches
// every merchant's.
type Scope struct {
	// merchants is nil for every merchant.
	merchants []string
}

// OnlyMerchants returns a Scope of these merchants. Given none, it reaches nothing.
func OnlyMerchants(merchants ...string) Scope {
	return Scope{merchants: append([]string{}, merchants...)}
}

func (s Scope) reaches(merchant string) bool {
	return s.merchants == nil || slices.Contains(s.merchants, merchant)
}

// AccountInfo is an account that some process has been configured with.
type AccountInfo struct {
	// Name is the latest name that the Key was seen under.
	Name     string
	Key      string
	Merchant string

	// Test means that its money is not real.
	Test bool

	// Retired is set by [Client.RetireAccount].
	Retired bool
}

func newAccountInfo(row accounts.Record) AccountInfo {
	return AccountInfo{Name: row.Name, Key: row.Key, Merchant: row.Merchant, Test: row.Test, Retired: row.Retired}
}

// Accounts lists the installation's accounts, by merchant and name.
func (c *Client) Accounts(ctx context.Context, scope Scope) ([]AccountInfo, error) {
	rows, err := c.inScope(ctx, scope, "")
	var accounts []AccountInfo
	for _, row := range rows {
		accounts = append(accounts, newAccountInfo(row))
	}
	return accounts, err
}

// inScope returns the accounts that a query may see. A named account that is not
// among them is unknown, whether or not another merchant has it.
func (c *Client) inScope(ctx context.Context, scope Scope, names ...string) ([]accounts.Record, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	if err := scope.check(names...); err != nil {
		return nil, err
	}
	accounts, err := accounts.List(ctx, c.general, accounts.Scope{Merchants: scope.merchants, Accounts: names})
	if err != nil {
		return nil, fmt.Errorf("list accounts: %w", err)
	}
	if len(names) > 0 && len(accounts) == 0 {
		return nil, fmt.Errorf("%w %q", ErrUnknownAccount, names[0])
	}
	return accounts, nil
}

// keysInScope is [Client.inScope] for rows that may belong to no account. Those have
// the empty key, and are seen only by a query that names no merchant or account.
func (c *Client) keysInScope(ctx context.Context, scope Scope, account string) ([]string, error) {
	known, err := c.inScope(ctx, scope, account)
	keys := accounts.Keys(known)
	if scope.merchants == nil && account == "" {
		keys = append(keys, "")
	}
	return keys, err
}

func (s Scope) check(accounts ...string) error {
	for _, name := range slices.Concat(accounts, s.merchants) {
		if err := text.CheckKey(name); err != nil {
			return valid.Error("an account or merchant", err.Error())
		}
	}
	return nil
}
