package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/payonce/payonce/internal/shopevent"
	"github.com/payonce/payonce/sdk"
)

// withUntold adds that the shop has not heard, which "credited" would hide.
func (s *session) withUntold(a answer, tasks []sdk.OpenTask) answer {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t sdk.OpenTask) bool { return t.Type != shopevent.TaskType })
	if len(tasks) == 0 {
		return a
	}
	task := tasks[max(slices.IndexFunc(tasks, func(t sdk.OpenTask) bool { return t.CaseID != "" }), 0)]
	switch {
	case task.CaseID != "":
		a.Text += " The shop was never told: its event was given up."
		a.Next = cmp.Or(a.Next, "fix the cause, then: payonce retry "+task.CaseID)
	case task.Attempts > 0:
		a.Text += fmt.Sprintf(" The shop has not been told yet (%s); the next try is on %s %s.", shorten(task.LastError), s.timeCell(task.DueAt), s.zone)
	default:
		a.Text += " The shop has not been told yet."
	}
	return a
}

func failingTasksFinding(u sdk.FailingTasks) finding {
	if u.Type != shopevent.TaskType {
		return finding{"tasks", severityWarning, fmt.Sprintf("%s, with %s of %s failing: %s", u.Account, count(u.Count, "task"), u.Type, u.LastError),
			"fix the cause; a task that runs out of attempts becomes a case"}
	}
	return finding{"events", severityProblem, fmt.Sprintf("%s, with %s undelivered: %s", u.Account, count(u.Count, "event"), u.LastError),
		"check that the shop is up, and has the URL and secret of the merchant's events; each is then delivered at its next try"}
}
