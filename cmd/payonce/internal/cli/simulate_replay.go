package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

type replayJSON struct {
	Settings      settingsJSON `json:"settings"`
	Reference     string       `json:"reference"`
	TransactionID string       `json:"transaction_id"`
	Amount        *moneyJSON   `json:"amount"`
	Steps         []stepResult `json:"steps"`
	Passed        bool         `json:"passed"`
}

// replay is one payment played against an app.
type replay struct {
	replayPlan
	session *session
	sim     *simulator.Simulator
	payment simulator.Payment
	calls   statusCalls

	// client is nil without DATABASE_URL.
	client *sdk.Client

	results     []stepResult
	unreachable bool
}

func (s *session) replay(ctx context.Context, plan replayPlan) (err error) {
	r := &replay{replayPlan: plan, session: s}
	if s.getenv("DATABASE_URL") != "" && plan.wait > 0 {
		if r.client, err = s.open(ctx); err != nil {
			return err
		}
		defer r.client.Close()
	}
	if r.sim, err = simulator.Start(r.instrumentedProtocol(), simulator.Options{Addr: plan.api.Host}); err != nil {
		return fmt.Errorf("cannot serve the status API; free the port, or give the app and --api another: %w", err)
	}
	defer r.sim.Close()
	if r.payment, err = r.sim.Create(plan.order); err != nil {
		return err
	}

	s.stderr.line("Playing %s. The app needs: %s", plan.protocol.Name, strings.Join(newSettings(plan.protocol, plan.api).Env, " "))
	if err := r.run(ctx); err != nil {
		return err
	}
	r.print()
	if plan.keepServing {
		s.stderr.line("Serving the status API at %s until interrupted.", r.sim.URL())
		<-ctx.Done()
	}
	if !r.passed() {
		return fail(exitUnhealthy, "the app failed the replay test")
	}
	return nil
}

func (r *replay) instrumentedProtocol() simulator.Protocol {
	protocol := r.protocol
	protocol.API = r.calls.watch(r.protocol.API)
	protocol.Open = func(p *simulator.Payment) {
		r.protocol.Open(p)
		if r.token != "" {
			p.Creation.Token = r.token
		}
	}
	return protocol
}

func (r *replay) run(ctx context.Context) error {
	if r.declareURL != nil {
		if r.results = append(r.results, r.declare(ctx)); !r.passed() {
			return ctx.Err()
		}
	}
	var paid bool
	for _, step := range r.steps {
		if step != stepForged && !paid {
			if _, err := r.sim.Pay(r.payment.ID); err != nil {
				return err
			}
			paid = true
			r.calls.expect(r.payment)
		}
		if step == stepLost || r.unreachable {
			break
		}
		result, err := r.send(ctx, step)
		if err != nil {
			return err
		}
		r.results = append(r.results, result)
	}
	if !paid || !r.passed() || r.wait <= 0 {
		return nil
	}
	return r.awaitWorker(ctx)
}

func (r *replay) passed() bool {
	return !slices.ContainsFunc(r.results, func(result stepResult) bool { return !result.Passed })
}

func (r *replay) print() {
	out := r.session.stdout
	if r.session.json {
		printJSON(out, replayJSON{
			Settings: newSettings(r.protocol, r.api), Reference: r.payment.Reference, TransactionID: r.payment.ID,
			Amount: newMoneyJSON(r.payment.Amount), Steps: append([]stepResult{}, r.results...), Passed: r.passed(),
		})
		return
	}
	out.line("Order %s, transaction %s, %s", r.payment.Reference, r.payment.ID, r.payment.Amount)
	out.table([]string{"STEP", "RESULT", "SENT", "EXPECTED", "GOT"}, mapped(r.results, func(result stepResult) []string {
		row := []string{result.Step, "ok", "", result.Expected, result.Got}
		if !result.Passed {
			row[1] = "FAILED"
		}
		if result.Sent > 0 {
			row[2] = strconv.Itoa(result.Sent)
		}
		return row
	}))
	var advised []string
	for _, result := range r.results {
		if result.Advice != "" && !slices.Contains(advised, result.Advice) {
			out.line("-> %s", result.Advice)
			advised = append(advised, result.Advice)
		}
	}
	switch {
	case !r.passed():
	case len(r.sim.Ledger()) == 0:
		out.line("Passed. Nothing was paid: the app's own records must show no credit for %s.", r.payment.Reference)
	case r.client == nil:
		out.line("Passed, without seeing the credit, which takes DATABASE_URL and --wait. The app's own records must show %s paid exactly once.", r.payment.Reference)
	default:
		out.line("Passed. The app's own records must show %s paid exactly once.", r.payment.Reference)
	}
}
