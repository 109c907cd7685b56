package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/payonce/payonce/sdk/paytype"
)

// callTimeout ends a status call that an adapter keeps retrying.
const callTimeout = 15 * time.Second

var errPanicked = errors.New("the adapter panicked")

// guard calls the adapter, and applies the rules that hold for every call.
func (b *bench) guard(method string, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errPanicked
			b.report.add(fault{"panic", fmt.Sprintf("%s panicked under rule %s: %v", method, b.rule, cause),
				"make " + method + " return on any input, even a refused or cut-off one"})
		}
	}()
	return call()
}

// keepsSecrets checks text that the SDK would log, store or send.
func (b *bench) keepsSecrets(method, text string) {
	if secret := b.secrets.find(text); secret != "" {
		b.report.add(fault{"secrets", fmt.Sprintf("%s gave away the secret %.24q in %.200q", method, secret, text),
			"keep keys and tokens out of what " + method + " returns (adapters.ClientConfig.Secrets hides them in a call's errors)"})
	}
}

// verdict is what an adapter makes of a request.
type verdict struct {
	verifyErr error

	// request is as Verify left it.
	request *paytype.Request

	ref      paytype.Ref
	parseErr error

	outcome    paytype.Transaction
	outcomeErr error
}

func (v verdict) accepted() bool { return v.verifyErr == nil }

// believed reports whether the SDK would settle a payment on this request alone.
func (v verdict) believed() bool {
	return v.accepted() && v.parseErr == nil && v.outcomeErr == nil && final(v.outcome)
}

func final(t paytype.Transaction) bool {
	return t.Status == paytype.StatusSucceeded || t.Status == paytype.StatusFailed
}

// receive shows a request to every method that takes one, whatever Verify says.
func (b *bench) receive(r *paytype.Request) verdict { return b.read(b.verify(r)) }

func (b *bench) verify(original *paytype.Request) verdict {
	v := verdict{request: original.Clone()}
	v.verifyErr = b.guard("Verify", func() error { return b.provider.Verify(b.ctx, v.request) })
	b.keepsSecrets("Verify", fmt.Sprint(v.verifyErr))
	b.unchanged(original, v.request)
	return v
}

func (b *bench) read(v verdict) verdict {
	r := v.request.Clone()
	v.parseErr = b.guard("ParseTransactionID", func() (err error) {
		v.ref, err = b.provider.ParseTransactionID(r)
		return err
	})
	v.outcomeErr = paytype.ErrUnsupported
	if reader, ok := b.provider.(paytype.OutcomeReader); ok {
		v.outcomeErr = b.guard("ReadOutcome", func() (err error) {
			v.outcome, err = reader.ReadOutcome(r)
			return err
		})
	}
	var acknowledgement paytype.Acknowledgement
	if acknowledger, ok := b.provider.(paytype.Acknowledger); ok {
		_ = b.guard("Acknowledge", func() error { acknowledgement = acknowledger.Acknowledge(r); return nil })
	}
	b.unchanged(v.request, r)
	b.mask(r)
	if v.accepted() {
		b.keepsSecrets("ParseTransactionID", fmt.Sprint(v.ref, v.parseErr))
		b.keepsSecrets("ReadOutcome", fmt.Sprint(v.outcome, v.outcomeErr))
		b.keepsSecrets("Acknowledge", string(acknowledgement.Body))
	}
	return v
}

func (b *bench) unchanged(before, after *paytype.Request) {
	if before.SubPath != after.SubPath || *before.URL != *after.URL || string(before.Body) != string(after.Body) || !reflect.DeepEqual(before.Header, after.Header) {
		b.report.add(fault{"read-only", "the request was changed while it was read", "change a request only in Mask; elsewhere, work on a copy"})
	}
}

// mask returns the audit log's copy of r, or nil if the adapter is no Masker.
func (b *bench) mask(r *paytype.Request) *paytype.Request {
	masker, ok := b.provider.(paytype.Masker)
	if !ok {
		return nil
	}
	masked := r.Clone()
	masked.Tokens = nil
	_ = b.guard("Mask", func() error { masker.Mask(masked); return nil })
	return masked
}

// describe returns nothing if the adapter is no Describer.
func (b *bench) describe() (described paytype.Description) {
	if describer, ok := b.provider.(paytype.Describer); ok {
		_ = b.guard("Describe", func() error { described = describer.Describe(); return nil })
	}
	return described
}

// result is what came of a status call.
type result struct {
	paytype.Transaction
	err error
}

func (r result) succeeded() bool { return r.err == nil && r.Status == paytype.StatusSucceeded }

func (r result) String() string {
	if r.err != nil {
		return fmt.Sprintf("the error %q", r.err)
	}
	return fmt.Sprintf("status %q, id %q, reference %q, amount %v", r.Status, r.TransactionID, r.Reference, r.Amount)
}

func (b *bench) fetch(q paytype.StatusQuery) result { return b.fetchUntil(b.ctx, q) }

func (b *bench) fetchUntil(ctx context.Context, q paytype.StatusQuery) (r result) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	r.err = b.guard("FetchStatus", func() (err error) {
		r.Transaction, err = b.provider.FetchStatus(ctx, q)
		return err
	})
	b.keepsSecrets("FetchStatus", fmt.Sprint(r.Transaction, r.err))
	return r
}

// list returns [paytype.ErrUnsupported] if the adapter is no TransactionLister.
func (b *bench) list(ctx context.Context, q paytype.StatusQuery) (listed []paytype.Transaction, err error) {
	lister, ok := b.provider.(paytype.TransactionLister)
	if !ok {
		return nil, paytype.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	q.TransactionID = ""
	err = b.guard("ListTransactions", func() (err error) {
		listed, err = lister.ListTransactions(ctx, q)
		return err
	})
	b.keepsSecrets("ListTransactions", fmt.Sprint(listed, err))
	return listed, err
}

// unavailable reports whether the SDK takes err to mean that no answer came.
func unavailable(err error) bool {
	_, limited := errors.AsType[*paytype.RateLimitError](err)
	return err != nil && !limited && !isAny(err, paytype.ErrNotFound, paytype.ErrNotPayment, paytype.ErrMalformed, paytype.ErrUnsupported, paytype.ErrCredentials)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func validRef(ref paytype.Ref) bool {
	valid := func(s string) bool {
		return utf8.ValidString(s) && utf8.RuneCountInString(s) <= 255 && !strings.Contains(s, "\x00")
	}
	return ref != paytype.Ref{} && valid(ref.TransactionID) && valid(ref.Reference)
}

// sameOutcome compares what decides a credit.
func sameOutcome(a, b verdict) bool {
	return (a.outcomeErr == nil) == (b.outcomeErr == nil) &&
		a.outcome.Ref == b.outcome.Ref && a.outcome.Status == b.outcome.Status && reflect.DeepEqual(a.outcome.Amount, b.outcome.Amount)
}
