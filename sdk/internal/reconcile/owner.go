package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/tables"
	"github.com/payonce/payonce/sdk/internal/valid"
)

// checkLayout refuses a file that another provider has written. What is unknown refuses nothing.
func (r *run) checkLayout() error {
	if at := r.account.Aggregator; at != "" && len(r.File.Aggregators) > 0 && !slices.Contains(r.File.Aggregators, at) {
		return valid.Error("the statement", fmt.Sprintf("has the layout %s, which is from %s, and account %q is at %s: choose the account that it is for",
			r.File.Layout, strings.Join(r.File.Aggregators, " or "), r.account.Name, at))
	}
	return nil
}

// ownerCheck refuses a statement whose ids we have on another account. A merchant's
// accounts may share a wallet, and another's statement may be the one that was misfiled,
// so those count only against a file that has no id of this account.
type ownerCheck struct {
	*run
	batch []ownedRow

	ours    bool
	suspect error
}

type ownedRow struct {
	ProviderID, TransactionID, Receipt string
	Gross                              int64
	Outgoing                           bool
}

func (c *ownerCheck) add(ctx context.Context, row rules.LedgerRow) error {
	owned := ownedRow{ProviderID: row.ProviderID, Gross: row.Gross, Outgoing: row.Outgoing}
	owned.TransactionID, owned.Receipt = row.Keys()
	if c.batch = append(c.batch, owned); len(c.batch) < batchSize {
		return nil
	}
	return c.flush(ctx)
}

func (c *ownerCheck) conclude(ctx context.Context) error {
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

func (c *ownerCheck) flush(ctx context.Context) error {
	var owners []owner
	err := c.within(ctx, func(_ *pg.Tx, ledger Ledger) (err error) {
		owners, err = ledger.owners(ctx, c.batch)
		return err
	})
	c.batch = c.batch[:0]
	for _, o := range owners {
		switch {
		case o.Key == c.account.Key:
			c.ours = true
		case o.Merchant == c.account.Merchant:
			c.suspect = c.refusal(o, fmt.Sprintf("account %q", o.Name))
		case o.Paid:
			return c.refusal(o, "another merchant's account")
		default:
			c.suspect = c.refusal(o, "another merchant's account")
		}
	}
	return err
}

func (c *ownerCheck) refusal(o owner, whose string) error {
	cure := "choose the account that it is for"
	if !o.Paid {
		cure += ", or remove the statement that was kept there"
	}
	return valid.Error("the statement", fmt.Sprintf("has the id %.60q, which is on record for %s and not for %q: %s", o.ProviderID, whose, c.account.Name, cure))
}

// owners returns who has each row's id, this account for choice. Some providers let
// the shop choose ids, so another's payment must have the amount too.
func (l Ledger) owners(ctx context.Context, rows []ownedRow) ([]owner, error) {
	return pg.List[owner](ctx, l.query(`
		SELECT DISTINCT ON (key, paid) "ProviderID" AS provider_id, key, name, merchant, paid
		FROM json_to_recordset(@rows) n ("ProviderID" text, "TransactionID" text, "Receipt" text, "Gross" bigint, "Outgoing" bool), LATERAL (
			SELECT * FROM (
				SELECT account_key, amount, true AS paid FROM `+tables.AllPayments+` p WHERE transaction_id = "TransactionID" AND status || '' = 'succeeded'
				UNION ALL SELECT account_key, amount, true FROM `+tables.AllPayments+` p WHERE receipt = "Receipt" AND receipt <> '' AND status || '' = 'succeeded'
				UNION ALL SELECT account_key, gross, false FROM {rows} WHERE provider_id = "ProviderID" AND outgoing = "Outgoing"
			) known WHERE account_key = @account_key OR amount = "Gross" OR "Outgoing"
			ORDER BY paid DESC, account_key <> @account_key LIMIT 1
		) known, LATERAL (SELECT key, name, merchant FROM payonce.accounts WHERE key = account_key LIMIT 1) a`, pg.Args{"rows": pg.JSON(rows)}))
}
