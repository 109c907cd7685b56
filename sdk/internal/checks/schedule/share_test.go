package schedule_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
)

func TestEachClassHasAShareAndLendsItWhenIdle(t *testing.T) {
	// The calls out of ten that each class gets; those with none have nothing due.
	for _, want := range []schedule.Room{{2, 3, 3, 1, 1}, {0, 5, 3, 0, 2}, {0, 0, 8, 0, 2}, {9, 0, 0, 0, 1}, {0, 0, 0, 0, 10}} {
		var candidates []schedule.Candidate
		for class, share := range want {
			if share > 0 {
				candidates = append(candidates, schedule.Candidate{ID: int64(class), Class: schedule.Class(class)})
			}
		}
		var got schedule.Room
		for turn, calls := 0, 0; calls < 10; calls++ {
			var chosen []schedule.Candidate
			chosen, _, turn = schedule.Share(candidates, turn, schedule.Room{1, 1, 1, 1, 1})
			got[chosen[0].Class]++
		}
		require.Equal(t, want, got)
	}
}

func TestACheckInTwoClassesIsChosenOnce(t *testing.T) {
	both := []schedule.Candidate{{ID: 1, Class: schedule.ClassYoungPolls}, {ID: 1, Class: schedule.ClassOtherPolls}}
	chosen, left, _ := schedule.Share(both, 0, schedule.Room{5, 5, 5, 5, 5})
	require.Len(t, chosen, 1)
	require.Empty(t, left)
}
