package live_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/payonce/payonce/internal/forwarded"
	"github.com/payonce/payonce/sdk/paytype"
)

// reading is what the adapter made of a webhook.
type reading struct {
	ref     paytype.Ref
	outcome paytype.Transaction
	err     error
}

// declared is the index of the trial's one token.
type declared struct {
	ref   paytype.Ref
	token string
}

func (d declared) FindToken(_ context.Context, token string) (paytype.Ref, error) {
	if token != d.token {
		return paytype.Ref{}, paytype.ErrNotFound
	}
	return d.ref, nil
}

// listen reads the requests that come to the listener. It acknowledges only the
// trial's own webhooks, so that the provider sends any other again.
func (tr *trial) listen(ref paytype.Ref, token string) (webhooks <-chan reading, stop func()) {
	if tr.listener == nil {
		return nil, func() {}
	}
	readings := make(chan reading, 100)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			fmt.Fprintln(w, "Thank you. The report is in your terminal.")
			return
		}
		got := tr.read(r, declared{ref, token})
		switch {
		case errors.Is(got.err, paytype.ErrNotPayment):
			return
		case got.err != nil, got.ref.Reference != ref.Reference && got.ref.TransactionID != ref.TransactionID:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		select {
		case readings <- got:
		default:
		}
	})}
	go server.Serve(tr.listener) //nolint:errcheck // it ends when it is closed
	return readings, func() { _ = server.Close() }
}

func (tr *trial) read(r *http.Request, tokens declared) (got reading) {
	body, err := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	if err != nil {
		return reading{err: err}
	}
	address, client := forwarded.Resolve(r, nil)
	request := &paytype.Request{Method: r.Method, URL: address, Header: r.Header, Body: body, ClientAddr: client, ReceivedAt: time.Now(), Tokens: tokens}
	if got.err = tr.provider.Verify(r.Context(), request); got.err != nil {
		return got
	}
	if got.ref, got.err = tr.provider.ParseTransactionID(request); got.err != nil {
		return got
	}
	if reader, ok := tr.provider.(paytype.OutcomeReader); ok {
		got.outcome, _ = reader.ReadOutcome(request) // without one, the webhook is a hint
	}
	return got
}

func (tr *trial) judgeWebhook(ctx context.Context, webhooks <-chan reading, paid paytype.Transaction) {
	const assumption = "an authentic webhook names the payment by the same id"
	if webhooks == nil {
		fmt.Fprintln(tr.out, "not tried ", assumption)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tr.webhookWithin)
	defer cancel()
	seen := "none came"
	for {
		select {
		case <-ctx.Done():
			tr.assume(false, assumption, "within %s, %s", tr.webhookWithin, seen)
			return
		case got := <-webhooks:
			// A failure may have come before the success.
			if got.err != nil || got.ref.TransactionID != paid.TransactionID || got.outcome.Status == paytype.StatusFailed {
				seen = fmt.Sprintf("the last named %q, with status %q and error %v", got.ref.TransactionID, got.outcome.ProviderStatus, got.err)
				continue
			}
			tr.assume(true, assumption, "")
			if tr.protocol.SignsOutcome {
				tr.assume(got.outcome.Status == paid.Status && got.outcome.Reference == paid.Reference && reflect.DeepEqual(got.outcome.Amount, paid.Amount),
					"the signed webhook says what the status API says", "status %q, reference %q, amount %v", got.outcome.ProviderStatus, got.outcome.Reference, got.outcome.Amount)
			}
			return
		}
	}
}
