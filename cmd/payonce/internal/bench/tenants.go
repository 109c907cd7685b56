package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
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
func measureTenants(ctx context.Context, l *lab) ([]section, error) {
	l.say("Tenants: timing %d hints of a tenant that has none", healthyHints)
	alone, err := amongNeighbours(ctx, l, tenantPrefix, 0, 0)
	if err != nil {
		return nil, err
	}
	l.say("Tenants: among %d whose providers hang", l.hangingTenants)
	hanging, err := amongNeighbours(ctx, l, hangingPrefix, l.hangingTenants, hangingPayments)
	if err != nil {
		return nil, err
	}
	l.say("Tenants: among %d healthy ones", l.tenants)
	many, err := amongNeighbours(ctx, l, tenantPrefix, l.tenants, 1)

	figures := func(name string, among neighbourhood) []figure {
		return []figure{
			ratio(name+"_time_ratio", "first hint to last credit, s", among.seconds, alone.seconds).atMost(1.5),
			single(name+"_worker_mib", "the worker's peak memory, MiB (Linux only)", among.peakMiB).atMost(150),
			single(name+"_calls_per_second", "answered status calls per second, mean", among.callsPerSecond),
		}
	}
	sides := []string{"among them", "alone"}
	return []section{{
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
		hints := batch{payments: healthyHints}
		for range healthyHints {
			webhook, err := p.sender.paidWebhook(simulator.WebhookOptions{})
			if err != nil {
				return n, err
			}
			hints.requests = append(hints.requests, serialise(healthyTenant, webhook.Header, webhook.Body))
		}

		// The hints come at the worst time: every poll is due, and the worker has not
		// yet learned who hangs.
		if tenants > 0 {
			err = sleep(ctx, 5*time.Second)
		}
		if err != nil {
			return n, err
		}
		worker, err := p.start(ctx, platformWorker)
		if err == nil {
			err = sleep(ctx, 2*time.Second)
		}
		if err != nil {
			return n, err
		}
		started := time.Now()
		took, err := p.settle(ctx, hints, labConnections)
		if err == nil && tenants > 0 {
			err = sleep(ctx, 2*l.duration)
		}
		return neighbourhood{took.Seconds(), worker.peakMiB(), p.callsPerSecond(started)}, err
	})
}

// hintAtEach sends one hint about each payment, which stays unpaid.
func (p *platform) hintAtEach(ctx context.Context, payments []simulator.Payment, account func(int) string) error {
	var hints batch
	for i, payment := range payments {
		webhook, err := p.sender.Webhook(payment.ID, simulator.WebhookOptions{Status: sdk.StatusSucceeded})
		if err != nil {
			return err
		}
		hints.requests = append(hints.requests, serialise(account(i), webhook.Header, webhook.Body))
	}
	_, err := p.send(ctx, hints, labConnections)
	return err
}
