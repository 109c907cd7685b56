// Package export writes payments and refunds as CSV, for whoever keeps the books. It is what
// "payonce export" and the console's download write.
package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/payonce/payonce/sdk"
)

const pageSize = 1000

// Options selects the payments and the file's form.
type Options struct {
	// Query's Limit and Cursor are ignored.
	Query sdk.PaymentQuery

	// States keeps only these. None keeps every state.
	States []sdk.State

	// Imported includes the payments of [sdk.Client.MarkSettled], in the sums too.
	Imported bool

	// Location is the zone of the times. The default is UTC.
	Location *time.Location

	// French writes French headers, semicolons, a decimal comma, CRLF and a byte order mark.
	French bool

	// Progress, if set, hears the rows so far and the time that they go back to.
	Progress func(rows int, at time.Time)
}

// Report adds up an export.
type Report struct {
	Exported sdk.Totals

	// Merchants is Exported by merchant, in the order of their names.
	Merchants []sdk.MerchantTotals

	// LeftOut is the money that came in, in a state that was not asked for.
	LeftOut map[sdk.State]sdk.Totals

	// LeftOutImported is what [Options.Imported] would add.
	LeftOutImported sdk.Totals

	// OtherRefunds went back in the period, and their payments are not in the file. [Refunds] writes them.
	OtherRefunds []sdk.Refund
}

// CSV streams payments to w in UTF-8, newest first. Only the period's refunds are taken
// off them, so a month's file stays as it was. If the first read fails, it writes
// nothing; after any other error the file is incomplete.
func CSV(ctx context.Context, client *sdk.Client, w io.Writer, options Options) (Report, error) {
	query := options.Query
	query.Limit, query.Cursor = pageSize, ""
	page, err := client.Payments(ctx, query)
	if err != nil {
		return Report{}, err
	}

	refunds, err := doneRefunds(ctx, client, query)
	if err != nil {
		return Report{}, err
	}

	e := exporter{Options: options, sheet: newSheet(w, options.French, cmp.Or(options.Location, time.UTC)), merchants: map[string]sdk.Totals{}}
	e.report.LeftOut = map[sdk.State]sdk.Totals{}
	e.refunds = byPayment(refunds)
	for err = e.sheet.writeHeader(paymentColumns); err == nil; page, err = client.Payments(ctx, query) {
		if err = e.write(page.Items); err != nil || page.Next == "" {
			break
		}
		query.Cursor = page.Next
	}
	if err != nil {
		return Report{}, fmt.Errorf("the export is incomplete: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(e.merchants)) {
		e.report.Merchants = append(e.report.Merchants, sdk.MerchantTotals{Merchant: name, Totals: e.merchants[name]})
	}
	for _, r := range refunds {
		if e.refunds[paymentKey{r.AccountKey, r.TransactionID}] != nil {
			e.report.OtherRefunds = append(e.report.OtherRefunds, r)
		}
	}
	return e.report, nil
}

type exporter struct {
	Options
	sheet     sheet
	report    Report
	merchants map[string]sdk.Totals

	// refunds are the period's, until their payment is written.
	refunds map[paymentKey][]sdk.Refund
}

type paymentKey struct{ accountKey, transactionID string }

func (e *exporter) write(payments []sdk.Payment) error {
	for _, p := range payments {
		key := paymentKey{p.AccountKey, p.TransactionID}
		wanted := len(e.States) == 0 || slices.Contains(e.States, p.State) || p.RefundedAfterCredit() && slices.Contains(e.States, sdk.StateRefunded)
		p = withRefunds(p, e.refunds[key])
		// Totals keep imported money out of their sums, and these sums are the file's.
		counted := p
		if p.Source == sdk.SourceImport {
			counted.Source = ""
		}
		switch {
		case !wanted:
			if totals := with(e.report.LeftOut[p.State], counted); totals.Payments == totals.Listed {
				e.report.LeftOut[p.State] = totals
			}
		case p.Source == sdk.SourceImport && !e.Imported:
			e.report.LeftOutImported.Add(counted)
		default:
			delete(e.refunds, key)
			e.report.Exported.Add(counted)
			e.merchants[p.Merchant] = with(e.merchants[p.Merchant], counted)
			if err := e.sheet.writePayment(p); err != nil {
				return err
			}
		}
	}
	if e.Progress != nil && len(payments) > 0 {
		e.Progress(e.report.Exported.Listed, payments[len(payments)-1].CountedAt())
	}
	e.sheet.Flush()
	return e.sheet.Error()
}

func with(totals sdk.Totals, p sdk.Payment) sdk.Totals {
	totals.Add(p)
	return totals
}
