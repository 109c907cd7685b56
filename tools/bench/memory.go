package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/payonce/payonce/cmd/payonce/bench"
)

const (
	manyConnections = 10 * bench.Connections

	// overloadConnections is more than a receiver queues for a commit.
	overloadConnections = 50 * bench.Connections

	mostMiB = 100

	// slowestAnswer, in milliseconds, leaves room within the 5 s that Wave waits.
	slowestAnswer = 3000
)

func measureMemory(ctx context.Context, l *lab) ([]bench.Section, error) {
	r, err := l.FreshRig(ctx, bench.PayonceSide, l.Wave)
	if err != nil {
		return nil, err
	}
	defer r.Stop()

	l.Say("Memory: building a backlog of %d payments over %d connections", l.backlog, manyConnections)
	if err := sendBacklog(ctx, r, l.backlog, manyConnections); err != nil {
		return nil, err
	}

	l.Say("Memory: working off the backlog while more webhooks come")
	more, err := l.Wave.Batch(l.Requests)
	if err != nil {
		return nil, err
	}
	worker, err := r.Start(ctx, bench.PayonceWorker)
	if err != nil {
		return nil, err
	}
	settling, err := r.Settle(ctx, more, manyConnections)
	if err != nil {
		return nil, err
	}
	if err := r.Verify(ctx, r.Payments); err != nil {
		return nil, err
	}
	memory := bench.Section{
		Title: fmt.Sprintf("%d connections and a backlog of %d payments", manyConnections, l.backlog),
		Figures: []bench.Figure{
			bench.Single("receiver_peak_mib", "the receiver's peak resident memory, MiB (Linux only)", r.Receiver.PeakMiB()).AtMost(mostMiB),
			bench.Single("worker_peak_mib", "the worker's peak resident memory, MiB (Linux only)", worker.PeakMiB()).AtMost(mostMiB),
			bench.Single("backlog_credits_per_second", "payments credited per second", float64(r.Payments)/settling.Seconds()),
		},
	}
	overload, err := overload(ctx, r)
	return []bench.Section{memory, overload}, err
}

// overload locks the audit log, so that the receiver is overloaded however fast
// the machine is.
func overload(ctx context.Context, r *bench.Rig) (bench.Section, error) {
	r.Lab.Say("Memory: overloading the receiver")
	b, err := r.Sender.Batch(overloadConnections)
	if err != nil {
		return bench.Section{}, err
	}
	lock, err := r.DB.BeginTx(ctx, nil)
	if err != nil {
		return bench.Section{}, err
	}
	defer func() { _ = lock.Rollback() }()
	if _, err := lock.ExecContext(ctx, `LOCK TABLE payonce.audit_log`); err != nil {
		return bench.Section{}, err
	}
	o, err := bench.Load{Requests: b.Requests, Connections: overloadConnections, Limit: bench.AnswerTimeout}.Send(ctx, r.Receiver.Addr)
	if err != nil {
		return bench.Section{}, err
	}
	if accepted := o.Count(http.StatusOK); accepted > 0 {
		return bench.Section{}, fmt.Errorf("%d webhooks were answered 200 while nothing could be committed", accepted)
	}
	return bench.Section{
		Title: fmt.Sprintf("Overload: %d webhooks at once while Postgres commits none", overloadConnections),
		Figures: []bench.Figure{
			bench.Single("overload_503_percent", "answered 503, %", 100*float64(o.Count(http.StatusServiceUnavailable))/float64(len(b.Requests))).AtLeast(100),
			bench.Single("overload_slowest_ms", "slowest answer, ms", bench.Percentile(o.Latencies(), 100)).AtMost(slowestAnswer),
			bench.Single("overload_peak_mib", "the receiver's peak resident memory, MiB (Linux only)", r.Receiver.PeakMiB()),
		},
	}, nil
}

// sendBacklog sends webhooks until the rig has had so many payments.
func sendBacklog(ctx context.Context, r *bench.Rig, total, connections int) error {
	for r.Payments < total {
		// In parts, so that no signature goes stale.
		const part = 20_000
		payments := min(total-r.Payments, part)
		b, err := r.Sender.Batch(payments + payments/(bench.DuplicateEvery-1))
		if err != nil {
			return err
		}
		if _, err := r.Send(ctx, b, connections); err != nil {
			return err
		}
	}
	return nil
}
