package adaptertest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payonce/payonce/adapters"
	"github.com/payonce/payonce/adapters/adaptertest"
	"github.com/payonce/payonce/adapters/simulator"
	"github.com/payonce/payonce/orangemoney"
	"github.com/payonce/payonce/orangemoney/orangemoneytest"
	"github.com/payonce/payonce/sdk/paytype"
	"github.com/payonce/payonce/wave/wavetest"
)

type brokenAdapter struct {
	rule, mistake string
	protocol      simulator.Protocol

	// says is part of the fault's line.
	says string
}

func TestBrokenAdaptersAreRejected(t *testing.T) {
	broken := slices.Concat(brokenWebhooks(), brokenDeclarations(), brokenAnswers(), brokenBooks(), brokenCalls(), brokenKitAdapters(), brokenCreators())
	for _, rule := range adaptertest.RuleNames() {
		require.True(t, slices.ContainsFunc(broken, func(b brokenAdapter) bool { return b.rule == rule }), "no broken adapter for rule %s", rule)
	}
	for _, b := range broken {
		t.Run(b.rule+"/"+b.mistake, func(t *testing.T) {
			t.Parallel()
			err := adaptertest.Check(t.Context(), b.protocol, adaptertest.Options{Grace: 200 * time.Millisecond})
			require.Error(t, err)
			require.Regexp(t, `(?m)^\[`+b.rule+`\] .*`+regexp.QuoteMeta(b.says), err.Error())
		})
	}
}

func TestUnauthenticatedExcusesOnlyAnOpenHint(t *testing.T) {
	options := adaptertest.Options{Unauthenticated: true}
	require.ErrorContains(t, adaptertest.Check(t.Context(), signingOutcome(changed(openCallback(), believeForm)), options), "remove ReadOutcome, since anyone")
	require.ErrorContains(t, adaptertest.Check(t.Context(), changed(constantHash(), verifyErr(paytype.ErrNotAuthentic, nil)), options), "clear Options.Unauthenticated")
}

func verifyErr(from, to error) change {
	return func(a *adapter, was adapter) {
		a.verify = func(ctx context.Context, r *paytype.Request) error {
			if err := was.verify(ctx, r); !errors.Is(err, from) {
				return err
			}
			return to
		}
	}
}

// verifyFirst lets shortcut decide, where it returns true.
func verifyFirst(shortcut func(r *paytype.Request, was adapter) (bool, error)) change {
	return func(a *adapter, was adapter) {
		a.verify = func(ctx context.Context, r *paytype.Request) error {
			if decided, err := shortcut(r, was); decided {
				return err
			}
			return was.verify(ctx, r)
		}
	}
}

func afterFetch(edit func(q paytype.StatusQuery, t *paytype.Transaction, err error) error) change {
	return func(a *adapter, was adapter) {
		a.fetch = func(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
			t, err := was.fetch(ctx, q)
			err = edit(q, &t, err)
			return t, err
		}
	}
}

func editAnswer(edit func(q paytype.StatusQuery, t *paytype.Transaction)) change {
	return afterFetch(func(q paytype.StatusQuery, t *paytype.Transaction, err error) error {
		edit(q, t)
		return err
	})
}

func fetchErr(from, to error) change {
	return afterFetch(func(_ paytype.StatusQuery, _ *paytype.Transaction, err error) error {
		if errors.Is(err, from) {
			return to
		}
		return err
	})
}

func editOutcome(edit func(*paytype.Transaction)) change {
	return func(a *adapter, was adapter) {
		a.outcome = func(r *paytype.Request) (paytype.Transaction, error) {
			t, err := was.outcome(r)
			edit(&t)
			return t, err
		}
	}
}

func declaring(p simulator.Protocol, edit func(*simulator.Protocol)) simulator.Protocol {
	edit(&p)
	return p
}

func signingOutcome(p simulator.Protocol) simulator.Protocol {
	p.SignsOutcome = true
	return p
}

var (
	signed  = wavetest.Signed()
	bearer  = wavetest.Bearer()
	sonatel = orangemoneytest.SonatelSigned()

	noMask change = func(a *adapter, _ adapter) { a.mask = func(*paytype.Request) {} }
)

func brokenWebhooks() []brokenAdapter {
	return []brokenAdapter{
		{"forged", "accepts anything", changed(signed, verifyErr(paytype.ErrNotAuthentic, nil)), "return paytype.ErrNotAuthentic unless"},
		{"forged", "accepts a missing signature", changed(signed, verifyFirst(func(r *paytype.Request, _ adapter) (bool, error) {
			return r.Header.Get("Wave-Signature") == "", nil
		})), "without its authenticating headers"},
		{"forged", "compares a prefix", changed(bearer, verifyFirst(func(r *paytype.Request, was adapter) (bool, error) {
			return strings.HasPrefix(r.Header.Get("Authorization"), "Bearer "+was.credentials.WebhookSecret), nil
		})), "text after the secret"},
		{"forged", "accepts an empty hash", changed(constantHash(), verifyFirst(func(r *paytype.Request, _ adapter) (bool, error) {
			return formOf(r).Has("hash") && formOf(r).Get("hash") == "", nil
		})), "an empty secret"},
		{"altered", "believes a constant hash", signingOutcome(changed(constantHash(), believeForm)), "remove ReadOutcome"},
		{"altered", "believes a token", signingOutcome(changed(perPaymentToken(), believeForm)), "remove ReadOutcome"},
		{"altered", "believes joined values", signingOutcome(changed(joinedValues(), believeForm)), "a character moved from id to order"},
		{"altered", "takes the id from an unsigned header", changed(sonatel, func(a *adapter, was adapter) {
			a.outcome = func(r *paytype.Request) (paytype.Transaction, error) {
				t, err := was.outcome(r)
				t.TransactionID = r.Header.Get("X-Sonatel-Idempotency-Key")
				return t, err
			}
		}), "X-Sonatel-Idempotency-Key header changed"},
		{"altered", "remembers good signatures", changed(joinedValues(), func(a *adapter, was adapter) {
			var good atomic.Value
			a.verify = func(ctx context.Context, r *paytype.Request) error {
				if good.Load() == r.Header.Get("X-Token") {
					return nil
				}
				err := was.verify(ctx, r)
				if err == nil {
					good.Store(r.Header.Get("X-Token"))
				}
				return err
			}
		}), "compute the signature from the request's body"},
		{"stale", "ignores the time", changed(signed, verifyErr(paytype.ErrStale, nil)), "return paytype.ErrStale"},
		{"stale", "calls old webhooks forged", changed(signed, verifyErr(paytype.ErrStale, paytype.ErrNotAuthentic)), "return paytype.ErrStale"},
		{"stale", "calls forgeries stale", changed(signed, verifyErr(paytype.ErrNotAuthentic, paytype.ErrStale)), "check the signature before its time"},
		{"stale", "trusts an unsigned time", unsignedTime(), "check the time that the signature covers"},
		{"empty", "accepts an empty body", changed(signed, verifyFirst(func(r *paytype.Request, _ adapter) (bool, error) {
			return len(r.Body) == 0, nil
		})), "paytype.ErrNotPayment for a probe"},
		{"empty", "names no payment", changed(bearer, func(a *adapter, was adapter) {
			a.parse = func(r *paytype.Request) (paytype.Ref, error) {
				ref, _ := was.parse(r)
				return ref, nil
			}
		}), "return paytype.ErrMalformed"},
		{"cut-off", "returns its decoder's error", changed(signed, verifyFirst(func(r *paytype.Request, _ adapter) (bool, error) {
			return !bytes.HasSuffix(r.Body, []byte("}")), errors.New("unexpected end of JSON input")
		})), "answered 503"},
		{"cut-off", "believes what is left", signingOutcome(changed(constantHash(), func(a *adapter, was adapter) {
			a.outcome = func(r *paytype.Request) (paytype.Transaction, error) {
				ref, err := was.parse(r)
				return paytype.Transaction{Ref: ref, Status: paytype.StatusSucceeded}, err
			}
		})), "covers to its end"},
		{"panic", "slices a short body", changed(signed, func(a *adapter, was adapter) {
			a.parse = func(r *paytype.Request) (paytype.Ref, error) {
				_ = r.Body[10]
				return was.parse(r)
			}
		}), "make ParseTransactionID return on any input"},
		{"read-only", "drops a header", changed(sonatel, verifyFirst(func(r *paytype.Request, _ adapter) (bool, error) {
			r.Header.Del("User-Agent")
			return false, nil
		})), "only in Mask"},
		{"methods", "leaves out PUT", changed(openCallback(), func(a *adapter, _ adapter) { a.methods = []string{http.MethodPost} }), "implement paytype.MethodLister"},
		{"methods", "refuses a probe", changed(perPaymentToken(), verifyErr(paytype.ErrNotPayment, paytype.ErrNotAuthentic)), "the probe is answered 200"},
		{"token-outage", "blames the sender", changed(perPaymentToken(), verifyErr(paytype.ErrCannotVerify, paytype.ErrNotAuthentic)), "Request.MatchToken as it is"},
		{"offline", "asks the aggregator in Verify", changed(bearer, verifyFirst(func(r *paytype.Request, was adapter) (bool, error) {
			ref, _ := was.parse(r)
			_, _ = was.fetch(context.Background(), paytype.StatusQuery{Ref: ref})
			return false, nil
		})), "only from FetchStatus"},
		{"masking", "keeps a header", changed(bearer, noMask), "overwrite every key"},
		{"masking", "keeps a token", changed(perPaymentToken(), noMask), "overwrite every key"},
		{"masking", "keeps a hash of the secret", changed(constantHash(), noMask), "overwrite every key"},
		{"masking", "needs the whole body", changed(constantHash(), func(a *adapter, was adapter) {
			a.mask = func(r *paytype.Request) {
				if formOf(r).Has("id") {
					was.mask(r)
				}
			}
		}), "cut off after"},
		{"masking", "wipes the body", changed(signed, func(a *adapter, _ adapter) { a.mask = func(r *paytype.Request) { r.Body = nil } }), "mask only the secrets"},
		{"secrets", "quotes the right secret", changed(bearer, verifyErr(paytype.ErrNotAuthentic,
			fmt.Errorf("%w: want %s", paytype.ErrNotAuthentic, bearer.Credentials.WebhookSecret))), "out of what Verify returns"},
		{"secrets", "echoes the body", changed(constantHash(), func(a *adapter, _ adapter) {
			a.ack = func(r *paytype.Request) string { return string(r.Body) }
		}), "out of what Acknowledge returns"},
		{"concurrency", "parses what it last verified", changed(signed, func(a *adapter, was adapter) {
			var last atomic.Pointer[paytype.Request]
			a.verify = func(ctx context.Context, r *paytype.Request) error {
				last.Store(r)
				return was.verify(ctx, r)
			}
			a.parse = func(*paytype.Request) (paytype.Ref, error) { return was.parse(last.Load()) }
		}), "keep no state between calls"},
	}
}

func brokenDeclarations() []brokenAdapter {
	return []brokenAdapter{
		{"features", "hides that it believes", changed(constantHash(), believeForm), "return paytype.ErrUnsupported from ReadOutcome"},
		{"altered", "hides that it believes", changed(constantHash(), believeForm), "remove ReadOutcome"},
		{"features", "claims to believe", signingOutcome(bearer), "implement paytype.OutcomeReader"},
		{"features", "hides the signed time", declaring(changed(signed, verifyErr(paytype.ErrStale, nil)), func(p *simulator.Protocol) { p.SignsTime = false }), "set Protocol.SignsTime"},
		{"features", "hides the amount", declaring(changed(bearer, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) { t.Amount = nil })),
			func(p *simulator.Protocol) { p.ReportsAmount = false }), "set Protocol.ReportsAmount"},
		{"forged", "has no credentials and does not say so", openCallback(), "return paytype.ErrNotAuthentic unless"},
	}
}

func brokenAnswers() []brokenAdapter {
	return []brokenAdapter{
		{"same-id", "polls by receipt", changed(signed, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) { t.TransactionID = t.Receipt })), "credited twice"},
		{"same-id", "claims the order number", changed(signed, editOutcome(func(t *paytype.Transaction) { t.TransactionID = t.Reference })), "credited twice"},
		{"same-id", "takes found for paid", changed(bearer, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) { t.Status = paytype.StatusSucceeded })), "report the aggregator's status"},
		{"same-id", "leaves a pending outcome unnamed", changed(signed, editOutcome(func(t *paytype.Transaction) { *t = paytype.Transaction{Status: paytype.StatusPending} })), "in a pending outcome too"},
		{"same-id", "refuses everything", changed(bearer, verifyErr(nil, paytype.ErrNotAuthentic)), "accept the aggregator's own webhooks"},
		{"not-income", "credits a cash-in", changed(sonatel, afterFetch(func(q paytype.StatusQuery, t *paytype.Transaction, err error) error {
			if errors.Is(err, paytype.ErrNotPayment) {
				*t, err = paytype.Transaction{Ref: q.Ref, Status: paytype.StatusSucceeded}, nil
			}
			return err
		})), "return paytype.ErrNotPayment"},
		{"unknown-status", "fails what is not paid", changed(bearer, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) {
			if t.ProviderStatus != "processing" && t.Status == paytype.StatusPending {
				t.Status = paytype.StatusFailed
			}
		})), "any other as paytype.StatusPending"},
		{"unknown-status", "hides an unknown word", changed(bearer, func(a *adapter, was adapter) {
			a.description.Aggregator = "wave"
			editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) { t.UnknownStatus = false })(a, was)
		}), "set Transaction.UnknownStatus"},
		{"same-id", "knows no open word", changed(bearer, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) {
			t.UnknownStatus = t.Status == paytype.StatusPending
		})), "only for a word on no list"},
		{"description", "invents a mode", changed(bearer, func(a *adapter, _ adapter) { a.description.Mode = "sandbox" }), "paytype.ModeTest"},
		{"unknown-status", "credits what is not failed", changed(signed, editOutcome(func(t *paytype.Transaction) {
			if t.Status != paytype.StatusFailed {
				t.Status = paytype.StatusSucceeded
			}
		})), "ReadOutcome took an unknown"},
		{"amounts", "counts in hundredths", changed(bearer, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) {
			if t.Amount != nil {
				t.Amount.Minor *= 100
			}
		})), "ISO 4217 minor units"},
		{"amounts", "rounds", changed(bearer, fetchErr(paytype.ErrMalformed, nil)), "never round"},
		{"amounts", "repeats the declared amount", changed(bearer, editAnswer(func(q paytype.StatusQuery, t *paytype.Transaction) { t.Amount = q.Amount })), "never the query's"},
		{"amounts", "drops the signed amount", changed(signed, editOutcome(func(t *paytype.Transaction) { t.Amount = nil })), "report the signed amount"},
		{"amounts", "takes absent for zero", declaring(changed(bearer, editAnswer(func(_ paytype.StatusQuery, t *paytype.Transaction) { t.Amount = new(paytype.XOF(0)) })),
			func(p *simulator.Protocol) { p.ReportsAmount = false }), "leave Amount nil"},
		{"by-reference", "takes the latest", changed(bearer, func(a *adapter, was adapter) {
			a.fetch = func(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
				if listed, _ := was.list(ctx, q); q.TransactionID == "" && len(listed) > 0 {
					return listed[len(listed)-1], nil
				}
				return was.fetch(ctx, q)
			}
		}), "between two failures"},
		{"by-reference", "lists one", changed(bearer, func(a *adapter, was adapter) {
			a.list = func(ctx context.Context, q paytype.StatusQuery) ([]paytype.Transaction, error) {
				listed, err := was.list(ctx, q)
				return listed[:min(len(listed), 1)], err
			}
		}), "list every transaction"},
		{"by-reference", "cannot list what it can fetch", changed(bearer, func(a *adapter, _ adapter) {
			a.list = func(context.Context, paytype.StatusQuery) ([]paytype.Transaction, error) {
				return nil, paytype.ErrUnsupported
			}
		}), "list every transaction"},
		{"by-reference", "calls an unanswerable query not found", declaring(changed(bearer, afterFetch(func(q paytype.StatusQuery, _ *paytype.Transaction, err error) error {
			if q.TransactionID == "" {
				return paytype.ErrNotFound
			}
			return err
		})), func(p *simulator.Protocol) { p.FindsByReference = false }), "return paytype.ErrUnsupported"},
		{"other-payment", "does not escape the id", changed(bearer, func(a *adapter, was adapter) {
			a.fetch = func(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
				id, rest, cut := strings.Cut(q.TransactionID, "?")
				q.TransactionID = id
				t, err := was.fetch(ctx, q)
				if cut {
					t.TransactionID += "?" + rest
				}
				return t, err
			}
		}), "escape the id"},
		{"other-payment", "ignores the answer's id", changed(bearer, afterFetch(func(q paytype.StatusQuery, t *paytype.Transaction, err error) error {
			if strings.Contains(fmt.Sprint(err), "unrecognised answer (HTTP 200") {
				*t, err = paytype.Transaction{Ref: q.Ref, Status: paytype.StatusSucceeded}, nil
			}
			return err
		})), "take the id from the answer"},
	}
}

func brokenCalls() []brokenAdapter {
	return []brokenAdapter{
		{"not-found", "calls it an outage", changed(bearer, fetchErr(paytype.ErrNotFound, paytype.ErrUnavailable)), "return paytype.ErrNotFound"},
		{"credentials", "calls it an outage", changed(sonatel, fetchErr(paytype.ErrCredentials, paytype.ErrUnavailable)), "return paytype.ErrCredentials"},
		{"unavailable", "calls it not found", changed(bearer, fetchErr(paytype.ErrUnavailable, paytype.ErrNotFound)), "return paytype.ErrUnavailable"},
		{"unavailable", "lists nothing", changed(bearer, func(a *adapter, was adapter) {
			a.list = func(ctx context.Context, q paytype.StatusQuery) ([]paytype.Transaction, error) {
				listed, _ := was.list(ctx, q)
				return listed, nil
			}
		}), "ListTransactions gave 0 transactions"},
		{"rate-limit", "drops the delay", changed(bearer, afterFetch(func(_ paytype.StatusQuery, _ *paytype.Transaction, err error) error {
			if _, limited := errors.AsType[*paytype.RateLimitError](err); limited {
				return &paytype.RateLimitError{}
			}
			return err
		})), "with that delay"},
		{"error-body", "takes any 200 for an answer", changed(bearer, afterFetch(func(q paytype.StatusQuery, t *paytype.Transaction, err error) error {
			if strings.Contains(fmt.Sprint(err), "HTTP 200") {
				*t, err = paytype.Transaction{Ref: q.Ref, Status: paytype.StatusPending}, nil
			}
			return err
		})), "whatever its HTTP status"},
		{"error-body", "fails an unknown payment", changed(bearer, fetchErr(paytype.ErrNotFound, nil)), "read the body before"},
		{"secrets", "quotes the answer", changed(bearer, func(a *adapter, was adapter) {
			a.fetch = func(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
				t, err := was.fetch(ctx, q)
				if strings.Contains(fmt.Sprint(err), "REDACTED") {
					err = errors.New(strings.ReplaceAll(err.Error(), "REDACTED", was.credentials.APIKey))
				}
				return t, err
			}
		}), "out of what FetchStatus returns"},
		{"login", "keeps a revoked token", declaring(sonatel, func(p *simulator.Protocol) { p.NewProvider = sonatelWithOneLogin }), "log in again"},
		{"context", "drops the context", changed(bearer, func(a *adapter, was adapter) {
			a.fetch = func(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
				return was.fetch(context.WithoutCancel(ctx), q)
			}
		}), "pass the context"},
		{"concurrency", "logs in for every call", changed(sonatel, func(a *adapter, was adapter) {
			a.fetch = func(ctx context.Context, q paytype.StatusQuery) (paytype.Transaction, error) {
				fresh, err := sonatel.NewProvider(was.baseURL, was.credentials)
				if err != nil {
					return paytype.Transaction{}, err
				}
				return fresh.FetchStatus(ctx, q)
			}
		}), "share one login"},
	}
}

// neverRenewed is a token source that is not told of refusals.
type neverRenewed struct{ adapters.TokenSource }

func (s neverRenewed) Token(ctx context.Context, _ adapters.TokenRequest) (string, error) {
	return s.TokenSource.Token(ctx, adapters.TokenRequest{})
}

func sonatelWithOneLogin(baseURL string, c simulator.Credentials) (paytype.Provider, error) {
	p, err := sonatel.NewProvider(baseURL, c)
	if err != nil {
		return nil, err
	}
	return orangemoney.NewSonatel(orangemoney.SonatelConfig{
		SigningSecrets: []string{c.WebhookSecret},
		BaseURL:        baseURL,
		Tokens:         neverRenewed{p.(*orangemoney.Sonatel).Tokens()},
	})
}
