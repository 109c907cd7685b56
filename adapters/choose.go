package adapters

import (
	"fmt"

	"github.com/payonce/payonce/sdk"
)

// Choose returns what FetchStatus answers for a reference, given its
// transactions from oldest to latest: the first success, otherwise the latest,
// otherwise [sdk.ErrNotFound].
func Choose(transactions []sdk.Transaction) (sdk.Transaction, error) {
	if len(transactions) == 0 {
		return sdk.Transaction{}, fmt.Errorf("%w: the provider lists no such payment", sdk.ErrNotFound)
	}
	for _, transaction := range transactions {
		if transaction.Status == sdk.StatusSucceeded {
			return transaction, nil
		}
	}
	return transactions[len(transactions)-1], nil
}
