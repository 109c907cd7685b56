package export

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/payonce/payonce/sdk"
)

// Refunds writes the refunds that went back in a period, newest first, and returns them.
// Of the options it takes the query's Scope, Account, From and Until, and the file's form.
func Refunds(ctx context.Context, client *sdk.Client, w io.Writer, options Options) ([]sdk.Refund, error) {
	refunds, err := doneRefunds(ctx, client, options.Query)
	if err != nil {
		return nil, err
	}
	s := newSheet(w, options.French, cmp.Or(options.Location, time.UTC))
	if err := s.writeHeader(refundColumns); err != nil {
		return nil, err
	}
	for _, r := range refunds {
		if err := s.writeRefund(r); err != nil {
			return nil, err
		}
	}
	s.Flush()
	return refunds, s.Error()
}

func doneRefunds(ctx context.Context, client *sdk.Client, of sdk.PaymentQuery) (refunds []sdk.Refund, err error) {
	q := sdk.RefundQuery{Scope: of.Scope, Account: of.Account, State: sdk.RefundDone, From: of.From, Until: of.Until, Limit: pageSize}
	for more := true; more; more = q.Cursor != "" {
		page, err := client.Refunds(ctx, q)
		if err != nil {
			return nil, err
		}
		refunds, q.Cursor = append(refunds, page.Items...), page.Next
	}
	return refunds, nil
}

// InPeriod returns payments as [CSV] writes them: with only the refunds that went back in
// the query's period, so that they add up to its totals.
func InPeriod(ctx context.Context, client *sdk.Client, q sdk.PaymentQuery, payments []sdk.Payment) ([]sdk.Payment, error) {
	if q.From.IsZero() && q.Until.IsZero() {
		return payments, nil
	}
	refunds, err := doneRefunds(ctx, client, q)
	if err != nil {
		return nil, err
	}
	of, seen := byPayment(refunds), make([]sdk.Payment, len(payments))
	for i, p := range payments {
		seen[i] = withRefunds(p, of[paymentKey{p.AccountKey, p.TransactionID}])
	}
	return seen, nil
}

func byPayment(refunds []sdk.Refund) map[paymentKey][]sdk.Refund {
	of := map[paymentKey][]sdk.Refund{}
	for _, r := range refunds {
		key := paymentKey{r.AccountKey, r.TransactionID}
		of[key] = append(of[key], r)
	}
	return of
}

// withRefunds returns a payment as it would be with these refunds and no others.
func withRefunds(p sdk.Payment, refunds []sdk.Refund) sdk.Payment {
	p.Refunded.Minor, p.ReturnedFee.Minor = 0, 0
	for _, r := range refunds {
		p.Refunded.Minor += r.Amount.Minor
		p.ReturnedFee.Minor += r.ReturnedFee.Minor
	}
	if p.Net.Currency != "" {
		p.Net.Minor = p.Amount.Minor - p.Fee.Minor - p.Refunded.Minor + p.ReturnedFee.Minor
	}
	return p
}
