package wave

import (
	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// StatementLayouts returns the layouts of Wave Business's exports, "wave-a" to "wave-d".
//
// A row's id, T_…, is the payment's receipt. A checkout's webhook carries the
// session id instead, so in layout B, which lacks it, checkouts have no transaction id.
func StatementLayouts() []layout.Layout {
	b := layout.Columns{
		ID: "Identifiant de transaction", Receipt: "Identifiant de transaction", Type: "Type de transaction", Time: "Horodatage",
		Gross: "Montant brut", Net: "Montant net", Fee: "Frais", Currency: "Devise",
		PayerName: "Nom de contrepartie", PayerPhone: "Numéro de téléphone de contrepartie",
	}
	a := b
	a.TransactionID, a.Reference = "Identifiant de session API", "Référence client"
	c := a
	c.Gross, c.Net = "", "Montant"
	d := layout.Columns{
		ID: "transaction_id", Receipt: "transaction_id", TransactionID: "checkout_api_session_id", Reference: "client_reference",
		Type: "transaction_type", Time: "timestamp", Net: "amount", Fee: "fee", Currency: "currency", PayerPhone: "counterparty_mobile",
	}
	named := func(name string, columns layout.Columns) layout.Layout {
		return layout.Layout{Name: name, Aggregators: []string{"wave"}, Columns: columns, Types: statementTypes(), InternationalPhones: true}
	}
	return []layout.Layout{named("wave-a", a), named("wave-b", b), named("wave-c", c), named("wave-d", d)}
}

func statementTypes() map[string]layout.Type {
	refund, other := layout.Type{Kind: paytype.LedgerRefund}, layout.Type{Kind: paytype.LedgerOther}
	return map[string]layout.Type{
		"api_checkout":        {Kind: paytype.LedgerPayment},
		"merchant_payment":    {Kind: paytype.LedgerPayment, NoCheckout: true},
		"api_checkout_refund": refund, "merchant_payment_refund": refund,
		"api_payout": other, "api_payout_reversal": other,
		"bulk_payment": other, "bulk_payment_reversal": other,
		"b2b_payment": other, "b2b_payment_reversal": other,
		"merchant_sweep": other, "agent_transaction": other,
	}
}
