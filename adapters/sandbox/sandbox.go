// Package sandbox runs a simulator for each of an app's accounts, so that a person
// can click through payments with no provider account and no network.
package sandbox

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/payonce/payonce/adapters/catalogue"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/internal/weburl"
	"github.com/payonce/payonce/sdk/paytype"
)

// Config configures a [Sandbox].
type Config struct {
	// Accounts are played by one simulator each. The default is an account for
	// every protocol in its main mode, named after it.
	Accounts []Account

	// Catalogue has the accounts' protocols. The default has the built-in ones.
	Catalogue catalogue.Catalogue

	// FirstPort is the first account's port on 127.0.0.1, and the others follow it.
	// Zero takes free ports.
	FirstPort int

	// WebhooksURL is where the app serves its webhook handler, on loopback, such as
	// "http://127.0.0.1:8080/webhooks". With an account's name added, it stands for
	// the URL that a merchant enters in the provider's portal.
	WebhooksURL string

	// OnVisit is called, concurrently, after each use of a pay page.
	OnVisit func(account string, visited simulator.Visited)
}

// Account is one of the app's accounts.
type Account struct {
	Name string

	// Protocol is a name from the catalogue.
	Protocol string
}

// Sandbox is a set of running simulators. They forget their payments when closed.
type Sandbox struct {
	simulators map[string]*simulator.Simulator
}

// Start serves every account's API and pay page until [Sandbox.Close].
func Start(config Config) (*Sandbox, error) {
	plan, err := config.Plan()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{simulators: map[string]*simulator.Simulator{}}
	for _, place := range plan {
		options := simulator.Options{Addr: place.Addr}
		if config.OnVisit != nil {
			options.OnVisit = func(visited simulator.Visited) { config.OnVisit(place.Account, visited) }
		}
		sim, err := simulator.Start(place.Protocol, options)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("sandbox: account %s: %w", place.Account, err), s.Close())
		}
		sim.SetWebhookURL(place.WebhookURL)
		s.simulators[place.Account] = sim
	}
	return s, nil
}

// Simulator returns an account's simulator, or nil. Its Provider is an adapter that
// is set up for it.
func (s *Sandbox) Simulator(account string) *simulator.Simulator { return s.simulators[account] }

// Close stops every simulator.
func (s *Sandbox) Close() error {
	var err error
	for _, sim := range s.simulators {
		err = errors.Join(err, sim.Close())
	}
	return err
}

// Place is where and how an account's simulator runs.
type Place struct {
	Account    string
	Protocol   simulator.Protocol
	Addr       string
	WebhookURL string
}

// Plan returns what [Start] would run, in the accounts' order, or a
// [paytype.ErrInvalid].
func (c Config) Plan() ([]Place, error) {
	accounts := c.Accounts
	if len(accounts) == 0 {
		accounts = mainModes(c.Catalogue)
	}
	if !weburl.Loopback(c.WebhooksURL) {
		return nil, invalid("the app's URL must be on this machine, such as http://127.0.0.1:8080")
	}
	if last := 1<<16 - len(accounts); c.FirstPort < 0 || c.FirstPort > last {
		return nil, invalid("the first port must be from 0 to " + strconv.Itoa(last))
	}
	var plan []Place
	seen := map[string]bool{}
	for i, account := range accounts {
		protocol, err := c.Catalogue.Find(account.Protocol)
		if err != nil {
			return nil, invalid(fmt.Sprintf("account %q: %v", account.Name, err))
		}
		if account.Name == "" || seen[account.Name] {
			return nil, invalid(fmt.Sprintf("the account name %q is empty or repeated", account.Name))
		}
		seen[account.Name] = true
		port := 0
		if c.FirstPort != 0 {
			port = c.FirstPort + i
		}
		webhookURL, _ := url.JoinPath(c.WebhooksURL, url.PathEscape(account.Name)) // parsed above
		plan = append(plan, Place{Account: account.Name, Protocol: protocol.Simulator, Addr: "127.0.0.1:" + strconv.Itoa(port), WebhookURL: webhookURL})
	}
	return plan, nil
}

func mainModes(protocols catalogue.Catalogue) []Account {
	var accounts []Account
	for _, p := range protocols.All() {
		if p.ModeOf == "" {
			accounts = append(accounts, Account{Name: p.Name, Protocol: p.Name})
		}
	}
	return accounts
}

func invalid(problem string) error { return fmt.Errorf("sandbox: %w: %s", paytype.ErrInvalid, problem) }
