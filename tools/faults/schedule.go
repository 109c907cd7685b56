//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// glance is how often a fault looks for its effect.
const glance = 20 * time.Millisecond

// recoveryLimit leaves room for other faults, which go on meanwhile.
const recoveryLimit = time.Minute

// errMissed means that a fault had no effect. It is not counted, and is injected again.
var errMissed = errors.New("missed")

// An injection breaks something, sees the effect and repairs it.
type injection func(ctx context.Context, w *world, random *rand.Rand) error

type kind struct {
	name string

	// perFullRun is how many there are for [fullPayments].
	perFullRun int

	// Faults of one lane take turns, since one would hide or repair another. All
	// others overlap.
	lane string

	// lingers is set where recovery takes one lease or more. Those start early.
	lingers bool

	inject injection
}

type fault struct {
	kind int // an index of kinds

	// afterPayments ties it to the traffic, not to the clock, so that a slow
	// machine gets the same mix.
	afterPayments int

	seed uint64
}

type schedule struct {
	faults []fault
	counts []atomic.Int64 // by kind
}

// newSchedule spreads each kind over the whole run. thinning divides the usual number of faults.
func newSchedule(seed uint64, payments, thinning int) *schedule {
	random := rand.New(rand.NewPCG(0, seed))
	s := &schedule{counts: make([]atomic.Int64, len(kinds))}
	for k, kind := range kinds {
		count := (kind.perFullRun*payments-1)/(fullPayments*thinning) + 1
		for i := range count {
			offset := random.Float64()
			if kind.lingers {
				offset /= 20
			}
			at := (float64(i) + offset) / float64(count) * float64(payments)
			s.faults = append(s.faults, fault{kind: k, afterPayments: int(at), seed: random.Uint64()})
		}
	}
	slices.SortStableFunc(s.faults, func(a, b fault) int { return cmp.Compare(a.afterPayments, b.afterPayments) })
	return s
}

// struck counts the faults that have taken effect.
func (s *schedule) struck() (total int) {
	for i := range s.counts {
		total += int(s.counts[i].Load())
	}
	return total
}

// inject returns when every fault has taken effect and been repaired. Each may
// take up to limit.
func (s *schedule) inject(ctx context.Context, w *world, limit time.Duration) error {
	file, err := os.Create(filepath.Join(w.dir, "faults.log"))
	if err != nil {
		return err
	}
	defer file.Close()
	diary := log.New(file, "", log.LstdFlags|log.Lmicroseconds)

	running, ctx := errgroup.WithContext(ctx)
	lanes := map[string]*sync.Mutex{}
	for n, f := range s.faults {
		if err := until(ctx, glance, func() bool { return w.traffic.Paid() >= f.afterPayments }); err != nil {
			return cmp.Or(running.Wait(), err)
		}
		kind := kinds[f.kind]
		if kind.lane == "" || lanes[kind.lane] == nil {
			lanes[kind.lane] = new(sync.Mutex)
		}
		lane := lanes[kind.lane]
		running.Go(func() error {
			lane.Lock()
			defer lane.Unlock()
			diary.Printf("#%d %s: begins", n, kind.name)
			if err := kind.strike(ctx, w, f.seed, limit); err != nil {
				return fmt.Errorf("fault #%d, %s: %w", n, kind.name, err)
			}
			diary.Printf("#%d %s: is over", n, kind.name)
			s.counts[f.kind].Add(1)
			return nil
		})
	}
	return running.Wait()
}

func (k kind) strike(ctx context.Context, w *world, seed uint64, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no effect or no recovery within %s", limit))
	defer cancel()
	random := rand.New(rand.NewPCG(seed, 0))
	for ctx.Err() == nil {
		if err := k.inject(ctx, w, random); !errors.Is(err, errMissed) {
			return err
		}
		sleep(ctx, glance)
	}
	return context.Cause(ctx)
}

// between returns a random duration, given in seconds.
func between(random *rand.Rand, least, most float64) time.Duration {
	return time.Duration((least + random.Float64()*(most-least)) * float64(time.Second))
}

// holdUntilRise keeps a fault in place for a while, and then until a counter is
// above the value that it had on entry.
func holdUntilRise(ctx context.Context, hold time.Duration, counter func() int) error {
	before := counter()
	sleep(ctx, hold)
	return until(ctx, glance, func() bool { return counter() > before })
}

// recovers fails unless the app is well again within recoveryLimit.
func recovers(ctx context.Context, toDo string, well func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, recoveryLimit, fmt.Errorf("the app did not %s within %s", toDo, recoveryLimit))
	defer cancel()
	return until(ctx, 10*glance, well)
}
