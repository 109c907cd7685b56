package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

func (b book) subject(transactionID, reference string) rules.Subject {
	return rules.Subject{AccountKey: b.account.Key, Account: b.account.Name, TransactionID: transactionID, Reference: reference}
}

func (b book) subjectOf(p rules.Booked) rules.Subject { return b.subject(p.TransactionID, p.Reference) }

// paymentOf returns a row as a payment that needs a person.
func (b book) paymentOf(f finding) rules.Payment {
	p := rules.Payment{
		Subject: b.subject(f.row.TransactionID, f.row.Reference), Merchant: b.account.Merchant, Reason: f.Reason, Source: paytype.SourceLedger,
		Amount: f.row.Gross, Currency: f.row.Currency, Fee: f.row.Fee, Receipt: f.row.Receipt, Personal: f.row.Personal,
		PaidAt: f.row.At, ClaimedAt: b.Now(),
	}
	if p.TransactionID == "" {
		_, p.Receipt = f.row.Keys()
	}
	return p
}

// report tells the status checks and people of what a batch has found.
func (b book) report(ctx context.Context, tx *pg.Tx, found []finding) error {
	var hints []*claim.Notice
	var listed []string
	for i, f := range found {
		var err error
		switch {
		case f.Outcome == rules.RowHints && f.row.Outcome != rules.RowHints:
			entry := b.Entry(b.subject(f.row.TransactionID, f.row.Reference), paytype.EventLedger, paytype.VerdictHint, gross(f.row).String())
			hints = append(hints, &claim.Notice{Entry: entry, Hint: true})
		case f.Outcome == rules.RowUnconfirmed && f.Placeholder.ID == 0:
			err = b.addPlaceholder(ctx, tx, b.paymentOf(f))
		case f.Outcome == rules.RowWaits && f.row.Status == rules.StatusAnnounced:
			err = hurryLedger(ctx, tx, b.account.Key, b.Now())
		}
		if err == nil && f.Outcome != rules.RowRefunds {
			found[i].row.CaseKey, err = b.keepCase(ctx, tx, f)
		}
		if err != nil {
			return err
		}
		if f.Payment.ID != 0 && !f.row.Outgoing {
			listed = append(listed, paymentCaseKey(f.Payment.ID))
		}
	}
	if len(hints) > 0 {
		if _, err := claim.Record(ctx, tx, hints); err != nil {
			return err
		}
	}
	return b.closeCases(ctx, tx, listed...)
}

func (b book) addPlaceholder(ctx context.Context, tx *pg.Tx, p rules.Payment) error {
	id, err := insertPlaceholder(ctx, tx, p)
	if err != nil {
		return err
	}
	return b.tellApp(ctx, tx, id, p, paytype.VerdictUnconfirmed)
}

func (b book) tellApp(ctx context.Context, tx *pg.Tx, id int64, p rules.Payment, verdict paytype.Verdict) error {
	if err := b.Queue(ctx, tx, jobs.KindHeld, id, p.Subject); err != nil {
		return err
	}
	return audit.Log(ctx, tx, b.Entry(p.Subject, paytype.EventPayment, verdict, string(p.Reason)))
}

// followUp does what needs a claim or a payment's lock, each in a short transaction of
// its own so that no webhook waits. Until then the rows are due, so a crash loses nothing.
func (b book) followUp(ctx context.Context, found []finding) error {
	if b.draft != nil {
		return nil
	}
	var changed []int64
	for _, f := range found {
		var steps []func(context.Context, *pg.Tx, finding) error
		outdated := f.PlaceholderOutdated(f.row)
		if outdated {
			steps = append(steps, b.dropPlaceholder)
		}
		switch f.Outcome {
		case rules.RowUnconfirmed:
			if outdated {
				changed = append(changed, f.row.ID)
			}
		case rules.RowHolds:
			steps, changed = append(steps, b.hold), append(changed, f.row.ID)
		case rules.RowLifts:
			steps, changed = append(steps, b.liftRow), append(changed, f.row.ID)
		case rules.RowRefunds:
			steps = append(steps, b.refund)
		}
		if len(steps) == 0 {
			continue
		}
		err := b.Pool.InTx(ctx, func(tx *pg.Tx) error {
			for _, step := range steps {
				if err := step(ctx, tx, f); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil && !pg.Contended(err) {
			return fmt.Errorf("row %.60q: %w", f.row.ProviderID, err)
		}
	}
	_, err := b.decideAlone(ctx, changed)
	return err
}

func (b book) dropPlaceholder(ctx context.Context, tx *pg.Tx, f finding) error {
	return payments.DeleteUnconfirmed(ctx, tx, f.Placeholder.ID)
}

func (b book) hold(ctx context.Context, tx *pg.Tx, f finding) error {
	p := b.paymentOf(f)
	p.Undeclared, p.Test = rules.HoldUndeclared, b.account.Test
	if account, unknown := b.Accounts.Keyed(ctx, p.AccountKey); unknown == nil {
		p.Undeclared = account.Stamp().Undeclared
	}
	twins, err := payments.Twins(ctx, tx, p)
	if err != nil {
		return err
	}
	if p = p.Among(twins); p.Repeats() {
		p.Reason = paytype.ReasonSameMoney
	}
	id, won, err := claim.WithoutOrder(ctx, tx, b.Entry(p.Subject, paytype.EventLedger, "", gross(f.row).String()), p)
	if err != nil || !won {
		return err
	}
	return b.tellApp(ctx, tx, id, p, paytype.VerdictHeld)
}

func (b book) liftRow(ctx context.Context, tx *pg.Tx, f finding) error {
	locked, found, err := orders.LockPayment(ctx, tx, f.Payment.ID, b.subjectOf(f.Payment))
	if err != nil || !found {
		return err
	}
	return b.lift(ctx, tx, locked.Payment, jobs.Job{})
}

// lift gives a locked payment that is held without an order to the usual rules, with
// what the webhook of a job has said.
func (k Reconciler) lift(ctx context.Context, tx *pg.Tx, p rules.Payment, word jobs.Job) error {
	if !rules.WithoutOrder(p) {
		return nil
	}
	if len(word.Payload) > 0 {
		if err := addPersonal(ctx, tx, p.ID, string(word.Payload)); err != nil {
			return err
		}
	}
	p.Reference = cmp.Or(word.Reference, p.Reference)
	if err := payments.Save(ctx, tx, rules.Lifted(p)); err != nil {
		return err
	}
	return k.Queue(ctx, tx, jobs.KindSuccess, p.ID, p.Subject)
}

// Vouched is the job of a webhook that came for a payment held without an order.
func (k Reconciler) Vouched(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	locked, taken, err := orders.TakePaymentJob(ctx, tx.Tx, tx.Job, tx.Timeout)
	if err != nil || !taken {
		return jobs.Step{}, err
	}
	return jobs.Step{}, k.lift(ctx, tx.Tx, locked.Payment, tx.Job)
}

// Announced is the job of a webhook that named a row of the ledger.
func (k Reconciler) Announced(ctx context.Context, tx *jobs.Tx) (jobs.Step, error) {
	if taken, err := tx.Take(ctx); err != nil || !taken {
		return jobs.Step{}, err
	}
	ledger, err := openLedger(ctx, tx, tx.Job.AccountKey)
	if err == nil {
		err = ledger.Lock(ctx)
	}
	row := announcedRow(tx.Job, k.Now())
	if err == nil {
		err = ledger.Announce(ctx, row, k.Now())
	}
	if err != nil {
		return jobs.Step{}, err
	}
	return jobs.Step{}, ledger.Attribute(ctx, announcements, []rules.LedgerRow{row})
}

// announcedRow has only an id, unless the webhook's description came with the job and is sound.
func announcedRow(job jobs.Job, now time.Time) rules.LedgerRow {
	row := rules.LedgerRow{ProviderID: job.TransactionID, Kind: paytype.LedgerUnknown, At: now}
	var described paytype.LedgerRow
	if json.Unmarshal(job.Payload, &described) == nil && described.ID == job.TransactionID && !described.Outgoing {
		described.At = cmp.Or(described.At, now)
		if checked, err := newRow(described); err == nil {
			row = checked
		}
	}
	row.Status = rules.StatusAnnounced
	return row
}

// refund books a refund's row, and is the last to decide about it.
func (b book) refund(ctx context.Context, tx *pg.Tx, f finding) error {
	ledger, err := openLedger(ctx, tx, b.account.Key)
	if err == nil {
		err = ledger.Lock(ctx)
	}
	if err != nil {
		return err
	}
	// The row's statement may have been removed, or corrected, since it was matched.
	f.row.Revision++
	if stored, err := ledger.Rows(ctx, []int64{f.row.ID}); err != nil || len(stored) == 0 || stored[0].Revision != f.row.Revision {
		return err
	}
	now := b.Now()
	refund, reason, err := refunds.Listed(ctx, tx, b.subjectOf(f.Payment), f.listed(now))
	if err != nil {
		return err
	}
	if f.Outcome, f.Reason = rules.RowDiffers, reason; reason == "" {
		f.Outcome, f.ImpliedFee = rules.RowMatched, refund.Amount-f.row.Gross
		if err := b.closeCases(ctx, tx, refundCaseKey(refund.ID)); err != nil {
			return err
		}
	}
	if f.row.CaseKey, err = b.keepCase(ctx, tx, f); err != nil {
		return err
	}
	return ledger.Save(ctx, []RowResult{f.result(now)})
}
