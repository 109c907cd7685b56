package console

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/payonce/payonce/sdk"
)

type refundsPage struct {
	frame
	Pickers            []picker
	From, Until        string
	Filtered, Reversed bool
	Refunds            []refundRow
	Totals             sdk.Totals
	Download           string
	Pager              pager
}

type refundRow struct {
	sdk.Refund
	Name, URL string
}

// refunds lists what went back, each on its own day.
func (v *visit) refunds() (err error) {
	page := &refundsPage{frame: frame{Title: v.say("refunds.title"), Section: "payments"}, From: v.param("from"), Until: v.param("until"), Filtered: v.isFiltered()}
	if page.Pickers, err = v.accountPickers(); err != nil {
		return err
	}
	q, err := v.paymentQuery()
	if page.Reversed = errors.Is(err, errReversedDates); page.Reversed {
		return v.render(http.StatusBadRequest, "refunds", page)
	} else if err != nil {
		return err
	}
	list, err := v.client.Refunds(v.r.Context(), sdk.RefundQuery{Scope: q.Scope, Account: q.Account, From: q.From, Until: q.Until, Cursor: q.Cursor})
	if err != nil {
		return err
	}
	if page.Totals, err = v.client.Totals(v.r.Context(), sdk.PaymentQuery{Scope: q.Scope, Account: q.Account, From: q.From, Until: q.Until}); err != nil {
		return err
	}
	for _, r := range list.Items {
		name := cmp.Or(r.Reference, r.TransactionID)
		page.Refunds = append(page.Refunds, refundRow{Refund: r, Name: name, URL: v.orderLink(name, r.Merchant)})
	}
	page.Pager, page.Download = v.pager("", list.Next), v.filtered("/refunds.csv")
	return v.render(http.StatusOK, "refunds", page)
}
