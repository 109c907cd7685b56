package sdk_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"sync"

	"github.com/payonce/payonce/sdk"
)

// hook is a webhook of the stub's protocol: a form, which can carry any bytes.
type hook struct {
	id, ref, amount string

	// status is the signed outcome. Without one the webhook is a hint.
	status sdk.Status

	// auth is "" (authentic), "forged", "stale", "probe", "down" or "panic".
	auth, token string

	// receipt is by default made from the id.
	receipt string
}

func paid(id, ref string) hook {
	return hook{id: id, ref: ref, amount: "5000", status: sdk.StatusSucceeded}
}
func failed(id, ref string) hook { return hook{id: id, ref: ref, status: sdk.StatusFailed} }

func (h hook) body() string {
	return url.Values{
		"id": {h.id}, "ref": {h.ref}, "amount": {h.amount}, "status": {string(h.status)}, "auth": {h.auth}, "token": {h.token},
		"receipt": {h.receipt},
	}.Encode()
}

// stub is an aggregator whose every answer a test controls.
type stub struct {
	mu      sync.Mutex
	known   []sdk.Transaction
	queries []sdk.StatusQuery
	answer  func(context.Context, sdk.StatusQuery) (sdk.Transaction, error)
	fixed   bool
}

func form(r *sdk.Request) url.Values {
	values, _ := url.ParseQuery(string(r.Body))
	return values
}

func (*stub) Verify(ctx context.Context, r *sdk.Request) error {
	if token := form(r).Get("token"); token != "" {
		return r.MatchToken(ctx, token)
	}
	if form(r).Get("auth") == "panic" {
		panic("adapter bug")
	}
	return map[string]error{
		"forged": fmt.Errorf("%w: wrong signature", sdk.ErrNotAuthentic),
		"stale":  sdk.ErrStale,
		"probe":  sdk.ErrNotPayment,
		"down":   errors.New("the keys are not loaded"),
	}[form(r).Get("auth")]
}

func (*stub) ParseTransactionID(r *sdk.Request) (sdk.Ref, error) {
	if form(r).Get("token") != "" {
		return r.Declared, nil
	}
	if form(r).Get("status") == "test" {
		return sdk.Ref{}, sdk.ErrNotPayment
	}
	return sdk.Ref{TransactionID: form(r).Get("id"), Reference: form(r).Get("ref")}, nil
}

func (s *stub) ReadOutcome(r *sdk.Request) (sdk.Transaction, error) {
	ref, err := s.ParseTransactionID(r)
	if err != nil {
		return sdk.Transaction{}, err
	}
	t := sdk.Transaction{Ref: ref, Status: sdk.Status(form(r).Get("status")), Receipt: cmp.Or(form(r).Get("receipt"), "R-"+ref.TransactionID), Payer: sdk.Payer{Phone: "+221700000001"}}
	if t.Status == "" {
		return sdk.Transaction{}, sdk.ErrUnsupported
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	amount := form(r).Get("amount")
	if amount == "five thousand" && s.fixed {
		amount = "5000"
	}
	if amount != "" {
		money, err := sdk.ParseMoney(amount, "XOF")
		t.Amount = &money
		return t, err
	}
	return t, nil
}

var tokenField = regexp.MustCompile(`token=[^&]+`)

func (*stub) Mask(r *sdk.Request) { r.Body = tokenField.ReplaceAll(r.Body, []byte("token=masked")) }

func (s *stub) FetchStatus(ctx context.Context, q sdk.StatusQuery) (sdk.Transaction, error) {
	found, err := s.ListTransactions(ctx, q)
	if err == nil && len(found) == 0 {
		err = sdk.ErrNotFound
	}
	if err != nil {
		return sdk.Transaction{}, err
	}
	return found[0], nil
}

func (s *stub) ListTransactions(ctx context.Context, q sdk.StatusQuery) ([]sdk.Transaction, error) {
	s.mu.Lock()
	s.queries = append(s.queries, q)
	answer := s.answer
	var found []sdk.Transaction
	for _, t := range s.known {
		if t.TransactionID == q.TransactionID || (q.TransactionID == "" && t.Reference == q.Reference) {
			found = append(found, t)
		}
	}
	s.mu.Unlock()
	if answer != nil {
		t, err := answer(ctx, q)
		return []sdk.Transaction{t}, err
	}
	return found, nil
}

// set makes the status API report a transaction. Zero francs means no amount.
func (s *stub) set(id, ref string, status sdk.Status, francs int64) {
	t := sdk.Transaction{Ref: sdk.Ref{TransactionID: id, Reference: ref}, Status: status}
	if francs > 0 {
		t.Amount = new(sdk.XOF(francs))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.known {
		if s.known[i].TransactionID == id {
			s.known[i] = t
			return
		}
	}
	s.known = append(s.known, t)
}

func (s *stub) answerWith(answer func(context.Context, sdk.StatusQuery) (sdk.Transaction, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// fail makes every status call return err; nil ends that.
func (s *stub) fail(err error) {
	if err == nil {
		s.answerWith(nil)
		return
	}
	s.answerWith(func(context.Context, sdk.StatusQuery) (sdk.Transaction, error) { return sdk.Transaction{}, err })
}

func (s *stub) calls() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queries)
}

func (s *stub) fixParser() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fixed = true
}
