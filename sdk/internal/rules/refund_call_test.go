package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/paytype"
)

func TestWhatAnAnswerMeansForARefund(t *testing.T) {
	after := func(calls ...error) paytype.RefundState {
		steps := []refundStep{requests("")}
		for _, answer := range calls {
			steps = append(steps, answers(answer))
		}
		b, err := refundOf(pay(1, credited), steps...)
		require.NoError(t, err)
		return b.Refunds[0].State
	}
	timeout, limited := paytype.ErrUnavailable, &paytype.RateLimitError{}
	check(t, []row[paytype.RefundState]{
		{"yes", after(nil), paytype.RefundDone},
		{"no", after(paytype.ErrRefused), paytype.RefundRefused},
		{"the keys are refused", after(paytype.ErrCredentials), paytype.RefundRefused},
		{"there is no refund call", after(paytype.ErrUnsupported), paytype.RefundRefused},
		{"a timeout may have paid", after(timeout), paytype.RefundUnanswered},
		{"refused keys say nothing of an earlier call", after(timeout, paytype.ErrCredentials), paytype.RefundUnanswered},
		{"a no does", after(timeout, paytype.ErrRefused), paytype.RefundRefused},
		{"a yes after a timeout", after(timeout, nil), paytype.RefundDone},
		{"nothing undoes a yes", after(nil, paytype.ErrRefused), paytype.RefundDone},
		{"turned away three times", after(limited, ErrNotCalled, limited), paytype.RefundPending},
		{"a person sees the fourth", after(limited, limited, limited, limited), paytype.RefundUnanswered},
	})
}

func TestACallIsRepeatedEightTimesInAboutADay(t *testing.T) {
	r, now := Refund{State: paytype.RefundPending}, noon
	for range 8 {
		r, now = Refundable{}.Answered(r.Calling(), paytype.ErrUnavailable, now)
	}
	require.WithinDuration(t, noon.Add(25*time.Hour), now, time.Hour)
	r, now = Refundable{}.Answered(r.Calling(), paytype.ErrUnavailable, now)
	require.Zero(t, now)
	require.True(t, r.Open(), "its sum stays reserved")
	require.False(t, r.Abandoned().Open())
}

func TestRetryAfterIsObeyedForAnHourAtMost(t *testing.T) {
	wait := func(asked time.Duration) time.Duration {
		_, next := Refundable{}.Answered(Refund{State: paytype.RefundPending}.Calling(), &paytype.RateLimitError{RetryAfter: asked}, noon)
		return next.Sub(noon)
	}
	check(t, []row[time.Duration]{{"a minute", wait(time.Minute), time.Minute}, {"a day", wait(24 * time.Hour), time.Hour}})
}
