package receive

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/engine"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

// Reprocess reads a stored webhook again. It was verified when it came.
func (c *Receiver) Reprocess(ctx context.Context, tx *engine.Tx) (engine.Step, error) {
	job := tx.Job
	account, err := c.Accounts.Named(ctx, job.Account)
	if err != nil || account.Key != job.AccountKey {
		if account, err = c.Accounts.Keyed(ctx, job.AccountKey); err != nil {
			return engine.Step{}, err
		}
	}
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return engine.Step{}, err
	}
	stored, err := tx.Webhook(ctx, job.TargetID)
	if err != nil {
		return engine.Step{}, err
	}

	d := &delivery{account: account, request: RestoreRequest(stored)}
	d.notice.Entry = c.Entry(stored.Subject, paytype.EventReprocess, "", "")
	d.interpret()
	if d.notice.Verdict == paytype.VerdictUnreadable {
		again := store.Case{Subject: stored.Subject, Kind: paytype.CaseUnreadable, Detail: d.notice.Detail, Since: stored.At, WebhookIDs: []int64{job.TargetID}}
		if err := tx.OpenCase(ctx, again); err != nil {
			return engine.Step{}, err
		}
	}
	_, err = tx.Record(ctx, []*store.Notice{&d.notice})
	return engine.Step{}, err
}
