package checks

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/paytype"
)

func transaction(id, reference string, status paytype.Status) paytype.Transaction {
	return paytype.Transaction{Ref: paytype.Ref{TransactionID: id, Reference: reference}, Status: status}
}

func TestWhatACallCameTo(t *testing.T) {
	type rows = []paytype.Transaction
	paid, failed := transaction("T1", "", paytype.StatusSucceeded), transaction("T2", "", paytype.StatusFailed)
	pending := transaction("T3", "", paytype.StatusPending)
	strange := pending
	strange.UnknownStatus = true
	for _, c := range []struct {
		name    string
		rows    rows
		err     error
		answer  schedule.Answer
		verdict paytype.Verdict
	}{
		{"a success among others", rows{failed, strange, paid}, nil, schedule.Succeeded, "succeeded"},
		{"a failure beside a pending one", rows{failed, pending}, nil, schedule.Pending, paytype.VerdictPending},
		{"only failures", rows{failed, failed}, nil, schedule.Failed, "failed"},
		{"an unknown word", rows{pending, strange}, nil, schedule.UnknownStatus, paytype.VerdictPending},
		{"an unreadable success beside a good one", rows{paid}, paytype.ErrMalformed, schedule.Unreadable, paytype.VerdictUnreadable},
		{"a proxy's error page", nil, errors.Join(paytype.ErrMalformed, paytype.ErrUnavailable), schedule.NoAnswer, paytype.VerdictUnavailable},
		{"any other error", nil, errors.New("reset"), schedule.NoAnswer, paytype.VerdictUnavailable},
		{"a rate limit", nil, fmt.Errorf("429: %w", &paytype.RateLimitError{}), schedule.NoAnswer, paytype.VerdictRateLimited},
		{"refused keys", nil, paytype.ErrCredentials, schedule.NoAnswer, paytype.VerdictCredentialsRefused},
		{"not found", nil, paytype.ErrNotFound, schedule.NotFound, paytype.VerdictNotFound},
		{"no payment", nil, paytype.ErrNotPayment, schedule.NotPayment, paytype.VerdictNotPayment},
		{"no status API", nil, paytype.ErrUnsupported, schedule.Unsupported, paytype.VerdictUnsupported},
		{"retired", nil, accounts.ErrRetired, schedule.Unsupported, paytype.VerdictUnsupported},
	} {
		t.Run(c.name, func(t *testing.T) {
			call := statusCall{transactions: c.rows, err: c.err}
			call.classify()
			require.Equal(t, schedule.Call{Answer: c.answer, Retired: c.name == "retired"}, call.Call)
			require.Equal(t, c.verdict, call.verdict)
		})
	}
}

// listing is a provider that gives the same rows to every query.
type listing struct {
	paytype.Provider
	rows []paytype.Transaction
}

func (l listing) FetchStatus(context.Context, paytype.StatusQuery) (paytype.Transaction, error) {
	return l.rows[0], nil
}

func (l listing) ListTransactions(context.Context, paytype.StatusQuery) ([]paytype.Transaction, error) {
	return l.rows, nil
}

func TestOnlyAnAnswerToTheQuestionIsBelieved(t *testing.T) {
	type rows = []paytype.Transaction
	const succeeded, failed, pending = paytype.StatusSucceeded, paytype.StatusFailed, paytype.StatusPending
	byID, byReference := paytype.Ref{TransactionID: "T1"}, paytype.Ref{Reference: "R"}
	paid := transaction("T1", "R", succeeded)
	for _, c := range []struct {
		name           string
		asked          paytype.Ref
		returned, want rows
		err            error
	}{
		{"another transaction", byID, rows{transaction("T2", "R", succeeded)}, nil, paytype.ErrMalformed},
		{"a success that names none", byID, rows{transaction("", "R", succeeded)}, nil, paytype.ErrMalformed},
		{"a pending one need not", byID, rows{transaction("", "", pending)}, rows{transaction("T1", "", pending)}, nil},
		{"another order", byReference, rows{transaction("T1", "other", succeeded)}, nil, paytype.ErrMalformed},
		{"the order is implied", byReference, rows{transaction("T1", "", succeeded)}, rows{paid}, nil},
		{"a bad failure is passed over", byReference, rows{transaction("", "R", failed), paid}, rows{paid}, nil},
		{"a bad success is not", byReference, rows{transaction("", "R", succeeded), paid}, rows{paid}, paytype.ErrMalformed},
		{"only bad rows", byReference, rows{transaction("", "R", failed), transaction("", "R", failed)}, nil, paytype.ErrMalformed},
		{"no rows", byReference, nil, nil, paytype.ErrNotFound},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := fetch(t.Context(), listing{rows: c.returned}, paytype.StatusQuery{Ref: c.asked})
			require.ErrorIs(t, err, c.err)
			require.Equal(t, c.want, got)
		})
	}
}

func TestWhatACallSaysOfItsAccount(t *testing.T) {
	type outcome struct {
		failures       int
		probing, keys  bool
		pause          time.Duration
		keepsLastError bool
	}
	for _, c := range []struct {
		name string
		err  error
		want outcome
	}{
		{"any answer ends the failures", paytype.ErrMalformed, outcome{}},
		{"no status API is shown, and slows nothing", paytype.ErrUnsupported, outcome{keepsLastError: true}},
		{"an error counts", paytype.ErrUnavailable, outcome{failures: 2, keepsLastError: true}},
		{"a hang starts probing", context.DeadlineExceeded, outcome{failures: 3, probing: true, keepsLastError: true}},
		{"so do refused keys", paytype.ErrCredentials, outcome{failures: 3, probing: true, keys: true, keepsLastError: true}},
		{"a Retry-After pauses", &paytype.RateLimitError{RetryAfter: time.Minute}, outcome{failures: 1, pause: time.Minute, keepsLastError: true}},
		{"one in the past, 5 s", &paytype.RateLimitError{RetryAfter: -time.Minute}, outcome{failures: 1, pause: 5 * time.Second, keepsLastError: true}},
		{"one of a week, an hour", &paytype.RateLimitError{RetryAfter: 168 * time.Hour}, outcome{failures: 1, pause: time.Hour, keepsLastError: true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			call := statusCall{Call: schedule.Call{EndedAt: noon}, err: c.err}
			call.classify()
			report := call.report(schedule.Failures{Count: 1}, schedule.Check{})
			got := outcome{failures: report.Count, probing: !report.ProbeAt.IsZero(), keys: report.CredentialsRefused, keepsLastError: report.LastError != ""}
			if !report.PauseUntil.IsZero() {
				got.pause = report.PauseUntil.Sub(noon)
			}
			require.Equal(t, c.want, got)
		})
	}
}
