//go:build compat

package compat_test

import (
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk"
)

// Only a release's side of a test may read payonce's own tables, as jobs does.
const (
	effects  = `SELECT reference || ': ' || effect FROM effects`
	attempts = `SELECT reference || ': ' || work FROM attempts`
	jobs     = `SELECT reference || ': ' || kind || ' ' || state FROM payonce.jobs
		WHERE kind IN ('success', 'failure', 'held', 'expired', 'reconcile', 'reprocess', 'task')`

	exitNoAnswerYet = 7
)

// testOpenWork has today's programs finish what the release's left.
func testOpenWork(t *testing.T, released, today version) {
	s := newSite(t)
	work := s.leaveEverything(released)

	questions := []string{"list", "list cases", "show done", "show held", "show dead-handler", "show poll"}
	before := s.records(released, questions...)
	s.migrate(today)
	assertKept(t, before, s.records(today, questions...))

	work.finish(today)
	s.archive(today)
}

// archive has a worker put the history away and erase its payloads.
func (s *site) archive(v version) {
	payments := s.payonce(v, "export")
	require.Contains(s.t, s.payonce(v, "show", "done", "--json", "--payloads"), "221770000000")
	worker := s.start(v, "-worker", "-ahead=2400h", "-purge-after=2300h")
	await(s.t, func(c *assert.CollectT) {
		answer, err := s.command(v, "show", "done", "--json", "--payloads").Output()
		require.NoError(c, err)
		assert.Contains(c, string(answer), "R-done")
		assert.NotContains(c, string(answer), "221770000000")
	})
	worker.stop()
	assert.Equal(s.t, payments, s.payonce(v, "export"))
}

// openWork is what a release's programs left for today's to finish.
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
		w.exec(`INSERT INTO paid VALUES ($1)`, order)
	}
	receiver, worker := w.start(v, "-ahead=10m"), w.start(v, "-ahead=10m", "-worker")
	credited := slices.Concat(w.credited, w.paidMeanwhile)
	w.awaitRows(effects, slices.Concat(credits(credited...), w.told, []string{"dead-task: " + credit})...)

	w.awaitCases(v, "held held", "unconfirmed unconfirmed", "unconfirmed unconfirmed-untold", "flagged flagged", "flagged declared-late",
		"dead dead-handler", "dead dead-task", "unreadable ")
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
	w.awaitIdle(receiver)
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
