// Package checks asks providers about payments, within each account's limits.
//
// A webhook that proves nothing (a hint), a declared attempt and a person who waits
// each add a request. Requests are merged into one check for each payment. A worker's
// scheduler keeps the accounts that have due checks in a line, and on each tick leases
// the checks that their limits allow. Each leased check gets a slot, which is the
// time of its call. The answer is committed with the time of the next call, which
// package schedule decides.
//
// A check is urgent if someone waits for it or it is a hint's first, and else routine.
package checks

import (
	"time"

	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/groupcommit"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/stage"
)

const (
	providerTimeout = 10 * time.Second

	// leaseDuration outlasts a call and its commit, so it needs no renewal.
	leaseDuration = providerTimeout + 2*pg.Timeout
)

// Connections is what a running Checker can use: one each to lease and to rescan,
// and one for each writer of answers.
const Connections = 6

// Checker hands out due status checks within each account's limits. It takes
// them straight from Postgres: a queue between the lease and the call would let
// calls bunch up past the rate limit.
type Checker struct {
	Config
	clock databaseClock

	// These bound the answers being written. Urgent ones do not queue behind the others.
	urgentWriters, routineWriters chan struct{}

	// Run sets these, for the urgent and the routine answers that share commits.
	urgentAnswers, routineAnswers *groupcommit.Committer[*plainAnswer, struct{}]
}

// Config describes a [Checker].
type Config struct {
	stage.Env
	Pool   *pg.Pool
	Policy schedule.Policy
}

// New returns a Checker.
func New(config Config) *Checker {
	return &Checker{Config: config, urgentWriters: make(chan struct{}, 2), routineWriters: make(chan struct{}, 2)}
}
