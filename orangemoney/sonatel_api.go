package orangemoney

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/sdk/paytype"
)

const (
	sonatelPageSize = 500
	sonatelMaxPages = 20

	sonatelNeedsLogin = "status checks need SonatelConfig.ClientID and ClientSecret"
)

// FetchStatus implements [paytype.Provider] with the search API, since the status
// endpoint gives neither amount nor reference. Without API credentials it
// returns [paytype.ErrUnsupported].
func (s *Sonatel) FetchStatus(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
	var transactions []paytype.Transaction
	var err error
	if q.TransactionID == "" {
		transactions, err = s.ListTransactions(ctx, q)
	} else {
		transactions, err = s.findByID(ctx, q)
	}
	if err != nil {
		return paytype.Transaction{}, err
	}
	return adapters.Choose(transactions)
}

func (s *Sonatel) findByID(ctx context.Context, q paytype.StatusQuery) ([]paytype.Transaction, error) {
	var transactions []paytype.Transaction
	err := s.search(ctx, url.Values{"transactionId": {q.TransactionID}}, func(rows []sonatelRow) error {
		for _, row := range rows {
			if row.TransactionID.Text() == q.TransactionID {
				transaction, err := s.readSearchRow(&row)
				if q.Amount != nil && paidElsewhere(err) {
					return misdirected(err)
				}
				if s.config.ReferenceKey != "" {
					// A search row lacks the metadata that the callback's reference came from.
					transaction.Reference = cmp.Or(transaction.Reference, q.Reference)
				}
				transactions = append(transactions, transaction)
				return err
			}
		}
		if len(rows) > 0 {
			return fmt.Errorf("%w: Sonatel answered about other transactions", paytype.ErrUnavailable)
		}
		return nil
	})
	return transactions, err
}

// ListTransactions implements [paytype.TransactionLister], oldest first. With a
// ReferenceKey, no match proves nothing and is [paytype.ErrUnsupported], unless
// the adapter created the payment.
func (s *Sonatel) ListTransactions(ctx context.Context, q paytype.StatusQuery) ([]paytype.Transaction, error) {
	if q.Reference == "" {
		return nil, fmt.Errorf("%w: the query has no reference to search by", paytype.ErrUnsupported)
	}
	var transactions []paytype.Transaction
	var elsewhere error
	createdAt := map[string]int64{}
	for page := range sonatelMaxPages {
		// Adding a type filter is known to hide matching rows.
		query := url.Values{"reference": {q.Reference}, "page": {strconv.Itoa(page)}, "size": {strconv.Itoa(sonatelPageSize)}}
		full := false
		err := s.search(ctx, query, func(rows []sonatelRow) error {
			full = len(rows) >= sonatelPageSize
			for _, row := range rows {
				// A new payment can push a row onto the next page as well.
				if _, seen := createdAt[row.TransactionID.Text()]; seen || row.Reference.Text() != q.Reference {
					continue
				}
				transaction, err := s.readSearchRow(&row)
				if paidElsewhere(err) {
					elsewhere = misdirected(err)
				}
				// An unpaid attempt that cannot be read must not hide a paid one.
				if errors.Is(err, paytype.ErrNotPayment) || err != nil && row.Status.Text() != sonatelPaid {
					continue
				}
				if err != nil {
					return err
				}
				transactions = append(transactions, transaction)
				createdAt[transaction.TransactionID] = row.CreatedAt.Time().UnixMilli()
			}
			if !full && !slices.ContainsFunc(transactions, func(t paytype.Transaction) bool { return t.Status == paytype.StatusSucceeded }) {
				return elsewhere
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if !full && len(transactions) == 0 && s.config.ReferenceKey != "" && q.Data[sonatelSearchable] == "" {
			return nil, fmt.Errorf("%w: Sonatel lists no payment with this reference, and cannot search by metadata", paytype.ErrUnsupported)
		}
		if !full {
			slices.SortStableFunc(transactions, func(a, b paytype.Transaction) int {
				return cmp.Compare(createdAt[a.TransactionID], createdAt[b.TransactionID])
			})
			return transactions, nil
		}
	}
	return nil, fmt.Errorf("%w: Sonatel lists %d transactions or more for one reference", paytype.ErrUnavailable, sonatelMaxPages*sonatelPageSize)
}

// paidElsewhere reports whether reading a row failed only for its merchant
// code, though the buyer has paid.
func paidElsewhere(readErr error) bool {
	_, is := errors.AsType[*paytype.PayeeError](readErr)
	return is
}

// misdirected keeps one of our own orders from passing for unpaid, since
// MerchantCode may be mistyped. It drops cause's class on purpose.
func misdirected(cause error) error {
	return fmt.Errorf("%w: this order was paid, so a setting may be mistyped: %s", paytype.ErrMalformed, cause.Error())
}

func (s *Sonatel) readSearchRow(row *sonatelRow) (paytype.Transaction, error) {
	transaction, err := row.transaction(&s.config)
	if missing := row.missingProof(s.config.MerchantCode); missing != "" && transaction.Status == paytype.StatusSucceeded {
		return paytype.Transaction{}, fmt.Errorf("%w: the transaction has no %s, so it may not be this merchant's income", paytype.ErrMalformed, missing)
	}
	return transaction, err
}

// search gives one page to read, whose errors are thus cleared of secrets too.
func (s *Sonatel) search(ctx context.Context, query url.Values, read func([]sonatelRow) error) error {
	if s.tokens == nil {
		return fmt.Errorf("%w: %s", paytype.ErrUnsupported, sonatelNeedsLogin)
	}
	call := adapters.Call{
		Path:  "/api/eWallet/v1/transactions",
		Query: query,
		// Without it, even a GET can be answered 415.
		Header: http.Header{"Content-Type": {"application/json"}},
	}
	return s.client.DoWithToken(ctx, s.tokens, call, func(answer *adapters.Answer) error {
		var rows []sonatelRow
		if answer.StatusCode == http.StatusOK && json.Unmarshal(answer.Body, &rows) == nil && rows != nil {
			return read(rows)
		}
		return sonatelProblem(answer, "transactions")
	})
}

// sonatelProblem classifies an answer that is not the one asked for.
func sonatelProblem(answer *adapters.Answer, api string) error {
	var problem struct {
		Code adapters.Value `json:"code"`
	}
	_ = adapters.DecodeJSON(answer.Body, &problem) // an error page has no code
	switch code := problem.Code.Text(); {
	case answer.StatusCode == http.StatusUnauthorized && bytes.Contains(bytes.ToLower(answer.Body), []byte("no apiproduct match")):
		return fmt.Errorf("%w: the application is not subscribed to Sonatel's %s API: add it in the developer portal", paytype.ErrCredentials, api)
	case answer.StatusCode == http.StatusUnauthorized, code == "10":
		return fmt.Errorf("%w by Sonatel: check that the credentials and Sandbox are for the same environment", adapters.ErrTokenRefused)
	case code == "11", answer.StatusCode == http.StatusForbidden && code != "":
		return fmt.Errorf("%w: Sonatel forbids the call: ask it to give this application access to the %s API", paytype.ErrCredentials, api)
	case code == "9":
		return answer.RateLimited()
	case code != "": // 60, "not found", is about the path: no match is an empty list
		return fmt.Errorf("%w: Sonatel answered code %.20q (HTTP %d)", paytype.ErrUnavailable, code, answer.StatusCode)
	default:
		return answer.Unexpected()
	}
}

func (s *Sonatel) login(ctx context.Context) (adapters.Token, error) {
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {s.config.ClientID}, "client_secret": {s.config.ClientSecret}}
	call := adapters.Call{
		Method: http.MethodPost,
		Path:   "/oauth/v1/token",
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
		Body:   []byte(form.Encode()),
	}
	var token adapters.Token
	err := s.client.Do(ctx, call, func(answer *adapters.Answer) error {
		var body struct {
			AccessToken adapters.Value `json:"access_token"`
			ExpiresIn   adapters.Value `json:"expires_in"`
			Error       adapters.Value `json:"error"`
		}
		if adapters.DecodeJSON(answer.Body, &body) != nil {
			return answer.Unexpected()
		}
		switch reason := body.Error.Text(); {
		case answer.StatusCode == http.StatusOK && body.AccessToken.Text() != "":
			token = adapters.Token{Value: body.AccessToken.Text(), Lifetime: body.ExpiresIn.Seconds()}
			return nil
		case answer.StatusCode == http.StatusUnauthorized, answer.StatusCode == http.StatusForbidden,
			reason == "invalid_client", reason == "unauthorized_client":
			return fmt.Errorf("%w: Sonatel answered %.40q: check ClientID, ClientSecret and Sandbox", paytype.ErrCredentials, reason)
		default:
			return answer.Unexpected()
		}
	})
	return token, err
}
