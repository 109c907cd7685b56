package decisions

import (
	"context"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

const adoptionBatch = 256

// PastPayment is a success that the app credited before it adopted payonce.
type PastPayment struct {
	// Account is its name.
	Account string
	paytype.Transaction
}

// Adopt records past payments as credited, and returns how many were not settled before.
func (d Desk) Adopt(ctx context.Context, payments []PastPayment) (int, error) {
	named := make(map[string]accounts.Account)
	for i, p := range payments {
		if _, loaded := named[p.Account]; loaded {
			continue
		}
		account, err := d.Accounts.Named(ctx, p.Account)
		if err != nil {
			return 0, fmt.Errorf("past payment %d: %w", i, err)
		}
		named[p.Account] = account
	}
	var marked int
	for batch := range slices.Chunk(payments, adoptionBatch) {
		n, err := d.adoptBatch(ctx, batch, named)
		if err != nil {
			return marked, fmt.Errorf("mark payments settled: %w", err)
		}
		marked += n
	}
	return marked, nil
}

func (d Desk) adoptBatch(ctx context.Context, payments []PastPayment, named map[string]accounts.Account) (int, error) {
	var notices []*claim.Notice
	var orders []paidOrder
	for _, p := range payments {
		account := named[p.Account]
		subject := account.Subject(p.Ref)
		orders = append(orders, paidOrder{Subject: subject, Merchant: account.Merchant})
		if p.TransactionID == "" {
			continue
		}
		made := claim.New(p.Transaction, account.Stamp(), paytype.SourceImport)
		made.State = paytype.StateCredited
		notices = append(notices, &claim.Notice{
			Claim: made, Unlogged: true, Entry: d.Entry(subject, paytype.EventPayment, "", "settled before payonce was adopted"),
		})
	}

	// Each step is safe to repeat. One transaction would make the receiver wait on
	// these claims while it waits for a handler's lock.
	verdicts, err := claim.Record(ctx, d.Pool, notices)
	if err != nil {
		return 0, err
	}
	adopted, err := adoptWaitingPayments(ctx, d.Pool, orders)
	if err != nil {
		return 0, err
	}
	if err := d.countParts(ctx, orders); err != nil {
		return 0, err
	}
	marked, err := markOrdersPaid(ctx, d.Pool, orders)
	for _, verdict := range verdicts {
		if verdict == paytype.VerdictAccepted {
			marked++
		}
	}
	return marked + adopted, err
}

// paidOrder is an order and, if known, the transaction that paid it.
type paidOrder struct {
	rules.Subject
	Merchant string
}

// adoptWaitingPayments marks successes that no handler has credited yet as
// credited before payonce was adopted, and returns how many there were.
func adoptWaitingPayments(ctx context.Context, q pg.DB, orders []paidOrder) (int, error) {
	adopted, _, err := pg.First[int](ctx, q.Query(`
		WITH adopted AS (
			UPDATE payonce.payments p
			SET state = 'credited', reason = '', source = 'import', reference = coalesce(nullif(o.reference, ''), p.reference)
			FROM unnest(@references::text[], @account_keys::text[], @transaction_ids::text[]) AS o (reference, account_key, transaction_id)
			WHERE p.transaction_id = o.transaction_id AND p.account_key = o.account_key AND p.state IN ('received', 'held', 'dead')
			RETURNING p.id
		), needless AS (
			DELETE FROM payonce.jobs WHERE state = 'dead' AND kind = 'success' AND target_id IN (SELECT id FROM adopted)
		), `+cases.EndingOfPayments(`TABLE adopted`)+`
		SELECT count(*) FROM adopted`, pg.Args{
		"references":      pg.Column(orders, func(o paidOrder) string { return o.Reference }),
		"account_keys":    pg.Column(orders, func(o paidOrder) string { return o.AccountKey }),
		"transaction_ids": pg.Column(orders, func(o paidOrder) string { return o.TransactionID }),
	}))
	return adopted, err
}

// markOrdersPaid marks orders that were paid before payonce was adopted, and
// returns how many of those without a transaction id were not marked yet.
func markOrdersPaid(ctx context.Context, q pg.DB, orders []paidOrder) (int, error) {
	// A transaction that the SDK claimed itself marks its order when it is credited, and so does a last part.
	marked, _, err := pg.First[int](ctx, q.Query(`
		WITH marked AS (
			INSERT INTO payonce.orders (reference, merchant, paid, paid_by)
			SELECT DISTINCT ON (1, 2) o.reference, o.merchant, true, coalesce(p.id, 0)
			FROM unnest(@references::text[], @merchants::text[], @account_keys::text[], @transaction_ids::text[]) AS o (reference, merchant,
				account_key, transaction_id)
			LEFT JOIN payonce.payments p ON p.transaction_id = o.transaction_id AND p.account_key = o.account_key AND p.source = 'import'
			WHERE o.reference <> '' AND (o.transaction_id = '' OR NOT p.part)
			ORDER BY 1, 2, p.id
			ON CONFLICT (reference, merchant) DO UPDATE SET paid = true, paid_by = excluded.paid_by WHERE NOT orders.paid
			RETURNING paid_by
		)
		SELECT count(*) FROM marked WHERE paid_by = 0`, pg.Args{
		"references":      pg.Column(orders, func(o paidOrder) string { return o.Reference }),
		"merchants":       pg.Column(orders, func(o paidOrder) string { return o.Merchant }),
		"account_keys":    pg.Column(orders, func(o paidOrder) string { return o.AccountKey }),
		"transaction_ids": pg.Column(orders, func(o paidOrder) string { return o.TransactionID }),
	}))
	return marked, err
}
