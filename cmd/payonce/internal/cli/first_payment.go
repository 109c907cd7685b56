package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/plugin"
	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/internal/trial"
	"github.com/payonce/payonce/sdk/paytype"
)

const livePrefix = "PAYONCE_LIVE_"

type firstPaymentOptions struct {
	trial        trial.Config
	listen, file string
	sandbox      bool
}

type firstPaymentJSON struct {
	Findings []trial.Finding `json:"findings"`

	// File is left out if nothing was saved.
	File string `json:"file,omitempty"`
}

func (s *session) firstPaymentCommand() *cobra.Command {
	o := firstPaymentOptions{trial: trial.Config{Pace: 5 * time.Second, WebhookWithin: time.Minute}}
	command := &cobra.Command{
		Use:   "first-payment <protocol>",
		Short: "Try an adapter on a real account, with one small payment",
		Long: `Start the smallest payment that an adapter allows, wait for you to pay it, and report
which of the adapter's assumptions held. It needs no database, and refunds nothing.

Each of the account's settings comes from ` + livePrefix + `<PROTOCOL>_<SETTING>, such as
` + livePrefix + `WAVE_API_KEY. The exchange is saved with secrets and payers masked, in a
file that adaptertest.Replay plays back offline.

Protocols: ` + strings.Join(s.catalogue.Names(), ", "),
		Example: `  payonce first-payment wave --sandbox    # a rehearsal, on the simulator
  payonce first-payment wave --webhook-url https://my-tunnel.example/`,
		ValidArgs: s.catalogue.Names(),
		Args:      cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if o.trial.Protocol, err = s.catalogue.Find(args[0]); err != nil {
				return exitError{exitUsage, err}
			}
			if o.trial.PayWithin <= 0 {
				return fail(exitUsage, "--wait must be more than zero")
			}
			if o.sandbox {
				return s.rehearsePayment(command.Context(), o)
			}
			return s.firstPayment(command.Context(), o)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.trial.WebhookURL, "webhook-url", "", "a public `URL` that leads to --listen (default: do without the webhook)")
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `address` at which to take webhooks")
	flags.StringVar(&o.trial.ReturnURL, "return-url", "", "the `URL` to go to after paying (default: --webhook-url)")
	flags.StringVar(&o.trial.Amount, "amount", "", "the amount to pay (default: the smallest)")
	flags.StringVar(&o.trial.Currency, "currency", "", "the currency (default: the account's, or XOF)")
	flags.StringVar(&o.trial.Payer.FirstName, "first-name", "", "the payer's first name, where the provider needs it")
	flags.StringVar(&o.trial.Payer.LastName, "last-name", "", "the payer's last name")
	flags.StringVar(&o.trial.Payer.Email, "email", "", "the payer's email address")
	flags.DurationVar(&o.trial.PayWithin, "wait", 7*time.Minute, "how long to wait for the payment")
	flags.StringVar(&o.file, "save", "", "the new `file` for the exchange (default: <protocol>-first-payment.json)")
	flags.BoolVar(&o.sandbox, "sandbox", false, "rehearse on the simulator, which pays by itself; nothing is saved")
	for _, other := range []string{"webhook-url", "listen", "save"} {
		command.MarkFlagsMutuallyExclusive("sandbox", other)
	}
	s.addJSONFlag(command)
	return command
}

func (s *session) rehearsePayment(ctx context.Context, o firstPaymentOptions) error {
	sim, err := simulator.Start(o.trial.Protocol.Simulator, simulator.Options{})
	if err != nil {
		return err
	}
	defer sim.Close()
	c := o.trial
	if c.Listener, err = listen("127.0.0.1:0", "--listen"); err != nil {
		return err
	}
	defer c.Listener.Close()
	c.Provider, c.WebhookURL = sim.Provider(), "http://"+c.Listener.Addr().String()+"/"
	c.Payer = cmp.Or(c.Payer, paytype.Buyer{FirstName: "Test", LastName: "Buyer", Email: "buyer@shop.example"})
	sim.SetWebhookURL(c.WebhookURL)
	c.OnLink = func(link string, _ paytype.Money, _ string) {
		if _, err := sim.Visit(ctx, link, simulator.Visit{Action: simulator.ActionPay, Webhooks: 1}); err != nil {
			s.stderr.line("The simulator could not pay: %v", err)
		}
	}
	var report firstPaymentJSON
	c.OnFinding = s.noteFinding(&report)
	recorded, err := trial.Run(ctx, c)
	if err != nil {
		return trialRefused(err)
	}
	if len(recorded.Steps) > 0 {
		folder, err := os.MkdirTemp("", "payonce-rehearsal-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if err := saveAndReplay(ctx, c, recorded, filepath.Join(folder, "rehearsal.json")); err != nil {
			return err
		}
	}
	return s.concludeTrial(ctx, report)
}

func (s *session) firstPayment(ctx context.Context, o firstPaymentOptions) (err error) {
	c := o.trial
	if c.Settings, c.Provider, err = s.openLive(c.Protocol); err != nil {
		return err
	}
	if c.WebhookURL != "" {
		if c.Listener, err = listen(o.listen, "--listen"); err != nil {
			return err
		}
		defer c.Listener.Close()
	}
	// Nobody should pay for a recording that cannot be kept, and a run that is killed should leave no file.
	name := cmp.Or(o.file, c.Protocol.Name+"-first-payment.json")
	file, err := createNew(name)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Close(), os.Remove(name)); err != nil {
		return err
	}

	var report firstPaymentJSON
	c.OnFinding = s.noteFinding(&report)
	c.Variable = func(key string) string { return liveVariable(c.Protocol, key) }
	c.OnLink = func(link string, amount paytype.Money, host string) {
		s.stderr.line("Mode: %s. Host: %s.", liveMode(c.Provider), cmp.Or(host, "not known"))
		s.stderr.line("Pay %s within %s at: %s", amount, c.PayWithin, link)
	}
	recorded, err := trial.Run(ctx, c)
	if err != nil {
		return trialRefused(err)
	}
	if len(recorded.Steps) > 0 {
		if err := saveAndReplay(ctx, c, recorded, name); err != nil {
			_ = s.concludeTrial(ctx, report) // the findings were paid for, and the lost file is the graver news
			return fmt.Errorf("the recording was not saved: %w", err)
		}
		report.File = name
		s.stderr.line("Saved %s, with secrets and payers masked. Read it before you share it.", name)
	}
	return s.concludeTrial(ctx, report)
}

func saveAndReplay(ctx context.Context, c trial.Config, recorded recording.Recording, name string) error {
	file, err := createNew(name)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(recorded), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	finding := trial.Finding{Assumption: "the masked recording replays offline", Verdict: trial.Held}
	if err := adaptertest.Replay(context.WithoutCancel(ctx), []plugin.Protocol{c.Protocol}, name); err != nil {
		finding.Verdict, finding.Seen = trial.Broken, errorText(err)
	}
	c.OnFinding(finding)
	return nil
}

func liveMode(provider paytype.Provider) string {
	var description paytype.Description
	if describer, ok := provider.(paytype.Describer); ok {
		description = describer.Describe()
	}
	switch {
	case description.Simulated:
		return "simulated"
	case description.Mode == paytype.ModeTest:
		return "test"
	default:
		return "live, with real money"
	}
}

// liveVariable has the protocol in it, so that one provider's key never goes to another.
func liveVariable(protocol plugin.Protocol, key string) string {
	return livePrefix + strings.ToUpper(strings.ReplaceAll(cmp.Or(protocol.ModeOf, protocol.Name), "-", "_")+"_"+key)
}

func liveVariables(protocol plugin.Protocol) []string {
	return mapped(protocol.Settings, func(s plugin.Setting) string { return liveVariable(protocol, s.Key) })
}

// openLive reads the settings from the environment, since flags are seen by other users.
func (s *session) openLive(protocol plugin.Protocol) (plugin.Values, paytype.Provider, error) {
	variables := strings.Join(liveVariables(protocol), ", ")
	// A misspelt variable may be the one that was to keep the run away from real money.
	known := slices.Concat(mapped(s.catalogue.All(), liveVariables)...)
	for _, pair := range s.environ {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(strings.ToUpper(name), livePrefix) && !slices.Contains(known, name) {
			return nil, nil, fail(exitUsage, "%s is no protocol's setting, so unset it; %s has: %s", name, protocol.Name, variables)
		}
	}
	values := plugin.Values{}
	for _, setting := range protocol.Settings {
		if value := s.getenv(liveVariable(protocol, setting.Key)); value != "" {
			values[setting.Key] = []string{value}
		}
	}
	if len(values) == 0 {
		return nil, nil, fail(exitUsage, "set the account's settings, among: %s; or rehearse with --sandbox", variables)
	}
	provider, err := protocol.Open(values)
	if err != nil {
		return nil, nil, fail(exitUsage, "%w (each setting comes from %s and its name in capitals)", err, liveVariable(protocol, ""))
	}
	return values, provider, nil
}

func createNew(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fail(exitUsage, "%s already exists; --save names another file", name)
	}
	return file, err
}

var trialFlags = map[string]string{
	"Amount": "--amount", "WebhookURL": "--webhook-url", "ReturnURL": "--return-url",
	"Payer.FirstName": "--first-name", "Payer.LastName": "--last-name", "Payer.Email": "--email",
}

func trialRefused(err error) error {
	if field, ok := errors.AsType[*paytype.FieldError](err); ok {
		return fail(exitUsage, "%s %s", cmp.Or(trialFlags[field.Field], field.Field), field.Limit)
	}
	return exitError{exitUsage, err}
}

func (s *session) noteFinding(report *firstPaymentJSON) func(trial.Finding) {
	labels := map[trial.Verdict]string{trial.Held: "held", trial.Broken: "BROKEN", trial.NotTried: "not tried"}
	return func(f trial.Finding) {
		if report.Findings = append(report.Findings, f); !s.json {
			s.stdout.line("%-10s %s", labels[f.Verdict], joinNonEmpty(": ", f.Assumption, f.Seen))
		}
	}
}

func (s *session) concludeTrial(ctx context.Context, report firstPaymentJSON) error {
	if s.json {
		printJSON(s.stdout, report)
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("the other assumptions were not tried: %w", err)
	}
	verdicts := map[trial.Verdict]int{}
	for _, f := range report.Findings {
		if !f.Waived {
			verdicts[f.Verdict]++
		}
	}
	switch {
	case verdicts[trial.Broken] > 0:
		return fail(exitUnhealthy, "%s did not hold", count(verdicts[trial.Broken], "assumption"))
	case verdicts[trial.NotTried] > 0:
		return fail(exitUnhealthy, "%s could not be tried", count(verdicts[trial.NotTried], "assumption"))
	default:
		return nil
	}
}
