package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// LockedRefunds is a payment and its refunds, while it and its order are locked.
type LockedRefunds struct {
	rules.Refundable

	tx       *Tx
	archived bool
}

// LockRefunds locks a transaction's success, or else its latest outcome, in the
// archive too. It returns [paytype.ErrPaymentNotFound] if there is none.
func (tx *Tx) LockRefunds(ctx context.Context, s Subject) (*LockedRefunds, error) {
	l := &LockedRefunds{tx: tx}
	// The payment may move to or from the archive between two statements.
	for locked := false; !locked; {
		p, found, err := tx.FindPayment(ctx, Subject{AccountKey: s.AccountKey, TransactionID: s.TransactionID})
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, fmt.Errorf("%w: %.80q", paytype.ErrPaymentNotFound, s.TransactionID)
		}
		if locked, err = l.lock(ctx, p); err != nil {
			return nil, err
		}
	}
	var err error
	if l.Payment, err = tx.WithTwin(ctx, l.Payment); err != nil {
		return nil, err
	}
	l.Refunds, err = tx.RefundsOf(ctx, l.Payment)
	return l, err
}

const deadSuccess = `state = 'dead' AND kind = 'success' AND target_id = ?0`

func (l *LockedRefunds) lock(ctx context.Context, p Payment) (bool, error) {
	// Whoever retries or dismisses a dead payment locks its job first.
	if p.State == paytype.StateDead {
		if _, err := l.tx.exec(ctx, `SELECT FROM payonce.jobs WHERE `+deadSuccess+` FOR UPDATE`, p.ID); err != nil {
			return false, err
		}
	}
	live, found, err := l.tx.LockPayment(ctx, p.ID, p.Subject)
	if l.archived = !found; found || err != nil {
		l.Payment = live.Order.Priced(live.Payment)
		return found, err
	}
	l.Payment, found, err = first[Payment](ctx, l.tx.raw(`SELECT `+paymentColumns+` FROM payonce.archived_payments WHERE id = ? FOR UPDATE`, p.ID))
	if found && l.Payment.Reference != "" {
		_, err = l.tx.LockOrder(ctx, l.Payment.Merchant, l.Payment.Reference)
	}
	return found, err
}

// Save writes a refund, and all that follows from it for the payment, its case and
// the app. While the refund is open, it is next looked at at due, or never if that is zero.
func (l *LockedRefunds) Save(ctx context.Context, r Refund, now, due time.Time) (Refund, error) {
	was, _ := l.Find(func(old Refund) bool { return old.Number == r.Number })
	r, err := l.Write(ctx, r, now)
	if err != nil {
		return r, err
	}
	if was.Open() {
		_, err = l.tx.exec(ctx, `
			DELETE FROM payonce.jobs WHERE id = ANY (ARRAY(SELECT id FROM payonce.jobs
				WHERE state IN ('waiting', 'dead') AND lane = ? AND kind = ? AND target_id = ? FOR UPDATE SKIP LOCKED))`, LaneEvents, JobRefund, r.ID)
	}
	if err == nil && r.Open() && !due.IsZero() {
		// A job that is under way will see what was just written.
		_, err = l.tx.exec(ctx, `
			INSERT INTO payonce.jobs (lane, kind, target_id, account_key, account, transaction_id, reference, due_at)
			SELECT ?0, ?1, ?2, ?3, ?4, ?5, ?6, ?7
			WHERE NOT EXISTS (SELECT FROM payonce.jobs WHERE state IN ('queued', 'running') AND lane = ?0 AND kind = ?1 AND target_id = ?2)`,
			LaneEvents, JobRefund, r.ID, r.AccountKey, r.Account, r.TransactionID, r.Reference, due)
	}
	return r, err
}

// Write is Save for a caller whose own job goes on looking after the refund.
func (l *LockedRefunds) Write(ctx context.Context, r Refund, now time.Time) (Refund, error) {
	was, _ := l.Find(func(old Refund) bool { return old.Number == r.Number })
	p, r := rules.Apply(l.Payment, r)
	if err := l.closeSettledCases(ctx, p, was, r, now); err != nil {
		return r, err
	}
	if err := l.writePayment(ctx, p, &r, now); err != nil {
		return r, err
	}
	if r == was {
		return r, nil
	}
	if err := l.tx.writeRefund(ctx, &r); err != nil {
		return r, err
	}
	l.Keep(r)
	if r.State != paytype.RefundDone || was.State == r.State {
		return r, nil
	}
	if r.AfterCredit {
		if err := l.tx.AddJob(ctx, Job{Subject: r.Subject, Kind: JobRefunded, TargetID: r.ID, DueAt: now}); err != nil {
			return r, err
		}
	}
	return r, l.tx.Log(ctx, Entry{Subject: r.Subject, At: now, Kind: paytype.EventRefund, Verdict: paytype.VerdictRefunded, Detail: r.Money().String()})
}

// writePayment also takes a dead payment's job away, or puts it back: that job is its case.
func (l *LockedRefunds) writePayment(ctx context.Context, p Payment, r *Refund, now time.Time) (err error) {
	was := l.Payment
	switch {
	case p == was:
		return nil
	case was.State == paytype.StateDead && p.State != was.State:
		r.SuspendedError, _, err = first[string](ctx, l.tx.raw(`DELETE FROM payonce.jobs WHERE `+deadSuccess+` RETURNING last_error`, p.ID))
	case p.State == paytype.StateDead && p.State != was.State:
		_, err = l.tx.exec(ctx, `
			WITH job AS (
				INSERT INTO payonce.jobs (kind, state, target_id, account_key, account, transaction_id, reference, last_error, due_at)
				VALUES ('success', 'dead', ?, ?, ?, ?, ?, ?, ?) RETURNING *
			), `+l.tx.openingDeadWork("job")+` SELECT`, p.ID, p.AccountKey, p.Account, p.TransactionID, p.Reference, r.SuspendedError, now)
	}
	if err != nil {
		return err
	}
	table := "payonce.payments"
	if l.archived {
		table = "payonce.archived_payments"
	}
	l.Payment = p
	_, err = l.tx.exec(ctx, `
		UPDATE `+table+` SET state = ?1, reason = ?2, waived = ?3, refunded = ?4, amount = ?5, currency = ?6, amount_unverified = ?7
		WHERE id = ?0`, p.ID, p.State, p.Reason, p.Waived, p.Refunded, p.Amount, p.Currency, p.AmountUnverified)
	if err != nil {
		return err
	}
	return l.tx.KeepCase(ctx, p)
}

func (tx *Tx) writeRefund(ctx context.Context, r *Refund) error {
	const changing = `state, key, ledger_id, kept, after_credit, actor, why, detail, calls, doubts, suspended, suspended_error,
		requested_at, refunded_at, request_keys`
	const values = `?0, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14`
	return tx.raw(`
		INSERT INTO payonce.refunds (`+changing+`, payment_id, number, account_key, source, outside, amount, currency, public_id)
		VALUES (`+values+`, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22)
		ON CONFLICT (payment_id, number) DO UPDATE SET (`+changing+`) = (`+values+`) RETURNING id`,
		r.State, r.Key, r.LedgerID, r.Kept, r.AfterCredit, r.Actor, r.Why, r.Detail, r.Calls, r.Doubts, r.Suspended, r.SuspendedError,
		r.RequestedAt, bun.NullTime{Time: r.RefundedAt}, r.RequestKeys,
		r.PaymentID, r.Number, r.AccountKey, r.Source, r.Outside, r.Amount, r.Currency, r.PublicID).Scan(ctx, &r.ID)
}

// ListedRefund is a refund's row on the provider's side.
type ListedRefund = rules.ListedRefund

// RefundListed completes or creates the refund that a row stands for, once for each
// row. It reports false, and changes nothing, if that is more than is left of the payment.
func (tx *Tx) RefundListed(ctx context.Context, payment Subject, row ListedRefund) (bool, error) {
	locked, err := tx.LockRefunds(ctx, payment)
	if err != nil {
		return false, err
	}
	r, fits := locked.Listed(row)
	if fits && !slices.Contains(locked.Refunds, r) {
		_, err = locked.Save(ctx, r, row.Now, row.Now)
	}
	return fits, err
}
