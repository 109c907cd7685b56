package sdktest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"

	"github.com/payonce/payonce/sdk"
	"github.com/payonce/payonce/sdk/paytype"
)

// aggregator is the provider of [Account]. Its webhook is a Transaction as JSON,
// and is believed: it exists only inside a test.
type aggregator struct {
	mu           sync.Mutex
	transactions []sdk.Transaction

	// links holds the payment behind each link. None is ever closed, as at most providers.
	links map[string]sdk.Transaction
}

const linkPrefix = "https://pay.invalid/"

func (*aggregator) CheckCreation(paytype.CreationRequest) error { return nil }

func (a *aggregator) CreatePayment(_ context.Context, r paytype.CreationRequest) (paytype.Creation, error) {
	id := "test-" + rand.Text()
	t := sdk.Transaction{Ref: sdk.Ref{TransactionID: id, Reference: r.Reference}, Status: sdk.StatusPending, Amount: &r.Amount}
	a.set(t)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.links[linkPrefix+id] = t
	return paytype.Creation{TransactionID: id, URL: linkPrefix + id}, nil
}

func (a *aggregator) behind(link string) (sdk.Transaction, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t, found := a.links[link]
	return t, found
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
