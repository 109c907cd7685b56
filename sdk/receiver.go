package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/sdk/internal/flood"
	"github.com/payonce/payonce/sdk/internal/forwarded"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/store"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/text"
)

// answerTimeout is well within the 5 s that the strictest aggregator waits.
const answerTimeout = 2500 * time.Millisecond

// Handler returns the webhook receiver for every account, at
// {prefix}/{account} and {prefix}/{account}/{sub-path}. prefix is the path that
// the handler is mounted on, or "" if the router strips it.
//
// It answers 200 only after the notification is committed in Postgres. It needs
// no Redis, calls no provider and runs no payment handler. Mount it outside any
// middleware that reads the body or asks for a session or a CSRF token.
func (c *Client) Handler(prefix string) http.Handler {
	prefix = strings.TrimSuffix("/"+strings.Trim(prefix, "/"), "/") + "/"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var name, subPath string
		if route, ok := strings.CutPrefix("/"+strings.TrimPrefix(r.URL.Path, "/"), prefix); ok {
			name, subPath, _ = strings.Cut(route, "/")
		}
		c.receive(w, r, name, subPath)
	})
}

// AccountHandler returns the receiver for one account at whatever path it is
// mounted on, such as a URL that the aggregator already has.
func (c *Client) AccountHandler(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.receive(w, r, name, "") })
}

// delivery is one request on its way through the receiver.
type delivery struct {
	account Account

	// request is nil until the body has been read.
	request *Request

	notice store.Notice
}

func (d *delivery) decide(verdict Verdict, cause error) {
	d.notice.Verdict, d.notice.Detail = string(verdict), text.Clean(cause.Error(), maxDetailLength)
}

func (c *Client) receive(w http.ResponseWriter, r *http.Request, name, subPath string) {
	started := time.Now()
	// A sender that hangs up still gets its webhook committed: it may not retry.
	ctx, cancel := context.WithDeadline(context.WithoutCancel(r.Context()), started.Add(answerTimeout))
	defer cancel()
	ctx, span := c.telemetry.Start(ctx, "payonce.webhook", "")

	publicURL, clientAddr := forwarded.Resolve(r, c.config.TrustedProxies)
	d := &delivery{}
	d.notice.At, d.notice.Kind, d.notice.Trace = c.config.Now(), string(EventWebhook), telemetry.Parent(ctx)
	d.notice.Method = text.Clean(r.Method, 16)
	if clientAddr.IsValid() {
		d.notice.ClientAddr = clientAddr.String()
	}

	var authentic bool
	if c.route(ctx, w, r, name, d) {
		body, release, err := c.intake.bodies.read(w, r, started.Add(answerTimeout))
		defer release()
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			d.decide(VerdictTooLarge, fmt.Errorf("the body is over %d KiB", maxBodySize>>10))
		} else if err != nil {
			d.decide(VerdictUnavailable, fmt.Errorf("read the body: %w", err))
		} else {
			d.request = &Request{
				Method: r.Method, URL: publicURL, SubPath: subPath, Header: r.Header, Body: body, ClientAddr: clientAddr,
				ReceivedAt: d.notice.At, Tokens: tokenIndex{c.lookups, d.account.Key},
			}
			authentic = d.verify(ctx)
		}
	}

	var verdict Verdict
	if authentic {
		verdict = c.commitAuthentic(ctx, d)
	} else {
		verdict = c.commitUnproven(ctx, d)
	}
	d.answer(w, verdict)

	var failure string
	if verdict == VerdictUnavailable {
		failure = string(verdict)
	}
	c.telemetry.Webhook(ctx, d.account.Name, string(verdict), time.Since(started))
	span.End(d.account.Name, d.notice.TransactionID, string(verdict), failure)
}

// route finds the account and checks the method.
func (c *Client) route(ctx context.Context, w http.ResponseWriter, r *http.Request, name string, d *delivery) bool {
	account, err := c.accounts.named(ctx, name)
	if errors.Is(err, ErrUnknownAccount) {
		d.decide(VerdictUnknownAccount, err)
		return false
	}
	if err != nil {
		d.decide(VerdictUnavailable, err)
		return false
	}
	d.account, d.notice.Subject = account, account.subject(Ref{})

	methods := []string{http.MethodPost}
	if lister, ok := account.Provider.(MethodLister); ok {
		methods = lister.Methods()
	}
	if !slices.Contains(methods, r.Method) {
		allowed := strings.Join(methods, ", ")
		w.Header().Set("Allow", allowed)
		d.decide(VerdictWrongMethod, fmt.Errorf("the account takes %s", allowed))
		return false
	}
	return true
}

func (d *delivery) verify(ctx context.Context) bool {
	err := guard.Recover(func() error { return d.account.Provider.Verify(ctx, d.request) })
	switch {
	case err == nil:
		return true
	case errors.Is(err, ErrNotAuthentic):
		d.decide(VerdictNotAuthentic, err)
	case errors.Is(err, ErrStale):
		d.decide(VerdictStale, err)
	case errors.Is(err, ErrNotPayment):
		d.decide(VerdictNotPayment, err)
	default:
		d.decide(VerdictUnavailable, err)
	}
	return false
}

func (c *Client) commitAuthentic(ctx context.Context, d *delivery) Verdict {
	d.interpret()
	d.keepRequest(maxBodySize, nil)
	verdict, err := c.intake.committer.Submit(ctx, &d.notice)
	if err != nil {
		return c.notCommitted(d, err)
	}
	if Verdict(verdict) == VerdictUnreadable {
		c.config.Logger.Error("an authentic webhook is unreadable and needs a person", "account", d.account.Name, "error", d.notice.Detail)
	}
	return Verdict(verdict)
}

// commitUnproven logs a request that anyone could have sent, as far as the flood
// cap allows.
func (c *Client) commitUnproven(ctx context.Context, d *delivery) Verdict {
	verdict := Verdict(d.notice.Verdict)
	key := flood.Key{AccountKey: d.account.Key, Account: d.account.Name, Verdict: string(verdict)}
	logged := c.intake.unlogged.Allow(key, d.notice.At)

	var readable *Request
	if logged {
		readable = d.keepRequest(ordinaryBodySize, c.config.Accounts)
		// It may have been meant for a tenant whose adapter, and so whose mask, is unknown.
		if c.config.AccountSource != nil && verdict != VerdictStale {
			d.notice.Target, d.notice.Headers, d.notice.Body = "", nil, nil
		}
		if verdict != VerdictNotPayment {
			c.config.Logger.Warn("webhook refused", "account", d.account.Name, "verdict", verdict, "cause", d.notice.Detail, "client", d.notice.ClientAddr)
		}
	}
	d.notice.Unlogged = !logged

	// Filing a refused webhook under the payment that it names lets support see
	// why nothing was credited. Only a stale one is the aggregator's own word, and
	// leads to a status check.
	if verdict == VerdictStale {
		readable = d.request
	}
	if readable != nil {
		if ref, err := readChecked(readable, d.account.Provider.ParseTransactionID, checkRef); err == nil {
			d.notice.Subject, d.notice.Hint = d.account.subject(ref), verdict == VerdictStale
		}
	}

	var err error
	if logged || d.notice.Hint {
		_, err = c.intake.committer.Submit(ctx, &d.notice)
	}
	if err != nil && d.notice.Hint {
		return c.notCommitted(d, err)
	}
	if err != nil || !logged {
		c.intake.unlogged.Add(key, 1)
	}
	return verdict
}

func (c *Client) notCommitted(d *delivery, err error) Verdict {
	key := flood.Key{AccountKey: d.account.Key, Account: d.account.Name, Verdict: string(VerdictUnavailable)}
	c.intake.unlogged.Add(key, 1)
	if c.intake.unlogged.Allow(key, d.notice.At) {
		c.config.Logger.Error("webhook not committed; answered 503", "account", d.account.Name, "transaction_id", d.notice.TransactionID, "error", err)
	}
	return VerdictUnavailable
}

// answer tells the sender no more than the status: causes are in the audit log.
func (d *delivery) answer(w http.ResponseWriter, verdict Verdict) {
	status := http.StatusOK
	switch verdict {
	case VerdictNotAuthentic, VerdictStale:
		status = http.StatusUnauthorized
	case VerdictUnknownAccount:
		status = http.StatusNotFound
	case VerdictWrongMethod:
		status = http.StatusMethodNotAllowed
	case VerdictTooLarge:
		status = http.StatusRequestEntityTooLarge
	case VerdictUnavailable:
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "5")
	}
	if status != http.StatusOK {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, http.StatusText(status)+"\n")
		return
	}
	var ack Acknowledgement
	if acknowledger, ok := d.account.Provider.(Acknowledger); ok {
		ack = acknowledger.Acknowledge(d.request)
		w.Header().Set("Content-Type", ack.ContentType)
	}
	w.WriteHeader(status)
	_, _ = w.Write(ack.Body)
}
