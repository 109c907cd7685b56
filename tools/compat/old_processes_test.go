//go:build compat

package compat_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

const (
	exitDatabase = 5

	// idleWatch is how long old workers are given to do harm. They look for work several times a second.
	idleWatch = 4 * time.Second
)

// testOldProcesses checks that the migration refuses beside the release's worker,
// and that the release's programs do no harm on today's schema.
func testOldProcesses(t *testing.T, released, today version) {
	s := newSite(t)
	missed, missedWorker := s.start(released, "-faulty"), s.start(released, "-faulty", "-worker")
	for _, order := range []string{"to-release", "to-dismiss"} {
		missed.declare(order, 9000, time.Hour)
	}
	missed.notify(sdk.StatusSucceeded, "before", "to-release", "to-dismiss", "dead-handler")
	heard := append(credits("before"), "to-release: held", "to-dismiss: held")
	s.awaitRows(effects, heard...)
	s.awaitCases(released, "held to-release", "held to-dismiss", "dead dead-handler")

	s.assertRefusals(released, today)
	s.migrateUnseen(released, today)
	tried := s.rows(t, attempts)

	// What an old receiver does not acknowledge, the provider or the app sends again.
	receiver := s.start(today)
	for i, old := range s.startIfItCan(released, []app{missed}) {
		paid, failed, hinted, held := fmt.Sprint("paid-", i), fmt.Sprint("failed-", i), fmt.Sprint("hinted-", i), fmt.Sprint("underpaid-", i)
		s.exec(`INSERT INTO paid VALUES ($1)`, hinted)
		sendUntilTaken(old, receiver, "/expect", declaration(held, 9000, time.Hour))
		sendUntilTaken(old, receiver, "/webhooks/till", webhook(sdk.StatusSucceeded, held))
		sendUntilTaken(old, receiver, "/webhooks/till", webhook(sdk.StatusSucceeded, paid))
		sendUntilTaken(old, receiver, "/webhooks/till", webhook(sdk.StatusFailed, failed))
		sendUntilTaken(old, receiver, "/webhooks/till", webhook(sdk.StatusPending, hinted))
		heard = slices.Concat(heard, credits(paid, hinted), []string{failed + ": failure", held + ": held"})
	}
	sendUntilTaken(missed, s.start(today, "-faulty"), "/webhooks/till", webhook(sdk.StatusSucceeded, "unreadable"))
	// The release would credit this, and today's defaults hold it.
	s.start(today, `-accounts=[{"Name": "till"}]`).notify(sdk.StatusSucceeded, "undeclared")
	heard = slices.Concat(heard, credits("unreadable", "to-release", "dead-handler"), []string{"undeclared: held"})

	// An old command either does its job or fails.
	for _, args := range [][]string{{"release", "to-release"}, {"dismiss", "to-dismiss"}, {"retry", "dead-handler"}} {
		if args = append(args, "--why", "looked into"); s.command(released, args...).Run() != nil {
			s.payonce(today, args...)
		} else {
			t.Log("the release still does:", args[0])
		}
	}

	workers := s.startIfItCan(released, []app{missedWorker}, "-worker")
	time.Sleep(idleWatch)
	for _, old := range workers {
		old.end()
	}
	assert.ElementsMatch(t, append(credits("before"), "to-release: held", "to-dismiss: held"), s.rows(t, effects), "an old worker had an effect")
	notChecks := func(rows []string) []string {
		return slices.DeleteFunc(rows, func(row string) bool { return strings.HasSuffix(row, ": check") })
	}
	assert.ElementsMatch(t, notChecks(tried), notChecks(s.rows(t, attempts)), "an old worker ran a handler or a task")

	// The clock is true, so work that had lost an attempt would wait five minutes.
	s.start(today, "-worker")
	s.payonce(today, "reprocess", "--all")
	s.awaitRows(effects, heard...)
	cases := []string{"held undeclared"}
	for _, effect := range heard {
		if order, found := strings.CutSuffix(effect, ": held"); found && strings.HasPrefix(order, "underpaid") {
			cases = append(cases, "held "+order)
		}
	}
	s.awaitCases(today, cases...)
	var closed []string
	for _, c := range s.cases(t, today, "closed") {
		closed = append(closed, c.Verdict+" "+c.Reference)
	}
	assert.Subset(t, closed, []string{"released to-release", "dismissed to-dismiss", "retried dead-handler"})
}

// assertRefusals tries each way to migrate beside a live worker.
func (s *site) assertRefusals(released, today version) {
	t := s.t
	open := exec.CommandContext(t.Context(), today.app)
	open.Env = s.env
	_, err := open.StdinPipe() // the app stops when its input ends
	require.NoError(t, err)
	for command, exitCode := range map[*exec.Cmd]int{s.command(today, "migrate"): exitDatabase, open: 1} {
		message, _ := command.CombinedOutput()
		assert.Equal(t, exitCode, command.ProcessState.ExitCode(), "%s: %s", command, message)
		assert.Contains(t, string(message), sdk.ErrWorkerOutdated.Error())
		assert.Contains(t, string(message), "stop the old processes")
	}
	assert.ErrorContains(t, s.runScript("", released, today), sdk.ErrWorkerOutdated.Error())
	assert.Equal(t, []string{fmt.Sprint(released.schema)}, s.rows(t, `SELECT max(version) FROM payonce.migrations`))
}

// migrateUnseen migrates as if the workers had been cut off for a while. It tries
// again after a deadlock with them.
func (s *site) migrateUnseen(released, today version) {
	await(s.t, func(c *assert.CollectT) {
		assert.NoError(c, s.runScript(`LOCK payonce.workers; DELETE FROM payonce.workers;`, released, today))
	})
}

// runScript runs the SQL that users give to their own migration tool, after a prelude and in one transaction.
func (s *site) runScript(prelude string, released, today version) error {
	script := s.payonce(today, "migrate", "--sql", "--after", fmt.Sprint(released.schema))
	_, err := s.db.DB.ExecContext(s.t.Context(), prelude+strings.NewReplacer("\nBEGIN;\n", "\n", "\nCOMMIT;\n", "\n").Replace(script))
	return err
}

// startIfItCan adds a newly started program to the running ones, unless it refuses to start.
func (s *site) startIfItCan(v version, running []app, flags ...string) []app {
	started, err := s.tryStart(v, flags...)
	if err != nil {
		s.t.Log("the release no longer starts:", flags)
		return running
	}
	return append(running, started)
}

func sendUntilTaken[Body any](old, today app, path string, body Body) {
	if status, _ := send(old, path, body); status != http.StatusOK {
		post(today, path, body)
	} else {
		old.t.Logf("the release still takes: %s %+v", path, body)
	}
}
