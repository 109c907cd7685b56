package schedule

import (
	"slices"

	"github.com/payonce/payonce/sdk/internal/store"
)

// wheel gives each class its share of an account's calls, one turn a call. A class
// with nothing due lends its turn to those who wait, or else to the class after it.
// The order keeps a lone hint from waiting more than one turn.
var wheel = [...]store.CheckClass{
	store.ClassWaiting, store.ClassYoungPolls, store.ClassFirstHints, store.ClassOtherPolls, store.ClassFirstHints,
	store.ClassYoungPolls, store.ClassWaiting, store.ClassHintRetries, store.ClassFirstHints, store.ClassYoungPolls,
}

// Room is how many of an account's calls may be started: in all, and of each class.
// A class may start one only while fewer than its number have been chosen.
type Room [store.CheckClasses]int

// Share chooses among an account's candidates, in the order to call them. It returns
// those that are left, and the turn to go on from.
func Share(candidates []store.Candidate, turn int, room Room) (chosen, left []store.Candidate, nextTurn int) {
	left = slices.Clone(candidates)
	head := func(class store.CheckClass) int {
		return slices.IndexFunc(left, func(c store.Candidate) bool { return c.Class == class && len(chosen) < room[class] })
	}
	for {
		owner := wheel[turn%len(wheel)]
		next := head(owner)
		if next < 0 {
			next = head(store.ClassWaiting)
		}
		for lent := owner + 1; next < 0 && lent < owner+store.CheckClasses; lent++ {
			next = head(lent % store.CheckClasses)
		}
		if next < 0 {
			return chosen, left, turn
		}
		choice := left[next]
		chosen, turn = append(chosen, choice), (turn+1)%len(wheel)
		left = slices.DeleteFunc(left, func(c store.Candidate) bool { return c.ID == choice.ID })
	}
}
