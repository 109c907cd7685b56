package reconcile

import (
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// PaymentDetails is what a row adds to its payment.
type PaymentDetails struct {
	PaymentID int64
	Fee       *int64
	PaidAt    time.Time `json:",omitzero"`
	Personal  string
}

// payerDetails names the fields of a payer.
func payerDetails(p *paytype.Payer) map[rules.Details]*string {
	return map[rules.Details]*string{rules.DetailName: &p.Name, rules.DetailPhone: &p.Phone, rules.DetailEmail: &p.Email}
}

// lacking returns the details that a row has and its payment has not.
func (f finding) lacking() (lacks rules.Details) {
	if f.Payment.PaidAt.IsZero() {
		lacks = rules.DetailTime
	}
	if f.row.Personal == "" {
		return lacks
	}
	theirs, ours := payer(f.row), payer(rules.LedgerRow{Personal: f.Payment.Personal})
	known := payerDetails(&ours)
	for detail, value := range payerDetails(&theirs) {
		if *value != "" && *known[detail] == "" {
			lacks |= detail
		}
	}
	return lacks
}

// addDetails gives payments their fee and, where they lack it, their time and payer. Each
// row remembers what it gave. It returns the payments that a handler has locked.
func addDetails(ctx context.Context, tx *pg.Tx, found []finding) (map[int64]bool, error) {
	var details []PaymentDetails
	busy := map[int64]bool{}
	for i, f := range found {
		if f.row.Outgoing || f.Payment.ID == 0 {
			continue
		}
		// On another amount, the fee is in doubt too.
		if f.Outcome != rules.RowMatched && f.Outcome != rules.RowFits && f.Outcome != rules.RowHeld {
			continue
		}
		found[i].row.Gave |= f.lacking()
		given := PaymentDetails{PaymentID: f.Payment.ID, Fee: f.row.Fee, Personal: f.row.Personal}
		if found[i].row.Gave&rules.DetailTime != 0 || f.Payment.FromRow() {
			given.PaidAt = f.row.At
		}
		if given.Fee != nil || given.Personal != "" || !given.PaidAt.IsZero() {
			details, busy[f.Payment.ID] = append(details, given), true
		}
	}
	if len(details) == 0 {
		return busy, nil
	}
	done, err := saveDetails(ctx, tx, details)
	for _, id := range done {
		delete(busy, id)
	}
	return busy, err
}

// saveDetails returns the ids of the payments that it found and no handler has locked.
func saveDetails(ctx context.Context, tx *pg.Tx, details []PaymentDetails) ([]int64, error) {
	update := func(table string) string {
		return `UPDATE ` + table + ` p SET fee = coalesce("Fee", fee), paid_at = coalesce("PaidAt", paid_at), personal = payonce.merge_personal(personal, "Personal")
			FROM given, LATERAL (SELECT id FROM ` + table + ` WHERE id = "PaymentID" FOR NO KEY UPDATE SKIP LOCKED) free
			WHERE p.id = ANY (ARRAY[free.id]) RETURNING p.id`
	}
	return pg.List[int64](ctx, tx.Batch(len(details), `
		WITH given AS (SELECT * FROM `+givenDetails+`),
			live AS (`+update("payonce.payments")+`), archived AS (`+update("payonce.archived_payments")+`)
		SELECT id FROM live UNION ALL SELECT id FROM archived`, pg.Args{"details": pg.JSON(details)}))
}

const givenDetails = `json_to_recordset(@details) n ("PaymentID" bigint, "Fee" bigint, "PaidAt" timestamptz, "Personal" text)`

// withoutDetails returns a row's payment as it was before the row.
func (f finding) withoutDetails() PaymentDetails {
	bare := PaymentDetails{PaymentID: f.Payment.ID, PaidAt: f.Payment.PaidAt, Personal: f.Payment.Personal}
	if f.row.Gave&rules.DetailTime != 0 {
		bare.PaidAt = time.Time{}
	}
	if f.row.Gave&^rules.DetailTime != 0 {
		ours, metadata := claim.Personal(rules.Payment{Personal: f.Payment.Personal})
		for detail, value := range payerDetails(&ours) {
			if f.row.Gave&detail != 0 {
				*value = ""
			}
		}
		bare.Personal = claim.New(paytype.Transaction{Payer: ours, Metadata: metadata}, claim.Stamp{}, "").Personal
	}
	return bare
}

// replaceDetails is saveDetails for taking them away, so it waits for handlers. A purge is not undone.
func replaceDetails(ctx context.Context, tx *pg.Tx, details []PaymentDetails) error {
	update := func(table string) string {
		return `UPDATE ` + table + ` SET fee = "Fee", paid_at = "PaidAt", personal = CASE personal WHEN '' THEN '' ELSE "Personal" END
			FROM given WHERE id = ANY (ARRAY["PaymentID"])`
	}
	return tx.Query(`WITH given AS (SELECT * FROM `+givenDetails+`), live AS (`+update("payonce.payments")+`) `+update("payonce.archived_payments"),
		pg.Args{"details": pg.JSON(details)}).Run(ctx)
}
