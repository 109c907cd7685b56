package settle

import (
	"context"
	"fmt"
	"slices"

	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/paytype"
)

const adoptionBatch = 256

// PastPayment is a success that the app credited before it adopted payonce.
type PastPayment struct {
	// Account is its name.
	Account string
	paytype.Transaction
}

// Adopt records past payments as credited, and returns how many were not settled before.
func (d Desk) Adopt(ctx context.Context, payments []PastPayment) (int, error) {
	named := make(map[string]accounts.Account)
	for i, p := range payments {
		if _, known := named[p.Account]; known {
			continue
		}
		account, err := d.Accounts.Named(ctx, p.Account)
		if err != nil {
			return 0, fmt.Errorf("past payment %d: %w", i, err)
		}
		named[p.Account] = account
	}
	var marked int
	for batch := range slices.Chunk(payments, adoptionBatch) {
		n, err := d.adoptBatch(ctx, batch, named)
		if err != nil {
			return marked, fmt.Errorf("mark payments settled: %w", err)
		}
		marked += n
	}
	return marked, nil
}

func (d Desk) adoptBatch(ctx context.Context, payments []PastPayment, named map[string]accounts.Account) (int, error) {
	var notices []*store.Notice
	var orders []store.PaidOrder
	for _, p := range payments {
		account := named[p.Account]
		subject := account.Subject(p.Ref)
		orders = append(orders, store.PaidOrder{Subject: subject, Merchant: account.Merchant})
		if p.TransactionID == "" {
			continue
		}
		claim := store.NewClaim(p.Transaction, account.Stamp(), paytype.SourceImport)
		claim.State = paytype.StateCredited
		notices = append(notices, &store.Notice{
			Claim: claim, Unlogged: true, Entry: d.Entry(subject, paytype.EventPayment, "", "settled before payonce was adopted"),
		})
	}

	// Each step is safe to repeat. One transaction would make the receiver wait on
	// these claims while it waits for a handler's lock.
	verdicts, err := d.Pool.Record(ctx, notices)
	if err != nil {
		return 0, err
	}
	adopted, err := d.Pool.AdoptWaitingPayments(ctx, orders)
	if err != nil {
		return 0, err
	}
	marked, err := d.Pool.MarkOrdersPaid(ctx, orders)
	for _, verdict := range verdicts {
		if verdict == paytype.VerdictAccepted {
			marked++
		}
	}
	return marked + adopted, err
}
