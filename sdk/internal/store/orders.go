package store

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/rules"
)

// Order is what is stored about one order.
type Order = rules.Order

// OrderOf returns the reference of the order that a transaction belongs to.
func (q Queries) OrderOf(ctx context.Context, merchant string, s Subject) (string, error) {
	reference, _, err := first[string](ctx, q.raw(`SELECT reference FROM payonce.order_of(?, ?, ?, ?)`,
		s.AccountKey, s.TransactionID, merchant, s.Reference))
	return reference, err
}

// Order reads an order. Under its lock, only new claims can change the result.
func (q Queries) Order(ctx context.Context, merchant, reference string) (Order, error) {
	o := Order{Merchant: merchant, Reference: reference}
	if reference == "" {
		return o, nil
	}
	var err error
	if o.Attempts, err = list[Declaration](ctx, q.hot(`
		SELECT `+declarationColumns+` FROM payonce.attempts_of(?, ?) ORDER BY id`, merchant, reference)); err != nil {
		return o, err
	}
	// Until a worker has seen it, a payment carries the provider's reference, or none.
	ids, references := o.Names()
	if o.Payments, err = list[Payment](ctx, q.hot(`
		SELECT `+paymentColumns+` FROM payonce.payments_of(?, ?, ?, ?) p WHERE `+notSuperseded+` ORDER BY id`,
		merchant, reference, array(ids), array(references))); err != nil {
		return o, err
	}
	err = q.hot(`
		SELECT bool_or(mark = 'paid') IS TRUE, coalesce(max(payment_id), 0), bool_or(mark = 'expired') IS TRUE
		FROM payonce.order_marks WHERE reference = ? AND merchant = ?`, reference, merchant).Scan(ctx, &o.MarkedPaid, &o.PaidBy, &o.MarkedExpired)
	return o, err
}

// LockOrder waits for the order's lock, and then reads it.
func (tx *Tx) LockOrder(ctx context.Context, merchant, reference string) (Order, error) {
	if err := tx.lockOrder(ctx, merchant, reference); err != nil {
		return Order{}, err
	}
	return tx.Order(ctx, merchant, reference)
}

// LockDossier is [Tx.LockOrder] for all that says whether money came: the status
// is exact only where it is paid or attention. Every checkout waits for it twice, so
// it leaves out checks, answers and cases, unless a webhook is unreadable.
//
// A handler holds its order's lock for as long as it runs. So if the lock is taken,
// refuse first sees the order as it stands, and its error saves the wait.
func (tx *Tx) LockDossier(ctx context.Context, of DossierQuery, refuse func(Dossier) error) (Dossier, error) {
	locked, _, err := first[bool](ctx, tx.hot(`SELECT pg_try_advisory_xact_lock(payonce.order_lock(?, ?))`, of.Merchant, of.Reference))
	if err != nil {
		return Dossier{}, err
	}
	d, err := tx.briefDossier(ctx, of)
	if err != nil || locked {
		return d, err
	}
	if err := refuse(d); err != nil {
		return d, err
	}
	if err := tx.lockOrder(ctx, of.Merchant, of.Reference); err != nil {
		return d, err
	}
	return tx.briefDossier(ctx, of)
}

func (tx *Tx) briefDossier(ctx context.Context, of DossierQuery) (d Dossier, err error) {
	_, unreadable, err := first[bool](ctx, tx.hot(`
		SELECT true FROM (SELECT account_key FROM payonce.audit_log WHERE open OFFSET 0) e
		WHERE account_key IN (SELECT key FROM payonce.accounts WHERE merchant = ?) LIMIT 1`, of.Merchant))
	if err != nil {
		return d, err
	}
	if unreadable {
		return tx.Dossier(ctx, of)
	}
	if d.Order, err = tx.Order(ctx, of.Merchant, of.Reference); err != nil {
		return d, err
	}
	if len(d.Payments) > 0 {
		err = tx.readOutlook(ctx, &d)
	}
	return d, err
}

func (tx *Tx) lockOrder(ctx context.Context, merchant, reference string) error {
	_, err := tx.exec(ctx, `SELECT payonce.lock_order(?, ?)`, merchant, reference)
	return err
}

// MarkExpired records that the app was told of a locked order's expiry.
func (tx *Tx) MarkExpired(ctx context.Context, o Order) error {
	_, err := tx.exec(ctx, `INSERT INTO payonce.order_marks (reference, merchant, mark) VALUES (?, ?, 'expired')`, o.Reference, o.Merchant)
	return err
}
