package orangemoney

import (
	"cmp"
	"fmt"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	sonatelPaid     = "SUCCESS"
	sonatelCurrency = "XOF"
)

var errOtherMerchant = fmt.Errorf("%w: an attempt to pay another merchant code", paytype.ErrNotPayment)

// sonatelRow is a transaction, in a callback or in a search answer.
type sonatelRow struct {
	TransactionID adapters.Value `json:"transactionId"`
	Reference     adapters.Value `json:"reference"`
	Type          adapters.Value `json:"type"`
	Status        adapters.Value `json:"status"`
	Amount        adapters.Value `json:"amount"`
	Partner       adapters.Value `json:"partner"`
	Customer      adapters.Value `json:"customer"`
	Metadata      adapters.Value `json:"metadata"`
	CreatedAt     adapters.Value `json:"createdAt"`
	UpdatedAt     adapters.Value `json:"updatedAt"`
}

// ref returns [paytype.ErrNotPayment] if the row shows that it is not this
// merchant's income.
func (r *sonatelRow) ref(config *SonatelConfig) (paytype.Ref, error) {
	if kind := r.Type.Text(); kind != "" && !r.isPayment() {
		return paytype.Ref{}, fmt.Errorf("%w: transaction type %.40q", paytype.ErrNotPayment, kind)
	}
	ref, err := r.names(config.ReferenceKey)
	if config.MerchantCode == "" {
		return ref, err
	}
	switch code := sonatelPartyID(r.Partner, "CODE"); {
	case code == "" || code == config.MerchantCode:
		return ref, err
	case r.Status.Text() == sonatelPaid:
		return paytype.Ref{}, fmt.Errorf("%w (SonatelConfig.MerchantCode)", &paytype.PayeeError{Ref: ref, Payee: code, Expected: config.MerchantCode})
	default:
		return paytype.Ref{}, errOtherMerchant
	}
}

func (r *sonatelRow) names(referenceKey string) (paytype.Ref, error) {
	id, err := r.TransactionID.ID("transactionId")
	if err != nil {
		return paytype.Ref{}, err
	}
	if id == "" {
		return paytype.Ref{}, fmt.Errorf("%w: no transactionId", paytype.ErrMalformed)
	}
	reference, err := r.Reference.ID("reference")
	if err == nil && reference == "" && referenceKey != "" {
		var metadata map[string]adapters.Value
		_ = adapters.DecodeJSON(r.Metadata.JSON(), &metadata) // often absent
		reference, err = metadata[referenceKey].ID("metadata." + referenceKey)
	}
	if err != nil {
		return paytype.Ref{}, err
	}
	return paytype.Ref{TransactionID: id, Reference: reference}, nil
}

func (r *sonatelRow) isPayment() bool {
	return r.Type.Text() == "MERCHANT_PAYMENT" || r.Type.Text() == "WEB_PAYMENT"
}

// missingProof names what the row lacks to show that it is this merchant's
// income, if anything.
func (r *sonatelRow) missingProof(merchantCode string) string {
	switch {
	case r.Type.Text() == "":
		return "type"
	case merchantCode != "" && sonatelPartyID(r.Partner, "CODE") == "":
		return "merchant code"
	default:
		return ""
	}
}

func (r *sonatelRow) transaction(config *SonatelConfig) (paytype.Transaction, error) {
	ref, err := r.ref(config)
	if err != nil {
		return paytype.Transaction{}, err
	}
	amount, err := r.amount()
	if err != nil {
		return paytype.Transaction{}, err
	}
	transaction := paytype.Transaction{
		Ref:            ref,
		Status:         paytype.StatusPending,
		ProviderStatus: r.Status.Text(),
		Amount:         amount,
		Payer:          paytype.Payer{Phone: sonatelPartyID(r.Customer, "MSISDN")},
		Metadata:       r.Metadata.Map(),
	}
	switch transaction.ProviderStatus {
	case sonatelPaid:
		transaction.Status, transaction.Receipt = paytype.StatusSucceeded, ref.TransactionID
		transaction.PaidAt = cmp.Or(r.UpdatedAt.Time(), r.CreatedAt.Time())
	case "FAILED", "CANCELLED", "REJECTED":
		transaction.Status = paytype.StatusFailed
	case "PRE_INITIATED", "INITIATED", "PENDING", "ACCEPTED":
	default:
		transaction.UnknownStatus = true
	}
	return transaction, nil
}

func (r *sonatelRow) amount() (*paytype.Money, error) {
	if r.Amount.Absent() {
		return nil, nil
	}
	var amount struct {
		Value adapters.Value `json:"value"`
		Unit  adapters.Value `json:"unit"`
	}
	if adapters.DecodeJSON(r.Amount.JSON(), &amount) != nil {
		return nil, fmt.Errorf("%w: amount is not an object with a value and a unit", paytype.ErrMalformed)
	}
	if amount.Unit.Absent() {
		return amount.Value.Money(sonatelCurrency) // Sonatel has no other currency
	}
	return amount.Value.MoneyIn(amount.Unit.Text(), sonatelCurrency, nil)
}

// sonatelPartyID returns a partner's or customer's id, unless it is of another type.
func sonatelPartyID(party adapters.Value, idType string) string {
	fields := party.Map()
	if cmp.Or(fields["idType"], idType) != idType {
		return ""
	}
	return fields["id"]
}
