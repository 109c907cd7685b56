package groupcommit

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// stuck is an item whose commit hangs.
const stuck = 99

var errBadItem = errors.New("bad item")

// gated commits a batch each time gate is signalled, and refuses negative items.
func gated(t *testing.T, gate <-chan struct{}, batches *[][]int) *Committer[int, int] {
	c := New(Config[int, int]{
		Commit: func(ctx context.Context, items []int) ([]int, error) {
			if items[0] == stuck {
				<-t.Context().Done()
				return nil, ctx.Err()
			}
			<-gate
			*batches = append(*batches, items)
			if slices.Min(items) < 0 {
				return nil, errBadItem
			}
			return items, nil
		},
		BlamesItem: func(err error) bool { return errors.Is(err, errBadItem) },
		Timeout:    time.Second, Patience: time.Minute, Writers: 2, BatchSize: 4, QueueSize: 5,
	})
	t.Cleanup(c.Close)
	return c
}

// submit queues the items in order. Its result fills in as they are answered.
func submit(ctx context.Context, c *Committer[int, int], items ...int) []error {
	errs := slices.Repeat([]error{errors.New("unanswered")}, len(items))
	for i, item := range items {
		go func() {
			result, err := c.Submit(ctx, item)
			if errs[i] = err; err == nil && result != item {
				errs[i] = errors.New("another item's result")
			}
		}()
		synctest.Wait()
	}
	return errs
}

func TestALoneItemWaitsForNoTimerAndOthersShareTheNextCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, start := make(chan struct{}), time.Now()
		var batches [][]int
		errs := submit(t.Context(), gated(t, gate, &batches), 1, 2, 3, 4, 5, 6, 7)
		require.EqualError(t, errs[0], "unanswered", "answered before its commit")

		close(gate)
		synctest.Wait()

		require.Equal(t, [][]int{{1}, {2, 3, 4, 5}, {6}}, batches)
		require.Equal(t, []error{nil, nil, nil, nil, nil, nil, ErrOverloaded}, errs)
		require.Zero(t, time.Since(start))
	})
}

func TestABadItemFailsAloneAndAnAbandonedOneIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		var batches [][]int
		c := gated(t, gate, &batches)
		errs := submit(t.Context(), c, 1, 2, -3, 4)
		ctx, abandon := context.WithCancel(t.Context())
		abandoned := submit(ctx, c, 5)
		abandon()
		synctest.Wait()

		close(gate)
		synctest.Wait()

		require.Equal(t, []error{nil, nil, errBadItem, nil}, errs)
		require.ErrorIs(t, abandoned[0], context.Canceled)
		require.NotContains(t, slices.Concat(batches...), 5)
	})
}

func TestAStuckCommitHoldsUpTheNextOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, start := make(chan struct{}), time.Now()
		close(gate)
		c := gated(t, gate, new([][]int))
		submit(t.Context(), c, stuck)

		_, err := c.Submit(t.Context(), 1)

		require.NoError(t, err)
		require.Equal(t, time.Minute, time.Since(start))
	})
}
