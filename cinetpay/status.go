package cinetpay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

// result heads every answer. Payment states and errors share its codes, and
// most errors come as HTTP 422.
type result struct {
	Code   adapters.Value `json:"code"`
	Status adapters.Value `json:"status"`
}

// is reports whether the code or the word says so, and neither says otherwise.
func (r result) is(code, word string) bool {
	gotCode, gotWord := r.Code.Text(), r.Status.Text()
	return gotCode+gotWord != "" && cmp.Or(gotCode, code) == code && cmp.Or(gotWord, word) == word
}

// mentions reports whether either the code or the word says so.
func (r result) mentions(code, word string) bool {
	return r.Code.Text() == code || r.Status.Text() == word
}

// refusal returns the error for refused keys or a refused address, or nil.
func (r result) refusal() error {
	switch {
	case r.mentions("2011", "NOT_ALLOWED"):
		return fmt.Errorf("%w: CinetPay does not allow this IP address: add the outgoing addresses of the web processes and the workers, IPv6 too, to the allow-list in its dashboard", paytype.ErrCredentials)
	case r.mentions("1005", "INVALID_CREDENTIALS"):
		return errBadKeys
	default:
		return nil
	}
}

// accessProblem is refusal for a call with an access token.
func (r result) accessProblem(answer *adapters.Answer) error {
	if r.refusal() == nil && (r.mentions("1002", "INVALID_TOKEN") || r.mentions("1003", "EXPIRED_TOKEN") || answer.StatusCode == http.StatusUnauthorized) {
		return fmt.Errorf("%w by CinetPay: another login with the same keys may cancel it, so share one source through Config.Tokens", adapters.ErrTokenRefused)
	}
	return r.refusal()
}

var errBadKeys = fmt.Errorf("%w by CinetPay: check APIKey and APIPassword, and that they are for this environment (sandbox or live)", paytype.ErrCredentials)

func (r result) unexpected(answer *adapters.Answer) error {
	if r.Code.Absent() {
		return answer.Unexpected()
	}
	return fmt.Errorf("%w: CinetPay answered code %.20q, %.40q (HTTP %d)", paytype.ErrUnavailable, r.Code.Text(), r.Status.Text(), answer.StatusCode)
}

type paymentState struct {
	result
	paymentIDs
	User struct {
		Name  adapters.Value `json:"name"`
		Email adapters.Value `json:"email"`
		Phone adapters.Value `json:"phone_number"`
	} `json:"user"`
}

// FetchStatus implements [paytype.Provider]. Without a transaction id it asks by
// merchant_transaction_id: the declaration's data of that name, or else the
// reference. CinetPay reports no amount.
func (p *Provider) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	call := adapters.Call{Path: "/v1/payment/{id}", ID: cmp.Or(q.TransactionID, q.Data["merchant_transaction_id"], q.Reference)}
	if call.ID == "" {
		return paytype.Transaction{}, fmt.Errorf("%w: the query has neither a transaction id nor a reference", paytype.ErrUnsupported)
	}
	var transaction paytype.Transaction
	err := p.client.DoWithToken(ctx, p.tokens, call, func(answer *adapters.Answer) (err error) {
		var state paymentState
		_ = adapters.DecodeJSON(answer.Body, &state) // an error page has no code
		if err = state.problem(answer); err == nil {
			transaction, err = state.transaction(q, call.ID)
		}
		return err
	})
	return transaction, err
}

// problem returns nil if the answer is a payment's state.
func (s *paymentState) problem(answer *adapters.Answer) error {
	switch refusal := s.accessProblem(answer); {
	case refusal != nil:
		return refusal
	// Either alone may be a gateway's answer about the route.
	case s.Code.Text() == "404" && s.Status.Text() == "NOT_FOUND":
		return fmt.Errorf("%w: CinetPay has no such payment", paytype.ErrNotFound)
	case answer.StatusCode >= http.StatusInternalServerError, s.mentions("1004", "INVALID_PARAMS"), s.mentions("-1", "OPERATION_ERROR"),
		s.result == result{}, s.paymentIDs == paymentIDs{}:
		return s.unexpected(answer)
	default:
		return nil
	}
}

func (s *paymentState) transaction(q paytype.StatusQuery, asked string) (paytype.Transaction, error) {
	ref, err := s.ref()
	// The API takes either id, so one payment's id may be another's merchant id.
	switch {
	case err != nil:
		return paytype.Transaction{}, err
	case ref.TransactionID == "":
		return paytype.Transaction{}, fmt.Errorf("%w: the answer has no transaction_id", paytype.ErrMalformed)
	case q.TransactionID == "" && ref.Reference == asked:
		ref.Reference = cmp.Or(q.Reference, asked)
	case q.TransactionID == ref.TransactionID:
	case ref.Reference == asked:
		return paytype.Transaction{}, fmt.Errorf("%w: %.40q is a merchant_transaction_id: declare the payment with CinetPay's transaction_id", paytype.ErrMalformed, asked)
	default:
		return paytype.Transaction{}, fmt.Errorf("%w: CinetPay answered about another payment", paytype.ErrUnavailable)
	}
	transaction := paytype.Transaction{
		Ref:            ref,
		Status:         paytype.StatusPending,
		ProviderStatus: cmp.Or(s.Status.Text(), s.Code.Text()),
		Payer:          paytype.Payer{Name: s.User.Name.Text(), Phone: s.User.Phone.Text(), Email: s.User.Email.Text()},
	}
	switch {
	case s.is("100", "SUCCESS"):
		transaction.Status = paytype.StatusSucceeded
	case s.is("2010", "FAILED"), s.is("2005", "INSUFFICIENT_BALANCE"):
		transaction.Status = paytype.StatusFailed
	default:
		transaction.UnknownStatus = !s.open()
	}
	return transaction, nil
}

// openStates, by code, are those that CinetPay does not call final.
var openStates = map[string]string{
	"2001": "INITIATED", "2002": "PENDING", "2003": "EXPIRED", "2004": "OTP_ERROR",
	"2006": "USER_NOT_FOUND", "2007": "USER_IS_BLOCKED", "2008": "OTP_EXPIRED",
}

// open goes by the word, as CinetPay does not publish every code.
func (r result) open() bool {
	word := cmp.Or(r.Status.Text(), openStates[r.Code.Text()])
	return r.Code.Text() != "100" && slices.Contains(slices.Collect(maps.Values(openStates)), word)
}

func (p *Provider) login(ctx context.Context) (adapters.Token, error) {
	body, err := json.Marshal(map[string]string{"api_key": p.config.APIKey, "api_password": p.config.APIPassword})
	if err != nil {
		return adapters.Token{}, err
	}
	call := adapters.Call{Method: http.MethodPost, Path: "/v1/oauth/login", Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
	var token adapters.Token
	err = p.client.Do(ctx, call, func(answer *adapters.Answer) error {
		var session struct {
			result
			AccessToken adapters.Value `json:"access_token"`
			ExpiresIn   adapters.Value `json:"expires_in"`
			Data        struct {
				Token adapters.Value `json:"token"`
			} `json:"data"`
		}
		_ = adapters.DecodeJSON(answer.Body, &session) // an error page has no code
		switch value, refusal := cmp.Or(session.AccessToken.Text(), session.Data.Token.Text()), session.refusal(); {
		case refusal != nil:
			return refusal
		case answer.StatusCode == http.StatusUnauthorized:
			return errBadKeys
		case answer.StatusCode/100 == 2 && value != "":
			token = adapters.Token{Value: value, Lifetime: session.ExpiresIn.Seconds()}
			return nil
		default:
			return session.unexpected(answer)
		}
	})
	return token, err
}
