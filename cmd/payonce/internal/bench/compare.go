package bench

import (
	"context"
	"fmt"
	"time"
)

// speed is one side's figures in one round.
type speed struct {
	acksPerSecond, p99, settledPerSecond, solo float64
	ackCost, settleCost                        cost
}

// contender is one of the two things that rounds alternate between.
type contender struct {
	name  string
	start func(context.Context) (*rig, error)
}

func (l *lab) onEmptyTables(name string, s side) contender {
	return contender{name, func(ctx context.Context) (*rig, error) { return l.freshRig(ctx, s, l.wave) }}
}

// afterCheckpoint recycles the WAL files first, so that later rounds create none.
func (l *lab) afterCheckpoint(c contender) contender {
	return contender{c.name, func(ctx context.Context) (*rig, error) {
		r, err := c.start(ctx)
		if err != nil {
			return nil, err
		}
		if err := r.db.execAll(ctx, `CHECKPOINT`); err != nil {
			r.stop()
			return nil, err
		}
		return r, nil
	}}
}

func measureComparison(ctx context.Context, l *lab) ([]section, error) {
	ours, theirs, err := l.alternate(ctx,
		l.afterCheckpoint(l.onEmptyTables("payonce", payonceSide)),
		l.afterCheckpoint(l.onEmptyTables("baseline", baselineSide)))
	if err != nil {
		return nil, err
	}
	f := speedRatios("", ours, theirs)
	return []section{{
		Title: fmt.Sprintf("Against the baseline: %d connections, one webhook in %d a duplicate, medians of %d rounds of %d",
			connections, duplicateEvery, l.rounds, l.requests),
		Sides:   []string{"payonce", "baseline"},
		Figures: []figure{f[0].atLeast(3.5), f[1].atMost(0.33), f[2].atLeast(2), f[3].atMost(1)},
	}, costSection(ours, theirs)}, nil
}

func speedRatios(prefix string, ourRounds, theirRounds []speed) []figure {
	ours, theirs := medianSpeed(ourRounds), medianSpeed(theirRounds)
	return []figure{
		ratio(prefix+"ack_ratio", "acknowledgements per second", ours.acksPerSecond, theirs.acksPerSecond),
		ratio(prefix+"p99_ratio", "p99 time to acknowledge, ms", ours.p99, theirs.p99),
		ratio(prefix+"settle_ratio", "payments credited per second", ours.settledPerSecond, theirs.settledPerSecond),
		ratio(prefix+"solo_ratio", "median on one connection, ms", ours.solo, theirs.solo),
	}
}

// alternate returns each contender's rounds. They take turns to go first, and
// within a round both get the same bytes.
func (l *lab) alternate(ctx context.Context, a, b contender) ([]speed, []speed, error) {
	contenders := [2]contender{a, b}
	var rounds [2][]speed
	for round := range l.rounds {
		w, err := l.newWorkload()
		if err != nil {
			return nil, nil, err
		}
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			s, err := w.run(ctx, contenders[i])
			if err != nil {
				return nil, nil, fmt.Errorf("round %d, %s: %w", round+1, contenders[i].name, err)
			}
			rounds[i] = append(rounds[i], s)
			l.say("Round %d of %d  %-8s  %6.0f acks/s  p99 %6.1f ms  %5.0f credits/s  solo %.2f ms",
				round+1, l.rounds, contenders[i].name, s.acksPerSecond, s.p99, s.settledPerSecond, s.solo)
		}
	}
	return rounds[0], rounds[1], nil
}

func medianSpeed(rounds []speed) speed {
	return speed{
		acksPerSecond:    median(collect(rounds, func(s speed) float64 { return s.acksPerSecond })),
		p99:              median(collect(rounds, func(s speed) float64 { return s.p99 })),
		settledPerSecond: median(collect(rounds, func(s speed) float64 { return s.settledPerSecond })),
		solo:             median(collect(rounds, func(s speed) float64 { return s.solo })),
	}
}

// workload is a round's webhooks.
type workload struct{ warmUp, settle, solo, ack batch }

func (l *lab) newWorkload() (w workload, err error) {
	for b, size := range map[*batch]int{&w.warmUp: l.requests / 20, &w.settle: l.requests / 2, &w.solo: l.requests / 30, &w.ack: l.requests} {
		if *b, err = l.wave.batch(size); err != nil {
			return workload{}, err
		}
	}
	return w, nil
}

func (w workload) run(ctx context.Context, c contender) (speed, error) {
	r, err := c.start(ctx)
	if err != nil {
		return speed{}, err
	}
	defer r.stop()
	worker, err := r.start(ctx, r.side.worker)
	if err != nil {
		return speed{}, err
	}
	if _, err := r.settle(ctx, w.warmUp, connections); err != nil {
		return speed{}, err
	}
	var settling time.Duration
	settleCost, err := r.costOf(ctx, worker, w.settle.payments, func() (err error) {
		settling, err = r.settle(ctx, w.settle, connections)
		return err
	})
	if err != nil {
		return speed{}, err
	}
	credited := r.payments

	// From here on the receiver is alone.
	if err := worker.stop(); err != nil {
		return speed{}, err
	}
	solo, err := r.send(ctx, w.solo, 1)
	if err != nil {
		return speed{}, err
	}
	var acks outcome
	ackCost, err := r.costOf(ctx, nil, len(w.ack.requests), func() (err error) {
		acks, err = r.send(ctx, w.ack, connections)
		return err
	})
	if err != nil {
		return speed{}, err
	}
	return speed{
		acksPerSecond:    float64(len(acks.answers)) / acks.elapsed.Seconds(),
		p99:              percentile(acks.latencies(), 99),
		settledPerSecond: float64(w.settle.payments) / settling.Seconds(),
		solo:             median(solo.latencies()),
		ackCost:          ackCost, settleCost: settleCost,
	}, r.verify(ctx, credited)
}
