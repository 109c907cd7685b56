package reconcile

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/cases"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/paytype"
)

// rowKeys are the names under which a row may be known to us.
type rowKeys struct {
	Position                          int
	TransactionID, Receipt, Reference string

	// RefundID is the id of a row that goes out.
	RefundID string `json:",omitzero"`
}

const givenKeys = `json_to_recordset(@keys) k ("Position" int, "TransactionID" text, "Receipt" text, "Reference" text, "RefundID" text)`

// Ours returns what we have under each row's keys.
func (l Ledger) Ours(ctx context.Context, rows []rules.LedgerRow) ([]rules.Ours, error) {
	keys := make([]rowKeys, len(rows))
	for i, row := range rows {
		keys[i] = rowKeys{Position: i, Reference: row.Reference}
		keys[i].TransactionID, keys[i].Receipt = row.Keys()
		if row.Outgoing {
			keys[i].RefundID = row.ProviderID
		}
	}
	payments, err := pg.List[struct {
		Position int
		rules.Booked
	}](ctx, l.batch(len(keys), `
		SELECT "Position" AS position, p.*, (SELECT id FROM {rows} WHERE payment_id = p.id AND NOT outgoing) AS row_id,
			CASE WHEN "RefundID" IS NOT NULL THEN (
				SELECT amount FROM payonce.refunds WHERE payment_id = p.id AND ledger_id || '' = "RefundID" LIMIT 1) END AS row_refund
		FROM `+givenKeys+`, LATERAL (
			SELECT id, transaction_id, reference, receipt, status, state, reason, amount, currency, source, paid_at, personal,
				coalesce((SELECT fee FROM {rows} WHERE payment_id = p.id AND NOT outgoing), fee) AS fee
			FROM (
				SELECT * FROM `+tables.AllPayments+` p WHERE transaction_id = "TransactionID"
				UNION ALL
				SELECT * FROM `+tables.AllPayments+` p WHERE receipt = "Receipt" AND receipt <> '' AND transaction_id || '' <> "TransactionID"
			) p WHERE account_key || '' = @account_key AND status <> 'failed' OFFSET 0
		) p`, pg.Args{"keys": pg.JSON(keys)}))
	if err != nil {
		return nil, err
	}
	ours := make([]rules.Ours, len(rows))
	for _, p := range payments {
		ours[p.Position].Payments = append(ours[p.Position].Payments, p.Booked)
	}

	var inDoubt []rowKeys
	for i, k := range keys {
		if !ours[i].Settled() {
			inDoubt = append(inDoubt, k)
		}
	}
	if len(inDoubt) == 0 {
		return ours, nil
	}
	vouched, err := pg.List[struct {
		Position           int
		Declared, Notified bool
	}](ctx, l.batch(len(inDoubt), `
		SELECT "Position" AS position,
			coalesce((SELECT true FROM payonce.declarations WHERE transaction_id = "TransactionID" AND by_reference = '' AND account_key = @account_key),
				(SELECT true FROM payonce.declarations WHERE transaction_id = '' AND by_reference = "Reference" AND account_key = @account_key)) AS declared,
			(SELECT true FROM payonce.audit_log WHERE transaction_id = "TransactionID" AND transaction_id <> '' AND account_key || '' = @account_key
				AND kind = 'webhook' AND verdict IN ('hint', 'duplicate', 'stale') AND detail <> 'failed' LIMIT 1) AS notified
		FROM `+givenKeys, pg.Args{"keys": pg.JSON(inDoubt)}))
	for _, v := range vouched {
		ours[v.Position].Declared, ours[v.Position].Notified = v.Declared, v.Notified
	}
	return ours, err
}

// RowResult is what a row was found to be.
type RowResult struct {
	ID         int64
	Revision   int
	Outcome    rules.Outcome
	CaseKey    string
	Gave       rules.Details
	ImpliedFee int64
	PaymentID  int64     `json:",omitzero"`
	DueAt      time.Time `json:",omitzero"`
}

// Save keeps the results of rows that have not changed since they were read.
func (l Ledger) Save(ctx context.Context, results []RowResult) error {
	return l.q.Batch(len(results), `
		UPDATE `+l.table+` SET outcome = "Outcome", case_key = "CaseKey", payment_id = "PaymentID", due_at = "DueAt",
			gave = "Gave", implied_fee = "ImpliedFee", revision = revision + 1
		FROM json_to_recordset(@results) n ("ID" bigint, "Revision" int, "Outcome" text, "CaseKey" text, "PaymentID" bigint, "DueAt" timestamptz,
			"Gave" smallint, "ImpliedFee" bigint)
		WHERE id = ANY (ARRAY["ID"]) AND revision = "Revision"`, pg.Args{"results": pg.JSON(results)}).Run(ctx)
}

// insertPlaceholder shows a row that cannot be claimed as an unconfirmed payment, and returns its id.
func insertPlaceholder(ctx context.Context, tx *pg.Tx, p rules.Payment) (int64, error) {
	id, _, err := pg.First[int64](ctx, tx.Query(`
		WITH payment AS (
			INSERT INTO payonce.payments (account_key, account, transaction_id, reference, merchant, status, state, reason, source,
				amount, currency, fee, receipt, personal, paid_at, claimed_at, undeclared, test)
			VALUES (@account_key, @account, @transaction_id, @reference, @merchant, 'unconfirmed', 'unconfirmed', @reason, @source, @amount,
				@currency, @fee, @receipt, @personal, @paid_at, @claimed_at, 'hold', `+tables.TestAccount+`) RETURNING *
		) `+tables.NoteNewPayments+`payment RETURNING id`, pg.Fields(p)))
	if err != nil {
		return 0, err
	}
	p.ID, p.State = id, paytype.StateUnconfirmed
	return id, cases.FitPayment(ctx, tx, p)
}

// addPersonal gives a locked payment the payer and metadata of a webhook.
func addPersonal(ctx context.Context, tx *pg.Tx, paymentID int64, personal string) error {
	return tx.Query(`UPDATE payonce.payments SET personal = payonce.merge_personal(@personal, personal) WHERE id = @payment_id`,
		pg.Args{"payment_id": paymentID, "personal": personal}).Run(ctx)
}
