package jobs

import (
	"slices"
	"sync"

	"github.com/payonce/payonce/sdk/internal/pg"
)

// slots shares the places for running handlers among accounts. A free one goes to
// the account that holds the fewest, and among those to the one that has waited longest.
type slots struct {
	mu         sync.Mutex
	size, free int
	accounts   map[string]*share

	// line is the accounts that have a ticket waiting.
	line    []*share
	waiting int

	// runningLow is signalled when it is time to fetch more jobs.
	runningLow chan struct{}
}

// share is an account that holds or wants slots.
type share struct {
	key     string
	held    int
	waiting []*ticket

	// hanging means that its last handler timed out. It then gets half of the slots
	// at most, or it would take each one back for a whole timeout.
	hanging bool
}

// ticket is a place in line, and then a slot. It must be returned either way.
type ticket struct {
	share   *share
	granted chan struct{}
}

func newSlots(size int) *slots {
	return &slots{size: size, free: size, accounts: make(map[string]*share), runningLow: make(chan struct{}, 1)}
}

func (s *slots) request(accountKey string) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	account := s.accounts[accountKey]
	if account == nil {
		account = &share{key: accountKey}
		s.accounts[accountKey] = account
	}
	t := &ticket{share: account, granted: make(chan struct{})}
	s.waiting++
	if account.waiting = append(account.waiting, t); len(account.waiting) == 1 {
		s.line = append(s.line, account)
	}
	s.grant()
	return t
}

func (s *slots) giveBack(t *ticket, timedOut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	account := t.share
	select {
	case <-t.granted:
		s.free++
		account.held--
		account.hanging = timedOut
	default:
		s.waiting--
		if account.waiting = remove(account.waiting, t); len(account.waiting) == 0 {
			s.line = remove(s.line, account)
		}
	}
	if account.held == 0 && len(account.waiting) == 0 {
		delete(s.accounts, account.key)
	}
	s.grant()
	if s.waiting == 0 || s.waiting == s.size {
		pg.Signal(s.runningLow)
	}
}

func (s *slots) grant() {
	for s.free > 0 {
		var next *share
		for _, account := range s.line {
			if (!account.hanging || 2*account.held < s.size) && (next == nil || account.before(next)) {
				next = account
			}
		}
		if next == nil {
			return
		}
		s.free--
		s.waiting--
		next.held++
		close(next.waiting[0].granted)
		s.line = remove(s.line, next)
		if next.waiting = next.waiting[1:]; len(next.waiting) > 0 {
			s.line = append(s.line, next)
		}
	}
}

func (a *share) before(b *share) bool {
	if a.held != b.held {
		return a.held < b.held
	}
	return b.hanging && !a.hanging
}

// demand returns the keys of the accounts that have enough jobs waiting, and whether
// a slot is free.
func (s *slots) demand() (stocked []string, free bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, account := range s.line {
		if account.hanging || len(account.waiting) > s.size/len(s.line) {
			stocked = append(stocked, account.key)
		}
	}
	return stocked, s.free > 0
}

func remove[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
