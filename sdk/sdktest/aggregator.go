package sdktest

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/payonce/payonce/sdk"
)

// aggregator is the provider of [Account]. Its webhook is a Transaction as JSON,
// and is believed: it exists only inside a test.
type aggregator struct {
	mu           sync.Mutex
	transactions []sdk.Transaction
}

func (a *aggregator) set(t sdk.Transaction) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.transactions = append(slices.DeleteFunc(a.transactions, func(old sdk.Transaction) bool { return old.TransactionID == t.TransactionID }), t)
}

func (*aggregator) Verify(context.Context, *sdk.Request) error { return nil }

func (*aggregator) Mask(*sdk.Request) {}

func (*aggregator) ReadOutcome(r *sdk.Request) (sdk.Transaction, error) {
	var t sdk.Transaction
	err := json.Unmarshal(r.Body, &t)
	return t, err
}

func (a *aggregator) ParseTransactionID(r *sdk.Request) (sdk.Ref, error) {
	t, err := a.ReadOutcome(r)
	return t.Ref, err
}

func (a *aggregator) ListTransactions(_ context.Context, q sdk.StatusQuery) ([]sdk.Transaction, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.transactions), func(t sdk.Transaction) bool { return t.Reference != q.Reference }), nil
}

// FetchStatus is only asked by id, since ListTransactions answers by reference.
func (a *aggregator) FetchStatus(_ context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.transactions, func(t sdk.Transaction) bool { return t.TransactionID == q.TransactionID }); i >= 0 {
		return a.transactions[i], nil
	}
	return sdk.Transaction{}, sdk.ErrNotFound
}
