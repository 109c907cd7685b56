package server

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"

	"github.com/payonce/payonce/adapters/sandbox"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/server/config"
	"github.com/payonce/payonce/cmd/payonce/internal/server/events"
	"github.com/payonce/payonce/cmd/payonce/internal/server/signin"
	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/console"
	"github.com/payonce/payonce/sdk/paypage"
	"github.com/payonce/payonce/sdk/sdktest"
)

// SandboxName is the name of a sandbox's merchant and of its console's user.
const SandboxName = "sandbox"

// Sandbox is a throwaway installation: servers of its own, a simulator for each
// protocol, and new secrets.
type Sandbox struct {
	Config config.Config

	APIKey, EventSecret, Password string

	// Counters are the pages that stand for printed QR codes, by account.
	Counters map[string]string

	closers []func() error
}

// SandboxOptions are where a sandbox listens and sends its events, on loopback.
type SandboxOptions struct {
	PublicURL  string
	Simulators sandbox.Config

	// Events go to EventsURL or, if that is empty, to OnEvent.
	EventsURL string
	OnEvent   http.Handler
}

// StartSandbox starts all but the server itself.
func StartSandbox(ctx context.Context, options SandboxOptions) (_ *Sandbox, err error) {
	secret := events.Secret(rand.Text())
	box := &Sandbox{APIKey: rand.Text() + rand.Text(), EventSecret: "whsec_" + base64.StdEncoding.EncodeToString(secret), Password: rand.Text()}
	defer func() {
		if err != nil {
			err = errors.Join(err, box.Close())
		}
	}()
	hash, err := signin.Hash(box.Password)
	if err != nil {
		return nil, err
	}
	servers, err := sdktest.StartServers(ctx)
	if err != nil {
		return nil, err
	}
	box.closers = append(box.closers, servers.Close)
	accounts, err := box.startSimulators(options)
	if err != nil {
		return nil, err
	}
	if options.EventsURL == "" {
		shop := httptest.NewServer(options.OnEvent)
		box.closers = append(box.closers, func() error { shop.Close(); return nil })
		options.EventsURL = shop.URL
	}

	user := signin.User{PasswordHash: hash, Access: console.Access{User: SandboxName, AllMerchants: true, Actions: signin.EveryAction()}}
	box.Config = config.Config{
		Client: sdk.Config{
			PublicURL: options.PublicURL + config.WebhooksPath, DatabaseURL: servers.DatabaseURL, Accounts: accounts,
			Links: sdk.LinkSettings{URL: options.PublicURL + config.PayPath, StaffMayAllowParts: true},
		},
		Catalogue: options.Simulators.Catalogue,
		Worker:    sdk.WorkerConfig{RedisURL: servers.RedisURL},
		Merchants: []config.Merchant{{
			Name: SandboxName, APIKeys: []string{box.APIKey}, Events: events.Endpoint{URL: options.EventsURL, Secrets: []events.Secret{secret}},
			Page: paypage.Shop{Name: "Sandbox"},
		}},
		Console: config.Console{Config: signin.Config{Users: []signin.User{user}, Secret: rand.Text(), Lifetime: signin.DefaultLifetime}},
	}
	return box, nil
}

func (b *Sandbox) startSimulators(options SandboxOptions) ([]sdk.Account, error) {
	options.Simulators.WebhooksURL = options.PublicURL + config.WebhooksPath
	plan, err := options.Simulators.Plan()
	if err != nil {
		return nil, err
	}
	simulators, err := sandbox.Start(options.Simulators)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, simulators.Close)
	var accounts []sdk.Account
	b.Counters = map[string]string{}
	for _, place := range plan {
		if place.Protocol.Books.Lists {
			b.Counters[place.Account] = simulators.Simulator(place.Account).URL() + simulator.CounterPath
		}
		accounts = append(accounts, sdk.Account{
			Name: place.Account, Merchant: SandboxName, Provider: simulators.Simulator(place.Account).Provider(), HoldUndeclared: true,
		})
	}
	return accounts, nil
}

// Close stops everything, and discards the data.
func (b *Sandbox) Close() (err error) {
	for _, closer := range b.closers {
		err = errors.Join(err, closer())
	}
	return err
}
