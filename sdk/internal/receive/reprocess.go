package receive

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/paytype"
)

// Reprocess reads a stored webhook again. It was verified when it came.
func (rc *Receiver) Reprocess(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	job := tx.Job
	account, err := rc.Accounts.Named(ctx, job.Account)
	if err != nil || account.Key != job.AccountKey {
		if account, err = rc.Accounts.Keyed(ctx, job.AccountKey); err != nil {
			return jobs.Step{}, err
		}
	}
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return jobs.Step{}, err
	}
	stored, err := audit.Get(ctx, tx, job.TargetID)
	if err != nil {
		return jobs.Step{}, err
	}

	d := &delivery{account: account, request: RestoreRequest(stored)}
	d.notice.Entry = rc.Entry(stored.Subject, paytype.EventReprocess, "", "")
	d.interpret()
	if d.notice.Verdict == paytype.VerdictUnreadable {
		again := cases.Case{Subject: stored.Subject, Kind: paytype.CaseUnreadable, Detail: d.notice.Detail, Since: stored.At, WebhookIDs: []int64{job.TargetID}}
		if err := cases.Open(ctx, tx, again); err != nil {
			return jobs.Step{}, err
		}
	}
	_, err = claim.Record(ctx, tx, []*claim.Notice{&d.notice})
	return jobs.Step{}, err
}
