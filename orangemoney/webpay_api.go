package orangemoney

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// INITIATED is also where an abandoned payment stays. EXPIRED means that the
// payer confirmed too late.
var webPayStatuses = map[string]paytype.Status{
	"INITIATED": paytype.StatusPending,
	"PENDING":   paytype.StatusPending,
	"SUCCESS":   paytype.StatusSucceeded,
	"FAILED":    paytype.StatusFailed,
	"EXPIRED":   paytype.StatusFailed,
}

// webPayAnswer is a payment's state, or an error with a code.
type webPayAnswer struct {
	Status  adapters.Value `json:"status"`
	OrderID adapters.Value `json:"order_id"`
	TxnID   adapters.Value `json:"txnid"`
	Code    adapters.Value `json:"code"`
}

// FetchStatus implements [paytype.Provider]. Orange asks for the pay_token, the
// order_id and the amount together, so a query that lacks one is
// [paytype.ErrUnsupported]. It reports no amount. Its answer for an unknown payment
// is not published, so nothing is read as [paytype.ErrNotFound].
func (w *WebPay) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	orderID := cmp.Or(q.Data["order_id"], q.Reference)
	if q.TransactionID == "" || orderID == "" || q.Amount == nil {
		return paytype.Transaction{}, fmt.Errorf("%w: WebPay needs a declaration with the pay_token as transaction id, a reference and an amount", paytype.ErrUnsupported)
	}
	call, err := adapters.PostJSON(w.path("transactionstatus"), struct {
		OrderID  string      `json:"order_id"`
		Amount   json.Number `json:"amount"`
		PayToken string      `json:"pay_token"`
	}{orderID, json.Number(q.Amount.Decimal()), q.TransactionID})
	if err != nil {
		return paytype.Transaction{}, fmt.Errorf("%w: %w", paytype.ErrUnsupported, err)
	}
	var transaction paytype.Transaction
	err = w.client.DoWithToken(ctx, w.tokens, call, func(answer *adapters.Answer) error {
		var state webPayAnswer
		_ = adapters.DecodeJSON(answer.Body, &state) // an error page has neither code nor status
		if err := state.problem(answer); err != nil {
			return err
		}
		if got := state.OrderID.Text(); got != "" && got != orderID {
			return fmt.Errorf("%w: Orange answered about order_id %.40q, not %.40q", paytype.ErrUnavailable, got, orderID)
		}
		status, known := webPayStatuses[state.Status.Text()]
		transaction = paytype.Transaction{
			Ref:            paytype.Ref{TransactionID: q.TransactionID, Reference: cmp.Or(q.Reference, orderID)},
			Status:         cmp.Or(status, paytype.StatusPending),
			UnknownStatus:  !known,
			ProviderStatus: state.Status.Text(),
			Receipt:        state.TxnID.Text(),
		}
		return nil
	})
	return transaction, err
}

func (w *WebPay) path(call string) string { return "/orange-money-webpay/" + w.country + "/v1/" + call }

// problem returns nil if the answer is a payment's state.
func (a *webPayAnswer) problem(answer *adapters.Answer) error {
	code := a.Code.Text()
	_, knownWord := webPayStatuses[a.Status.Text()]
	aboutPayment := a.Status.Text() != "" && a.OrderID.Text() != "" || knownWord && code == ""
	switch {
	case answer.StatusCode == http.StatusUnauthorized, code == "40", code == "41", code == "42":
		return fmt.Errorf("%w by Orange: check that ClientID and ClientSecret are those of this Country's application", adapters.ErrTokenRefused)
	case code == "50":
		return fmt.Errorf("%w: Orange denies access: check Country, and that the application subscribes to that country's Web Payment API", paytype.ErrCredentials)
	case code == "53":
		return answer.RateLimited()
	case code == "60":
		return fmt.Errorf("%w: Orange's gateway knows no such path (code 60): check Country and BaseURL", paytype.ErrCredentials)
	case answer.StatusCode/100 == 2 && aboutPayment:
		return nil
	case code != "":
		return fmt.Errorf("%w: Orange answered code %.20q (HTTP %d)", paytype.ErrUnavailable, code, answer.StatusCode)
	default:
		return answer.Unexpected()
	}
}

func (w *WebPay) login(ctx context.Context) (adapters.Token, error) {
	call := adapters.Call{
		Method: http.MethodPost,
		Path:   "/oauth/v3/token",
		Header: http.Header{"Authorization": {"Basic " + w.basic}, "Content-Type": {"application/x-www-form-urlencoded"}},
		Body:   []byte("grant_type=client_credentials"),
	}
	var token adapters.Token
	err := w.client.Do(ctx, call, func(answer *adapters.Answer) error {
		var body struct {
			AccessToken adapters.Value `json:"access_token"`
			ExpiresIn   adapters.Value `json:"expires_in"`
			Error       adapters.Value `json:"error"`
			Code        adapters.Value `json:"code"`
		}
		_ = adapters.DecodeJSON(answer.Body, &body) // an error page has none of these
		switch reason := cmp.Or(body.Error.Text(), body.Code.Text()); {
		case answer.StatusCode/100 == 2 && body.AccessToken.Text() != "":
			token = adapters.Token{Value: body.AccessToken.Text(), Lifetime: body.ExpiresIn.Seconds()}
			return nil
		case reason == "53":
			return answer.RateLimited()
		case answer.StatusCode == http.StatusUnauthorized, reason == "invalid_client", reason == "unauthorized_client", reason == "50":
			return fmt.Errorf("%w: Orange answered %.40q: check ClientID and ClientSecret", paytype.ErrCredentials, reason)
		default:
			return answer.Unexpected()
		}
	})
	return token, err
}
