// Package receive verifies webhooks, commits what they say and answers them.
package receive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/internal/forwarded"
	"github.com/payonce/payonce/sdk/internal/accounts"
	"github.com/payonce/payonce/sdk/internal/claim"
	"github.com/payonce/payonce/sdk/internal/flood"
	"github.com/payonce/payonce/sdk/internal/guard"
	"github.com/payonce/payonce/sdk/internal/pg"
	"github.com/payonce/payonce/sdk/internal/rules"
	"github.com/payonce/payonce/sdk/internal/stage"
	"github.com/payonce/payonce/sdk/internal/telemetry"
	"github.com/payonce/payonce/sdk/internal/text"
	"github.com/payonce/payonce/sdk/paytype"
)

// answerTimeout is well within the 5 s that the strictest aggregator waits.
const answerTimeout = 2500 * time.Millisecond

// Config describes a [Receiver].
type Config struct {
	stage.Env
	TrustedProxies []netip.Prefix

	// Commits must have [Connections] connections that it shares only with Lookups,
	// which serves what else must be done before a request can be answered.
	Commits, Lookups *pg.Pool
}

// Receiver answers webhooks.
type Receiver struct {
	Config
	intake *intake

	// failedCommits counts those since [Receiver.Ready] last saw a write succeed.
	failedCommits atomic.Int64
}

// New starts a Receiver.
func New(config Config) *Receiver {
	return &Receiver{Config: config, intake: newIntake(config.Commits, config.Env)}
}

// Close commits the counts of requests. Later webhooks are answered 503.
func (rc *Receiver) Close() { rc.intake.close() }

// delivery is one request on its way through the receiver.
type delivery struct {
	account accounts.Account

	// unloaded names an account that may exist, but could not be loaded.
	unloaded string

	// request is nil until the body has been read.
	request *paytype.Request

	notice claim.Notice

	// probe is set if the request only tests the public URL.
	probe bool

	// payee is set if the request tells of money paid to someone else.
	payee *paytype.PayeeError
}

func (d *delivery) decide(verdict paytype.Verdict, cause error) {
	d.notice.Verdict, d.notice.Detail = verdict, text.Clean(cause.Error(), text.MaxDetailLength)
}

// Receive answers a request for the named account.
func (rc *Receiver) Receive(w http.ResponseWriter, r *http.Request, name, subPath string) {
	started := time.Now()
	// A sender that hangs up still gets its webhook committed: it may not retry.
	ctx, cancel := context.WithDeadline(context.WithoutCancel(r.Context()), started.Add(answerTimeout))
	defer cancel()
	ctx, span := rc.Telemetry.Start(ctx, "payonce.webhook", "")

	publicURL, clientAddr := forwarded.Resolve(r, rc.TrustedProxies)
	d := &delivery{}
	d.notice.At, d.notice.Kind, d.notice.Trace = rc.Now(), paytype.EventWebhook, telemetry.Parent(ctx)
	d.notice.Method = text.Clean(r.Method, 16)
	if clientAddr.IsValid() {
		d.notice.ClientAddr = clientAddr.String()
	}

	var authentic bool
	if rc.route(ctx, w, r, name, d) {
		body, release, err := rc.intake.bodies.read(w, r, started.Add(answerTimeout))
		defer release()
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			d.decide(paytype.VerdictTooLarge, fmt.Errorf("the body is over %d KiB", maxBodySize>>10))
		} else if err != nil {
			d.decide(paytype.VerdictUnavailable, fmt.Errorf("read the body: %w", err))
		} else {
			d.request = &paytype.Request{
				Method: r.Method, URL: publicURL, SubPath: subPath, Header: r.Header, Body: body, ClientAddr: clientAddr,
				ReceivedAt: d.notice.At, Tokens: tokenIndex{rc.Lookups, d.account.Key},
			}
			authentic = d.verify(ctx)
		}
	}

	var verdict paytype.Verdict
	if authentic {
		verdict = rc.commitAuthentic(ctx, d)
	} else {
		verdict = rc.commitUnproven(ctx, d)
	}
	d.answer(w, verdict)

	var failure string
	if verdict == paytype.VerdictUnavailable {
		failure = string(verdict)
	}
	rc.Telemetry.Webhook(ctx, d.account.Name, string(verdict), time.Since(started))
	span.End(d.account.Name, d.notice.TransactionID, string(verdict), failure)
}

// route finds the account and checks the method.
func (rc *Receiver) route(ctx context.Context, w http.ResponseWriter, r *http.Request, name string, d *delivery) bool {
	account, err := rc.Accounts.Named(ctx, name)
	if errors.Is(err, paytype.ErrUnknownAccount) {
		d.decide(paytype.VerdictUnknownAccount, err)
		return false
	}
	if err != nil {
		d.unloaded = name
		d.decide(paytype.VerdictUnavailable, err)
		return false
	}
	d.account, d.notice.Subject = account, account.Subject(paytype.Ref{})
	if d.probe = isProbe(r); d.probe {
		d.decide(paytype.VerdictNotPayment, errors.New(probeDetail(r.Header.Get(ProbeHeader))))
		return false
	}

	methods := []string{http.MethodPost}
	if lister, ok := account.Provider.(paytype.MethodLister); ok {
		methods = lister.Methods()
	}
	if !slices.Contains(methods, r.Method) {
		allowed := strings.Join(methods, ", ")
		w.Header().Set("Allow", allowed)
		// Some providers try a URL this way before they accept it.
		if r.Method == http.MethodHead || r.Method == http.MethodOptions {
			d.decide(paytype.VerdictNotPayment, errors.New("a check that the URL is reachable"))
			return false
		}
		d.decide(paytype.VerdictWrongMethod, fmt.Errorf("the account takes %s", allowed))
		return false
	}
	return true
}

func (d *delivery) verify(ctx context.Context) bool {
	err := guard.Recover(func() error { return d.account.Provider.Verify(ctx, d.request) })
	switch {
	case err == nil:
		return true
	case errors.Is(err, paytype.ErrNotAuthentic):
		d.decide(paytype.VerdictNotAuthentic, err)
	case errors.Is(err, paytype.ErrStale):
		d.decide(paytype.VerdictStale, err)
	case errors.Is(err, paytype.ErrNotPayment):
		d.decide(paytype.VerdictNotPayment, err)
	default:
		d.decide(paytype.VerdictUnavailable, err)
	}
	return false
}

func (rc *Receiver) commitAuthentic(ctx context.Context, d *delivery) paytype.Verdict {
	d.interpret()
	if err := rc.showPayee(ctx, d); err != nil {
		return rc.notCommitted(d, err)
	}
	d.keepRequest(maxBodySize, nil)
	// A copy past the cap is committed like any other, so it may still claim. It only lacks a row.
	webhook := d.copy()
	d.notice.Unlogged = !rc.intake.copies.Allow(webhook, d.notice.At)
	verdict, err := rc.intake.committer.Submit(ctx, &d.notice)
	if err != nil {
		return rc.notCommitted(d, err)
	}
	if d.notice.Unlogged && verdict != paytype.VerdictAccepted {
		rc.intake.unlogged.Add(flood.Key{AccountKey: d.account.Key, Account: d.account.Name, Verdict: string(verdict)}, 1)
		return verdict
	}
	rc.intake.copies.Logged(webhook, d.notice.At)
	if d.payee != nil {
		rc.Logger.Warn("a payment to another payee was not credited", "account", d.account.Name, "transaction_id", d.notice.TransactionID, "cause", d.notice.Detail)
	}
	if verdict == paytype.VerdictUnreadable {
		rc.Logger.Error("an authentic webhook is unreadable and needs a person", "account", d.account.Name, "error", d.notice.Detail)
	}
	return verdict
}

// copy tells payments apart by their names, and what could not be read by its bytes.
func (d *delivery) copy() flood.Copy {
	identity := struct {
		rules.Subject
		verdict        paytype.Verdict
		detail, target string
		body           [sha256.Size]byte
	}{Subject: d.notice.Subject, verdict: d.notice.Verdict, detail: d.notice.Detail}
	if identity.verdict == paytype.VerdictUnreadable || identity.verdict == paytype.VerdictNotPayment {
		identity.target, identity.body = d.notice.Target, [sha256.Size]byte(d.notice.BodySHA256)
	}
	return flood.CopyOf(identity)
}

// commitUnproven logs a request that anyone could have sent, as far as the flood
// cap allows.
func (rc *Receiver) commitUnproven(ctx context.Context, d *delivery) paytype.Verdict {
	verdict := d.notice.Verdict
	key := flood.Key{AccountKey: d.account.Key, Account: d.account.Name, Verdict: string(verdict)}
	logged := rc.intake.unlogged.Allow(key, d.notice.At)

	var readable *paytype.Request
	if logged {
		readable = d.keepRequest(ordinaryBodySize, rc.Accounts.Fixed())
		// It may have been meant for a tenant whose adapter, and so whose mask, is unknown.
		if rc.Accounts.Dynamic() && verdict != paytype.VerdictStale {
			d.notice.Target, d.notice.Headers, d.notice.Body = "", nil, nil
		}
		if verdict != paytype.VerdictNotPayment {
			rc.Logger.Warn("webhook refused", "account", cmp.Or(d.account.Name, d.unloaded), "verdict", verdict, "cause", d.notice.Detail, "client", d.notice.ClientAddr)
		}
	}
	d.notice.Unlogged = !logged

	// Filing a refused webhook under the payment that it names lets support see
	// why nothing was credited. Only a stale one is the aggregator's own word, and
	// leads to a status check.
	if verdict == paytype.VerdictStale {
		readable = d.request
	}
	if readable != nil {
		if ref, err := readChecked(readable, d.account.Provider.ParseTransactionID, rules.CheckRef); err == nil {
			d.notice.Subject, d.notice.Hint = d.account.Subject(ref), verdict == paytype.VerdictStale
		}
	}

	var err error
	if logged || d.notice.Hint {
		_, err = rc.intake.committer.Submit(ctx, &d.notice)
	}
	if err != nil && (d.notice.Hint || d.probe) {
		return rc.notCommitted(d, err)
	}
	if err != nil || !logged {
		rc.intake.unlogged.Add(key, 1)
	}
	if d.probe && !logged {
		return paytype.VerdictUnavailable
	}
	return verdict
}

func (rc *Receiver) notCommitted(d *delivery, err error) paytype.Verdict {
	rc.failedCommits.Add(1)
	key := flood.Key{AccountKey: d.account.Key, Account: d.account.Name, Verdict: string(paytype.VerdictUnavailable)}
	rc.intake.unlogged.Add(key, 1)
	if rc.intake.unlogged.Allow(key, d.notice.At) {
		rc.Logger.Error("webhook not committed; answered 503", "account", d.account.Name, "transaction_id", d.notice.TransactionID, "error", err)
	}
	return paytype.VerdictUnavailable
}

// answer tells the sender no more than the status: causes are in the audit log.
func (d *delivery) answer(w http.ResponseWriter, verdict paytype.Verdict) {
	status := http.StatusOK
	switch verdict {
	case paytype.VerdictNotAuthentic, paytype.VerdictStale:
		status = http.StatusUnauthorized
	case paytype.VerdictUnknownAccount:
		status = http.StatusNotFound
	case paytype.VerdictWrongMethod:
		status = http.StatusMethodNotAllowed
	case paytype.VerdictTooLarge:
		status = http.StatusRequestEntityTooLarge
	case paytype.VerdictUnavailable:
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "5")
	}
	if status != http.StatusOK {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, http.StatusText(status)+"\n")
		return
	}
	var ack paytype.Acknowledgement
	if acknowledger, ok := d.account.Provider.(paytype.Acknowledger); ok && d.request != nil {
		ack = acknowledger.Acknowledge(d.request)
		w.Header().Set("Content-Type", ack.ContentType)
	}
	w.WriteHeader(status)
	_, _ = w.Write(ack.Body)
}
