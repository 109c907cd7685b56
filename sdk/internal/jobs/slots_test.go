package jobs

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func granted(tickets ...*ticket) (n int) {
	for _, t := range tickets {
		select {
		case <-t.granted:
			n++
		default:
		}
	}
	return n
}

func requests(s *slots, key string, n int) (tickets []*ticket) {
	for range n {
		tickets = append(tickets, s.request(key))
	}
	return tickets
}

func TestAFreeSlotGoesToTheAccountThatHoldsFewest(t *testing.T) {
	t.Parallel()
	s := newSlots(4)
	a, b, c := requests(s, "a", 9), requests(s, "b", 3), requests(s, "c", 1)
	require.Equal(t, 4, granted(a...))
	stocked, free := s.demand()
	require.Equal(t, []string{"a", "b"}, stocked)
	require.False(t, free)
	s.giveBack(a[0], false)
	s.giveBack(a[1], false)
	require.Equal(t, []int{4, 1, 1}, []int{granted(a...), granted(b...), granted(c...)})
	s.giveBack(c[0], false)
	require.Equal(t, []int{4, 2}, []int{granted(a...), granted(b...)})

	for _, ticket := range append(b, a[2:]...) {
		s.giveBack(ticket, false)
	}
	require.Equal(t, newSlots(4).free, s.free)
	require.Empty(t, s.accounts)
	require.Empty(t, s.line)
	require.Zero(t, s.waiting)
}

func TestAnAccountThatTimesOutGetsHalfUntilOneEndsInTime(t *testing.T) {
	t.Parallel()
	s := newSlots(4)
	a := requests(s, "a", 12)
	for _, ticket := range a[:4] {
		s.giveBack(ticket, true)
	}
	require.Equal(t, 2, granted(a[4:]...))
	s.giveBack(a[11], false)
	require.Equal(t, 2, granted(a[4:]...), "a ticket that never ran says nothing")
	s.giveBack(a[4], false)
	require.Equal(t, 4, granted(a[5:]...))
}
