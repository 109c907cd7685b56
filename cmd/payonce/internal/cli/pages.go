package cli

import (
	"context"
	"iter"

	"github.com/payonce/payonce/sdk"
)

const largestPage = 1000

// listed is what an [sdk.Page] holds.
type listed interface {
	sdk.Payment | sdk.Case | sdk.ClosedCase | sdk.RefusedWebhook | sdk.Refund | sdk.PaymentLink
}

func allPayments(ctx context.Context, client *sdk.Client, query sdk.PaymentQuery) iter.Seq2[sdk.Payment, error] {
	return allPages(func(cursor string) (sdk.Page[sdk.Payment], error) {
		query.Cursor = cursor
		return client.Payments(ctx, query)
	})
}

func allCases(ctx context.Context, client *sdk.Client, query sdk.CaseQuery) iter.Seq2[sdk.Case, error] {
	return allPages(func(cursor string) (sdk.Page[sdk.Case], error) {
		query.Cursor = cursor
		return client.Cases(ctx, query)
	})
}

// allPages holds one page at a time. An error is the last thing that it yields.
func allPages[Item listed](fetch func(cursor string) (sdk.Page[Item], error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := fetch(cursor)
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			cursor = page.Next
		}
	}
}

// take returns up to limit items, or all for zero, and whether there are more.
func take[Item listed](all iter.Seq2[Item, error], limit uint, progress *progress) (items []Item, more bool, err error) {
	for item, err := range all {
		if err != nil {
			return nil, false, err
		}
		if limit > 0 && uint(len(items)) == limit {
			return items, true, nil
		}
		items = append(items, item)
		progress.report("Read %d so far.", len(items))
	}
	return items, false, nil
}

// pageSize has room for the item that shows whether there are more.
func pageSize(limit uint) int {
	if limit == 0 || limit >= largestPage {
		return largestPage
	}
	return int(limit) + 1
}
