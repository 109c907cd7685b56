package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/adapters/recording"
	"github.com/payonce/payonce/internal/forwarded"
	"github.com/payonce/payonce/sdk/paytype"
)

// reading is what the adapter made of a webhook. A hint's transaction has only a Ref.
type reading struct {
	paytype.Transaction
	err error
}

// receiver takes the webhooks of the trial's one payment.
type receiver struct {
	trial  *trial
	server *http.Server

	// arrived is signalled when readings grows.
	arrived chan struct{}

	// otherPayee is the last that a webhook named, other than the account.
	otherPayee atomic.Pointer[paytype.PayeeError]

	mu       sync.Mutex
	ref      paytype.Ref
	token    string
	readings []reading
}

func (tr *trial) listen(reference string) *receiver {
	c := &receiver{trial: tr, arrived: make(chan struct{}, 1), ref: paytype.Ref{Reference: reference}}
	c.server = &http.Server{ReadTimeout: 10 * time.Second, Handler: c}
	if tr.Listener != nil {
		go c.server.Serve(tr.Listener) //nolint:errcheck // it ends when it is closed
	}
	return c
}

func (c *receiver) close() { _ = c.server.Close() }

func (c *receiver) declare(ref paytype.Ref, token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ref, c.token = ref, token
}

// FindToken implements [paytype.TokenIndex].
func (c *receiver) FindToken(_ context.Context, token string) (paytype.Ref, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if token == "" || token != c.token {
		return paytype.Ref{}, paytype.ErrNotFound
	}
	return c.ref, nil
}

func (c *receiver) owns(ref paytype.Ref) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return ref.Reference == c.ref.Reference || ref.TransactionID != "" && ref.TransactionID == c.ref.TransactionID
}

// ServeHTTP acknowledges only probes and the trial's own webhooks, so that the provider
// sends any other again.
func (c *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := c.verify(r)
	switch {
	case c.notePayee(err):
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case err != nil && (r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions):
		fmt.Fprintln(w, "Thank you. The report is in your terminal.")
		return
	case errors.Is(err, paytype.ErrNotPayment):
		return
	}
	got, own := reading{err: err}, false
	if err == nil {
		step := recording.Step{Webhook: &recording.Webhook{
			Method: r.Method, SubPath: request.SubPath, Query: r.URL.RawQuery, Header: r.Header, Body: string(request.Body), Declared: request.Declared,
		}}
		outcome := step.Run(r.Context(), c.trial.Provider)
		if errors.Is(outcome.Err, paytype.ErrNotPayment) {
			// Whatever is not empty may be money that the shop's own receiver must hear of.
			if body := strings.TrimSpace(string(request.Body)); c.notePayee(outcome.Err) || body != "" && body != "{}" {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return
		}
		got, own = reading{outcome.Transaction, outcome.Err}, outcome.Err == nil && c.owns(outcome.Transaction.Ref)
		// One that cannot be read is the most worth keeping. Another customer's is not kept.
		if own || outcome.Err != nil {
			c.trial.keep(step, outcome)
		}
	}
	if !own {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else if acknowledger, ok := c.trial.Provider.(paytype.Acknowledger); ok {
		ack := acknowledger.Acknowledge(request)
		w.Header().Set("Content-Type", ack.ContentType)
		_, _ = w.Write(ack.Body) // a caller that left needs no answer
	}
	c.add(got)
}

// add drops nothing: on a busy account, the trial's webhook comes after many others.
func (c *receiver) add(got reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readings = append(c.readings, got)
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// next returns the oldest reading, or false if none came before ctx ended.
func (c *receiver) next(ctx context.Context) (reading, bool) {
	for {
		c.mu.Lock()
		if len(c.readings) > 0 {
			got := c.readings[0]
			c.readings = c.readings[1:]
			c.mu.Unlock()
			return got, true
		}
		c.mu.Unlock()
		select {
		case <-c.arrived:
		case <-ctx.Done():
			return reading{}, false
		}
	}
}

func (c *receiver) notePayee(err error) bool {
	payee, is := errors.AsType[*paytype.PayeeError](err)
	if is {
		c.otherPayee.Store(payee)
	}
	return is
}

func (c *receiver) verify(r *http.Request) (*paytype.Request, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	if err != nil {
		return nil, err
	}
	public, err := url.Parse(c.trial.WebhookURL)
	if err != nil {
		return nil, err
	}
	address, client := forwarded.Resolve(r, nil)
	address.Scheme, address.Host = public.Scheme, public.Host
	request := &paytype.Request{
		Method: r.Method, URL: address, SubPath: strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, public.Path), "/"),
		Header: r.Header, Body: body, ClientAddr: client, ReceivedAt: time.Now(), Tokens: c,
	}
	return request, c.trial.Provider.Verify(r.Context(), request)
}

func (tr *trial) judgeWebhook(ctx context.Context, webhooks *receiver, paid paytype.Transaction) {
	if tr.Listener == nil {
		tr.report(Finding{Assumption: webhookNames, Verdict: NotTried, Seen: "there is no --webhook-url", Waived: true})
		return
	}
	waiting, cancel := context.WithTimeout(ctx, tr.WebhookWithin)
	defer cancel()
	var last *reading
	for got, came := webhooks.next(waiting); came; got, came = webhooks.next(waiting) {
		// Some webhooks have only the reference, and a failure may have come before the success.
		named := got.TransactionID == paid.TransactionID || got.TransactionID == "" && webhooks.owns(got.Ref)
		if got.err == nil && named && got.Status != paytype.StatusFailed {
			tr.assume(true, webhookNames, "")
			if tr.Protocol.Simulator.SignsOutcome {
				tr.assume(got.Status == paid.Status && got.Reference == paid.Reference && reflect.DeepEqual(got.Amount, paid.Amount),
					webhookAgrees, "status %q, reference %q, amount %v", got.ProviderStatus, got.Reference, got.Amount)
			}
			return
		}
		// One that names neither the id nor the reference may be another customer's. A stranger's
		// request says less than an authentic one that came before it.
		stranger := errors.Is(got.err, paytype.ErrNotAuthentic)
		if (got.err != nil || webhooks.owns(got.Ref)) && (last == nil || !stranger) {
			last = &got
		}
	}
	switch {
	case ctx.Err() != nil:
	case last == nil:
		tr.notTried(webhookNames, "none about this payment came within %s; check that --webhook-url leads to --listen, and that the provider has it", tr.WebhookWithin)
	default:
		tr.judge(last.err, false, webhookNames, "the last named %q, with status %q and error %v", last.TransactionID, last.ProviderStatus, last.err)
	}
}
