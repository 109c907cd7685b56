package adapters

import (
	"fmt"

	"github.com/payonce/payonce/sdk/paytype"
)

// Choose returns what FetchStatus answers for a reference, given its
// transactions from oldest to latest: the first success, otherwise the first
// whose status is unknown and so may be one, otherwise the latest, otherwise
// [paytype.ErrNotFound].
func Choose(transactions []paytype.Transaction) (paytype.Transaction, error) {
	if len(transactions) == 0 {
		return paytype.Transaction{}, fmt.Errorf("%w: the provider lists no such payment", paytype.ErrNotFound)
	}
	for _, transaction := range transactions {
		if transaction.Status == paytype.StatusSucceeded {
			return transaction, nil
		}
	}
	for _, transaction := range transactions {
		if transaction.UnknownStatus {
			return transaction, nil
		}
	}
	return transactions[len(transactions)-1], nil
}
