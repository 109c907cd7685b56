package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/adapters/replay"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

const mostCopies = 1000

type simulateOptions struct {
	settingsOnly, keepServing bool
	apiAddr                   string
	webhookURL, declareURL    string
	account                   string

	reference, transactionID, token string
	amount, currency                string

	steps  choiceFlag[replay.Step]
	copies int
	wait   time.Duration
}

func (s *session) simulateCommand() *cobra.Command {
	options := simulateOptions{steps: choiceFlag[replay.Step]{allowed: replay.AllSteps(), several: true}}
	command := &cobra.Command{
		Use:   "simulate <protocol>",
		Short: "Play a provider against a local app: the replay test",
		Long: `Play a provider against an app on this machine, with no provider account. It
makes one payment, sends its webhook forged, concurrent, repeated and stale, and
serves the provider's status API meanwhile.

  1. Run it with --settings, and start the app and its worker with those keys and
     that base URL. They are the same on every run, and public: use a test database.
  2. Run it with --url. It compares each answer with the right one, and exits with
     6 if any differs. Given DATABASE_URL, it also waits for the credit. If the
     app holds the payment because nobody declared it, the run releases it.
  3. Check that the app's own records show the order paid exactly once.

webpay and cinetpay prove a webhook by a token that the app must know beforehand.
Give --declare, or declare the payment yourself and give its --reference,
--transaction-id and --token.

Protocols: ` + strings.Join(s.catalogue.Names(), ", "),
		Example: `  export $(payonce simulate wave --settings)    # then start the app
  payonce simulate wave --url http://127.0.0.1:8080/webhooks/wave
  payonce simulate webpay --url http://127.0.0.1:8080/webhooks/webpay \
      --declare http://127.0.0.1:8080/orders`,
		ValidArgs: s.catalogue.Names(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(s.catalogue.Names(), args[0]) {
				return fmt.Errorf("give one protocol: %s", strings.Join(s.catalogue.Names(), ", "))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			entry, err := s.catalogue.Find(args[0])
			if err != nil {
				return err
			}
			protocol := entry.Simulator
			api, err := options.apiURL()
			if err != nil {
				return err
			}
			if options.settingsOnly {
				s.printSettings(protocol, api)
				return nil
			}
			plan, err := options.plan(protocol, api)
			if err != nil {
				return err
			}
			return s.replay(command.Context(), plan)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.settingsOnly, "settings", false, "print the settings that the app needs, and send nothing")
	flags.StringVar(&options.webhookURL, "url", "", "the app's webhook `URL`, on loopback")
	flags.StringVar(&options.apiAddr, "api", "127.0.0.1:8090", "loopback `address` at which to serve the status API")
	flags.StringVar(&options.declareURL, "declare", "", "first POST the order to this loopback `URL`, as to the shop example's /orders")
	flags.StringVar(&options.account, "account", "", "the account's name, for --declare (default: the end of --url)")
	flags.StringVar(&options.reference, "reference", "", "the order's reference (default: a new one)")
	flags.StringVar(&options.transactionID, "transaction-id", "", "the provider's id (default: a new one)")
	flags.StringVar(&options.token, "token", "", "the payment's token, for webpay and cinetpay (default: a new one)")
	flags.StringVar(&options.amount, "amount", "5000", "the amount paid")
	flags.StringVar(&options.currency, "currency", "XOF", "the currency of --amount")
	options.steps.add(command, "send", "what to send (default: all that the protocol has, but lost)")
	flags.IntVar(&options.copies, "copies", 20, "how many concurrent webhooks to send, and how many repeated")
	flags.DurationVar(&options.wait, "wait", 30*time.Second, "how long to wait for the app's worker; 0 checks only the answers")
	flags.BoolVar(&options.keepServing, "keep-serving", false, "afterwards, serve the status API until interrupted")
	s.addJSONFlag(command)
	command.MarkFlagsOneRequired("settings", "url")
	command.MarkFlagsMutuallyExclusive("settings", "url")
	return command
}

// replayPlan is a checked command line.
type replayPlan struct {
	protocol simulator.Protocol
	order    simulator.Order
	token    string

	api, webhookURL *url.URL

	// declareURL is nil if the payment is not to be declared.
	declareURL *url.URL
	account    string

	steps       []replay.Step
	copies      int
	wait        time.Duration
	keepServing bool
}

func (o simulateOptions) apiURL() (*url.URL, error) {
	api, err := loopbackURL("--api", "http://"+o.apiAddr)
	if err != nil || api.Port() == "" || api.Port() == "0" || api.Path != "" {
		return nil, fail(exitUsage, "--api must be a loopback address with a fixed port, such as 127.0.0.1:8090")
	}
	return api, nil
}

func (o simulateOptions) plan(protocol simulator.Protocol, api *url.URL) (replayPlan, error) {
	plan := replayPlan{protocol: protocol, token: o.token, api: api, copies: o.copies, wait: o.wait, keepServing: o.keepServing}
	var err error
	if plan.webhookURL, err = loopbackURL("--url", o.webhookURL); err != nil {
		return plan, err
	}
	if o.declareURL != "" {
		if plan.declareURL, err = loopbackURL("--declare", o.declareURL); err != nil {
			return plan, err
		}
	}
	plan.account = cmp.Or(o.account, path.Base(plan.webhookURL.Path))
	plan.order = simulator.Order{ID: o.transactionID, Reference: cmp.Or(o.reference, "SIM-"+rand.Text()[:10])}
	if plan.order.Amount, err = parseAmount("--amount", o.amount, o.currency, "XOF"); err != nil {
		return plan, err
	}
	if plan.steps, err = replay.ChooseSteps(protocol, o.steps.chosen...); err != nil {
		return plan, fail(exitUsage, "--send: %w", err)
	}
	if err := o.checkPayment(protocol, plan.steps); err != nil {
		return plan, fail(exitUsage, "%w", err)
	}
	return plan, nil
}

func (o simulateOptions) checkPayment(protocol simulator.Protocol, steps []replay.Step) error {
	switch declares := o.declareURL != ""; {
	case o.copies < 1 || o.copies > mostCopies:
		return fmt.Errorf("--copies must be from 1 to %d", mostCopies)
	case o.token != "" && !hasToken(protocol):
		return fmt.Errorf("%s has no per-payment token, so --token does not apply", protocol.Name)
	case hasToken(protocol) && !declares && (o.token == "" || o.transactionID == "" || o.reference == ""):
		return fmt.Errorf("%s is only believed about a declared payment: give --declare, "+
			"or declare one in the app and give its --reference, --transaction-id and --token", protocol.Name)
	case slices.Contains(steps, replay.Lost) && !declares && o.reference == "":
		return errors.New("only a declared payment is found without a webhook: give --declare, or the --reference of one that the app has declared")
	default:
		return nil
	}
}

func hasToken(protocol simulator.Protocol) bool {
	sample := simulator.Payment{Order: simulator.Order{ID: "sample", Amount: sdk.XOF(1)}}
	protocol.Open(&sample)
	return sample.Creation.Token != ""
}

// loopbackURL accepts only addresses, and pins localhost to one, so that no
// resolver decides where the requests go.
func loopbackURL(flag, raw string) (*url.URL, error) {
	parsed, err := url.Parse(raw)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.User != nil {
		return nil, fail(exitUsage, "%s must be a URL such as http://127.0.0.1:8080/webhooks/wave, with no user or password", flag)
	}
	if strings.EqualFold(parsed.Hostname(), "localhost") {
		parsed.Host = strings.TrimSuffix(net.JoinHostPort("127.0.0.1", parsed.Port()), ":")
	}
	if addr, err := netip.ParseAddr(parsed.Hostname()); err != nil || !addr.IsLoopback() {
		return nil, fail(exitUsage, "%s must be on this machine (localhost, 127.0.0.1 or [::1]), not %q", flag, parsed.Hostname())
	}
	return parsed, nil
}
