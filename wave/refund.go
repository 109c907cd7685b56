package wave

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

var _ paytype.Refunder = (*Provider)(nil)

// RefundPayment implements [paytype.Refunder]. A counter payment's id starts with
// "T_", and refunding one needs a key with access to the Balance & Reconciliation
// API. Any other id is taken for a checkout session's.
func (p *Provider) RefundPayment(ctx context.Context, payment paytype.Ref) error {
	if p.config.APIKey == "" {
		return fmt.Errorf("%w: refunds need wave.Config.APIKey", paytype.ErrUnsupported)
	}
	call, checkKey := adapters.Call{Method: http.MethodPost, Path: "/v1/checkout/sessions/{id}/refund", ID: payment.TransactionID}, checkAPIKey
	if strings.HasPrefix(payment.TransactionID, "T_") {
		call.Path, checkKey = "/v1/transactions/{id}/refund", checkBalanceKey
	}
	return p.do(ctx, call, func(answer *adapters.Answer) error {
		// Wave's success has no content. A page under HTTP 200 is someone else's.
		empty := slices.Contains([]string{"", "null", "{}"}, string(bytes.TrimSpace(answer.Body)))
		problem := readProblem(answer)
		switch code, message := problem.Code.Text(), problem.Message.Text(); {
		case empty && (answer.StatusCode == http.StatusOK || answer.StatusCode == http.StatusNoContent):
			return nil
		// An unknown code is no refusal, even under a 4xx: it could mean "already refunded".
		case strings.HasSuffix(code, "refund-failed"), code == "insufficient-funds", code == codeInvalidRequest:
			return fmt.Errorf("%w: Wave answered %.60q: %.200q", paytype.ErrRefused, code, message)
		case answer.StatusCode == http.StatusNotFound && code != "":
			return fmt.Errorf("%w: Wave has no such payment in this wallet (%.60q)", paytype.ErrNotFound, code)
		default:
			return refusalOf(answer, checkKey)
		}
	})
}
