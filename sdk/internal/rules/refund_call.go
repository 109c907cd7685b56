package rules

import (
	"errors"
	"time"

	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// refundPauses are the waits between the calls for one refund. They end, because
// a provider may word a refusal like an outage.
var refundPauses = []time.Duration{
	2 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 6 * time.Hour, 16 * time.Hour,
}

// quietCalls is how many calls may be turned away before a person is shown the refund.
const quietCalls = 3

// ErrNotCalled is the answer to a call that could not be made.
var ErrNotCalled = errors.New("the provider was not called")

// NeedsCall reports whether the provider has yet to say what became of the refund.
func (r Refund) NeedsCall() bool { return r.Open() && r.RefundedAt.IsZero() }

// Calling returns the refund as it must be committed before a call: should the
// caller die, the call may have paid.
func (r Refund) Calling() Refund {
	r.Calls++
	r.Doubts++
	return r
}

// Repeated returns an unanswered refund with a new round of calls ahead.
func (r Refund) Repeated() Refund {
	r.State, r.Calls = paytype.RefundPending, 0
	return r
}

// Abandoned returns an unanswered refund of which a person says that no money moved.
func (r Refund) Abandoned() Refund {
	r.State = paytype.RefundRefused
	return r
}

// Answered returns the requested refund after a call, and when to call again, or zero.
func (b Refundable) Answered(r Refund, answer error, now time.Time) (Refund, time.Time) {
	switch {
	// A call that outlived its lease may succeed after another was refused.
	case answer == nil && (r.State != paytype.RefundRefused || b.Left() >= r.Amount):
		return r.wentBack(now), time.Time{}
	case answer == nil || !r.NeedsCall():
		return r, time.Time{}
	}

	r.Detail = text.Clean(answer.Error(), text.MaxDetailLength)
	limit, limited := errors.AsType[*paytype.RateLimitError](answer)
	// These say nothing about an earlier call, as ErrRefused does.
	turnedAway := errors.Is(answer, paytype.ErrCredentials) || errors.Is(answer, paytype.ErrNotFound) || errors.Is(answer, paytype.ErrUnsupported)
	if turnedAway || limited || errors.Is(answer, ErrNotCalled) {
		r.Doubts--
	}
	if errors.Is(answer, paytype.ErrRefused) || turnedAway && r.Doubts == 0 {
		r.State = paytype.RefundRefused
		return r, time.Time{}
	}

	if r.State == paytype.RefundPending && (r.Doubts > 0 || r.Calls > quietCalls) {
		r.State = paytype.RefundUnanswered
	}
	if r.Calls > len(refundPauses) {
		return r, time.Time{}
	}
	pause := refundPauses[max(r.Calls, 1)-1]
	if limited {
		pause = max(pause, min(limit.RetryAfter, time.Hour))
	}
	return r, now.Add(pause)
}

// LookAgain returns when a refund that waits for its payment's credit or hold is next due.
func (r Refund) LookAgain(now time.Time) time.Time {
	return now.Add(min(max(now.Sub(r.RequestedAt)/4, time.Second), time.Minute))
}
