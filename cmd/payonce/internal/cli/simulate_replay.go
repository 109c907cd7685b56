package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/payonce/payonce/adapters/replay"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/sdk"
)

type replayJSON struct {
	Settings      settingsJSON `json:"settings"`
	Reference     string       `json:"reference"`
	TransactionID string       `json:"transaction_id"`
	Amount        *moneyJSON   `json:"amount"`
	Steps         []stepJSON   `json:"steps"`
	Passed        bool         `json:"passed"`
}

type stepJSON struct {
	Step     string `json:"step"`
	Sent     int    `json:"sent"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	Passed   bool   `json:"passed"`
	Advice   string `json:"advice"`
}

// simulation is one payment played against an app.
type simulation struct {
	replayPlan
	session *session
	player  *replay.Player
	sim     *simulator.Simulator
	payment simulator.Payment

	// client is nil without DATABASE_URL.
	client *sdk.Client

	results replay.Report

	// released means that the app held the payment, and the run released it.
	released bool
}

func (s *session) replay(ctx context.Context, plan replayPlan) (err error) {
	r := &simulation{replayPlan: plan, session: s}
	if s.getenv("DATABASE_URL") != "" && plan.wait > 0 {
		if r.client, err = s.open(ctx); err != nil {
			return err
		}
		defer r.client.Close()
	}
	if r.player, err = replay.Start(r.protocolWithToken(), simulator.Options{Addr: plan.api.Host}); err != nil {
		return fmt.Errorf("cannot serve the status API; free the port, or give the app and --api another: %w", err)
	}
	defer r.player.Close()
	r.sim = r.player.Simulator()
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

func (r *simulation) protocolWithToken() simulator.Protocol {
	protocol := r.protocol
	protocol.Open = func(p *simulator.Payment) {
		r.protocol.Open(p)
		if r.token != "" {
			p.Creation.Token = r.token
		}
	}
	return protocol
}

func (r *simulation) run(ctx context.Context) (err error) {
	mayRelease := false
	if r.declareURL != nil {
		if r.results = append(r.results, r.declare(ctx)); !r.passed() {
			return ctx.Err()
		}
	} else if r.client != nil {
		if mayRelease, err = r.isNewToTheApp(ctx); err != nil {
			return err
		}
	}
	config := replay.Config{Target: simulator.ToURL(r.webhookURL.String()), Steps: r.steps, Copies: r.copies, OnWait: r.sayWaiting}
	if r.client == nil {
		config.Wait = r.wait
	}
	report, err := r.player.Run(ctx, r.payment.ID, config)
	r.results = append(r.results, report...)
	if err != nil || r.client == nil || !r.passed() || len(r.sim.Ledger()) == 0 {
		return err
	}
	r.sayWaiting()
	return r.followToCredit(ctx, mayRelease)
}

func (r *simulation) sayWaiting() {
	r.session.stderr.line("Waiting up to %s for the app's worker.", r.wait)
}

func (r *simulation) passed() bool { return r.results.Err() == nil }

func (r *simulation) print() {
	out := r.session.stdout
	if r.session.json {
		steps := []stepJSON{}
		for _, result := range r.results {
			steps = append(steps, stepJSON(result))
		}
		printJSON(out, replayJSON{
			Settings: newSettings(r.protocol, r.api), Reference: r.payment.Reference, TransactionID: r.payment.ID,
			Amount: newMoneyJSON(r.payment.Amount), Steps: steps, Passed: r.passed(),
		})
		return
	}
	out.line("Order %s, transaction %s, %s", r.payment.Reference, r.payment.ID, r.payment.Amount)
	out.table([]string{"STEP", "RESULT", "SENT", "EXPECTED", "GOT"}, mapped(r.results, func(result replay.Result) []string {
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
		if r.declareURL == nil {
			out.line("If the app holds undeclared payments, that is after a release: see payonce show %s.", r.payment.ID)
		}
	case r.released:
		out.line("Passed. The app held the undeclared payment, so this run released it; declaring was not tested. The app's own records must show %s paid exactly once.", r.payment.Reference)
	default:
		out.line("Passed. The app's own records must show %s paid exactly once.", r.payment.Reference)
	}
}
