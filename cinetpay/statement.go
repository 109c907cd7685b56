package cinetpay

import (
	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// StatementLayouts returns the layout of the export of a [CheckoutV2] account,
// "cinetpay-v2". Its id is the one that the merchant chose, which that protocol's
// webhooks carry. Those of [New] carry another, so the layout is not for them.
func StatementLayouts() []layout.Layout {
	return []layout.Layout{{
		Name: "cinetpay-v2", Aggregators: []string{"cinetpay", "cinetpay-v2"},
		Columns: layout.Columns{
			ID: "ID transaction", TransactionID: "ID transaction", Receipt: "ID Operator",
			Status: "Statut", Time: "Date Creation", Gross: "Montant Payé", Fee: "Commission",
		},
		Statuses: map[string]paytype.Status{
			"ACCEPTED": paytype.StatusSucceeded, "REFUSED": paytype.StatusFailed,
			"PENDING": paytype.StatusPending, "WAITING_FOR_CUSTOMER": paytype.StatusPending,
		},
	}}
}
