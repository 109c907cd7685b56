package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/cmd/payonce/bench"
	"github.com/payonce/payonce/sdk"
)

// measureAbandoned times fresh payments on an account that cannot poll all of its open ones.
func measureAbandoned(ctx context.Context, l *lab) ([]bench.Section, error) {
	return onPlatform(ctx, l, shopAccount, func(p *platform) ([]bench.Section, error) {
		l.Say("Abandoned: declaring %d payments", l.openAttempts)
		if _, err := p.Start(ctx, platformWorker); err != nil {
			return nil, err
		}
		if _, err := p.declare(ctx, l.openAttempts, p.ownAccount); err != nil {
			return nil, err
		}
		if err := p.awaitCalls(ctx, bench.ChecksPerSecond); err != nil {
			return nil, err
		}
		started := time.Now()
		seconds, err := p.timeFreshPayments(ctx)
		return []bench.Section{{
			Title: fmt.Sprintf("%d fresh payments whose webhooks are lost, behind %d abandoned ones", lostWebhooks, l.openAttempts),
			Figures: []bench.Figure{
				bench.Single("abandoned_credit_seconds", "payment to last credit, s", seconds).AtMost(10),
				bench.Single("abandoned_calls_per_second", "status calls per second, mean", p.callsPerSecond(started)).AtLeast(0.95 * bench.ChecksPerSecond),
				bench.Single("abandoned_busiest_second", "most status calls in any one second", float64(busiestSecond(p.calls.times()))).AtMost(bench.ChecksPerSecond),
			},
		}}, err
	})
}

// measureLedger times payments of attempts of any age, on an account whose ledger is read.
func measureLedger(ctx context.Context, l *lab) ([]bench.Section, error) {
	return onPlatform(ctx, l, ledgerAccount, func(p *platform) ([]bench.Section, error) {
		l.Say("Ledger: declaring %d payments", l.openAttempts)
		if _, err := p.Start(ctx, platformWorker); err != nil {
			return nil, err
		}
		// An account's first use begins its ledger, and older attempts would be polled.
		if _, err := p.client.Check(ctx, ledgerAccount, sdk.Ref{TransactionID: "cos-unknown"}); err != nil {
			return nil, err
		}
		open, err := p.declare(ctx, l.openAttempts, p.ownAccount)
		if err != nil {
			return nil, err
		}
		// Without the ledger, every attempt would be due after this.
		if err := bench.Sleep(ctx, 7*time.Second); err != nil {
			return nil, err
		}

		l.Say("Ledger: paying some of them, one at a time")
		started := time.Now()
		var slowest float64
		for _, i := range rand.Perm(len(open))[:lostWebhooks] {
			seconds, err := p.timeLostWebhooks(ctx, open[i:i+1])
			if err != nil {
				return nil, err
			}
			slowest = max(slowest, seconds)
			if err := bench.Sleep(ctx, l.Duration/2); err != nil {
				return nil, err
			}
		}
		return []bench.Section{{
			Title: fmt.Sprintf("%d open attempts on an account with a ledger, of which %d are paid without a webhook", l.openAttempts, lostWebhooks),
			Figures: []bench.Figure{
				bench.Single("ledger_credit_seconds", "payment to credit, slowest, s", slowest).AtMost(10),
				bench.Single("ledger_calls_per_second", "ledger and status calls per second, mean", p.callsPerSecond(started)).AtMost(1),
			},
		}}, nil
	})
}

const replayedWebhooks = 8

// measureReplays times fresh payments while stale webhooks ask for calls.
func measureReplays(ctx context.Context, l *lab) ([]bench.Section, error) {
	l.Say("Replays: %d stale webhooks, each 20 times a second", replayedWebhooks)
	replayed, err := amongStaleWebhooks(ctx, l, replayedWebhooks, func(ctx context.Context, p *platform, stale [][]byte) error {
		for bench.Sleep(ctx, time.Second/20) == nil {
			if _, err := (bench.Load{Requests: stale, Connections: 1}).Send(ctx, p.Receiver.Addr); err != nil && ctx.Err() == nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.Say("Replays: a burst of %d unknown hints", l.unknownHints)
	burst, err := amongStaleWebhooks(ctx, l, l.unknownHints, func(ctx context.Context, p *platform, stale [][]byte) error {
		_, err := bench.Load{Requests: stale, Connections: 8}.Send(ctx, p.Receiver.Addr)
		return err
	})
	return []bench.Section{{
		Title: "Payments whose webhooks are lost, among hints that the provider does not know",
		Figures: []bench.Figure{
			bench.Single("replay_credit_seconds", fmt.Sprintf("payment to last credit, with %d webhooks replayed, s", replayedWebhooks), replayed).AtMost(15),
			bench.Single("burst_credit_seconds", fmt.Sprintf("payment to last credit, after %d hints at once, s", l.unknownHints), burst).AtMost(15),
		},
	}}, err
}

func amongStaleWebhooks(ctx context.Context, l *lab, count int, disturb func(context.Context, *platform, [][]byte) error) (float64, error) {
	return onPlatform(ctx, l, shopAccount, func(p *platform) (float64, error) {
		// The lab's own sender has the same secret, and payments of its own.
		var stale [][]byte
		for range count {
			webhook, err := l.Wave.PaidWebhook(simulator.WebhookOptions{Stale: true})
			if err != nil {
				return 0, err
			}
			stale = append(stale, bench.Serialise(shopAccount, webhook.Header, webhook.Body))
		}
		if _, err := p.Start(ctx, platformWorker); err != nil {
			return 0, err
		}

		disturbing, stop := context.WithCancel(ctx)
		disturbed := make(chan error, 1)
		go func() { disturbed <- disturb(disturbing, p, stale) }()
		var seconds float64
		err := p.awaitCalls(ctx, replayedWebhooks)
		if err == nil {
			seconds, err = p.timeFreshPayments(ctx)
		}
		stop()
		return seconds, errors.Join(err, <-disturbed)
	})
}
