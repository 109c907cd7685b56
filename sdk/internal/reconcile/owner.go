package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
)

// checkLayout refuses a file that another provider has written. What is unknown refuses nothing.
func (r *run) checkLayout() error {
	if at := r.account.Aggregator; at != "" && len(r.File.Aggregators) > 0 && !slices.Contains(r.File.Aggregators, at) {
		return refuse(otherLayout, r.File.Layout, strings.Join(r.File.Aggregators, ", "), r.account.Name, at)
	}
	return nil
}

// rowCheck refuses a statement whose ids we have on another account. A merchant's
// accounts may share a wallet, and another's statement may be the one that was misfiled,
// so those count only against a file that has no id of this account. It also looks for
// conflicts with the account's own statements.
type rowCheck struct {
	*run
	batch []rules.LedgerRow

	ours    bool
	suspect error
}

type ownedRow struct {
	ProviderID, TransactionID, Receipt string
	Gross                              int64
	Outgoing                           bool
}

func (c *rowCheck) add(ctx context.Context, row rules.LedgerRow) error {
	if c.batch = append(c.batch, row); len(c.batch) < batchSize {
		return nil
	}
	return c.flush(ctx)
}

func (c *rowCheck) conclude(ctx context.Context) error {
	if err := c.flush(ctx); err != nil || c.ours {
		return err
	}
	return c.suspect
}

// owner is an account that has a row's id: on a payment, or else only on a row.
type owner struct {
	ProviderID, Key, Name, Merchant string
	Paid                            bool
}

func (c *rowCheck) flush(ctx context.Context) error {
	var owners []owner
	err := c.within(ctx, func(_ *pg.Tx, ledger Ledger) (err error) {
		if owners, err = ledger.owners(ctx, c.batch); err != nil {
			return err
		}
		return ledger.checkConflicts(ctx, c.batch, c.Period.Since.Location())
	})
	c.batch = c.batch[:0]
	for _, o := range owners {
		switch {
		case o.Key == c.account.Key:
			c.ours = true
		case o.Merchant == c.account.Merchant && o.Paid:
			c.suspect = refuse(otherAccount, o.ProviderID, c.account.Name, o.Name)
		case o.Merchant == c.account.Merchant:
			c.suspect = refuse(keptOnAccount, o.ProviderID, c.account.Name, o.Name)
		case o.Paid:
			return refuse(otherMerchant, o.ProviderID, c.account.Name)
		default:
			c.suspect = refuse(keptByMerchant, o.ProviderID, c.account.Name)
		}
	}
	return err
}

// owners returns who has each row's id, this account for choice. Some providers let
// the shop choose ids, so another's payment must have the amount too. A payment on a
// person's word proves nothing: it may come from a file that was kept on the wrong account.
func (l Ledger) owners(ctx context.Context, batch []rules.LedgerRow) ([]owner, error) {
	rows := make([]ownedRow, len(batch))
	for i, row := range batch {
		rows[i] = ownedRow{ProviderID: row.ProviderID, Gross: row.Gross, Outgoing: row.Outgoing}
		rows[i].TransactionID, rows[i].Receipt = row.Keys()
	}
	const confirmed = `status || '' = 'succeeded' AND source <> 'person'`
	return pg.List[owner](ctx, l.query(`
		SELECT DISTINCT ON (key, paid) "ProviderID" AS provider_id, key, name, merchant, paid
		FROM json_to_recordset(@rows) n ("ProviderID" text, "TransactionID" text, "Receipt" text, "Gross" bigint, "Outgoing" bool), LATERAL (
			SELECT * FROM (
				SELECT account_key, amount, true AS paid FROM `+tables.AllPayments+` p WHERE transaction_id = "TransactionID" AND `+confirmed+`
				UNION ALL SELECT account_key, amount, true FROM `+tables.AllPayments+` p WHERE receipt = "Receipt" AND receipt <> '' AND `+confirmed+`
				UNION ALL SELECT account_key, gross, false FROM {rows} WHERE provider_id = "ProviderID" AND outgoing = "Outgoing"
			) known WHERE account_key = @account_key OR amount = "Gross" OR "Outgoing"
			ORDER BY paid DESC, account_key <> @account_key LIMIT 1
		) known, LATERAL (SELECT key, name, merchant FROM payonce.accounts WHERE key = account_key LIMIT 1) a`, pg.Args{"rows": pg.JSON(rows)}))
}
