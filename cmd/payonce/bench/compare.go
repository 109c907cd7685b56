package bench

import (
	"context"
	"fmt"
	"time"
)

// Speed is one side's figures in one round.
type Speed struct {
	AcksPerSecond, p99, SettledPerSecond, solo float64
	ackCost, settleCost                        Cost
}

// Contender is one of the two things that rounds alternate between.
type Contender struct {
	Name  string
	Start func(context.Context) (*Rig, error)
}

// OnEmptyTables starts each of its rounds with [Lab.FreshRig].
func (l *Lab) OnEmptyTables(name string, s Side) Contender {
	return Contender{name, func(ctx context.Context) (*Rig, error) { return l.FreshRig(ctx, s, l.Wave) }}
}

// AfterCheckpoint recycles the WAL files first, so that later rounds create none.
func (l *Lab) AfterCheckpoint(c Contender) Contender {
	return Contender{c.Name, func(ctx context.Context) (*Rig, error) {
		r, err := c.Start(ctx)
		if err != nil {
			return nil, err
		}
		if err := r.DB.ExecAll(ctx, `CHECKPOINT`); err != nil {
			r.Stop()
			return nil, err
		}
		return r, nil
	}}
}

func measureComparison(ctx context.Context, l *Lab) ([]Section, error) {
	ours, theirs, err := l.Alternate(ctx,
		l.AfterCheckpoint(l.OnEmptyTables("payonce", PayonceSide)),
		l.AfterCheckpoint(l.OnEmptyTables("baseline", baselineSide)))
	if err != nil {
		return nil, err
	}
	f, sides := speedRatios("", ours, theirs), []string{"payonce", "baseline"}
	return []Section{{
		Title: fmt.Sprintf("Against the baseline: %d connections, one webhook in %d a duplicate, medians of %d rounds of %d",
			Connections, DuplicateEvery, l.Rounds, l.Requests),
		Sides:   sides,
		Figures: []Figure{f[0].AtLeast(3.5), f[1].AtMost(0.33), f[2].AtLeast(2), f[3].AtMost(1)},
	}, CostSection("", sides, ours, theirs)}, nil
}

func speedRatios(prefix string, ourRounds, theirRounds []Speed) []Figure {
	ours, theirs := MedianSpeed(ourRounds), MedianSpeed(theirRounds)
	return []Figure{
		Ratio(prefix+"ack_ratio", "acknowledgements per second", ours.AcksPerSecond, theirs.AcksPerSecond),
		Ratio(prefix+"p99_ratio", "p99 time to acknowledge, ms", ours.p99, theirs.p99),
		Ratio(prefix+"settle_ratio", "payments credited per second", ours.SettledPerSecond, theirs.SettledPerSecond),
		Ratio(prefix+"solo_ratio", "median on one connection, ms", ours.solo, theirs.solo),
	}
}

// Alternate returns each contender's rounds. They take turns to go first, and
// within a round both get the same bytes.
func (l *Lab) Alternate(ctx context.Context, a, b Contender) ([]Speed, []Speed, error) {
	contenders := [2]Contender{a, b}
	var rounds [2][]Speed
	for round := range l.Rounds {
		w, err := l.newWorkload()
		if err != nil {
			return nil, nil, err
		}
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			s, err := w.run(ctx, contenders[i])
			if err != nil {
				return nil, nil, fmt.Errorf("round %d, %s: %w", round+1, contenders[i].Name, err)
			}
			rounds[i] = append(rounds[i], s)
			l.Say("Round %d of %d  %-8s  %6.0f acks/s  p99 %6.1f ms  %5.0f credits/s  solo %.2f ms",
				round+1, l.Rounds, contenders[i].Name, s.AcksPerSecond, s.p99, s.SettledPerSecond, s.solo)
		}
	}
	return rounds[0], rounds[1], nil
}

// MedianSpeed takes the median of each figure apart.
func MedianSpeed(rounds []Speed) Speed {
	return Speed{
		AcksPerSecond:    Median(collect(rounds, func(s Speed) float64 { return s.AcksPerSecond })),
		p99:              Median(collect(rounds, func(s Speed) float64 { return s.p99 })),
		SettledPerSecond: Median(collect(rounds, func(s Speed) float64 { return s.SettledPerSecond })),
		solo:             Median(collect(rounds, func(s Speed) float64 { return s.solo })),
	}
}

// workload is a round's webhooks.
type workload struct{ warmUp, settle, solo, ack Batch }

func (l *Lab) newWorkload() (w workload, err error) {
	for b, size := range map[*Batch]int{&w.warmUp: l.Requests / 20, &w.settle: l.Requests / 2, &w.solo: l.Requests / 30, &w.ack: l.Requests} {
		if *b, err = l.Wave.Batch(size); err != nil {
			return workload{}, err
		}
	}
	return w, nil
}

func (w workload) run(ctx context.Context, c Contender) (Speed, error) {
	r, err := c.Start(ctx)
	if err != nil {
		return Speed{}, err
	}
	defer r.Stop()
	worker, err := r.Start(ctx, r.side.Worker)
	if err != nil {
		return Speed{}, err
	}
	if _, err := r.Settle(ctx, w.warmUp, Connections); err != nil {
		return Speed{}, err
	}
	var settling time.Duration
	settleCost, err := r.CostOf(ctx, worker, w.settle.Payments, func() (err error) {
		settling, err = r.Settle(ctx, w.settle, Connections)
		return err
	})
	if err != nil {
		return Speed{}, err
	}
	credited := r.Payments

	// From here on the receiver is alone.
	if err := worker.Stop(); err != nil {
		return Speed{}, err
	}
	solo, err := r.Send(ctx, w.solo, 1)
	if err != nil {
		return Speed{}, err
	}
	var acks Outcome
	ackCost, err := r.CostOf(ctx, nil, len(w.ack.Requests), func() (err error) {
		acks, err = r.Send(ctx, w.ack, Connections)
		return err
	})
	if err != nil {
		return Speed{}, err
	}
	return Speed{
		AcksPerSecond:    float64(len(acks.Answers)) / acks.elapsed.Seconds(),
		p99:              Percentile(acks.Latencies(), 99),
		SettledPerSecond: float64(w.settle.Payments) / settling.Seconds(),
		solo:             Median(solo.Latencies()),
		ackCost:          ackCost, settleCost: settleCost,
	}, r.Verify(ctx, credited)
}
