package accounts

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/payonce/payonce/sdk/internal/store"
)

const (
	// confirmInterval is how long a restore from backup can hide an account.
	confirmInterval = 2 * time.Second

	// strictInterval is shorter than any restore takes.
	strictInterval = 50 * time.Millisecond

	confirmTimeout = time.Minute
	closeTimeout   = 500 * time.Millisecond
)

// registry remembers what this process has registered, and registers it again if
// the database forgets.
type registry struct {
	pool *store.Pool
	now  func() time.Time

	mu   sync.Mutex
	done map[query]store.Registration

	// unmarked are the registrations that mark does not vouch for yet.
	unmarked map[query]bool

	// Only the holder of turn uses mark and confirmedAt.
	turn        chan struct{}
	mark        string
	confirmedAt time.Time

	stop    context.CancelFunc
	stopped chan struct{}
}

func newRegistry(pool *store.Pool, now func() time.Time) *registry {
	return &registry{pool: pool, now: now, done: map[query]store.Registration{}, unmarked: map[query]bool{}, turn: make(chan struct{}, 1)}
}

// register reports whether this process had not registered the account before.
func (r *registry) register(ctx context.Context, q query, wanted store.Registration) (first bool, err error) {
	r.mu.Lock()
	done := r.done[q]
	r.mu.Unlock()
	if done == wanted {
		return false, nil
	}
	err = errors.Join(r.pool.SetStrict(ctx, wanted.Key, wanted.Strict), r.pool.RegisterAccount(ctx, wanted.Account))
	if err == nil && wanted.ReadLedger {
		err = r.pool.TurnLedgerOn(ctx, wanted.Key, r.now())
	}
	if err != nil {
		return false, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	first = r.done[query{wanted: wanted.Name}].Key == "" && r.done[query{wanted: wanted.Key, byKey: true}].Key == ""
	r.done[q], r.unmarked[q] = wanted, true
	return first, nil
}

func (r *registry) forget(q query) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.done, q)
}

func (r *registry) start() {
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	r.stopped = make(chan struct{})
	go func() {
		defer close(r.stopped)
		for tick := time.Tick(confirmInterval); ; {
			select {
			case <-tick:
				// Whoever needs the database reports an outage.
				_ = r.confirm(ctx, 0)
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (r *registry) close() {
	r.stop()
	<-r.stopped
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if r.confirm(ctx, 0) == nil && r.wait(ctx) == nil {
		defer func() { <-r.turn }()
		if r.mark != "" {
			_, _ = r.pool.DropMark(ctx, r.mark) // one that stays does no harm
		}
	}
}

func (r *registry) wait(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// confirm registers again what the database has forgotten, unless that was seen to within maxAge.
func (r *registry) confirm(ctx context.Context, maxAge time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	if err := r.wait(ctx); err != nil {
		return err
	}
	defer func() { <-r.turn }()
	if time.Since(r.confirmedAt) < maxAge {
		return nil
	}
	if err := r.renewMark(ctx); err != nil {
		return err
	}
	r.confirmedAt = time.Now()
	return nil
}

func (r *registry) renewMark(ctx context.Context) error {
	r.mu.Lock()
	unmarked := r.unmarked
	r.unmarked = map[query]bool{}
	r.mu.Unlock()
	if len(unmarked) == 0 {
		if r.mark == "" {
			return nil
		}
		if intact, err := r.pool.HasMark(ctx, r.mark); err != nil || intact {
			return err
		}
	}

	mark := rand.Text()
	err := r.pool.InTx(ctx, func(tx *store.Tx) error {
		intact, err := tx.DropMark(ctx, r.mark)
		if err != nil {
			return err
		}
		r.mu.Lock()
		doubtful := maps.Clone(r.done)
		r.mu.Unlock()
		maps.DeleteFunc(doubtful, func(q query, _ store.Registration) bool { return intact && !unmarked[q] })
		missing, err := tx.Reregister(ctx, slices.Collect(maps.Values(doubtful)), mark)
		restored := !intact && r.mark != ""
		for _, account := range doubtful {
			if err == nil && account.ReadLedger && (restored || slices.Contains(missing, account.Key)) {
				err = tx.TurnLedgerOn(ctx, account.Key, r.now())
			}
		}
		return err
	})
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		maps.Copy(r.unmarked, unmarked)
		return err
	}
	r.mark = mark
	return nil
}
