package checks

import (
	"cmp"
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/checks/schedule"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/groupcommit"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/paytype"
)

// write runs fn once a writer is free, even if the caller has left: an answer is
// worth committing.
func (c *Checker) write(ctx context.Context, urgent bool, fn func(context.Context) error) error {
	writers := c.routineWriters
	if urgent {
		writers = c.urgentWriters
	}
	// A burst of answers must not spend its timeouts waiting for a connection.
	select {
	case writers <- struct{}{}:
		defer func() { <-writers }()
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pg.Timeout)
	defer cancel()
	return fn(ctx)
}

func (c *Checker) release(ctx context.Context, check schedule.Check) error {
	return c.write(ctx, true, func(ctx context.Context) error { return releaseCheck(ctx, c.Pool, check, c.Now()) })
}

// commit records an answer and plans the next call.
func (c *Checker) commit(ctx context.Context, leased leasedCall, call statusCall) error {
	check, summary := leased.check, call.summary()
	// A poll that learns nothing new would only bury the rest of the timeline.
	noteworthy := summary != check.LastAnswer || (check.Errors == 0 && (check.Asked || (!check.HintedAt.IsZero() && check.HintAnswers == 0)))
	if noteworthy && !call.Answer.Usable() {
		c.Logger.Warn("a status check got no usable answer", "account", leased.account.Name,
			"transaction_id", check.TransactionID, "reference", check.Reference, "error", summary)
	}
	notices := call.notices(ctx, leased.account, check, noteworthy)
	report := call.report(leased.failures, check)
	limitChanges := report != callReport{Failures: leased.failures}

	urgent := (leased.urgent && call.Answer != schedule.NoAnswer) || call.Answer == schedule.Succeeded
	answers := c.routineAnswers
	if urgent {
		answers = c.urgentAnswers
	}
	plan := c.Policy.After(check, call.Call)
	plain := !plan.Lapse && !plan.Unconfirmed && !limitChanges && !check.Asked && !check.HasCase && !call.needsAttempts(check)
	if plain && answers != nil {
		plan.Next.LastAnswer = summary
		_, err := answers.Submit(context.WithoutCancel(ctx), &plainAnswer{notices, call.paidAttempt(check), check.Finished(plan.Next, call.EndedAt)})
		return err
	}

	return c.write(ctx, urgent, func(ctx context.Context) error {
		if err := c.compareSettled(ctx, check, call); err != nil {
			return err
		}
		// Claims go first and on their own: they are safe to repeat, and a single
		// statement cannot leave a receiver waiting on an open transaction.
		if len(notices) > 0 {
			if _, err := claim.Record(ctx, c.Pool, notices); err != nil {
				return err
			}
		}
		if limitChanges {
			if err := reportCall(ctx, c.Pool, leased.account.Key, report); err != nil {
				return err
			}
		}
		if check.Asked {
			if err := tellWaiters(ctx, c.Pool, check, call.verdict, summary); err != nil {
				return err
			}
		}
		if err := c.linkOrderHint(ctx, check, &call); err != nil {
			return err
		}
		// What is now known of the order's attempts may change the plan.
		plan := c.Policy.After(check, call.Call)
		plan.Next.LastAnswer = summary
		return c.carryOut(ctx, leased, call, plan)
	})
}

// plainAnswer opens no case, and nobody waits for its verdict. Most answers are
// plain, and share their commits.
type plainAnswer struct {
	notices  []*claim.Notice
	paid     []schedule.Check
	finished schedule.FinishedCheck
}

func (c *Checker) newCommitter(urgent bool) *groupcommit.Committer[*plainAnswer, struct{}] {
	return groupcommit.New(groupcommit.Config[*plainAnswer, struct{}]{
		Commit: func(ctx context.Context, answers []*plainAnswer) ([]struct{}, error) {
			return make([]struct{}, len(answers)), c.write(ctx, urgent, func(ctx context.Context) error { return c.commitPlain(ctx, answers) })
		},
		BlamesItem: pg.Refused, Timeout: pg.Timeout, Patience: time.Second, Writers: 2, BatchSize: 250, QueueSize: maxCalls,
	})
}

func (c *Checker) commitPlain(ctx context.Context, answers []*plainAnswer) error {
	var notices []*claim.Notice
	var paid []schedule.Check
	finished := make([]schedule.FinishedCheck, len(answers))
	for i, a := range answers {
		notices = append(notices, a.notices...)
		paid = append(paid, a.paid...)
		finished[i] = a.finished
	}
	if len(notices) > 0 {
		if _, err := claim.Record(ctx, c.Pool, notices); err != nil {
			return err
		}
	}
	// If what follows fails, parts of the batch come here again.
	for _, a := range answers {
		a.notices = nil
	}
	if err := withdrawOrderCases(ctx, c.Pool, paid); err != nil {
		return err
	}
	return finishChecks(ctx, c.Pool, finished...)
}

// linkOrderHint connects a hint that names only a reference with the attempts that
// were declared by id, for a provider that answers only by id.
func (c *Checker) linkOrderHint(ctx context.Context, check schedule.Check, call *statusCall) (err error) {
	if call.needsAttempts(check) {
		call.Attempts, err = askAboutAttempts(ctx, c.Pool, check, call.EndedAt)
		return err
	}
	return withdrawOrderCases(ctx, c.Pool, call.paidAttempt(check))
}

// needsAttempts reports whether the provider could not answer a hint by its reference alone.
func (call *statusCall) needsAttempts(check schedule.Check) bool {
	return check.TransactionID == "" && !check.HintedAt.IsZero() && (call.Answer == schedule.Unsupported || call.Answer == schedule.NotFound)
}

// paidAttempt holds the check if it is of an attempt that was declared by id and has succeeded.
func (call *statusCall) paidAttempt(check schedule.Check) []schedule.Check {
	if check.TransactionID != "" && check.Declared && call.Answer == schedule.Succeeded {
		return []schedule.Check{check}
	}
	return nil
}

const signatureNotTrusted = "the provider cannot be asked, and this account's signature is no proof: " +
	"give it the keys of a status API or, if the wallet is your own, set TrustSignature and not ConfirmWithProvider"

// carryOut saves a plan, in one transaction with the case or the lapse that it brings.
func (c *Checker) carryOut(ctx context.Context, leased leasedCall, call statusCall, plan schedule.Plan) error {
	check := leased.check
	finished := check.Finished(plan.Next, call.EndedAt)
	opensCase := plan.Unconfirmed && !check.HasCase
	endsCase := check.HasCase && !plan.Unconfirmed && call.Answer.Usable()
	if !plan.Lapse && !opensCase && !endsCase {
		return finishChecks(ctx, c.Pool, finished)
	}
	return c.Pool.InTx(ctx, func(tx *pg.Tx) (err error) {
		if opensCase {
			payment := unconfirmed(check, leased.account.Merchant, call.EndedAt)
			if call.Answer == schedule.UnknownStatus {
				payment.Reason = paytype.ReasonUnknownStatus
				err = markCase(ctx, tx, check, call.EndedAt)
			}
			if err == nil {
				err = payments.AddUnconfirmed(ctx, tx, payment)
			}
			if err == nil && call.Answer == schedule.Unsupported && !call.Retired && leased.account.ConfirmWithProvider {
				err = cases.ExplainUnconfirmed(ctx, tx, payment.Subject, signatureNotTrusted)
			}
		} else if endsCase {
			err = withdrawUnconfirmed(ctx, tx, check)
		}
		if err == nil && plan.Lapse {
			err = lapseDeclaration(ctx, tx, check.Subject, call.StartedAt)
		}
		if err != nil {
			return err
		}
		return finishChecks(ctx, tx, finished)
	})
}

// unconfirmed returns the payment that a person is shown when a check comes to nothing.
func unconfirmed(check schedule.Check, merchant string, at time.Time) rules.Payment {
	p := rules.Payment{
		Subject: check.Subject, Merchant: merchant, Reason: paytype.ReasonNeverConfirmed,
		ClaimedAt: at, DeclaredAmount: check.DeclarationAmount, DeclaredCurrency: check.DeclarationCurrency,
	}
	p.Reference = cmp.Or(check.OrderReference, check.DeclarationRef, check.Reference)
	if check.OrderReference != "" {
		p.AttemptReference = check.DeclarationRef
	}
	return p
}

// notices returns a claim for each final outcome, and the audit row of any other noteworthy answer.
func (call *statusCall) notices(ctx context.Context, account accounts.Account, check schedule.Check, noteworthy bool) []*claim.Notice {
	source := paytype.SourcePoll
	if !check.HintedAt.IsZero() || check.OrderHinted {
		source = paytype.SourceHint
	} else if check.Asked {
		source = paytype.SourceCheck
	}
	entry := func(ref paytype.Ref, detail string) audit.Entry {
		return audit.Entry{Subject: account.Subject(ref), At: call.EndedAt, Kind: paytype.EventCheck, Verdict: call.verdict, Detail: detail}
	}

	var notices []*claim.Notice
	for _, t := range call.transactions {
		if rules.Final(t) {
			notices = append(notices, &claim.Notice{
				Entry: entry(t.Ref, summaryOf(t)), Claim: claim.New(t, account.Stamp(), source), Unlogged: !noteworthy, Trace: telemetry.Parent(ctx),
			})
		}
	}
	if noteworthy && (len(notices) == 0 || call.verdict == paytype.VerdictPending || call.err != nil) {
		notices = append(notices, &claim.Notice{Entry: entry(statusQuery(check).Ref, call.summary())})
	}
	return notices
}
