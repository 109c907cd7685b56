package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWhenTheProviderIsAskedAgain(t *testing.T) {
	const (
		second, minute, hour = time.Second, time.Minute, time.Hour
		day                  = 24 * hour
		never                = time.Duration(0)
	)
	start := time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)
	poll := Check{Declared: true, DeclaredAt: start, ExpiresAt: start.Add(30 * minute)}
	poll.TransactionID, poll.Polling = "T1", true
	lapsed, withdrawn, longLink, unoffered, paidReference := poll, poll, poll, poll, poll
	lapsed.Lapsed = true
	withdrawn.WithdrawnAt = start
	longLink.ExpiresAt = start.Add(3 * day)
	unoffered.NeverOffered = true
	paidReference.TransactionID, paidReference.CreditedSinceDeclared = "", true
	hint := func(answers, failures int) (c Check) {
		c.TransactionID, c.HintedAt, c.HintAnswers, c.Errors = "T1", start, answers, failures
		return c
	}

	type outcome struct {
		wait               time.Duration
		lapse, unconfirmed bool
	}
	for _, c := range []struct {
		name   string
		check  Check
		age    time.Duration
		answer Answer
		want   outcome
	}{
		{"every 6 s in the window", poll, minute, Pending, outcome{wait: 6 * second}},
		{"also after a failure", poll, minute, Failed, outcome{wait: 6 * second}},
		{"also after an error", poll, minute, NoAnswer, outcome{wait: 5 * second}},
		{"when the window closes", poll, 30*minute - second, Pending, outcome{wait: second}},
		{"not once paid", poll, minute, Succeeded, outcome{wait: never}},
		{"not if no buyer had the link", unoffered, minute, Pending, outcome{wait: never}},
		{"a paid reference, once more at its window's end", paidReference, minute, Succeeded, outcome{wait: 29 * minute}},
		{"slowly once withdrawn", withdrawn, 10 * minute, Pending, outcome{wait: 5 * minute}},
		{"unpaid after the window lapses", poll, 30 * minute, Pending, outcome{wait: 30 * second, lapse: true}},
		{"no answer does not", poll, hour, NoAnswer, outcome{wait: 5 * second}},
		{"nor does an account that cannot be asked", poll, hour, Unsupported, outcome{wait: hour}},
		{"hourly later on", lapsed, 10 * hour, Pending, outcome{wait: hour}},
		{"past the deadline while the link lives", longLink, 2 * day, Failed, outcome{wait: hour}},
		{"daily after a day", lapsed, day, Pending, outcome{wait: day}},
		{"not if failed after a day", lapsed, day, Failed, outcome{wait: never}},
		{"not after 30 days", lapsed, 30 * day, Pending, outcome{wait: never}},
		{"an unknown word is a case, and still asked about", poll, day, UnknownStatus, outcome{wait: day, unconfirmed: true}},
		{"an unreadable answer is a case", poll, day, Unreadable, outcome{unconfirmed: true}},
		{"a hint after 10 s", hint(0, 0), 0, Pending, outcome{wait: 10 * second}},
		{"then 30 s", hint(1, 0), minute, Pending, outcome{wait: 30 * second}},
		{"then 2 minutes", hint(2, 0), minute, NotFound, outcome{wait: 2 * minute}},
		{"then 10 minutes, though it failed", hint(3, 0), 3 * minute, Failed, outcome{wait: 10 * minute}},
		{"then hourly", hint(9, 0), 5 * hour, Pending, outcome{wait: hour}},
		{"a hint's failure is believed after 73 minutes", hint(5, 0), 73 * minute, Failed, outcome{wait: never}},
		{"a hint still pending after a day is a case", hint(9, 0), day, Pending, outcome{unconfirmed: true}},
		{"so is one that cannot be asked about", hint(0, 0), 0, Unsupported, outcome{unconfirmed: true}},
		{"errors double the wait", hint(0, 2), minute, NoAnswer, outcome{wait: 20 * second}},
		{"up to 5 minutes", hint(0, 99), 2 * day, NoAnswer, outcome{wait: 5 * minute}},
	} {
		t.Run(c.name, func(t *testing.T) {
			now := start.Add(c.age)
			plan := Policy{Deadline: day, Window: 30 * minute}.After(c.check, Call{Answer: c.answer, StartedAt: now, EndedAt: now})
			got := outcome{lapse: plan.Lapse, unconfirmed: plan.Unconfirmed}
			require.Equal(t, c.want.wait != never, plan.Next.Open())
			if plan.Next.Open() {
				got.wait = plan.Next.DueAt.Sub(now)
			}
			require.Equal(t, c.want, got)
		})
	}
}
