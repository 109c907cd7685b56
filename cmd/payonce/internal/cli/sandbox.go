package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/adapters/sandbox"
	"github.com/payonce/payonce/adapters/simulator"
)

func (s *session) sandboxCommand() *cobra.Command {
	config := sandbox.Config{Catalogue: s.catalogue}
	var appURL string
	var settingsOnly bool
	command := &cobra.Command{
		Use:   "sandbox",
		Short: "Run every provider's simulator, with pay pages",
		Long: `Run every provider's simulator on this machine until interrupted, and print the
settings that point an app at them. A payment that the app starts gets a page on
which to pay, fail or abandon, with the webhook sent once, five times or never.
Wave and Sonatel also have a page for paying the shop's printed QR code.

The settings are the same on every run, and public: use a test database. Payments
are forgotten when the sandbox stops.`,
		Example: `  payonce sandbox &
  export $(payonce sandbox --settings)    # then start the app`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			app, err := loopbackURL("--url", appURL)
			if err != nil {
				return err
			}
			if settingsOnly && config.FirstPort == 0 {
				return fail(exitUsage, "--settings needs a fixed --port")
			}
			config.WebhooksURL = app.JoinPath("webhooks").String()
			plan, err := config.Plan()
			if err != nil {
				return err
			}
			if settingsOnly {
				s.printSandboxSettings(app, plan)
				return nil
			}
			return s.runSandbox(command.Context(), config, app, plan)
		},
	}
	flags := command.Flags()
	flags.StringVar(&appURL, "url", "http://127.0.0.1:8080", "the app's `URL`, on loopback, which takes webhooks at /webhooks/<protocol>")
	flags.IntVar(&config.FirstPort, "port", 8091, "the first simulator's port, which the others follow; 0 takes free ones")
	flags.BoolVar(&settingsOnly, "settings", false, "print the settings that the app needs, and run nothing")
	s.addJSONFlag(command)
	return command
}

func (s *session) runSandbox(ctx context.Context, config sandbox.Config, app *url.URL, plan []sandbox.Place) error {
	var printing sync.Mutex
	config.OnVisit = func(account string, visited simulator.Visited) {
		printing.Lock()
		defer printing.Unlock()
		s.stderr.line("%s: %s, %s: %s; %s", account, visited.Payment.Reference, visited.Payment.Amount, visited.Payment.Status, webhookAnswers(visited.Deliveries))
	}
	running, err := sandbox.Start(config)
	if err != nil {
		return fmt.Errorf("%w (is another sandbox running? --port chooses other ports)", err)
	}
	for i, place := range plan {
		plan[i].Addr = strings.TrimPrefix(running.Simulator(place.Account).URL(), "http://")
	}
	printing.Lock()
	s.printSandboxSettings(app, plan)
	for _, place := range plan {
		if place.Protocol.Books.Lists {
			s.stderr.line("The printed QR code of %s: http://%s%s", place.Account, place.Addr, simulator.CounterPath)
		}
	}
	s.stderr.line("The sandbox is running. Start the app with these settings; Ctrl-C stops it.")
	printing.Unlock()
	<-ctx.Done()
	return running.Close()
}

func webhookAnswers(deliveries []simulator.Delivery) string {
	if len(deliveries) == 0 {
		return "no webhook"
	}
	var codes []int
	for _, delivery := range deliveries {
		if delivery.Err != nil {
			return "the webhook got no answer: " + delivery.Err.Error()
		}
		codes = append(codes, delivery.StatusCodes...)
	}
	return count(len(codes), "webhook") + " answered " + strings.Trim(fmt.Sprint(codes), "[]")
}

type sandboxJSON struct {
	Protocols []settingsJSON `json:"protocols"`

	// Env has every protocol's NAME=value pairs, and PUBLIC_URL.
	Env []string `json:"env"`
}

func (s *session) printSandboxSettings(app *url.URL, plan []sandbox.Place) {
	all := sandboxJSON{Env: []string{"PUBLIC_URL=" + strings.TrimSuffix(app.String(), "/")}}
	for _, place := range plan {
		settings := newSettings(place.Protocol, &url.URL{Host: place.Addr})
		all.Protocols, all.Env = append(all.Protocols, settings), append(all.Env, settings.Env...)
	}
	if s.json {
		printJSON(s.stdout, all)
		return
	}
	for _, pair := range all.Env {
		s.stdout.line("%s", pair)
	}
}
