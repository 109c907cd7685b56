// Package checks asks providers about payments, within each account's limits.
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

	// checkLease outlasts a call and its commit, so it needs no renewal.
	checkLease = providerTimeout + 2*pg.Timeout
)

// Connections is what a running Checker can use: one each to lease and to rescan,
// and one for each turn to commit answers.
const Connections = 6

// Checker hands out due status checks within each account's limits. It takes
// them straight from Postgres: a queue between the lease and the call would let
// calls bunch up past the rate limit.
type Checker struct {
	Config
	clock databaseClock

	// Answers that somebody waits for do not queue behind the others.
	urgentTurns, routineTurns chan struct{}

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
	return &Checker{Config: config, urgentTurns: make(chan struct{}, 2), routineTurns: make(chan struct{}, 2)}
}
