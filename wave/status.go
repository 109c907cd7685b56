package wave

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// FetchStatus implements [paytype.Provider]. Without an API key it returns
// [paytype.ErrUnsupported].
func (p *Provider) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	if q.TransactionID == "" {
		transactions, err := p.ListTransactions(ctx, q)
		if err != nil {
			return paytype.Transaction{}, err
		}
		return adapters.Choose(transactions)
	}
	var transaction paytype.Transaction
	call := adapters.Call{Path: "/v1/checkout/sessions/{id}", ID: q.TransactionID}
	err := p.do(ctx, call, func(answer *adapters.Answer) (err error) {
		var s session
		if answer.StatusCode != http.StatusOK || adapters.DecodeJSON(answer.Body, &s) != nil || s.ID.Text() != q.TransactionID {
			return refusal(answer)
		}
		transaction, err = s.transaction("", p.config.Currency, q.Amount)
		return err
	})
	return transaction, err
}

// ListTransactions implements [paytype.TransactionLister], oldest session first.
func (p *Provider) ListTransactions(ctx context.Context, q paytype.StatusQuery) ([]paytype.Transaction, error) {
	if q.Reference == "" {
		return nil, fmt.Errorf("%w: the query has no reference to search by", paytype.ErrUnsupported)
	}
	var transactions []paytype.Transaction
	call := adapters.Call{Path: "/v1/checkout/sessions/search", Query: url.Values{"client_reference": {q.Reference}}}
	err := p.do(ctx, call, func(answer *adapters.Answer) error {
		var found struct {
			Result json.RawMessage `json:"result"`
		}
		var sessions []session
		if answer.StatusCode != http.StatusOK || adapters.DecodeJSON(answer.Body, &found) != nil || json.Unmarshal(found.Result, &sessions) != nil {
			return refusal(answer)
		}
		slices.SortStableFunc(sessions, func(a, b session) int {
			return a.WhenCreated.Time().Compare(b.WhenCreated.Time())
		})
		for _, s := range sessions {
			if s.ClientReference.Text() != q.Reference {
				continue
			}
			// An unpaid session that cannot be read must not hide a paid one.
			if transaction, err := s.transaction("", p.config.Currency, q.Amount); err == nil {
				transactions = append(transactions, transaction)
			} else if s.PaymentStatus.Text() == "succeeded" {
				return err
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, paytype.ErrNotFound) {
		return nil, err
	}
	return transactions, nil
}

const needsAPIKey = "status checks need wave.Config.APIKey"

func (p *Provider) do(ctx context.Context, call adapters.Call, read func(*adapters.Answer) error) error {
	if p.config.APIKey == "" {
		return fmt.Errorf("%w: %s", paytype.ErrUnsupported, needsAPIKey)
	}
	call.Header = http.Header{"Authorization": {"Bearer " + p.config.APIKey}}
	if len(call.Body) > 0 {
		call.Header.Set("Content-Type", "application/json")
	}
	if p.config.RequestSigningSecret != "" {
		timestamp := strconv.FormatInt(time.Now().Unix(), 10)
		mac := hmac.New(sha256.New, []byte(p.config.RequestSigningSecret))
		mac.Write(append([]byte(timestamp), call.Body...))
		call.Header.Set(signatureHeader, fmt.Sprintf("t=%s,v1=%x", timestamp, mac.Sum(nil)))
	}
	return p.client.Do(ctx, call, read)
}

type problem struct {
	Code    adapters.Value `json:"code"`
	Message adapters.Value `json:"message"`
	Details adapters.Value `json:"details"`
	Error   adapters.Value `json:"error"`
}

// readProblem takes each of the three shapes in which Wave's errors are reported.
func readProblem(answer *adapters.Answer) problem {
	var outer, inner problem
	_ = adapters.DecodeJSON(answer.Body, &outer) // an error page has no code
	if outer.Code.Absent() && adapters.DecodeJSON(outer.Error.JSON(), &inner) == nil {
		return inner
	}
	// Without a message, "error" is more likely a gateway's text than Wave's code.
	if !outer.Message.Absent() {
		outer.Code = cmp.Or(outer.Code, outer.Error)
	}
	return outer
}

// refusal classifies an answer that is not the one asked for.
func refusal(answer *adapters.Answer) error { return refusalOf(answer, checkAPIKey) }

// refusalOf takes the cure for a refused key, which depends on the API called.
func refusalOf(answer *adapters.Answer, checkKey string) error {
	code := readProblem(answer).Code.Text()
	remedy := remedyFor(code, checkKey)
	if remedy == "" && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden && code != "") {
		remedy = checkKey
	}
	switch {
	case remedy != "":
		return fmt.Errorf("%w: Wave answered %.60q: %s", paytype.ErrCredentials, code, remedy)
	case code == "checkout-session-not-found":
		return fmt.Errorf("%w: Wave has no such checkout session in this wallet", paytype.ErrNotFound)
	case code == "too-many-requests":
		return answer.RateLimited()
	case code != "":
		return fmt.Errorf("%w: Wave answered %.60q (HTTP %d)", paytype.ErrUnavailable, code, answer.StatusCode)
	default:
		return answer.Unexpected()
	}
}

const checkAPIKey = "set APIKey to a current key of this wallet, with access to the Checkout API"

func remedyFor(code, checkKey string) string {
	switch code {
	case "missing-auth-header", "invalid-auth", "api-key-not-provided", "no-matching-api-key", "api-key-revoked", "unauthorized-wallet":
		return checkKey
	case "missing-signature", "invalid-signature", "invalid-signature-format":
		return "set RequestSigningSecret to the signing secret issued with this API key"
	case "invalid-signature-timestamp", "expired-signature-timestamp":
		return "correct this server's clock"
	case "ip-not-allowed":
		return "add the outgoing IP addresses of the web processes and the workers to the allow-list in the Business Portal"
	case "invalid-wallet", "disabled-wallet":
		return "ask Wave why the key's wallet is not active"
	default:
		return ""
	}
}
