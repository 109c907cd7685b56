package tasks

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/payonce/payonce/sdk/internal/jobs"
)

// sender is an account's tasks of one line.
type sender struct{ line, accountKey string }

// places keeps the accounts whose tasks hang from taking all of a worker's places.
// An account hangs from a timeout until one of its tasks ends in time.
type places struct {
	// forHanging is how many places they have together: in each line if separate.
	forHanging int
	separate   bool

	mu      sync.Mutex
	running map[sender]int
	hanging map[sender]bool
}

// take reports false if the task must make way.
func (p *places) take(s sender) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hanging[s] {
		taken := 0
		for other, n := range p.running {
			if p.hanging[other] && (!p.separate || other.line == s.line) {
				taken += n
			}
		}
		if taken >= p.forHanging {
			return false
		}
	}
	p.running[s]++
	return true
}

func (p *places) giveBack(s sender) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running[s]--; p.running[s] == 0 {
		delete(p.running, s)
	}
}

func (p *places) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.running) > 0
}

func (p *places) noteEnd(s sender, timedOut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if timedOut {
		p.hanging[s] = true
	} else {
		delete(p.hanging, s)
	}
}

// hangingIn returns the keys of a line's accounts that hang, and how many places other lines leave them.
func (p *places) hangingIn(line string) (keys []string, room int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	room = p.forHanging
	for s := range p.hanging {
		if s.line == line {
			keys = append(keys, s.accountKey)
		} else if !p.separate {
			room -= p.running[s]
		}
	}
	return keys, room
}

// timeoutError is the form of [context.DeadlineExceeded], and of a network's timeouts.
type timeoutError interface {
	error
	Timeout() bool
}

func timedOut(err error) bool {
	timeout, ok := errors.AsType[timeoutError](err)
	return errors.Is(err, jobs.ErrTimedOut) || (ok && timeout.Timeout())
}

// saysTimedOut is [timedOut] for an error that another server has stored.
func saysTimedOut(message string) bool {
	return strings.Contains(message, context.DeadlineExceeded.Error())
}
