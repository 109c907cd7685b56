package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/adapters/replay"
)

const declareTimeout = 10 * time.Second

// orderJSON is the body of the shop example's POST /orders.
type orderJSON struct {
	Account       string `json:"account"`
	Reference     string `json:"reference"`
	Amount        int64  `json:"amount"`
	Currency      string `json:"currency"`
	TransactionID string `json:"transaction_id,omitempty"`
	Token         string `json:"token,omitempty"`
}

func (r *simulation) declare(ctx context.Context) replay.Result {
	result := replay.Result{Step: "declare", Sent: 1, Expected: "2xx"}
	switch statusCode, body, err := r.postOrder(ctx); {
	case err != nil:
		result.Got, result.Advice = "no answer", "check --declare, and that the app is running: "+errorText(err)
	case statusCode/100 != 2:
		result.Got, result.Advice = strconv.Itoa(statusCode), "check --declare and --account; the app said: "+shorten(strings.TrimSpace(body))
	default:
		result.Got, result.Passed = strconv.Itoa(statusCode), true
	}
	return result
}

func (r *simulation) postOrder(ctx context.Context) (statusCode int, body string, err error) {
	order, err := json.Marshal(orderJSON{
		Account: r.account, Reference: r.payment.Reference, Amount: r.payment.Amount.Minor, Currency: r.payment.Amount.Currency,
		TransactionID: r.payment.Creation.TransactionID, Token: r.payment.Creation.Token,
	})
	if err != nil {
		return 0, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.declareURL.String(), bytes.NewReader(order))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	// A bare transport follows no redirect and uses no proxy, so it stays on loopback.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	return response.StatusCode, string(answer), err
}
