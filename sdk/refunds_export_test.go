package sdk

import (
	"context"

	"github.com/payonce/payonce/sdk/internal/store"
)

// RefundListed stands for the reading of a refund's row.
func (c *Client) RefundListed(ctx context.Context, accountKey, transactionID, rowID string, gross Money) (fits bool, err error) {
	err = c.general.InTx(ctx, func(tx *store.Tx) error {
		row := store.ListedRefund{RowID: rowID, Gross: gross, At: c.env.Now(), Now: c.env.Now()}
		fits, err = tx.RefundListed(ctx, store.Subject{AccountKey: accountKey, TransactionID: transactionID}, row)
		return err
	})
	return fits, err
}
