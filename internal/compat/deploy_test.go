//go:build compat

package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// testUpgrade has today's programs finish what the release's left.
func testUpgrade(t *testing.T, released, today version) {
	s := newSite(t)
	work := s.leaveEverything(released)

	before := s.records(released)
	s.payonce(today, "migrate")
	assertKept(t, before, s.records(today), "today's command")
	assertKept(t, before, s.records(released), "the released command, on today's schema")

	work.finish(today)
	s.archive(today, released)
}

// testNewSchema has the release do everything by itself on today's schema.
func testNewSchema(t *testing.T, released, today version) {
	s := newSite(t)
	s.payonce(today, "migrate")
	s.payonce(released, "migrate")
	s.leaveEverything(released).finish(released)
	s.archive(released, today)
}

// testRollback has the release's programs finish what today's left.
func testRollback(t *testing.T, released, today version) {
	s := newSite(t)
	receiver, worker := s.start(today, "-faulty"), s.start(today, "-faulty", "-worker")
	work := s.leaveCases(today, receiver)
	worker.stop()
	work.leaveWaiting(today, receiver)
	work.finish(released)
}

// testSideBySide migrates under running released programs, and then gives each
// webhook to both versions at once.
func testSideBySide(t *testing.T, released, today version) {
	s := newSite(t)
	old, oldWorker := s.start(released), s.start(released, "-worker")
	// Enough for connections to have cached their plans.
	orders := numbered("before", 30)
	old.notify(sdk.StatusSucceeded, orders...)
	s.awaitRows(effects, credits(orders...)...)

	s.payonce(today, "migrate")
	old.notify(sdk.StatusSucceeded, "migrated")
	orders = append(orders, "migrated")
	s.awaitRows(effects, credits(orders...)...)

	receivers, worker := []app{old, s.start(today)}, s.start(today, "-worker")
	for i, order := range numbered("during", 100) {
		orders = append(orders, order)
		receivers[i%2].declare(order, 5000, time.Hour)
		var copies sync.WaitGroup
		for _, receiver := range slices.Repeat(receivers, 2) {
			copies.Go(func() { receiver.notify(sdk.StatusSucceeded, order) })
		}
		copies.Wait()
	}
	s.awaitRows(effects, credits(orders...)...)
	s.awaitRows(jobs)
	for _, v := range []version{released, today} {
		s.awaitCases(v)
		// Its verdict is about the scratch servers, which are not durable.
		findings, _ := s.command(v, "doctor", "--json").Output()
		assert.Contains(t, string(findings), `"backlog"`, "doctor must get as far as the work")
	}
	oldWorker.stop()
	worker.stop()
	assert.ElementsMatch(t, credits(orders...), s.rows(t, effects))
}

func numbered(prefix string, n int) (orders []string) {
	for i := range n {
		orders = append(orders, fmt.Sprint(prefix, "-", i))
	}
	return orders
}

// archive has one version's worker put the history away, for both to read and purge.
func (s *site) archive(by, other version) {
	payments := s.payonce(by, "export")
	worker := s.start(by, "-worker", "-ahead=2400h")
	s.awaitAmong(`SELECT reference FROM payonce.archived_payments`, "done")
	s.awaitAmong(`SELECT reference FROM payonce.archived_audit_log`, "done")
	worker.stop()
	assert.Equal(s.t, payments, s.payonce(by, "export"))
	for _, v := range []version{by, other} {
		assert.Contains(s.t, s.payonce(v, "show", "done", "--json", "--payloads"), "R-done")
	}
	s.payonce(other, "purge", "--before", time.Now().AddDate(0, 0, 2).Format(time.DateOnly), "--yes")
	assert.NotContains(s.t, s.payonce(by, "show", "done", "--json", "--payloads"), "221770000000")
}

// records returns what a version's command says is stored, as JSON values by their path.
func (s *site) records(v version) map[string]string {
	s.t.Helper()
	values := map[string]string{}
	for _, args := range [][]string{{"list"}, {"list", "cases"}, {"show", "done"}, {"show", "held"}, {"show", "dead-handler"}, {"show", "poll"}} {
		var fields map[string]json.RawMessage
		require.NoError(s.t, json.Unmarshal([]byte(s.payonce(v, append(args, "--json")...)), &fields))
		for name, value := range fields {
			if name == "answer" || name == "next" {
				value = json.RawMessage(`"its wording is not promised"`)
			}
			flatten(values, fmt.Sprint(args, ".", name), value)
		}
	}
	return values
}

func flatten(values map[string]string, path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case json.Unmarshal(value, &object) == nil && object != nil:
		for name, field := range object {
			flatten(values, path+"."+name, field)
		}
	case json.Unmarshal(value, &array) == nil && array != nil:
		for i, element := range array {
			flatten(values, fmt.Sprint(path, ".", i), element)
		}
	default:
		values[path] = string(value)
	}
}

// assertKept lets fields be added.
func assertKept(t *testing.T, before, after map[string]string, reader string) {
	t.Helper()
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if before[path] != after[path] {
			t.Errorf("%s: %s was %s, and is %q", reader, path, before[path], after[path])
		}
	}
}
