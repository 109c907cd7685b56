package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	defaultRateLimitPause = 5 * time.Second
	maxRateLimitPause     = time.Hour
)

// statusCall is a finished call to a provider.
type statusCall struct {
	schedule.Call
	transactions []paytype.Transaction
	err          error
	verdict      paytype.Verdict
}

// check makes a leased call, outside any transaction, and commits what
// follows from it. It returns why there was no answer, if there was none.
func (c *Checker) check(ctx context.Context, leased leasedCall) error {
	account, check := leased.account, leased.check
	ctx, span := c.Telemetry.Start(ctx, "payonce.check", check.Trace)
	call := statusCall{Call: schedule.Call{StartedAt: c.Now()}, err: ctx.Err()}
	started := time.Now()
	if call.err == nil {
		call.transactions, call.err = fetch(c.ForProvider(ctx), account.Provider, statusQuery(check))
	}
	call.EndedAt = c.Now()
	call.classify()
	c.Telemetry.ProviderCall(ctx, account.Name, string(call.verdict), time.Since(started))

	var err error
	if call.Answer == schedule.NoAnswer && ctx.Err() != nil {
		err = c.release(ctx, check)
	} else {
		err = c.commit(ctx, leased, call)
	}
	if err != nil {
		c.Logger.Warn("could not record a status check; it will run again", "account", account.Name, "transaction_id", check.TransactionID, "error", err)
	} else if !call.Answer.Usable() {
		err = call.err
	}

	var failure string
	if err != nil {
		failure = text.Clean(err.Error(), text.MaxDetailLength)
	}
	span.End(account.Name, check.TransactionID, string(call.verdict), failure)
	return err
}

func statusQuery(check schedule.Check) paytype.StatusQuery {
	q := paytype.StatusQuery{Ref: paytype.Ref{TransactionID: check.TransactionID, Reference: cmp.Or(check.DeclarationRef, check.Reference)}}
	if check.Declared {
		q.Amount = &paytype.Money{Minor: check.DeclarationAmount, Currency: check.DeclarationCurrency}
		// Expect wrote this JSON.
		_ = json.Unmarshal([]byte(check.DeclarationData), &q.Data)
	}
	return q
}

// fetch returns checked transactions that answer q, an error, or both.
func fetch(ctx context.Context, provider paytype.Provider, q paytype.StatusQuery) ([]paytype.Transaction, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	returned, err := guard.Value(ctx, func() ([]paytype.Transaction, error) {
		if lister, ok := provider.(paytype.TransactionLister); ok && q.TransactionID == "" {
			return lister.ListTransactions(ctx, q)
		}
		transaction, err := provider.FetchStatus(ctx, q)
		return []paytype.Transaction{transaction}, err
	})
	if err != nil {
		return nil, err
	}
	if len(returned) == 0 {
		return nil, paytype.ErrNotFound
	}

	// An unreadable row beside a good success must not block it.
	var usable []paytype.Transaction
	for _, t := range returned {
		if rowErr := checkAnswer(&t, q); rowErr == nil {
			usable = append(usable, t)
		} else if t.Status == paytype.StatusSucceeded || len(returned) == 1 {
			err = fmt.Errorf("%w: %w", paytype.ErrMalformed, rowErr)
		}
	}
	if len(usable) == 0 && err == nil {
		err = fmt.Errorf("%w: no transaction in the answer can be read", paytype.ErrMalformed)
	}
	return usable, err
}

// checkAnswer fills in what the query implies, and returns why t is no answer to it.
func checkAnswer(t *paytype.Transaction, q paytype.StatusQuery) error {
	if q.TransactionID == "" {
		t.Reference = cmp.Or(t.Reference, q.Reference)
	} else if !rules.Final(*t) {
		t.TransactionID = cmp.Or(t.TransactionID, q.TransactionID)
	}
	if (q.TransactionID != "" && t.TransactionID != q.TransactionID) || (q.TransactionID == "" && t.Reference != q.Reference) {
		return fmt.Errorf("the answer is about another payment, %.80q of order %.80q", t.TransactionID, t.Reference)
	}
	return rules.CheckTransaction(*t)
}

// classify sets the answer, which the schedule goes by, and the verdict, which people see.
func (call *statusCall) classify() {
	has := func(status paytype.Status) bool {
		return slices.ContainsFunc(call.transactions, func(t paytype.Transaction) bool { return t.Status == status })
	}
	_, limited := errors.AsType[*paytype.RateLimitError](call.err)
	switch {
	case limited:
		call.Answer, call.verdict = schedule.NoAnswer, paytype.VerdictRateLimited
	case errors.Is(call.err, paytype.ErrCredentials):
		call.Answer, call.verdict = schedule.NoAnswer, paytype.VerdictCredentialsRefused
	case errors.Is(call.err, paytype.ErrNotFound):
		call.Answer, call.verdict = schedule.NotFound, paytype.VerdictNotFound
	case errors.Is(call.err, paytype.ErrNotPayment):
		call.Answer, call.verdict = schedule.NotPayment, paytype.VerdictNotPayment
	case errors.Is(call.err, paytype.ErrUnsupported):
		call.Answer, call.verdict = schedule.Unsupported, paytype.VerdictUnsupported
		call.Retired = errors.Is(call.err, accounts.ErrRetired)
	case errors.Is(call.err, paytype.ErrMalformed) && !errors.Is(call.err, paytype.ErrUnavailable):
		call.Answer, call.verdict = schedule.Unreadable, paytype.VerdictUnreadable
	case call.err != nil:
		call.Answer, call.verdict = schedule.NoAnswer, paytype.VerdictUnavailable
	case has(paytype.StatusSucceeded):
		call.Answer, call.verdict = schedule.Succeeded, paytype.Verdict(paytype.StatusSucceeded)
	case slices.ContainsFunc(call.transactions, func(t paytype.Transaction) bool { return t.UnknownStatus && !rules.Final(t) }):
		call.Answer, call.verdict = schedule.UnknownStatus, paytype.VerdictPending
	case slices.ContainsFunc(call.transactions, func(t paytype.Transaction) bool { return !rules.Final(t) }):
		call.Answer, call.verdict = schedule.Pending, paytype.VerdictPending
	default:
		call.Answer, call.verdict = schedule.Failed, paytype.Verdict(paytype.StatusFailed)
	}
}

// summary is the answer in words, for the audit log.
func (call *statusCall) summary() string {
	if call.err != nil {
		return text.Clean(call.err.Error(), text.MaxDetailLength)
	}
	words := make([]string, len(call.transactions))
	for i, t := range call.transactions {
		words[i] = summaryOf(t)
	}
	return text.Clean(strings.Join(words, ", "), text.MaxDetailLength)
}

func summaryOf(t paytype.Transaction) string {
	if t.ProviderStatus == "" || t.ProviderStatus == string(t.Status) {
		return text.Clean(string(t.Status), text.MaxDetailLength)
	}
	return text.Clean(fmt.Sprintf("%s (%s)", t.Status, t.ProviderStatus), text.MaxDetailLength)
}

// report returns what the call says of its account, which had some failures before.
func (call *statusCall) report(before schedule.Failures, check schedule.Check) callReport {
	if call.Answer.FromProvider() {
		return callReport{}
	}
	report := callReport{CredentialsRefused: call.verdict == paytype.VerdictCredentialsRefused, PauseUntil: pauseUntil(call.err, call.EndedAt)}
	if call.Answer == schedule.NoAnswer {
		failure := schedule.Unavailable
		switch {
		case report.CredentialsRefused:
			failure = schedule.Refused
		case !report.PauseUntil.IsZero():
			failure = schedule.RateLimited
		case errors.Is(call.err, context.DeadlineExceeded):
			failure = schedule.Hung
		}
		report.Failures = schedule.AfterFailure(before, check, failure, call.EndedAt)
	}
	report.LastError = call.summary()
	return report
}

// pauseUntil is zero unless err is a rate limit.
func pauseUntil(err error, now time.Time) time.Time {
	limit, ok := errors.AsType[*paytype.RateLimitError](err)
	if !ok {
		return time.Time{}
	}
	return now.Add(min(cmp.Or(max(limit.RetryAfter, 0), defaultRateLimitPause), maxRateLimitPause))
}
