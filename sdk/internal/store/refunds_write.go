package store

import (
	"context"
	"fmt"
	"slices"
	"time"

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

const deadSuccess = `state = 'dead' AND kind = 'success' AND target_id = @id`

func (l *LockedRefunds) lock(ctx context.Context, p Payment) (bool, error) {
	// Whoever retries or dismisses a dead payment locks its job first.
	if p.State == paytype.StateDead {
		if _, err := l.tx.Query(`SELECT FROM payonce.jobs WHERE `+deadSuccess+` FOR UPDATE`, Args{"id": p.ID}).Exec(ctx); err != nil {
			return false, err
		}
	}
	live, found, err := l.tx.LockPayment(ctx, p.ID, p.Subject)
	if l.archived = !found; found || err != nil {
		l.Payment = live.Order.Priced(live.Payment)
		return found, err
	}
	l.Payment, found, err = First[Payment](ctx, l.tx.Query(`SELECT `+paymentColumns+` FROM payonce.archived_payments WHERE id = @id FOR UPDATE`,
		Args{"id": p.ID}))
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
		_, err = l.tx.Query(`
			DELETE FROM payonce.jobs WHERE id = ANY (ARRAY(SELECT id FROM payonce.jobs
				WHERE state IN ('waiting', 'dead') AND lane = @lane_events AND kind = @job_refund AND target_id = @id FOR UPDATE SKIP LOCKED))`,
			Args{"lane_events": LaneEvents, "job_refund": JobRefund, "id": r.ID}).Exec(ctx)
	}
	if err == nil && r.Open() && !due.IsZero() {
		// A job that is under way will see what was just written.
		_, err = l.tx.Query(`
			INSERT INTO payonce.jobs (lane, kind, target_id, account_key, account, transaction_id, reference, due_at)
			SELECT @lane, @kind, @id, @account_key, @account, @transaction_id, @reference, @due
			WHERE NOT EXISTS (SELECT FROM payonce.jobs WHERE state IN ('queued', 'running') AND lane = @lane AND kind = @kind AND target_id = @id)`,
			Args{"lane": LaneEvents, "kind": JobRefund, "due": due}, Fields(r)).Exec(ctx)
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
		r.SuspendedError, _, err = First[string](ctx, l.tx.Query(`DELETE FROM payonce.jobs WHERE `+deadSuccess+` RETURNING last_error`,
			Args{"id": p.ID}))
	case p.State == paytype.StateDead && p.State != was.State:
		_, err = l.tx.Query(`
			WITH job AS (
				INSERT INTO payonce.jobs (kind, state, target_id, account_key, account, transaction_id, reference, last_error, due_at)
				VALUES ('success', 'dead', @id, @account_key, @account, @transaction_id, @reference, @last_error, @now) RETURNING *
			), `+openingDeadWork("job")+` SELECT`, Args{"last_error": r.SuspendedError, "now": now}, Fields(p)).Exec(ctx)
	}
	if err != nil {
		return err
	}
	table := "payonce.payments"
	if l.archived {
		table = "payonce.archived_payments"
	}
	l.Payment = p
	_, err = l.tx.Query(`
		UPDATE `+table+` SET state = @state, reason = @reason, waived = @waived, refunded = @refunded, amount = @amount, currency = @currency, amount_unverified = @amount_unverified
		WHERE id = @id`, Fields(p)).Exec(ctx)
	if err != nil {
		return err
	}
	return l.tx.KeepCase(ctx, p)
}

func (tx *Tx) writeRefund(ctx context.Context, r *Refund) error {
	const changing = `state, key, ledger_id, kept, after_credit, actor, why, detail, calls, doubts, suspended, suspended_error,
		requested_at, refunded_at, request_keys`
	const values = `@state, @key, @ledger_id, @kept, @after_credit, @actor, @why, @detail, @calls, @doubts, @suspended, @suspended_error,
		@requested_at, @refunded_at, @request_keys`
	return tx.Query(`
		INSERT INTO payonce.refunds (`+changing+`, payment_id, number, account_key, source, outside, amount, currency, public_id)
		VALUES (`+values+`, @payment_id, @number, @account_key, @source, @outside, @amount, @currency, @public_id)
		ON CONFLICT (payment_id, number) DO UPDATE SET (`+changing+`) = (`+values+`) RETURNING id`,
		Args{"refunded_at": OrNull(r.RefundedAt)}, Fields(r)).Scan(ctx, &r.ID)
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
