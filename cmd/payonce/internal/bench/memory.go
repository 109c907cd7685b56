package bench

import (
	"context"
	"fmt"
	"net/http"
)

const (
	manyConnections = 10 * connections

	// overloadConnections is more than a receiver queues for a commit.
	overloadConnections = 50 * connections

	mostMiB = 100

	// slowestAnswer, in milliseconds, leaves room within the 5 s that Wave waits.
	slowestAnswer = 3000
)

func measureMemory(ctx context.Context, l *lab) ([]section, error) {
	r, err := l.freshRig(ctx, payonceSide, l.wave)
	if err != nil {
		return nil, err
	}
	defer r.stop()

	l.say("Memory: building a backlog of %d payments over %d connections", l.backlog, manyConnections)
	for r.payments < l.backlog {
		// In parts, so that no signature goes stale.
		const part = 20_000
		payments := min(l.backlog-r.payments, part)
		b, err := l.wave.batch(payments + payments/(duplicateEvery-1))
		if err != nil {
			return nil, err
		}
		if _, err := r.send(ctx, b, manyConnections); err != nil {
			return nil, err
		}
	}

	l.say("Memory: working off the backlog while more webhooks come")
	more, err := l.wave.batch(l.requests)
	if err != nil {
		return nil, err
	}
	worker, err := r.start(ctx, payonceWorker)
	if err != nil {
		return nil, err
	}
	settling, err := r.settle(ctx, more, manyConnections)
	if err != nil {
		return nil, err
	}
	if err := r.verify(ctx, r.payments); err != nil {
		return nil, err
	}
	memory := section{
		Title: fmt.Sprintf("%d connections and a backlog of %d payments", manyConnections, l.backlog),
		Figures: []figure{
			single("receiver_peak_mib", "the receiver's peak resident memory, MiB (Linux only)", r.receiver.peakMiB()).atMost(mostMiB),
			single("worker_peak_mib", "the worker's peak resident memory, MiB (Linux only)", worker.peakMiB()).atMost(mostMiB),
			single("backlog_credits_per_second", "payments credited per second", float64(r.payments)/settling.Seconds()),
		},
	}
	overload, err := r.overload(ctx)
	return []section{memory, overload}, err
}

// overload locks the audit log, so that the receiver is overloaded however fast
// the machine is.
func (r *rig) overload(ctx context.Context) (section, error) {
	r.lab.say("Memory: overloading the receiver")
	b, err := r.sender.batch(overloadConnections)
	if err != nil {
		return section{}, err
	}
	lock, err := r.db.BeginTx(ctx, nil)
	if err != nil {
		return section{}, err
	}
	defer func() { _ = lock.Rollback() }()
	if _, err := lock.ExecContext(ctx, `LOCK TABLE payonce.audit_log`); err != nil {
		return section{}, err
	}
	o, err := load{requests: b.requests, connections: overloadConnections, limit: answerTimeout}.send(ctx, r.receiver.addr)
	if err != nil {
		return section{}, err
	}
	if accepted := o.count(http.StatusOK); accepted > 0 {
		return section{}, fmt.Errorf("%d webhooks were answered 200 while nothing could be committed", accepted)
	}
	return section{
		Title: fmt.Sprintf("Overload: %d webhooks at once while Postgres commits none", overloadConnections),
		Figures: []figure{
			single("overload_503_percent", "answered 503, %", 100*float64(o.count(http.StatusServiceUnavailable))/float64(len(b.requests))).atLeast(100),
			single("overload_slowest_ms", "slowest answer, ms", percentile(o.latencies(), 100)).atMost(slowestAnswer),
			single("overload_peak_mib", "the receiver's peak resident memory, MiB (Linux only)", r.receiver.peakMiB()),
		},
	}, nil
}
