//go:build compat

package compat_test

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// The queries name only what the first migration made, which never goes away.
const (
	effects  = `SELECT reference || ': ' || effect FROM effects`
	attempts = `SELECT reference || ': ' || work FROM attempts`
	jobs     = `SELECT reference || ': ' || kind || ' ' || state FROM payonce.jobs
		WHERE kind IN ('success', 'failure', 'held', 'expired', 'reconcile', 'reprocess', 'task')`

	exitNoAnswerYet = 7
)

// openWork is what one version's programs left for another's to finish.
type openWork struct {
	*site

	// credited are the orders that end up credited with nobody's help, and told is
	// all else that the app hears.
	credited, told []string

	// paidMeanwhile are the orders that only the status API will know as paid.
	paidMeanwhile []string

	// dismissed are the orders whose case a person closes without a credit.
	dismissed []string
}

// leaveCases leaves a case of every kind, and work that is due later.
func (s *site) leaveCases(v version, receiver app) *openWork {
	w := &openWork{
		site:          s,
		credited:      []string{"done", "failing-handler", "failing-task", "delayed-task", "flagged", "declared-late"},
		told:          []string{"held: held", "unconfirmed: held"},
		paidMeanwhile: []string{"hint", "poll"},
		dismissed:     []string{"flagged"},
	}
	receiver.declare("held", 9000, time.Hour)
	receiver.declare("poll", 5000, time.Hour)
	receiver.notify(sdk.StatusSucceeded, append([]string{"held", "dead-handler", "dead-task", "unreadable-reprocessed"}, w.credited...)...)
	receiver.notify(sdk.StatusPending, "hint", "unconfirmed")
	s.awaitAmong(effects, append(credits("done", "flagged", "declared-late"), w.told...)...)
	receiver.declare("flagged", 9000, time.Hour)

	s.awaitAmong(attempts, "failing-handler: handler", "failing-task: task", "delayed-task: handler", "hint: check")
	s.awaitCases(v, "held held", "unconfirmed unconfirmed", "flagged flagged", "dead dead-handler", "dead dead-task", "unreadable ")
	return w
}

// leaveUnderWay kills a released worker that has work running, and more in Redis.
// It leans on how the release dispatches, and checks that it got there.
func (w *openWork) leaveUnderWay(released version, receiver, worker app) {
	pay := func(order, job string) {
		w.t.Helper()
		w.credited = append(w.credited, order)
		receiver.notify(sdk.StatusSucceeded, order)
		w.awaitAmong(jobs, order+": "+job)
	}
	w.awaitAmong(jobs, "failing-handler: success waiting", "failing-task: task waiting", "delayed-task: task waiting")
	pay("hung-task", "task running")
	pay("queued-task", "task queued")
	pay("hung-handler", "success running")
	w.awaitAmong(attempts, "hung-task: task", "hung-handler: handler")
	// The worker opens two dispatches behind the hung handler, and leaves the rest in Redis.
	pay("taken-1", "success running")
	pay("taken-2", "success running")
	pay("queued", "success queued")

	receiver.notify(sdk.StatusFailed, "queued-failure")
	receiver.notify(sdk.StatusPending, "unconfirmed-untold")
	receiver.declare("lapsed", 5000, time.Second)
	receiver.declare("declared-late", 9000, time.Hour)
	w.dismissed = append(w.dismissed, "unconfirmed-untold", "declared-late")
	w.told = append(w.told, "queued-failure: failure", "unconfirmed-untold: held", "lapsed: expired")
	w.awaitAmong(jobs, "queued-failure: failure queued", "unconfirmed-untold: held queued", "lapsed: expired queued", "declared-late: reconcile queued")

	w.payonceExits(exitNoAnswerYet, released, "check", "till", "T-failing-check", "--wait", "1s")
	receiver.notify(sdk.StatusPending, "hung-check")
	w.paidMeanwhile = append(w.paidMeanwhile, "failing-check", "hung-check")
	w.awaitAmong(attempts, "failing-check: check", "hung-check: check")
	worker.kill()

	w.awaitAmong(`SELECT transaction_id || CASE WHEN asked THEN ' asked' WHEN polling THEN ' polled' ELSE ' hinted' END FROM payonce.checks`,
		"T-failing-check asked", "T-poll polled", "T-hint hinted", "T-hung-check hinted")
	options, err := redis.ParseURL(w.redisURL)
	require.NoError(w.t, err)
	rdb := redis.NewClient(options)
	defer rdb.Close()
	queues, err := rdb.Keys(w.t.Context(), "asynq:{*}:pending").Result()
	require.NoError(w.t, err)
	require.Len(w.t, queues, 2, "handlers and tasks must both be waiting in Redis")
}

// leaveWaiting leaves work that no worker has seen.
func (w *openWork) leaveWaiting(v version, receiver app) {
	w.payonce(v, "reprocess", "--all")
	receiver.notify(sdk.StatusSucceeded, "waiting", "unreadable")
	receiver.notify(sdk.StatusFailed, "waiting-failure")
	receiver.notify(sdk.StatusPending, "new-hint")
	receiver.declare("new-poll", 5000, time.Hour)
	w.payonceExits(exitNoAnswerYet, v, "check", "till", "T-new-ask", "--wait", "1s")
	receiver.stop()

	w.credited = append(w.credited, "waiting", "unreadable-reprocessed")
	w.told = append(w.told, "waiting-failure: failure")
	w.paidMeanwhile = append(w.paidMeanwhile, "new-hint", "new-poll", "new-ask")
}

// leaveEverything has the release leave open work of every kind.
func (s *site) leaveEverything(released version) *openWork {
	receiver, worker := s.start(released, "-faulty"), s.start(released, "-faulty", "-worker")
	w := s.leaveCases(released, receiver)
	w.leaveUnderWay(released, receiver, worker)
	w.leaveWaiting(released, receiver)
	s.awaitAmong(jobs, "waiting: success waiting", "waiting-failure: failure waiting", ": reprocess waiting")
	s.awaitRows(`SELECT cause FROM payonce.check_requests WHERE transaction_id LIKE 'T-new-%'`, "hint", "ask", "declaration")
	return w
}

// finish has a version's programs, ten minutes later, do all the work exactly once.
func (w *openWork) finish(v version) {
	for _, order := range w.paidMeanwhile {
		_, err := w.db.ExecContext(w.t.Context(), `INSERT INTO paid VALUES (?)`, order)
		require.NoError(w.t, err)
	}
	receiver, worker := w.start(v, "-ahead=10m"), w.start(v, "-ahead=10m", "-worker")
	credited := slices.Concat(w.credited, w.paidMeanwhile)
	w.awaitRows(effects, slices.Concat(credits(credited...), w.told, []string{"dead-task: " + credit})...)

	w.awaitRows(jobs, "dead-handler: success dead", "dead-task: task dead")
	w.payonce(v, "retry", "--all")
	w.payonce(v, "reprocess", "--all")
	w.payonce(v, "release", "held", "--why", "the rest came in cash")
	w.payonce(v, "release", "unconfirmed", "--amount", "5000", "--currency", "XOF", "--why", "seen on the dashboard")
	for _, order := range w.dismissed {
		w.payonce(v, "dismiss", order, "--why", "looked into")
	}
	credited = append(credited, "dead-handler", "dead-task", "unreadable", "held", "unconfirmed")
	want := append(credits(credited...), w.told...)
	w.awaitRows(effects, want...)

	// Only now, so that no replay stands in for work that was lost.
	receiver.notify(sdk.StatusSucceeded, credited...)
	w.awaitRows(jobs)
	w.awaitCases(v)
	receiver.stop()
	worker.stop()
	assert.ElementsMatch(w.t, want, w.rows(w.t, effects))
	assert.Empty(w.t, w.rows(w.t, `SELECT reference FROM attempts WHERE work = 'task' GROUP BY 1 HAVING count(DISTINCT key) > 1`),
		"a task must keep its idempotency key")
}

const credit = "credit 5000 XOF"

// credits returns the effects of crediting each order.
func credits(orders ...string) (rows []string) {
	for _, order := range orders {
		rows = append(rows, order+": "+credit, order+": receipt")
	}
	return rows
}

// awaitCases waits until a version lists exactly these cases, each a kind and an order.
func (s *site) awaitCases(v version, want ...string) {
	s.t.Helper()
	await(s.t, func(c *assert.CollectT) {
		answer, err := s.command(v, "list", "cases", "--json").Output()
		require.NoError(c, err)
		var list struct {
			Cases []struct{ Kind, Reference string }
		}
		require.NoError(c, json.Unmarshal(answer, &list))
		var got []string
		for _, open := range list.Cases {
			got = append(got, open.Kind+" "+open.Reference)
		}
		assert.ElementsMatch(c, want, got)
	})
}
