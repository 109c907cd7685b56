//go:build unix

package app

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

// Protocols returns every protocol. The first merchant has an account for each, of the same name.
func Protocols() []simulator.Protocol { return slices.Clone(liveSimulators()) }

var liveSimulators = sync.OnceValue(catalogue.LiveSimulators)

// Tenant returns the protocol of a further merchant's one account, under that
// account's name, which is also the merchant's. Tenants count from 0.
func Tenant(n int) simulator.Protocol {
	protocols := Protocols()
	protocol := protocols[n%len(protocols)]
	protocol.Name = fmt.Sprintf("%s.%d", protocol.Name, n)
	return protocol
}

func newAccount(protocol simulator.Protocol, merchant, url string) (sdk.Account, error) {
	provider, err := protocol.NewProvider(url, protocol.Credentials)
	return sdk.Account{
		Name: protocol.Name, Merchant: merchant, Provider: provider, ReadLedger: protocol.Books.Lists, ChecksPerSecond: 1000, CheckConcurrency: 64,
		CreditUndeclared: true, // the app declares only some of its payments
	}, err
}

func (c Config) accounts() (accounts []sdk.Account, err error) {
	for _, protocol := range Protocols() {
		account, err := newAccount(protocol, sdk.DefaultMerchant, c.Simulators[protocol.Name])
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, account)
	}
	return accounts, nil
}

// tenants looks the further merchants up, as a platform would.
type tenants []TenantAccount

// TenantAccount is where a [Tenant]'s simulator listens.
type TenantAccount struct{ Name, URL string }

func (t tenants) AccountByName(_ context.Context, name string) (sdk.Account, error) {
	n := slices.IndexFunc(t, func(a TenantAccount) bool { return a.Name == name })
	if n < 0 {
		return sdk.Account{}, sdk.ErrUnknownAccount
	}
	return newAccount(Tenant(n), name, t[n].URL)
}

func (t tenants) AccountByKey(ctx context.Context, key string) (sdk.Account, error) {
	return t.AccountByName(ctx, key)
}
