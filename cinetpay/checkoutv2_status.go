package cinetpay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var (
	// After 604, a wrong one-time code, the payer may type another.
	waitingCodes = []string{"201", "604", "623", "662", "663", "664"}

	// failureCodes need no status beside them. Others, such as 603 or 624, may be
	// about the call, and are a refusal only with REFUSED.
	failureCodes = []string{"600", "602", "606", "627", "635", "636", "641", "642", "807", "808", "809", "810", "811", "812"}
)

// checkAnswer is read whatever the HTTP status, as CinetPay's own SDK does.
type checkAnswer struct {
	Code    adapters.Value `json:"code"`
	Message adapters.Value `json:"message"`
	Data    struct {
		Status      adapters.Value `json:"status"`
		Amount      adapters.Value `json:"amount"`
		Currency    adapters.Value `json:"currency"`
		Metadata    adapters.Value `json:"metadata"`
		OperatorID  adapters.Value `json:"operator_id"`
		PaymentDate adapters.Value `json:"payment_date"`
	} `json:"data"`
}

// FetchStatus implements [paytype.Provider]. A query without a transaction id is
// [paytype.ErrUnsupported].
func (c *CheckoutV2) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	if q.TransactionID == "" {
		return paytype.Transaction{}, fmt.Errorf("%w: Checkout v2 finds a payment only by its transaction id: declare it with one", paytype.ErrUnsupported)
	}
	body, err := json.Marshal(map[string]string{"apikey": c.config.APIKey, "site_id": c.config.SiteID, "transaction_id": q.TransactionID})
	if err != nil {
		return paytype.Transaction{}, fmt.Errorf("%w: %w", paytype.ErrUnsupported, err)
	}
	call := adapters.Call{Method: http.MethodPost, Path: "/v2/payment/check", Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
	var transaction paytype.Transaction
	err = c.client.Do(ctx, call, func(answer *adapters.Answer) (err error) {
		var check checkAnswer
		if adapters.DecodeJSON(answer.Body, &check) != nil || check.Code.Absent() {
			return answer.Unexpected()
		}
		if err = check.problem(); err == nil {
			transaction, err = check.transaction(q)
		}
		return err
	})
	return transaction, err
}

// problem returns nil if the answer is a payment's state.
func (a *checkAnswer) problem() error {
	switch code := a.Code.Text(); {
	case code == "609":
		return fmt.Errorf("%w: CinetPay does not know the key: check APIKey, which is not the secret key", paytype.ErrCredentials)
	case code == "613":
		return fmt.Errorf("%w: CinetPay does not know the site: check SiteID", paytype.ErrCredentials)
	case code == "625":
		return fmt.Errorf("%w: CinetPay says that the service has expired: check the subscription in its dashboard", paytype.ErrCredentials)
	case a.Message.Text() == "TRANSACTION_NOT_FOUND":
		return fmt.Errorf("%w: CinetPay has no such payment", paytype.ErrNotFound)
	case a.Data.Status.Text() != "", slices.Contains(waitingCodes, code), slices.Contains(failureCodes, code):
		return nil
	default:
		return fmt.Errorf("%w: CinetPay answered code %.20q, %.60q", paytype.ErrUnavailable, code, a.Message.Text())
	}
}

func (a *checkAnswer) transaction(q paytype.StatusQuery) (paytype.Transaction, error) {
	code, word := a.Code.Text(), a.Data.Status.Text()
	transaction := paytype.Transaction{
		Ref:            paytype.Ref{TransactionID: q.TransactionID},
		Status:         paytype.StatusPending,
		ProviderStatus: cmp.Or(word, a.Message.Text()),
		Receipt:        strings.TrimSpace(a.Data.OperatorID.Text()),
	}
	if metadata := a.Data.Metadata.Text(); metadata != "" {
		transaction.Metadata = map[string]string{"metadata": metadata}
	}
	// An unpaid attempt has blanks for values, which must not hide its state.
	var amountErr error
	transaction.Amount, amountErr = a.Data.Amount.MoneyIn(a.Data.Currency.Text(), "", q.Amount)
	switch {
	case code == "00" && word == "ACCEPTED":
		if amountErr != nil {
			return paytype.Transaction{}, amountErr
		}
		transaction.Status, transaction.PaidAt = paytype.StatusSucceeded, a.Data.PaymentDate.Time()
	case word == "REFUSED" && code != "00" && !slices.Contains(waitingCodes, code), word == "" && slices.Contains(failureCodes, code):
		transaction.Status = paytype.StatusFailed
	case word == "WAITING_FOR_CUSTOMER", word == "PENDING", word == "REFUSED", word == "":
		transaction.UnknownStatus = code == "00" // the code says paid, and the word does not
	default:
		transaction.UnknownStatus = true
	}
	return transaction, nil
}
