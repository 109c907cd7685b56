package schedule

import (
	"slices"
	"time"
)

// Class is a kind of due check that has its own share of an account's calls.
// A check may be in several.
type Class int

// The classes, most pressing first.
const (
	ClassWaiting     Class = iota // a buyer or an operator asked
	ClassFirstHints               // not yet answered; those of declared payments first
	ClassYoungPolls               // attempts in their window, newest first
	ClassHintRetries              // all hints, longest due first
	ClassOtherPolls               // all polls, longest due first
	classes
)

// Candidate is a due check at the head of a class.
type Candidate struct {
	ID         int64
	AccountKey string
	Class      Class
	DueAt      time.Time

	// Needless means that nobody waits any more, or that its transaction has succeeded and no operator has asked.
	Needless bool
}

// wheel gives each class its share of an account's calls, one turn a call. A class
// with nothing due lends its turn to those who wait, or else to the class after it.
// The order keeps a lone hint from waiting more than one turn.
var wheel = [...]Class{
	ClassWaiting, ClassYoungPolls, ClassFirstHints, ClassOtherPolls, ClassFirstHints,
	ClassYoungPolls, ClassWaiting, ClassHintRetries, ClassFirstHints, ClassYoungPolls,
}

// Room is how many of an account's calls may be started: in all, and of each class.
// A class may start one only while fewer than its number have been chosen.
type Room [classes]int

// Share chooses among an account's candidates, in the order to call them. It returns
// those that are left, and the turn to go on from.
func Share(candidates []Candidate, turn int, room Room) (chosen, left []Candidate, nextTurn int) {
	left = slices.Clone(candidates)
	head := func(class Class) int {
		return slices.IndexFunc(left, func(c Candidate) bool { return c.Class == class && len(chosen) < room[class] })
	}
	for {
		owner := wheel[turn%len(wheel)]
		next := head(owner)
		if next < 0 {
			next = head(ClassWaiting)
		}
		for lent := owner + 1; next < 0 && lent < owner+classes; lent++ {
			next = head(lent % classes)
		}
		if next < 0 {
			return chosen, left, turn
		}
		choice := left[next]
		chosen, turn = append(chosen, choice), (turn+1)%len(wheel)
		left = slices.DeleteFunc(left, func(c Candidate) bool { return c.ID == choice.ID })
	}
}
