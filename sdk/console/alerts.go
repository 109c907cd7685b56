package console

import (
	"time"

	"github.com/payonce/payonce/internal/shopevent"
	"github.com/payonce/payonce/sdk"
)

const (
	lateBacklog = time.Minute
	largeSkew   = 30 * time.Second
)

// alert is a fault that no case stands for.
type alert struct {
	Title, Advice, Cause string
	Buttons              []button
}

func (v *visit) alerts(h sdk.Health) []alert {
	alerts := append(v.waitingAlerts(h), v.accountAlerts(h)...)
	if v.access.AllMerchants {
		alerts = append(alerts, v.installationAlerts(h)...)
	}
	return alerts
}

func (v *visit) waitingAlerts(h sdk.Health) []alert {
	a := alert{Title: v.say("alert.stopped"), Advice: v.say("alert.stopped.advice")}
	switch {
	case h.Crediting && (h.Waiting == 0 || h.WaitingFor < lateBacklog):
		return nil
	case h.Crediting:
		a = alert{Title: v.say("alert.late"), Advice: v.say("alert.late.advice")}
	case v.access.AllMerchants:
		a = alert{Title: v.say("alert.no_worker"), Advice: v.say("alert.no_worker.advice")}
	}
	if h.Waiting > 0 {
		a.Advice = v.count("alert.waiting", h.Waiting, v.span(h.WaitingFor)) + " " + a.Advice
	}
	return []alert{a}
}

func (v *visit) accountAlerts(h sdk.Health) []alert {
	var alerts []alert
	for _, w := range h.WrongSecrets {
		alerts = append(alerts, alert{
			Title: v.say("alert.secret", w.Account), Advice: v.say("alert.secret.advice", v.number(w.Refused), v.moment(w.Since)), Cause: withoutVerdict(w.LastCause),
			Buttons: []button{{Label: v.say("refused.see"), URL: v.mount.link("/refused", "account", w.Account)}},
		})
	}
	for _, f := range h.FailingAccounts {
		a := alert{Title: v.say("alert.failing", f.Account), Advice: v.count("alert.failing.advice", f.Checks), Cause: withoutVerdict(f.LastError)}
		if f.CredentialsRefused {
			a.Title, a.Advice = v.say("alert.credentials", f.Account), v.say("alert.credentials.advice")
		}
		alerts = append(alerts, a)
	}
	for _, f := range h.FailingLedgers {
		alerts = append(alerts, alert{
			Title: v.say("alert.ledger", f.Account), Advice: v.say("alert.ledger.advice"), Cause: withoutVerdict(f.LastError),
			Buttons: []button{{Label: v.say("books.title"), URL: v.mount.link("/books", "account", f.Account)}},
		})
	}
	for _, t := range h.FailingTasks {
		a := alert{Title: v.say("alert.tasks", t.Account, t.Type), Advice: v.count("alert.tasks.advice", t.Count), Cause: t.LastError}
		if t.Type == shopevent.TaskType {
			a.Title, a.Advice = v.say("alert.untold", t.Account), v.count("alert.untold.advice", t.Count)
		}
		alerts = append(alerts, a)
	}
	for _, u := range h.UnloadedAccounts {
		a := alert{Title: v.say("alert.unloaded", u.Account), Advice: v.say("alert.unloaded.advice")}
		if v.access.AllMerchants {
			a.Cause = u.Error
		}
		alerts = append(alerts, a)
	}
	more := h.WrongSecretCount + h.FailingCount + h.FailingLedgerCount + h.FailingTaskCount + h.UnloadedCount - len(alerts)
	var failures []alert
	for _, d := range h.Diagnoses {
		if d.Failed() {
			a := v.diagnosisAlert(d)
			a.Buttons = v.probeButtons()
			failures = append(failures, a)
		}
	}
	// Failures come first, so the rest are of interest only if all that are named are failures.
	if len(failures) == len(h.Diagnoses) {
		more += h.DiagnosisCount - len(failures)
	}
	if alerts = append(failures, alerts...); more > 0 {
		alerts = append(alerts, alert{Title: v.count("alert.more", more), Advice: v.say("alert.more.advice")})
	}
	return alerts
}

func (l locale) installationAlerts(h sdk.Health) []alert {
	var alerts []alert
	for _, backlog := range h.Backlogs {
		if backlog.Age >= lateBacklog {
			alerts = append(alerts, alert{Title: l.say("alert.backlog", l.queue(backlog.Queue), l.span(backlog.Age)), Advice: l.say("alert.backlog.advice")})
		}
	}
	if !h.Durable {
		alerts = append(alerts, alert{Title: l.say("alert.not_durable"), Advice: l.say("alert.not_durable.advice")})
	}
	skew := h.ClockSkew.Abs()
	for _, worker := range h.Workers {
		skew = max(skew, worker.ClockSkew.Abs())
	}
	if skew >= largeSkew {
		alerts = append(alerts, alert{Title: l.say("alert.skew", l.span(skew)), Advice: l.say("alert.skew.advice")})
	}
	return alerts
}

// queue names one of the SDK's queues, or that of a task.
func (l locale) queue(name string) string {
	if text, ok := l.lookup("queue." + name); ok {
		return text
	}
	return name
}
