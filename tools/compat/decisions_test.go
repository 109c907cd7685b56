//go:build compat

package compat_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// testDecisions has today's command list and undo the decisions that were made with
// the release, and then archived. The first release kept them in the audit log only.
func testDecisions(t *testing.T, released, today version) {
	s := newSite(t)
	receiver, worker := s.start(released, "-faulty"), s.start(released, "-faulty", "-worker")
	receiver.declare("held", 9000, time.Hour)
	receiver.declare("released", 9000, time.Hour)
	receiver.notify(sdk.StatusSucceeded, "held", "released", "flagged", "dead-handler", "dead-task", "unreadable-1", "unreadable-2")
	receiver.notify(sdk.StatusPending, "unconfirmed")
	told := []string{"held: held", "released: held", "unconfirmed: held", "dead-task: " + credit}
	s.awaitRows(effects, append(credits("flagged"), told...)...)
	receiver.declare("flagged", 9000, time.Hour)
	s.payonce(released, "release", "released", "--why", "about released")
	open := []string{"held held", "unconfirmed unconfirmed", "flagged flagged", "dead dead-handler", "dead dead-task", "unreadable ", "unreadable "}
	s.awaitCases(released, open...)
	s.payonce(released, "retry", "dead-handler", "--why", "about dead-handler")
	s.awaitCases(released, open...)
	s.awaitRows(effects, append(credits("flagged", "released"), told...)...)

	dismissed := s.cases(t, released, "cases")
	for _, c := range dismissed {
		s.payonce(released, "dismiss", c.ID, "--why", "about "+c.Reference)
	}
	receiver.stop()
	worker.stop()
	// A worker archives when it starts, and leaves an order whose expiry is still to be told.
	worker = s.start(released, "-worker", "-ahead=2400h")
	s.awaitRows(`SELECT 'check' FROM payonce.checks UNION ALL SELECT kind FROM payonce.jobs`)
	worker.stop()
	worker = s.start(released, "-worker", "-ahead=2400h")
	s.awaitAmong(`SELECT reference FROM payonce.archived_payments`, "held", "flagged", "dead-handler")
	s.awaitAmong(`SELECT verdict FROM payonce.archived_audit_log`, "dismissed", "unreadable")
	worker.stop()

	var before map[string]string
	if released.schema > 1 {
		before = s.records(released, "list closed")
	}
	s.migrate(today)
	assertKept(t, before, s.records(today, "list closed"))

	var verdicts []string
	for _, c := range s.cases(t, today, "closed") {
		verdicts = append(verdicts, c.Verdict+" "+c.Kind+" "+c.Reference)
		assert.Equal(t, "about "+c.Reference, c.Why)
		switch {
		case c.Verdict != "dismissed":
			assert.EqualValues(t, sdk.ObstacleNotDismissed, c.Obstacle)
		case c.Reference == "dead-task" && released.schema == 1:
			assert.EqualValues(t, sdk.ObstaclePayloadGone, c.Obstacle)
			assert.Contains(t, c.Detail, "broken for good")
			dismissed = slices.DeleteFunc(dismissed, func(c listedCase) bool { return c.Reference == "dead-task" })
		default:
			s.payonce(today, "reopen", c.ID, "--why", "a mistake")
		}
	}
	want := []string{"released held released", "retried dead dead-handler"}
	for _, c := range open {
		want = append(want, "dismissed "+c)
	}
	require.ElementsMatch(t, want, verdicts)
	require.ElementsMatch(t, withoutIDs(dismissed), withoutIDs(s.cases(t, today, "cases")))

	s.start(today, "-worker")
	s.payonce(today, "retry", "--all")
	s.payonce(today, "reprocess", "--all")
	s.payonce(today, "release", "held", "--why", "the rest came in cash")
	if released.schema > 1 {
		told = append(told, "dead-task: receipt")
	}
	s.awaitRows(effects, append(credits("flagged", "released", "held", "dead-handler", "unreadable-1", "unreadable-2"), told...)...)
}

func withoutIDs(cases []listedCase) []listedCase {
	cases = slices.Clone(cases)
	for i := range cases {
		cases[i].ID = ""
	}
	return cases
}
