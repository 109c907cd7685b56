package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

func measureIdle(ctx context.Context, l *lab) ([]section, error) {
	r, err := l.freshRig(ctx, payonceSide, l.wave)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	worker, err := r.start(ctx, payonceWorker)
	if err != nil {
		return nil, err
	}
	l.say("Idle: timing %d single payments", l.samples)
	delays, err := r.timeSinglePayments(ctx)
	if err != nil {
		return nil, err
	}

	l.say("Idle: watching the worker for %s", l.duration)
	before, started := worker.cpuSeconds(), time.Now()
	if err := sleep(ctx, l.duration); err != nil {
		return nil, err
	}
	share := (worker.cpuSeconds() - before) / time.Since(started).Seconds()
	return []section{{
		Title: fmt.Sprintf("An idle system: %d single payments", l.samples),
		Figures: []figure{
			single("idle_median_ms", "webhook to committed credit, median, ms", median(delays)),
			single("idle_p95_ms", "webhook to committed credit, p95, ms", percentile(delays, 95)).atMost(500),
			single("idle_cpu_percent", "an idle worker's share of a core, % (Linux only)", 100*share).atMost(2),
		},
	}}, r.verify(ctx, r.payments)
}

// timeSinglePayments returns the milliseconds from webhook to committed credit,
// for payments that come one at a time.
func (r *rig) timeSinglePayments(ctx context.Context) ([]float64, error) {
	// A random pause keeps arrivals out of step with the worker's timers.
	const longestPause = 400 * time.Millisecond
	var delays []float64
	for range 1 + r.lab.samples {
		webhook, err := r.sender.batch(1)
		if err != nil {
			return nil, err
		}
		if err := sleep(ctx, rand.N(longestPause)); err != nil {
			return nil, err
		}
		delay, err := r.settle(ctx, webhook, 1)
		if err != nil {
			return nil, err
		}
		delays = append(delays, milliseconds(delay))
	}
	// The first opened the connections.
	return delays[1:], nil
}
