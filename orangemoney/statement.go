package orangemoney

import (
	"github.com/payonce/payonce/adapters/layout"
	"github.com/payonce/payonce/sdk/paytype"
)

// StatementLayouts returns the layouts of Orange Money's account statements, as
// seen in Cameroon ("orange-cm") and Burkina Faso ("orange-bf").
//
// A row's id, MP…, is the payment's receipt under WebPay and Sonatel alike. Only
// under Sonatel is it also the transaction id, and a file does not tell which
// took the payment, so rows have no transaction id.
func StatementLayouts() []layout.Layout {
	payment, other := layout.Type{Kind: paytype.LedgerPayment}, layout.Type{Kind: paytype.LedgerOther}
	aggregators := []string{"webpay", "sonatel"}
	return []layout.Layout{{
		Name: "orange-cm", Aggregators: aggregators,
		Columns: layout.Columns{
			ID: "Référence", Receipt: "Référence", Type: "Service", Status: "Statut", Time: "Date", Clock: "Heure",
			Credit: "Crédit", Debit: "Débit", Fee: "Sous-réseau", PayerPhone: "N° de Compte#2",
		},
		Types:         map[string]layout.Type{"Merchant Payment": payment, "Cash in": other, "Cash Out": other, "C2C Transfer": other},
		Statuses:      map[string]paytype.Status{"Succès": paytype.StatusSucceeded, "Echec": paytype.StatusFailed},
		CurrencyLabel: "Montant",
		DayFirst:      true,
	}, {
		Name: "orange-bf", Aggregators: aggregators,
		Columns: layout.Columns{
			ID: "TRANSFER_ID", Receipt: "TRANSFER_ID", Reference: "ORDER_ID", Status: "TRANSFER_STATUS", Time: "TRANSFER_DATE",
			Gross: "TRANSFER_AMOUNT", Credit: "CREDIT", Debit: "DEBIT", Fee: "FEES", PayerPhone: "MSISDN",
		},
		TypeFromID: true,
		Types:      map[string]layout.Type{"MP": payment, "CI": other, "CO": other},
		Statuses:   map[string]paytype.Status{"TS": paytype.StatusSucceeded, "TF": paytype.StatusFailed},
	}}
}
