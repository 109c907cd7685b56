package wave

import (
	"fmt"
	"math"
	"strings"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// ledgerItem is a row of GET /v1/transactions.
type ledgerItem struct {
	Timestamp          adapters.Value `json:"timestamp"`
	TransactionID      adapters.Value `json:"transaction_id"`
	TransactionType    adapters.Value `json:"transaction_type"`
	Amount             adapters.Value `json:"amount"`
	Fee                adapters.Value `json:"fee"`
	Currency           adapters.Value `json:"currency"`
	IsReversal         adapters.Value `json:"is_reversal"`
	CounterpartyName   adapters.Value `json:"counterparty_name"`
	CounterpartyMobile adapters.Value `json:"counterparty_mobile"`
	ClientReference    adapters.Value `json:"client_reference"`
	SessionID          adapters.Value `json:"checkout_api_session_id"`
}

func (item *ledgerItem) row(walletCurrency string) (row paytype.LedgerRow, err error) {
	row = paytype.LedgerRow{
		ProviderType: item.TransactionType.Text(),
		Status:       paytype.StatusSucceeded,
		At:           item.Timestamp.Time(),
		Payer:        paytype.Payer{Name: item.CounterpartyName.Text(), Phone: item.CounterpartyMobile.Text()},
	}
	if row.ID, err = item.TransactionID.ID("transaction_id"); err != nil {
		return row, err
	}
	if row.ID == "" || row.At.IsZero() {
		return row, fmt.Errorf("%w: it has no transaction_id or no readable timestamp", paytype.ErrMalformed)
	}
	if row.TransactionID, err = item.SessionID.ID("checkout_api_session_id"); err != nil {
		return row, err
	}
	if row.Reference, err = item.ClientReference.ID("client_reference"); err != nil {
		return row, err
	}
	currency, err := paytype.ParseCurrency(item.Currency.Text(), walletCurrency)
	if err != nil {
		return row, err
	}
	if row.Gross, row.Outgoing, err = parseSigned(item.Amount, currency); err != nil {
		return row, err
	}
	if item.Fee.Text() != "" {
		fee, _, err := parseSigned(item.Fee, currency)
		if err != nil {
			return row, fmt.Errorf("fee: %w", err)
		}
		row.Fee = &fee.Minor
	}
	reversal := item.IsReversal.Text() == "true" || strings.HasSuffix(row.ProviderType, "_reversal")
	classify(&row, reversal)
	return row, makeGross(&row, reversal)
}

func parseSigned(amount adapters.Value, currency string) (size paytype.Money, negative bool, err error) {
	unsigned, negative := strings.CutPrefix(strings.TrimSpace(amount.Text()), "-")
	size, err = paytype.ParseMoney(unsigned, currency)
	return size, negative, err
}

// classify is given a row with the amount's sign, and the session id if it has one.
func classify(row *paytype.LedgerRow, reversal bool) {
	hasSession := row.TransactionID != ""
	switch row.ProviderType {
	case "api_checkout", "merchant_payment":
		row.Kind = paytype.LedgerPayment
	case "api_checkout_refund", "merchant_payment_refund":
		row.Kind = paytype.LedgerRefund
	case "api_payout", "api_payout_reversal", "bulk_payment", "bulk_payment_reversal",
		"b2b_payment", "b2b_payment_reversal", "merchant_sweep", "agent_transaction":
		// A payout's client_reference names no order.
		row.Kind, row.Ref = paytype.LedgerOther, paytype.Ref{}
		return
	default:
		row.Kind = paytype.LedgerUnknown
		if row.ProviderType == "" && (hasSession || reversal && row.Outgoing) {
			row.Kind = paytype.LedgerPayment
		}
	}
	if row.Kind == paytype.LedgerRefund || row.Kind == paytype.LedgerPayment && (reversal || row.Outgoing) {
		row.Kind, row.Outgoing, row.Whole = paytype.LedgerRefund, true, true
	}
	// A refund's id may be its own. Then it is nobody's receipt, and matches nothing.
	if row.Kind != paytype.LedgerRefund || !hasSession {
		row.Receipt = row.ID
	}
	// Only checkouts have a reference, and their webhooks carry the session id.
	if row.Kind == paytype.LedgerPayment && row.ProviderType == "merchant_payment" && row.Ref == (paytype.Ref{}) {
		row.TransactionID = row.ID
	}
}

// makeGross is given a row whose Gross is still the change in balance. A fee comes
// out of a payment and on top of a payout, and so it does when either is undone.
func makeGross(row *paytype.LedgerRow, reversal bool) error {
	if row.Fee == nil {
		return nil
	}
	switch net, fee := row.Gross.Minor, *row.Fee; {
	case row.Kind != paytype.LedgerRefund && row.Outgoing != reversal:
		row.Gross.Minor = max(net-fee, 0)
	case fee > math.MaxInt64-net:
		return fmt.Errorf("%w: the amount and the fee are too large", paytype.ErrMalformed)
	default:
		row.Gross.Minor = net + fee
	}
	return nil
}
