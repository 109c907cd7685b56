package reconcile

import (
	"cmp"
	"context"
	"time"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// keptRow is a success as a kept statement has it.
type keptRow struct {
	rules.LedgerRow
	StatementID, StatementName string
}

// checkConflicts refuses rows that would move a figure which a kept statement has given.
// Nothing tells which of two files is right, and the earlier one's month may be closed.
func (l Ledger) checkConflicts(ctx context.Context, rows []rules.LedgerRow, zone *time.Location) error {
	successes := make(map[rowKey]rules.LedgerRow, len(rows))
	keys := make([]ownedRow, 0, len(rows))
	for _, row := range rows {
		if row.Status == paytype.StatusSucceeded {
			successes[rowKey{row.ProviderID, row.Outgoing}] = row
			keys = append(keys, ownedRow{ProviderID: row.ProviderID, Outgoing: row.Outgoing})
		}
	}
	// Files from before schema 3 have no digest, and a fee that was not read is 0 in them.
	kept, err := pg.List[keptRow](ctx, l.query(`
		SELECT provider_id, outgoing, kind, gross, currency, at, CASE WHEN sha256 <> '' OR fee <> 0 THEN fee END AS fee, statement_id, statement_name
		FROM `+givenRows+`, LATERAL (
			SELECT * FROM payonce.statement_rows WHERE provider_id = "ProviderID" AND outgoing = "Outgoing" AND account_key || '' = @account_key OFFSET 0
		) said, LATERAL (SELECT id AS statement_id, name AS statement_name, sha256 FROM payonce.statements WHERE number = statement LIMIT 1) s
		WHERE status = 'succeeded'`, pg.Args{"rows": pg.JSON(keys)}))
	if err != nil {
		return err
	}
	for _, k := range kept {
		if err := k.conflict(successes[rowKey{k.ProviderID, k.Outgoing}], zone); err != nil {
			return err
		}
	}
	return nil
}

// conflict lets a payment's amount be corrected, with its fee: if ours is another, that is a case.
func (k keptRow) conflict(row rules.LedgerRow, zone *time.Location) error {
	statement := k.StatementID
	if k.StatementName != "" {
		statement += " (" + k.StatementName + ")"
	}
	moment := func(r rules.LedgerRow) string { return r.At.In(zone).Format("2006-01-02 15:04") }
	fee := func(r rules.LedgerRow) string { return paytype.Money{Minor: *r.Fee, Currency: r.Currency}.String() }
	sameAmount := gross(row) == gross(k.LedgerRow)
	switch {
	case k.Kind != row.Kind && k.Kind != paytype.LedgerUnknown:
		return refuse(otherType, row.ProviderID, statement)
	case row.At.Sub(k.At).Abs() > rules.ClockGap, !rules.WholeDays(k.At, k.At, zone).Has(row.At):
		return refuse(otherTime, row.ProviderID, moment(row), moment(k.LedgerRow), statement)
	case k.Kind == paytype.LedgerRefund && !sameAmount:
		return refuse(otherRefund, row.ProviderID, gross(row).String(), gross(k.LedgerRow).String(), statement)
	case sameAmount && k.Fee != nil && *cmp.Or(row.Fee, k.Fee) != *k.Fee:
		return refuse(otherFee, row.ProviderID, fee(row), fee(k.LedgerRow), statement)
	default:
		return nil
	}
}
