package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

func measureIdle(ctx context.Context, l *Lab) ([]Section, error) {
	r, err := l.FreshRig(ctx, PayonceSide, l.Wave)
	if err != nil {
		return nil, err
	}
	defer r.Stop()
	worker, err := r.Start(ctx, PayonceWorker)
	if err != nil {
		return nil, err
	}
	l.Say("Idle: timing %d single payments", l.Samples)
	delays, err := r.TimeSinglePayments(ctx)
	if err != nil {
		return nil, err
	}

	l.Say("Idle: watching the worker for %s", l.Duration)
	before, started := worker.cpuSeconds(), time.Now()
	if err := Sleep(ctx, l.Duration); err != nil {
		return nil, err
	}
	share := (worker.cpuSeconds() - before) / time.Since(started).Seconds()
	return []Section{{
		Title: fmt.Sprintf("An idle system: %d single payments", l.Samples),
		Figures: []Figure{
			Single("idle_median_ms", "webhook to committed credit, median, ms", Median(delays)).AtMost(25),
			Single("idle_p95_ms", "webhook to committed credit, p95, ms", Percentile(delays, 95)).AtMost(500),
			Single("idle_cpu_percent", "an idle worker's share of a core, % (Linux only)", 100*share).AtMost(2),
		},
	}}, r.Verify(ctx, r.Payments)
}

// TimeSinglePayments returns the milliseconds from webhook to committed credit,
// for payments that come one at a time.
func (r *Rig) TimeSinglePayments(ctx context.Context) ([]float64, error) {
	// A random pause keeps arrivals out of step with the worker's timers.
	const longestPause = 400 * time.Millisecond
	var delays []float64
	for range 1 + r.Lab.Samples {
		webhook, err := r.Sender.Batch(1)
		if err != nil {
			return nil, err
		}
		if err := Sleep(ctx, rand.N(longestPause)); err != nil {
			return nil, err
		}
		delay, err := r.Settle(ctx, webhook, 1)
		if err != nil {
			return nil, err
		}
		delays = append(delays, Milliseconds(delay))
	}
	// The first opened the connections.
	return delays[1:], nil
}
