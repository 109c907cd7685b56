package refunds

import (
	"context"
	"fmt"
	"time"

	"github.com/payonce/payonce/sdk/internal/audit"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/jobs"
	"github.com/payonce/payonce/sdk/internal/orders"
	"github.com/payonce/payonce/sdk/internal/payments"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// Locked is a payment and its refunds, while it and its order are locked.
type Locked struct {
	rules.Refundable

	tx       *pg.Tx
	archived bool
}

// Lock locks a transaction's success, or else its latest outcome, in the
// archive too. It returns [paytype.ErrPaymentNotFound] if there is none.
func Lock(ctx context.Context, tx *pg.Tx, s rules.Subject) (*Locked, error) {
	l := &Locked{tx: tx}
	// The payment may move to or from the archive between two statements.
	for locked := false; !locked; {
		p, found, err := payments.Find(ctx, tx, rules.Subject{AccountKey: s.AccountKey, TransactionID: s.TransactionID})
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
	if l.Payment, err = payments.WithTwin(ctx, tx, l.Payment); err != nil {
		return nil, err
	}
	l.Refunds, err = payments.Refunds(ctx, tx, l.Payment)
	return l, err
}

const deadSuccess = `state = 'dead' AND kind = 'success' AND target_id = @id`

func (l *Locked) lock(ctx context.Context, p rules.Payment) (bool, error) {
	// Whoever retries or dismisses a dead payment locks its job first.
	if p.State == paytype.StateDead {
		if _, err := l.tx.Query(`SELECT FROM payonce.jobs WHERE `+deadSuccess+` FOR UPDATE`, pg.Args{"id": p.ID}).Exec(ctx); err != nil {
			return false, err
		}
	}
	live, found, err := orders.LockPayment(ctx, l.tx, p.ID, p.Subject)
	if l.archived = !found; found || err != nil {
		l.Payment = live.Order.Priced(live.Payment)
		return found, err
	}
	l.Payment, found, err = pg.First[rules.Payment](ctx, l.tx.Query(`SELECT `+tables.PaymentColumns+` FROM payonce.archived_payments WHERE id = @id FOR UPDATE`,
		pg.Args{"id": p.ID}))
	if found && l.Payment.Reference != "" {
		_, err = orders.Lock(ctx, l.tx, l.Payment.Merchant, l.Payment.Reference)
	}
	return found, err
}

// Save writes a refund, and all that follows from it for the payment, its case and
// the app. While the refund is open, it is next looked at at due, or never if that is zero.
func (l *Locked) Save(ctx context.Context, r rules.Refund, now, due time.Time) (rules.Refund, error) {
	was, _ := l.Find(func(old rules.Refund) bool { return old.Number == r.Number })
	r, err := l.Write(ctx, r, now)
	if err != nil {
		return r, err
	}
	if was.Open() {
		_, err = l.tx.Query(`
			DELETE FROM payonce.jobs WHERE id = ANY (ARRAY(SELECT id FROM payonce.jobs
				WHERE state IN ('waiting', 'dead') AND lane = @lane_events AND kind = @job_refund AND target_id = @id FOR UPDATE SKIP LOCKED))`,
			pg.Args{"lane_events": jobs.LaneEvents, "job_refund": jobs.KindRefund, "id": r.ID}).Exec(ctx)
	}
	if err == nil && r.Open() && !due.IsZero() {
		// A job that is under way will see what was just written.
		_, err = l.tx.Query(`
			INSERT INTO payonce.jobs (lane, kind, target_id, account_key, account, transaction_id, reference, due_at)
			SELECT @lane, @kind, @id, @account_key, @account, @transaction_id, @reference, @due
			WHERE NOT EXISTS (SELECT FROM payonce.jobs WHERE state IN ('queued', 'running') AND lane = @lane AND kind = @kind AND target_id = @id)`,
			pg.Args{"lane": jobs.LaneEvents, "kind": jobs.KindRefund, "due": due}, pg.Fields(r)).Exec(ctx)
	}
	return r, err
}

// Write is Save for a caller whose own job goes on looking after the refund.
func (l *Locked) Write(ctx context.Context, r rules.Refund, now time.Time) (rules.Refund, error) {
	was, _ := l.Find(func(old rules.Refund) bool { return old.Number == r.Number })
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
	if err := writeRefund(ctx, l.tx, &r); err != nil {
		return r, err
	}
	l.Keep(r)
	if r.State != paytype.RefundDone || was.State == r.State {
		return r, nil
	}
	if err := payments.RematchRefunds(ctx, l.tx, p); err != nil {
		return r, err
	}
	if p.Part {
		order, err := orders.Lock(ctx, l.tx, p.Merchant, p.Reference)
		if err == nil {
			err = orders.FitUnfinished(ctx, l.tx, order)
		}
		if err != nil {
			return r, err
		}
	}
	if r.AfterCredit {
		if err := jobs.Add(ctx, l.tx, jobs.Job{Subject: r.Subject, Kind: jobs.KindRefunded, TargetID: r.ID, DueAt: now}); err != nil {
			return r, err
		}
	}
	return r, audit.Log(ctx, l.tx, audit.Entry{Subject: r.Subject, At: now, Kind: paytype.EventRefund, Verdict: paytype.VerdictRefunded, Detail: r.Money().String()})
}

// writePayment also takes a dead payment's job away, or puts it back: that job is its case.
func (l *Locked) writePayment(ctx context.Context, p rules.Payment, r *rules.Refund, now time.Time) (err error) {
	was := l.Payment
	switch {
	case p == was:
		return nil
	case was.State == paytype.StateDead && p.State != was.State:
		r.SuspendedError, _, err = pg.First[string](ctx, l.tx.Query(`DELETE FROM payonce.jobs WHERE `+deadSuccess+` RETURNING last_error`,
			pg.Args{"id": p.ID}))
	case p.State == paytype.StateDead && p.State != was.State:
		_, err = l.tx.Query(`
			WITH job AS (
				INSERT INTO payonce.jobs (kind, state, target_id, account_key, account, transaction_id, reference, last_error, due_at)
				VALUES ('success', 'dead', @id, @account_key, @account, @transaction_id, @reference, @last_error, @now) RETURNING *
			), `+cases.OpeningDeadWork("job")+` SELECT`, pg.Args{"last_error": r.SuspendedError, "now": now}, pg.Fields(p)).Exec(ctx)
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
		UPDATE `+table+` SET state = @state, reason = @reason, waived = @waived, refunded = @refunded, amount = @amount, currency = @currency,
			amount_unverified = @amount_unverified
		WHERE id = @id`, pg.Fields(p)).Exec(ctx)
	if err != nil {
		return err
	}
	return cases.FitPayment(ctx, l.tx, p)
}

func writeRefund(ctx context.Context, tx *pg.Tx, r *rules.Refund) error {
	const changing = `state, key, ledger_id, kept, after_credit, actor, why, detail, calls, doubts, suspended, suspended_error,
		requested_at, refunded_at, request_keys`
	const values = `@state, @key, @ledger_id, @kept, @after_credit, @actor, @why, @detail, @calls, @doubts, @suspended, @suspended_error,
		@requested_at, @refunded_at, @request_keys`
	return tx.Query(`
		INSERT INTO payonce.refunds (`+changing+`, payment_id, number, account_key, source, outside, amount, currency, public_id)
		VALUES (`+values+`, @payment_id, @number, @account_key, @source, @outside, @amount, @currency, @public_id)
		ON CONFLICT (payment_id, number) DO UPDATE SET (`+changing+`) = (`+values+`) RETURNING id`,
		pg.Args{"refunded_at": pg.OrNull(r.RefundedAt)}, pg.Fields(r)).Scan(ctx, &r.ID)
}
