package sdk

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/refunds"
	"github.com/payonce/payonce/sdk/internal/rules"
)

// RefundListed stands for the reading of a refund's row.
func (c *Client) RefundListed(ctx context.Context, accountKey, transactionID, rowID string, gross Money) (fits bool, err error) {
	err = c.general.InTx(ctx, func(tx *pg.Tx) error {
		row := rules.ListedRefund{RowID: rowID, Gross: gross, At: c.env.Now(), Now: c.env.Now()}
		_, reason, err := refunds.Listed(ctx, tx, rules.Subject{AccountKey: accountKey, TransactionID: transactionID}, row)
		fits = reason == ""
		return err
	})
	return fits, err
}
