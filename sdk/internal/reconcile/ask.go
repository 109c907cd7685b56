package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/paytype"
)

// askAboutRow has the status API confirm a row of a file, or give a row the id that
// its webhook would carry. It claims nothing: the row is matched again.
func (k Reconciler) askAboutRow(ctx context.Context, account accounts.Account) (bool, error) {
	row, found, err := leaseQuestion(ctx, k.Pool, account.Key, k.Now(), k.Now().Add(readLease))
	if err != nil || !found {
		return false, err
	}
	answers, err := call(ctx, k, account, func(ctx context.Context) ([]paytype.Transaction, error) { return ask(ctx, account.Provider, row) })
	if err == nil || isAnswer(err) {
		if err := saveAnswer(ctx, k.Pool, answered(row, answers), k.Now()); err != nil {
			return false, err
		}
	}
	return true, k.bookOf(account).match(ctx, []int64{row.ID})
}

func ask(ctx context.Context, provider paytype.Provider, row rules.LedgerRow) ([]paytype.Transaction, error) {
	q := paytype.StatusQuery{Ref: paytype.Ref{TransactionID: row.TransactionID, Reference: row.Reference}}
	if q.Ref == (paytype.Ref{}) {
		// Some providers use the row's own id in their webhooks.
		q.TransactionID = row.ProviderID
	}
	if lister, ok := provider.(paytype.TransactionLister); ok && q.TransactionID == "" {
		return lister.ListTransactions(ctx, q)
	}
	transaction, err := provider.FetchStatus(ctx, q)
	if errors.Is(err, paytype.ErrMalformed) && mayBeReference(row) {
		transaction, err = provider.FetchStatus(ctx, paytype.StatusQuery{Ref: paytype.Ref{Reference: row.TransactionID}})
	}
	if err != nil {
		return nil, err
	}
	return []paytype.Transaction{transaction}, nil
}

// mayBeReference reports whether a file may have given the merchant's own id as the
// transaction's, as CinetPay's does. Claimed under that, the money could come twice.
func mayBeReference(row rules.LedgerRow) bool {
	return !row.Confirmed && row.TransactionID != "" && row.Reference == ""
}

// isAnswer reports whether asking again would tell no more.
func isAnswer(err error) bool {
	return !errors.Is(err, paytype.ErrUnavailable) && slices.ContainsFunc(
		[]error{paytype.ErrNotFound, paytype.ErrNotPayment, paytype.ErrUnsupported, paytype.ErrMalformed},
		func(kind error) bool { return errors.Is(err, kind) })
}

// answered returns a row with what the provider has confirmed of it.
func answered(row rules.LedgerRow, answers []paytype.Transaction) rules.LedgerRow {
	id, receipt := row.Keys()
	for _, t := range answers {
		same := t.TransactionID == id || (receipt != "" && t.Receipt == receipt) || (mayBeReference(row) && t.Reference == id)
		if !same || t.Status != paytype.StatusSucceeded || rules.CheckTransaction(t) != nil {
			continue
		}
		row.TransactionID, row.Reference = t.TransactionID, cmp.Or(t.Reference, row.Reference)
		if !row.Confirmed && t.Amount != nil && *t.Amount != gross(row) {
			row.StatedGross, row.Gross, row.Currency = new(row.Gross), t.Amount.Minor, t.Amount.Currency
		}
		row.Confirmed = true
		break
	}
	return row
}
