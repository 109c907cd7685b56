// Package schedule decides when to ask a provider again, and when to stop. It
// does no I/O.
package schedule

import (
	"slices"
	"time"
)

const (
	// PollInterval is the pace during a payment's window. With a status call and
	// a handler, a payment without a webhook is credited within 10 s.
	PollInterval = 6 * time.Second

	slowestPoll = time.Hour

	// LatePolling is the age until which an attempt that its provider has not closed
	// is asked about. Past its deadline it can still be paid, and is polled daily.
	LatePolling = 30 * latePoll
	latePoll    = 24 * time.Hour

	firstBackoff = 5 * time.Second
	maxBackoff   = 5 * time.Minute
)

// hintRetries paces the calls after a hint; then they are hourly.
var hintRetries = []time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour}

// Answer is what a status call came to.
type Answer int

// The answers, from the least telling to the most.
const (
	NoAnswer Answer = iota
	Unsupported
	UnknownStatus
	Unreadable
	NotFound
	NotPayment
	Pending
	Failed
	Succeeded
)

// FromProvider reports whether the provider replied, even if unreadably.
func (a Answer) FromProvider() bool { return a > Unsupported }

// Usable reports whether the answer says something about the payment.
func (a Answer) Usable() bool { return a > Unreadable }

// Call is a finished status call.
type Call struct {
	Answer Answer

	// Retired means that the account takes no webhook either.
	Retired bool

	// StartedAt is when the provider was asked: the answer is no older.
	StartedAt time.Time
	EndedAt   time.Time

	// Attempts is what is known of the attempts that a hint may mean, if it names
	// only their reference and the provider knows nothing by that.
	Attempts AttemptOutcomes
}

// Policy is the configured pace.
type Policy struct {
	// Deadline is how long a hint or a declaration is pursued.
	Deadline time.Duration

	// Window is how long an attempt is polled quickly, at most.
	Window time.Duration
}

// Plan is what follows from a call.
type Plan struct {
	Next Progress

	// Lapse means that the declared attempt is confirmed unpaid after its window.
	Lapse bool

	// Unconfirmed means that a person must look: money may have come, and asking
	// again will not tell.
	Unconfirmed bool
}

// After plans a check's future. No error ends a check here.
func (p Policy) After(check Check, call Call) Plan {
	plan := Plan{Next: check.Progress}
	next := &plan.Next
	next.Polling = check.Polling && check.Declared && !check.NeverOffered
	if call.Answer == NoAnswer {
		next.Errors++
		wait := min(firstBackoff<<min(check.Errors, 10), maxBackoff)
		if next.Polling && call.EndedAt.Before(p.quickUntil(check)) {
			wait = min(wait, PollInterval)
		}
		next.DueAt = call.EndedAt.Add(wait)
		return plan
	}

	next.Errors, next.Asked = 0, false
	if call.Answer == Succeeded && check.TransactionID != "" {
		next.HintedAt, next.Polling = time.Time{}, false
		return plan
	}

	next.DueAt = call.EndedAt.Add(slowestPoll)
	if !check.HintedAt.IsZero() {
		p.afterHint(check, call, &plan)
	}
	if next.Polling {
		p.afterPoll(check, call, &plan)
	}
	plan.Unconfirmed = plan.Unconfirmed && !check.NeverOffered
	return plan
}

// quickUntil is when a buyer is no longer likely to pay an attempt.
func (p Policy) quickUntil(check Check) time.Time {
	until := check.DeclaredAt.Add(p.Window)
	for _, end := range []time.Time{check.ExpiresAt, check.WithdrawnAt} {
		if !end.IsZero() && end.Before(until) {
			until = end
		}
	}
	return until
}

// hintAnswer lets a reference's attempts answer for it where the provider cannot.
func (call Call) hintAnswer() Answer {
	switch attempts := call.Attempts; {
	case call.Answer != Unsupported || attempts.Attempts == 0:
		return call.Answer
	case attempts.Succeeded == attempts.Attempts:
		return NotPayment
	case attempts.Succeeded > 0:
		return Succeeded
	case attempts.Failed > 0:
		return Failed
	default:
		return Pending
	}
}

// afterHint plans the next of a hint's retries, or ends the hint.
func (p Policy) afterHint(check Check, call Call, plan *Plan) {
	next := &plan.Next
	deadline := check.HintedAt.Add(p.Deadline)
	retriesLeft := check.HintAnswers < len(hintRetries)

	var over bool
	switch call.hintAnswer() {
	case Unsupported:
		over, plan.Unconfirmed = true, true
	case NotPayment:
		over = true
	case Failed, Succeeded:
		// The status API may lag: the hint may have announced a success that
		// follows this failure, or a second payment of this reference.
		over = !retriesLeft
	default:
		over = !call.StartedAt.Before(deadline)
		plan.Unconfirmed = over && call.Attempts.Succeeded == 0
	}
	if over {
		next.HintedAt, next.HintAnswers = time.Time{}, 0
		return
	}

	next.HintAnswers++
	if retriesLeft {
		next.DueAt = call.EndedAt.Add(hintRetries[check.HintAnswers])
	}
	notAfter(&next.DueAt, deadline, call)
}

// afterPoll plans the next poll of a declared attempt, or ends the polling.
func (p Policy) afterPoll(check Check, call Call, plan *Plan) {
	next := &plan.Next
	windowClosed := !call.StartedAt.Before(check.ExpiresAt)
	deadline := check.DeclaredAt.Add(p.Deadline)

	switch call.Answer {
	case NotFound, NotPayment, Pending, Failed:
		plan.Lapse = windowClosed && !check.Lapsed
	}
	if windowClosed && (call.Answer == Succeeded || !call.StartedAt.Before(deadline)) {
		end := check.DeclaredAt.Add(LatePolling)
		next.Polling = call.StartedAt.Before(end) && slices.Contains([]Answer{Pending, NotFound, UnknownStatus}, call.Answer)
		if next.Polling && next.HintedAt.IsZero() {
			next.DueAt = call.EndedAt.Add(latePoll)
			notAfter(&next.DueAt, end, call)
		}
		neverTold := call.Retired && !check.Lapsed && !check.CreditedSinceDeclared
		plan.Unconfirmed = plan.Unconfirmed || call.Answer == Unreadable || call.Answer == UnknownStatus || neverTold
		return
	}

	quickUntil := p.quickUntil(check)
	switch {
	case call.Answer == Unsupported:
	case !call.StartedAt.Before(quickUntil):
		wait := min(max(call.EndedAt.Sub(quickUntil)/2, 30*time.Second), slowestPoll)
		notAfter(&next.DueAt, call.EndedAt.Add(wait), call)
	case check.CreditedSinceDeclared:
		// One last look when the window closes finds a second payment.
	default:
		notAfter(&next.DueAt, call.EndedAt.Add(PollInterval), call)
	}
	notAfter(&next.DueAt, quickUntil, call)
	notAfter(&next.DueAt, check.ExpiresAt, call)
	notAfter(&next.DueAt, deadline, call)
}

// notAfter brings due forward to a moment that the call has not yet covered.
func notAfter(due *time.Time, moment time.Time, call Call) {
	if moment.After(call.StartedAt) && moment.Before(*due) {
		*due = moment
	}
}
