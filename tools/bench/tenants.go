package main

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

const (
	healthyTenant = tenantPrefix + "healthy"
	healthyHints  = 100

	// hangingPayments fills a tenant's default CheckConcurrency.
	hangingPayments = 8
)

// neighbourhood is how a healthy tenant fared.
type neighbourhood struct{ seconds, peakMiB, callsPerSecond float64 }

// measureTenants times one tenant's hints alone, among tenants whose providers
// hang, and among many healthy ones.
func measureTenants(ctx context.Context, l *lab) ([]bench.Section, error) {
	l.Say("Tenants: timing %d hints of a tenant that has none", healthyHints)
	alone, err := amongNeighbours(ctx, l, tenantPrefix, 0, 0)
	if err != nil {
		return nil, err
	}
	l.Say("Tenants: among %d whose providers hang", l.hangingTenants)
	hanging, err := amongNeighbours(ctx, l, hangingPrefix, l.hangingTenants, hangingPayments)
	if err != nil {
		return nil, err
	}
	l.Say("Tenants: among %d healthy ones", l.tenants)
	many, err := amongNeighbours(ctx, l, tenantPrefix, l.tenants, 1)

	figures := func(name string, among neighbourhood) []bench.Figure {
		return []bench.Figure{
			bench.Ratio(name+"_time_ratio", "first hint to last credit, s", among.seconds, alone.seconds).AtMost(1.5),
			bench.Single(name+"_worker_mib", "the worker's peak memory, MiB (Linux only)", among.peakMiB).AtMost(150),
			bench.Single(name+"_calls_per_second", "answered status calls per second, mean", among.callsPerSecond),
		}
	}
	sides := []string{"among them", "alone"}
	return []bench.Section{{
		Title: fmt.Sprintf("A tenant's %d hints, while the providers of %d others hang", healthyHints, l.hangingTenants),
		Sides: sides, Figures: figures("hanging", hanging),
	}, {
		Title: fmt.Sprintf("The same among %d healthy tenants with one open payment each", l.tenants),
		Sides: sides, Figures: figures("tenants", many),
	}}, err
}

func amongNeighbours(ctx context.Context, l *lab, prefix string, tenants, paymentsEach int) (neighbourhood, error) {
	return onPlatform(ctx, l, healthyTenant, func(p *platform) (n neighbourhood, err error) {
		name := func(i int) string { return fmt.Sprint(prefix, i%tenants) }
		open, err := p.declare(ctx, tenants*paymentsEach, name)
		if err != nil {
			return n, err
		}
		if prefix == hangingPrefix {
			if err := p.hintAtEach(ctx, open[:tenants], name); err != nil {
				return n, err
			}
		}
		hints := bench.Batch{Payments: healthyHints}
		for range healthyHints {
			webhook, err := p.Sender.PaidWebhook(simulator.WebhookOptions{})
			if err != nil {
				return n, err
			}
			hints.Requests = append(hints.Requests, bench.Serialise(healthyTenant, webhook.Header, webhook.Body))
		}

		// The hints come at the worst time: every poll is due, and the worker has not
		// yet learned who hangs.
		if tenants > 0 {
			err = bench.Sleep(ctx, 5*time.Second)
		}
		if err != nil {
			return n, err
		}
		worker, err := p.Start(ctx, platformWorker)
		if err == nil {
			err = bench.Sleep(ctx, 2*time.Second)
		}
		if err != nil {
			return n, err
		}
		started := time.Now()
		took, err := p.Settle(ctx, hints, bench.LabConnections)
		if err == nil && tenants > 0 {
			err = bench.Sleep(ctx, 2*l.Duration)
		}
		return neighbourhood{took.Seconds(), worker.PeakMiB(), p.callsPerSecond(started)}, err
	})
}

// hintAtEach sends one hint about each payment, which stays unpaid.
func (p *platform) hintAtEach(ctx context.Context, payments []simulator.Payment, account func(int) string) error {
	var hints bench.Batch
	for i, payment := range payments {
		webhook, err := p.Sender.Webhook(payment.ID, simulator.WebhookOptions{Status: sdk.StatusSucceeded})
		if err != nil {
			return err
		}
		hints.Requests = append(hints.Requests, bench.Serialise(account(i), webhook.Header, webhook.Body))
	}
	_, err := p.Send(ctx, hints, bench.LabConnections)
	return err
}
