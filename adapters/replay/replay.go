// Package replay is the test behind "payonce simulate", for any
// [simulator.Protocol]. It pays one payment, sends its webhook to an app forged,
// concurrent, repeated and stale, and compares each answer with the right one.
//
// It cannot see the app's own records. After a run, check that they show the
// order paid exactly once.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
)

// Player is a running simulator that can play the test, one run at a time.
type Player struct {
	sim   *simulator.Simulator
	calls statusCalls
}

// Start serves the protocol's status API until [Player.Close].
func Start(protocol simulator.Protocol, options simulator.Options) (_ *Player, err error) {
	p := &Player{}
	if protocol.API != nil { // or else simulator.Start says what is missing
		protocol.API = p.calls.watch(protocol.API)
	}
	if p.sim, err = simulator.Start(protocol, options); err != nil {
		return nil, err
	}
	return p, nil
}

// Simulator returns the provider, to set up the app and to create payments.
func (p *Player) Simulator() *simulator.Simulator { return p.sim }

// Close stops the status API.
func (p *Player) Close() error { return p.sim.Close() }

// Config describes a run. Only Target is required.
type Config struct {
	// Target is the app's webhook route: see [simulator.ToURL] and [simulator.ToHandler].
	Target simulator.Target

	// Steps are what to send, as [ChooseSteps] reads them. Leave out [Forged] for
	// a provider whose webhooks carry no credentials.
	Steps []Step

	// Copies is how many webhooks [Concurrent] and [Repeated] each send. The default is 20.
	Copies int

	// Wait is how long the app's worker has to ask for the payment's status, where
	// no webhook was enough by itself. With zero, only the answers are checked.
	Wait time.Duration

	// OnWait, if set, is called as that wait begins.
	OnWait func()
}

// Result is what the app did in one step, against what it should have.
type Result struct {
	// Step is the name of a [Step], or "status-call" for the wait.
	Step string

	// Sent counts the requests.
	Sent int

	Expected string
	Got      string
	Passed   bool

	// Advice says what to change, if the step failed.
	Advice string
}

// Report has a result for each step that was taken.
type Report []Result

// Err returns nil if every step passed, or else a line for each that failed.
func (r Report) Err() error {
	var failures []error
	for _, result := range r {
		if !result.Passed {
			failures = append(failures, fmt.Errorf("%s: expected %s, got %s: %s", result.Step, result.Expected, result.Got, result.Advice))
		}
	}
	return errors.Join(failures...)
}

// Run plays the test on a payment from [simulator.Simulator.Create], and pays it
// on the way. Declare it to the app first if the protocol has per-payment tokens,
// or for [Lost].
//
// The error means that the test could not be run. Whether the app passed is in
// [Report.Err].
func (p *Player) Run(ctx context.Context, transactionID string, config Config) (Report, error) {
	steps, err := ChooseSteps(p.sim.Protocol(), config.Steps...)
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	if config.Target == nil || config.Copies < 0 {
		return nil, errors.New("replay: a Config needs a Target, and Copies cannot be negative")
	}
	config.Copies = cmp.Or(config.Copies, 20)

	var report Report
	var asked <-chan struct{} // nil until the payment is paid
	for _, step := range steps {
		if step != Forged && asked == nil {
			payment, err := p.sim.Pay(transactionID)
			if err != nil {
				return report, err
			}
			asked = p.calls.expect(payment)
		}
		if step == Lost {
			break
		}
		result, reached, err := p.send(ctx, transactionID, step, config)
		if step == LateFailure && errors.Is(err, simulator.ErrNoWebhook) {
			continue // this provider announces successes only
		} else if err != nil {
			return report, err
		}
		if report = append(report, result); !reached {
			break
		}
	}

	believed := p.sim.Protocol().SignsOutcome && (slices.Contains(steps, Concurrent) || slices.Contains(steps, Repeated))
	if asked != nil && !believed && config.Wait > 0 && report.Err() == nil {
		report = append(report, p.awaitStatusCall(ctx, asked, config))
	}
	return report, ctx.Err()
}

func (p *Player) awaitStatusCall(ctx context.Context, asked <-chan struct{}, config Config) Result {
	if config.OnWait != nil {
		config.OnWait()
	}
	ctx, cancel := context.WithTimeout(ctx, config.Wait)
	defer cancel()
	result := Result{Step: "status-call", Expected: "answered"}
	select {
	case <-asked:
		result.Got, result.Passed = "answered", true
	case <-ctx.Done():
		result.Got, result.Advice = "none", p.ExplainSilence()
	}
	return result
}

// ExplainSilence says what to check when the app's worker has not confirmed a payment.
func (p *Player) ExplainSilence() string {
	if p.sim.Calls()+p.sim.Logins() > 0 {
		return "the status API was called, and never for this payment with the right keys: check the worker's settings"
	}
	return "the status API was never called: check that a worker is running, with " + p.sim.URL() + " as the account's base URL"
}
